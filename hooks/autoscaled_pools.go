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
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 50},
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: 5 * time.Second},
}, setAutoscaledPools,
	adapter.Filtered(derive.ForAutoscaler, facts.Pools...),
	adapter.Filtered(derive.ForValues, kinds.NodeGroup),
)

func setAutoscaledPools(ctx context.Context, input *adapter.Input) error {
	switch {
	case !input.Settings.Autoscaler.Enabled:
		input.Values.Remove(internal + autoscaledPools)
		input.Values.Remove(internal + autoscaledTemplates)
	// While a kind cannot be read, the autoscaler goes on with the pools that it has.
	case input.FleetCertainty == facts.Current:
		input.Values.Set(internal+autoscaledPools, input.Provisioning.AutoscaledPools(input.Fleet))
		return setAutoscaledTemplates(ctx, input)
	}
	return nil
}

// setAutoscaledTemplates leaves out what the operator may not read itself, since it could not grant that.
func setAutoscaledTemplates(ctx context.Context, input *adapter.Input) error {
	var readable []string
	for _, resource := range input.Provisioning.AutoscaledTemplates() {
		may, err := input.Cluster.MayWatch(ctx, resource, input.Settings.MachineNamespace)
		if err != nil {
			return err
		}
		if may {
			readable = append(readable, resource.String())
		} else {
			input.Logger.Warn("The autoscaler may not read " + resource.String() + ", and hangs once such a pool is " +
				"empty; run node-manager install")
		}
	}
	setIf(input, len(readable) > 0, autoscaledTemplates, readable)
	return nil
}
