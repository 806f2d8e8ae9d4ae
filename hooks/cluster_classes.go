package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 20},
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: 5 * time.Second},
}, setClusterClasses, adapter.Whole(kinds.ClusterClass))

// setClusterClasses writes clusterClasses and clusterClassTotals. A class's fact holds just what they show.
func setClusterClasses(_ context.Context, input *adapter.Input) error {
	values, omission := derive.ClassValues(input.Facts)
	if omission != "" {
		input.Logger.Warn(omission)
	}
	input.Set(values...)
	return nil
}
