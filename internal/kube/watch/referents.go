package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/loop"
)

// referents keeps the facts of the objects that are asked for by name. It polls, because the right to get an
// object is all that it has. An answer is dropped once it is no longer asked for, so no change rests on an old one.
type referents struct {
	*loop.Loop
	client *apiserver.Client
	store  *Store

	mu    sync.Mutex
	asked []object.Ref
	// due says when each object that has an answer is read again.
	due map[object.Ref]time.Time
}

// Ask makes these sorted objects the ones that are read by name. It does not wait for the answers.
func (w *Watcher) Ask(refs []object.Ref) {
	r := w.referents
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Equal(refs, r.asked) {
		return
	}
	r.asked = refs
	for ref := range r.due {
		if !r.isAsked(ref) {
			delete(r.due, ref)
			r.store.update(facts.Referents, ref, nil)
		}
	}
	r.Kick()
}

func (r *referents) isAsked(ref object.Ref) bool {
	_, found := slices.BinarySearchFunc(r.asked, ref, object.Compare)
	return found
}

// poll is not done while an object is missing or cannot be read, so that the loop soon tries again.
func (r *referents) poll(ctx context.Context) (done bool) {
	r.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(r.asked), func(ref object.Ref) bool { return time.Now().Before(r.due[ref]) })
	r.mu.Unlock()

	answers := r.client.Referents(ctx, due)

	r.mu.Lock()
	defer r.mu.Unlock()
	done = true
	for _, answer := range answers {
		if !r.isAsked(answer.Ref) {
			continue
		}
		if r.due[answer.Ref] = time.Now(); answer.Presence == fleet.Missing || !answer.Readable() {
			done = false
		} else {
			r.due[answer.Ref] = time.Now().Add(loop.Interval / 2)
		}
		r.store.update(facts.Referents, answer.Ref, answer)
	}
	return done
}
