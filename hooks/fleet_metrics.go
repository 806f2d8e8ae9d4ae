package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/series"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// In a queue of its own, so that alerts stay current while Helm is slow or failing.
var _ = adapter.Register(&go_hook.HookConfig{
	Queue:        "/modules/node-manager/fleet-metrics",
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: 5 * time.Second},
}, exportMetrics,
	adapter.Filtered(derive.ForMetrics, facts.Watched...).Delayed(),
	adapter.Filtered(derive.ForMetrics, facts.Evidence...),
	adapter.Whole(kinds.Referent),
)

func exportMetrics(_ context.Context, input *adapter.Input) error {
	known, settings, now := input.Facts, input.Settings, time.Now()
	input.Emit(func() []series.Sample { return derive.From(known, settings, now).Samples() })
	return nil
}
