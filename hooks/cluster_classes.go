package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 20},
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: 5 * time.Second},
}, setClusterClasses, adapter.Whole(kinds.ClusterClass))

func setClusterClasses(_ context.Context, input *adapter.Input) error {
	// The classes of the last release stand in while their kind is being listed. They go once it is refused for good.
	if input.ClassCertainty == facts.Refused {
		input.Values.Remove(internal + "clusterClassTotals")
		input.Values.Remove(internal + "clusterClasses")
	}
	if !input.ClassCertainty.Known() {
		return nil
	}
	published, omission := input.PublishedClasses()
	if omission != "" {
		input.Logger.Warn(omission)
	}
	input.Values.Set(internal+"clusterClassTotals", class.Total(input.Classes))
	setIf(input, published != nil, "clusterClasses", published)
	return nil
}
