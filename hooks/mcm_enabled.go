package hooks

import (
	"context"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// An error here holds Helm back. It runs after the hooks of the fleet, so that it
// sees the latest objects and its failure does not stop them.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 90},
}, setMCMEnabled,
	adapter.Filtered(filterEngine, kinds.NodeGroup),
	adapter.Filtered(filterExistence, kinds.OfMCM...),
	adapter.Whole(kinds.Definition),
)

// filterEngine has the group's need of MCM with provisioning off, and with it on.
func filterEngine(group nodegroup.Group) [2]bool {
	return [2]bool{group.NeedsMCM(), group.Provisioned().NeedsMCM()}
}

func filterExistence(facts.Fact) bool { return true }

func setMCMEnabled(_ context.Context, input *adapter.Input) error {
	if input.MCM.Doubt != nil {
		return input.MCM.Doubt
	}
	setIf(input, input.MCM.Needed(), mcmEnabled, true)
	return nil
}
