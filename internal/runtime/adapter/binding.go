package adapter

import (
	"reflect"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/kube/watch"
)

// Binding says which changes to some kinds wake a hook. A change of a kind's
// state always does.
type Binding struct {
	kinds   []kinds.Kind
	differs func(before, after facts.Fact) bool
	delayed bool
}

// Delayed has the hook wait a second after any change, so that it takes no CPU from those that are read sooner.
func (b Binding) Delayed() Binding {
	b.delayed = true
	return b
}

// Whole wakes the hook when anything that is kept of an object changes.
func Whole(of ...kinds.Kind) Binding {
	return Binding{kinds: of, differs: func(_, _ facts.Fact) bool { return true }}
}

// Filtered wakes the hook when the filter's result changes. An object that does
// not exist has the zero result. Kinds whose facts are not a T wake it as with Whole.
func Filtered[T facts.Fact, Result any](filter func(T) Result, of ...kinds.Kind) Binding {
	result := func(fact facts.Fact) any {
		if typed, ok := fact.(T); ok {
			return filter(typed)
		}
		if fact == nil {
			return *new(Result)
		}
		return fact
	}
	return Binding{kinds: of, differs: func(before, after facts.Fact) bool { return !reflect.DeepEqual(result(before), result(after)) }}
}

// StateOf wakes the hook for no object.
func StateOf(of ...kinds.Kind) Binding {
	return Binding{kinds: of, differs: func(_, _ facts.Fact) bool { return false }}
}

func (h *Hook) bindingTo(kind kinds.Kind) *Binding {
	if i := slices.IndexFunc(h.bindings, func(b Binding) bool { return slices.Contains(b.kinds, kind) }); i >= 0 {
		return &h.bindings[i]
	}
	return nil
}

func (h *Hook) wakesOn(change watch.Change) bool {
	binding := h.bindingTo(change.Feed.Kind)
	return binding != nil && (change.Before == nil && change.After == nil || binding.differs(change.Before, change.After))
}

// awaits picks the feeds whose listing a run waits for. An optional hook makes do
// with what was last known, so that a slow kind cannot delay those queued behind it.
func (h *Hook) awaits(feed facts.Feed, status facts.Status) bool {
	return h.bindingTo(feed.Kind) != nil && (!status.Known || !h.optional && !feed.IsEvidence())
}
