package watch

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Change is news of a feed. Before is nil for a new object, and After for one that
// has gone. With neither, the feed's status has changed.
type Change struct {
	Feed          facts.Feed
	Before, After facts.Fact
}

// Notes are what is newly wrong with the object.
func (c Change) Notes() (notes []object.Note) {
	if c.After == nil {
		return nil
	}
	for _, note := range c.After.Head().Notes() {
		if c.Before == nil || !slices.Contains(c.Before.Head().Notes(), note) {
			notes = append(notes, object.Note{Object: c.After.Head().Ref, Message: note})
		}
	}
	return notes
}

// Store holds one fact for each object. A Watcher fills it from a cluster, and
// Load from anything else.
type Store struct {
	changed func(Change)

	mu    sync.Mutex
	feeds map[facts.Feed]*stored
	// settled is closed, and replaced, whenever a feed's status is set.
	settled chan struct{}
}

type stored struct {
	items map[object.Ref]facts.Fact
	// sorted has the same facts, or is nil after a change. It is shared, and never changed in place.
	sorted []facts.Fact
	status facts.Status
	// listing is true while the status is being found out.
	listing bool
}

// NewStore returns a store with no feeds. changed may not block or call the store.
func NewStore(changed func(Change)) *Store {
	return &Store{changed: changed, feeds: map[facts.Feed]*stored{}, settled: make(chan struct{})}
}

// Load makes the feeds all that the store has. An unavailable one keeps its facts.
func (s *Store) Load(all facts.Facts) {
	s.keepOnly(all.Feeds())
	for feed, listing := range all {
		if listing.State == facts.Unavailable {
			s.markUnavailable(feed, listing.Err, listing.Refused)
		} else {
			s.replace(feed, listing)
		}
	}
}

// Snapshot returns the feeds of some kinds as of one moment. It first waits for those that are being listed,
// if await picks them. The caller may not change a listing's items in place.
func (s *Store) Snapshot(
	ctx context.Context, of []kinds.Kind, await func(facts.Feed, facts.Status) bool,
) (facts.Facts, error) {
	for {
		known, settled := s.snapshot(of, await)
		if known != nil {
			return known, nil
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Store) snapshot(of []kinds.Kind, await func(facts.Feed, facts.Status) bool) (facts.Facts, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := facts.Facts{}
	for feed, f := range s.feeds {
		if !slices.Contains(of, feed.Kind) {
			continue
		}
		if f.listing && await(feed, f.status) {
			return nil, s.settled
		}
		// Every hook sorts its facts, which is quick for those that are sorted already.
		if f.sorted == nil {
			for _, ref := range slices.SortedFunc(maps.Keys(f.items), object.Compare) {
				f.sorted = append(f.sorted, f.items[ref])
			}
		}
		known[feed] = facts.Listing{Status: f.status, Items: slices.Clip(f.sorted)}
	}
	return known, nil
}

func (s *Store) keepOnly(feeds []facts.Feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for feed := range s.feeds {
		if !slices.Contains(feeds, feed) {
			delete(s.feeds, feed)
			s.settle()
			s.changed(Change{Feed: feed})
		}
	}
	for _, feed := range feeds {
		if s.feeds[feed] == nil {
			s.feeds[feed] = &stored{
				items:  map[object.Ref]facts.Fact{},
				status: facts.Status{State: facts.Unavailable, Err: errors.New("not listed yet")}, listing: true,
			}
		}
	}
}

func (s *Store) edit(feed facts.Feed, edit func(*stored)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s.feeds[feed])
}

func (s *Store) markListing(feed facts.Feed) { s.edit(feed, func(f *stored) { f.listing = true }) }

// markUnavailable keeps the facts, unless they are evidence that is refused: it
// would never be current again, and pools can be judged without it.
func (s *Store) markUnavailable(feed facts.Feed, err error, refused bool) {
	status := facts.Status{State: facts.Unavailable, Err: err, Refused: refused}
	if refused && feed.IsEvidence() {
		s.replace(feed, facts.Listing{Status: status})
		return
	}
	s.edit(feed, func(f *stored) {
		status.Known = f.status.Known
		s.setStatus(feed, status)
	})
}

func (s *Store) update(feed facts.Feed, ref object.Ref, next facts.Fact) {
	s.edit(feed, func(*stored) { s.put(feed, ref, next) })
}

func (s *Store) replace(feed facts.Feed, listing facts.Listing) {
	s.edit(feed, func(f *stored) {
		gone := maps.Clone(f.items)
		for _, item := range listing.Items {
			delete(gone, item.Head().Ref)
			s.put(feed, item.Head().Ref, item)
		}
		for ref := range gone {
			s.put(feed, ref, nil)
		}
		s.setStatus(feed, listing.Status)
	})
}

func (s *Store) put(feed facts.Feed, ref object.Ref, next facts.Fact) {
	items := s.feeds[feed].items
	previous := items[ref]
	if reflect.DeepEqual(previous, next) {
		return
	}
	if items[ref] = next; next == nil {
		delete(items, ref)
	}
	s.feeds[feed].sorted = nil
	s.changed(Change{Feed: feed, Before: previous, After: next})
}

func (s *Store) setStatus(feed facts.Feed, status facts.Status) {
	f := s.feeds[feed]
	previous := f.status
	f.status, f.listing = status, false
	s.settle()
	if previous.Err, status.Err = nil, nil; previous != status {
		s.changed(Change{Feed: feed})
	}
}

func (s *Store) settle() {
	close(s.settled)
	s.settled = make(chan struct{})
}
