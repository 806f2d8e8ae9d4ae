package hooks

import (
	"context"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Helm leaves MCM running when the module is disabled. It is removed here if it has no machines.
var _ = adapter.Register(&go_hook.HookConfig{
	OnAfterDeleteHelm: &go_hook.OrderedConfig{Order: 30},
}, withdrawMCM)

func withdrawMCM(ctx context.Context, input *adapter.Input) error {
	// A failure would block the runtime's main queue for as long as MCM has machines.
	if err := input.Cluster.GuardMachines(ctx, input.Settings, false); err != nil {
		input.Logger.Warn("MCM stays, although the module is disabled: " + err.Error())
	}
	return nil
}
