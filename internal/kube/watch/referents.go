package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/loop"
)

// referents keeps the facts of the objects that are asked for by name. It polls, because they may be of any kind.
// An answer is dropped once it is no longer asked for, so no change rests on an old one. A template that has our
// finalizer stays until that is off, since nothing else would remember it.
type referents struct {
	*loop.Loop
	client *apiserver.Client
	store  *Store

	mu    sync.Mutex
	asked []object.Ref
	// due says when each object that has an answer is read again.
	due map[object.Ref]time.Time
	// kept has those that may have the finalizer. They are looked for once in each of the namespaces.
	kept                 map[object.Ref]bool
	namespaces, searched []string
}

// Ask makes these sorted objects the ones that are read by name, beside the templates that have our finalizer in
// those namespaces, or else in the last that were given. It does not wait for the answers.
func (w *Watcher) Ask(namespaces []string, refs []object.Ref) {
	r := w.referents
	r.mu.Lock()
	defer r.mu.Unlock()
	if namespaces == nil {
		namespaces = r.namespaces
	}
	if slices.Equal(refs, r.asked) && slices.Equal(namespaces, r.namespaces) {
		return
	}
	r.asked, r.namespaces = refs, namespaces
	for ref := range r.due {
		// The finalizer may have been put on since the last read, or be on its way, so each is read once more.
		if r.dropUnasked(ref) {
			r.kept[ref], r.due[ref] = true, time.Now().Add(time.Second)
		}
	}
	r.Kick()
}

func (r *referents) dropUnasked(ref object.Ref) (dropped bool) {
	if _, asked := slices.BinarySearchFunc(r.asked, ref, object.Compare); asked || r.kept[ref] {
		return false
	}
	delete(r.due, ref)
	delete(r.kept, ref)
	r.store.update(facts.Referents, ref, nil)
	return true
}

// poll is not done while an object is missing or cannot be read, so that the loop soon tries again.
func (r *referents) poll(ctx context.Context) (done bool) {
	r.mu.Lock()
	due, namespaces := slices.AppendSeq(slices.Clone(r.asked), maps.Keys(r.kept)), r.namespaces
	slices.SortFunc(due, object.Compare)
	due = slices.DeleteFunc(slices.Compact(due), func(ref object.Ref) bool { return time.Now().Before(r.due[ref]) })
	r.mu.Unlock()

	var answers []fleet.Referent
	done = true
	for _, namespace := range namespaces {
		if slices.Contains(r.searched, namespace) {
			continue
		}
		kept, err := r.client.KeptTemplates(ctx, namespace)
		if answers, done = append(answers, kept...), done && err == nil; err == nil {
			r.searched = append(r.searched, namespace)
		}
	}
	answers = append(answers, r.client.Referents(ctx, due)...)

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, answer := range answers {
		if answer.Readable() {
			r.kept[answer.Ref] = answer.Kept()
		}
		if r.dropUnasked(answer.Ref) {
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
