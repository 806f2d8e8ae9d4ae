package hooks

import (
	"context"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// It runs after the hook that says whether MCM is needed. An error here holds Helm back.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 91},
}, guardMachines)

func guardMachines(ctx context.Context, input *adapter.Input) error {
	return input.Cluster.GuardMachines(ctx, input.Settings, deploysMCM(input))
}
