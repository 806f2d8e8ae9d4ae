package hooks

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 50},
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: 5 * time.Second},
}, setAutoscaledPools,
	adapter.Filtered(filterScaling, facts.Pools...),
	adapter.Filtered(filterPriority, kinds.NodeGroup),
)

// filterScaling keeps what says how a pool may be scaled. The count matters only for a pool with no bounds.
func filterScaling(pool fleet.Pool) fleet.Pool {
	kept := fleet.Pool{Record: pool.Record, Cluster: pool.Cluster, GroupLabel: pool.GroupLabel}
	kept.Class, kept.Replicas = pool.Class, fleet.Replicas{Desired: pool.Replicas.Desired, Bounds: pool.Replicas.Bounds}
	if ours := pool.Provisioned; ours != nil && 0 <= ours.Min && ours.Min <= ours.Max {
		kept.Replicas = fleet.Replicas{Bounds: fleet.Bounds{Min: &ours.Min, Max: &ours.Max}}
	}
	return kept
}

// filterPriority keeps what a group passes on to its pools: its bounds and its priority.
func filterPriority(group nodegroup.Group) (kept nodegroup.Group) {
	kept.Record, kept.PerZone = group.Record, group.PerZone
	if group.Ephemeral() {
		kept.Spec.Cloud.Priority = group.Spec.Cloud.Priority
	}
	return kept
}

func setAutoscaledPools(ctx context.Context, input *adapter.Input) error {
	autoscaler, namespace := input.Settings.Autoscaler, input.Settings.MachineNamespace
	switch {
	case !autoscaler.Enabled:
		input.Set(derive.Value{Key: autoscaledPools}, derive.Value{Key: autoscaledTemplates})
	// While a kind cannot be read, the autoscaler goes on with the pools that it has.
	case input.Facts.Require(facts.Pools...) == nil && input.Facts.Require(kinds.NodeGroup) == nil:
		pools := autoscaler.Sees(facts.All[fleet.Pool](input.Facts), namespace)
		scaled := provision.ScaledPools(pools, facts.All[nodegroup.Group](input.Facts))
		input.Set(derive.Value{Key: autoscaledPools, Content: scaled})
		return setAutoscaledTemplates(ctx, input, autoscaler.Templates(pools))
	}
	return nil
}

// setAutoscaledTemplates leaves out what the operator may not read itself, since it could not grant that.
func setAutoscaledTemplates(ctx context.Context, input *adapter.Input, resources []schema.GroupResource) error {
	var readable []string
	for _, resource := range resources {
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
	input.Set(derive.ValueIf(len(readable) > 0, autoscaledTemplates, readable))
	return nil
}
