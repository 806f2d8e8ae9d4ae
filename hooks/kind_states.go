package hooks

import (
	"context"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 30},
	AllowFailure: true,
}, setKindStates, adapter.StateOf(facts.Watched...), adapter.StateOf(facts.Evidence...))

// setKindStates writes unavailableKinds and missingEvidence.
func setKindStates(_ context.Context, input *adapter.Input) error {
	input.Set(derive.UnreadOf(input.Facts).Values()...)
	return nil
}
