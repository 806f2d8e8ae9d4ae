// Package watch keeps facts current, for kinds whose CRDs may be missing, may come
// and go, and may change version. Not knowing is not the same as none: each feed
// has a status, and one that breaks keeps its last facts.
//
// Informers cannot promise that. A failed attach reads as empty, a broken watch
// freezes its cache without a sign, and they keep every object whole.
package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/loop"
)

// Watcher fills a store from a cluster.
type Watcher struct {
	client *apiserver.Client
	store  *Store
	logger apiserver.Logger

	referents *referents

	mu    sync.Mutex
	stops map[facts.Feed]func()
}

// New returns a watcher that follows nothing yet.
func New(client *apiserver.Client, store *Store, logger apiserver.Logger) *Watcher {
	asked := &referents{
		Loop: loop.New(), client: client, store: store, due: map[object.Ref]time.Time{}, kept: map[object.Ref]bool{},
	}
	return &Watcher{client: client, store: store, logger: logger, referents: asked, stops: map[facts.Feed]func(){}}
}

// Follow makes these the feeds that are watched, until ctx ends. Those that are
// watched already go on undisturbed.
func (w *Watcher) Follow(ctx context.Context, feeds []facts.Feed) {
	w.mu.Lock()
	defer w.mu.Unlock()
	feeds = append(slices.Clip(feeds), facts.Referents)
	for feed, stop := range w.stops {
		if !slices.Contains(feeds, feed) {
			stop()
			delete(w.stops, feed)
		}
	}
	w.store.keepOnly(feeds)
	if w.stops[facts.Referents] == nil {
		w.store.replace(facts.Referents, facts.Listing{Status: facts.Status{State: facts.Synced, Known: true}})
		w.stops[facts.Referents] = start(ctx, func(ctx context.Context) { w.referents.Run(ctx, w.referents.poll) })
	}
	for _, feed := range feeds {
		if w.stops[feed] == nil {
			w.stops[feed] = start(ctx, func(ctx context.Context) { w.follow(ctx, feed) })
		}
	}
}

// start runs work in the background. stop returns once it has ended.
func start(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	return func() { cancel(); <-done }
}

// Notify calls changed whenever the collection may have changed, until ctx ends.
func Notify(ctx context.Context, client *apiserver.Client, of apiserver.Collection, changed func()) {
	stream[struct{}]{client, of, notifier(changed)}.run(ctx)
}

type notifier func()

func (notifier) Interrupted()                              {}
func (notifier) Broken(error)                              {}
func (notifier) Read(*unstructured.Unstructured) struct{}  { return struct{}{} }
func (n notifier) Listed([]struct{})                       { n() }
func (n notifier) Update(*unstructured.Unstructured, bool) { n() }
