package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// In a queue of its own, so that the ConfigMap stays current while Helm is slow or failing.
var _ = adapter.Register(&go_hook.HookConfig{
	Queue:        "/modules/node-manager/fleet-configmap",
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: time.Second},
}, publishFleet,
	adapter.Filtered(derive.ForConfigMap, facts.Watched...),
	adapter.Filtered(derive.ForConfigMap, facts.Evidence...),
	adapter.Whole(kinds.Referent),
)

func publishFleet(_ context.Context, input *adapter.Input) error {
	outcome := derive.From(input.Facts, input.Settings, time.Now())
	input.Cluster.Declare(module.FleetConfigMap, outcome.FleetConfigMap(input.Cluster.Namespace()))
	return nil
}
