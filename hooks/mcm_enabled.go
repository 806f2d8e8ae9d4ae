package hooks

import (
	"context"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// An error here holds Helm back. It runs after the hooks of the fleet, so that it
// sees the latest objects and its failure does not stop them.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 90},
}, setMCMEnabled,
	adapter.Filtered(filterEngine, kinds.NodeGroup),
	adapter.Filtered(filterName, kinds.OfMCM...),
	adapter.Whole(kinds.Definition),
)

// filterEngine keeps what says which engine runs a group, with provisioning on or off.
func filterEngine(group nodegroup.Group) (kept nodegroup.Group) {
	kept.Record, kept.NodeType, kept.Engine = group.Record, group.NodeType, group.Engine
	kept.Spec.Cloud.Class.Kind = group.Spec.Cloud.Class.Kind
	return kept
}

// filterName keeps only that an object exists. In any state, it needs MCM.
func filterName(fact facts.Fact) object.Record { return object.Record{Ref: fact.Head().Ref} }

// setMCMEnabled writes machineControllerManagerEnabled, or fails if a kind cannot be read.
func setMCMEnabled(_ context.Context, input *adapter.Input) error {
	mcm := derive.NeedOfMCM(input.Facts, input.Settings)
	input.Set(mcm.Values()...)
	return mcm.Doubt
}
