package hooks

import (
	"context"
	"encoding/json"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/api"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// A new process has no values. If a kind is slow to list, or fails for a moment,
// Helm would render without them, and delete what users' templates made of them.
// So the last release's stand in, until the kind is listed or is refused for good.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: -1},
}, keepReleasedValues, adapter.StateOf(facts.Watched...).Passive())

// releasedValues has today's types, which drop whatever another version had added.
type releasedValues struct {
	api.Facts
	Autoscaled []provision.ScaledPool `json:"autoscaledPools"`
	Custom     json.RawMessage        `json:"custom"`
}

func keepReleasedValues(ctx context.Context, input *adapter.Input) error {
	lacksFleet := input.Facts.Certainty(facts.Fleet...) != facts.Refused && !input.Values.Exists(internal+"fleet")
	lacksClasses := input.Facts.Certainty(kinds.ClusterClass) != facts.Refused &&
		!input.Values.Exists(internal+"clusterClassTotals")
	if !lacksFleet && !lacksClasses {
		return nil
	}
	values, err := input.Cluster.Released(ctx)
	encoded, _ := json.Marshal(values["internal"])
	var released releasedValues
	if err != nil || json.Unmarshal(encoded, &released) != nil {
		return err
	}
	if lacksFleet {
		input.Set(derive.ValueIf(released.Fleet != nil, "fleet", released.Fleet))
		input.Set(derive.ValueIf(released.Autoscaled != nil, autoscaledPools, released.Autoscaled))
	}
	if lacksClasses {
		input.Set(derive.ValueIf(released.ClusterClassTotals != nil, "clusterClassTotals", released.ClusterClassTotals))
		input.Set(derive.ValueIf(released.ClusterClasses != nil, "clusterClasses", released.ClusterClasses))
	}
	// Users' own hooks leave their values as they are while they cannot see.
	if released.Custom != nil && !input.Values.Exists(internal+"custom") {
		input.Values.Set(internal+"custom", released.Custom)
	}
	return nil
}
