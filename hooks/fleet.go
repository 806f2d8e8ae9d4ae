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

func setFleet(_ context.Context, input *adapter.Input) error {
	setIf(input, input.NeedsCAPI, "capiControllerManagerEnabled", true)
	// The fleet of the last release stands in while kinds are being listed. It goes once one is refused for good.
	if input.FleetCertainty == facts.Refused {
		input.Values.Remove(internal + "fleet")
	}
	// A kind that was never listed would make the fleet look smaller than it is.
	if !input.FleetCertainty.Known() {
		return nil
	}
	published, omission := input.PublishedFleet()
	if omission != "" {
		input.Logger.Warn(omission)
	}
	input.Values.Set(internal+"fleet", published)
	return nil
}
