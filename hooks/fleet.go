package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 10},
	// A failure here must not hold Helm back, since Helm also deploys MCM.
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: 5 * time.Second},
}, setFleet,
	adapter.Filtered(derive.ForValues, facts.Fleet...),
	adapter.Filtered(derive.ForValues, facts.Evidence...),
	adapter.Whole(kinds.Referent),
)

// setFleet judges the pools, groups and clusters, and writes fleet and capiControllerManagerEnabled.
func setFleet(_ context.Context, input *adapter.Input) error {
	values, omission := derive.From(input.Facts, input.Settings, time.Now()).FleetValues()
	if omission != "" {
		input.Logger.Warn(omission)
	}
	input.Set(values...)
	return nil
}
