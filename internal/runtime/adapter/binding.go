package adapter

import (
	"context"
	"reflect"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/kube/watch"
)

// Binding subscribes a hook to some kinds. The hook gets a snapshot of each: the kind's state, and what the
// binding's filter makes of each object. It is woken whenever a snapshot changes.
type Binding struct {
	kinds []kinds.Kind
	// filter is nil if the snapshot has no objects.
	filter           func(facts.Fact) facts.Fact
	delayed, passive bool
}

// Filtered has a snapshot of the filter's results. The facts of all those kinds must be of the type T.
func Filtered[T, Result facts.Fact](filter func(T) Result, of ...kinds.Kind) Binding {
	return Binding{kinds: of, filter: func(fact facts.Fact) facts.Fact { return filter(fact.(T)) }}
}

// Whole has a snapshot of all that is kept of each object.
func Whole(of ...kinds.Kind) Binding {
	return Filtered(func(fact facts.Fact) facts.Fact { return fact }, of...)
}

// StateOf has a snapshot with each kind's state, and no objects.
func StateOf(of ...kinds.Kind) Binding { return Binding{kinds: of} }

// Delayed has the hook wait a second after any change, so that it takes no CPU from those that are read sooner.
func (b Binding) Delayed() Binding {
	b.delayed = true
	return b
}

// Passive gives the hook the snapshot when it runs for another reason. It neither wakes nor delays the hook.
func (b Binding) Passive() Binding {
	b.passive = true
	return b
}

func (b Binding) wakes() bool { return !b.passive }

// bindingTo returns the first that has the kind, or else one that does nothing.
func (h *Hook) bindingTo(kind kinds.Kind) Binding {
	if i := slices.IndexFunc(h.bindings, func(b Binding) bool { return slices.Contains(b.kinds, kind) }); i >= 0 {
		return h.bindings[i]
	}
	return Binding{passive: true}
}

func (h *Hook) wakesOn(change watch.Change) bool {
	switch binding := h.bindingTo(change.Feed.Kind); {
	case binding.passive:
		return false
	case change.Before == nil && change.After == nil:
		return true
	case binding.filter == nil:
		return false
	default:
		return change.Before == nil || change.After == nil ||
			!reflect.DeepEqual(binding.filter(change.Before), binding.filter(change.After))
	}
}

// snapshots runs the filters on the store's facts. That keeps one fact of each object for all the hooks.
func (h *Hook) snapshots(ctx context.Context, store *watch.Store) (facts.Facts, error) {
	var bound []kinds.Kind
	for _, binding := range h.bindings {
		bound = append(bound, binding.kinds...)
	}
	known, err := store.Snapshot(ctx, bound, h.awaits)
	for feed, whole := range known {
		filtered := facts.Listing{Status: whole.Status}
		if filter := h.bindingTo(feed.Kind).filter; filter != nil {
			filtered.Items = make([]facts.Fact, len(whole.Items))
			for i, fact := range whole.Items {
				filtered.Items[i] = filter(fact)
			}
		}
		known[feed] = filtered
	}
	return known, err
}

// awaits picks the feeds whose listing a run waits for. An optional hook makes do with what was last known,
// so that a slow kind cannot delay the hooks that are queued behind it.
func (h *Hook) awaits(feed facts.Feed, status facts.Status) bool {
	return h.bindingTo(feed.Kind).wakes() && (!status.Known || !h.optional && !feed.IsEvidence())
}
