// Package facts is all that the module knows of a cluster: a small typed record
// of each object, and how far each kind could be read. It is pure.
package facts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Fact is what a reader keeps of an object.
type Fact interface{ Head() object.Record }

// Feed is a kind in every namespace. With a name, it has only the objects of that name.
type Feed struct {
	Kind kinds.Kind
	Name string
}

// Referents is the feed of the objects that are read by name. It is absent where nobody reads them.
var Referents = Feed{Kind: kinds.Referent}

// Holds reports whether the object belongs to the feed.
func (f Feed) Holds(ref object.Ref) bool {
	// MachinePools once had a group of their own. In a file they are unsupported, not invisible.
	if ref.Group == "exp."+kinds.CAPI && ref.Kind == kinds.CAPIMachinePool.Name {
		ref.Group = kinds.CAPI
	}
	return ref.GroupKind() == f.Kind.GroupKind() && (f.Name == "" || f.Name == ref.Name)
}

// IsEvidence reports whether pools can be judged without the feed.
func (f Feed) IsEvidence() bool { return slices.Contains(Evidence, f.Kind) }

// IsLocal reports whether the feed's objects bear only on their own namespace.
func (f Feed) IsLocal() bool {
	return f.Kind != kinds.NodeGroup && f.Kind != kinds.Node && (f.Name == "" || f.Name == module.MCM)
}

// State says how far a feed can be trusted.
type State string

const (
	// Synced means that its facts are current.
	Synced State = "Synced"
	// NotInstalled means that the CRD does not exist, so there are no objects.
	NotInstalled State = "NotInstalled"
	// Unavailable means that it cannot be listed or watched. Its facts are what was
	// last seen, if anything was.
	Unavailable State = "Unavailable"
)

// Status is a feed's state, with its particulars.
type Status struct {
	State State
	// Version is the watched version of a synced feed.
	Version string
	// Err says why the feed is unavailable.
	Err error
	// Known is false until the feed is first listed or found not installed. Until
	// then, having no facts means nothing.
	Known bool
	// Refused is set when waiting will not help, as for a right that is lacking.
	Refused bool
}

// Listing is a feed's facts and its status.
type Listing struct {
	Status
	Items []Fact
}

// Facts has a listing for each feed.
type Facts map[Feed]Listing

// Of reads the feeds from objects that are all there is, as files are.
func Of(objects []*unstructured.Unstructured, feeds []Feed) Facts {
	all := Facts{}
	for _, feed := range feeds {
		// Files may mix versions, so none is the watched one.
		listing := Listing{Status: Status{State: Synced, Known: true}}
		for _, obj := range objects {
			if feed.Holds(object.RefOf(obj)) {
				listing.Items = append(listing.Items, feed.Read(obj))
			}
		}
		all[feed] = listing
	}
	return all
}

// WithReferents returns a copy that has these as all of its referents.
func (f Facts) WithReferents(referents []fleet.Referent) Facts {
	listing := Listing{Status: Status{State: Synced, Known: true}}
	for _, referent := range referents {
		listing.Items = append(listing.Items, referent)
	}
	f = maps.Clone(f)
	f[Referents] = listing
	return f
}

// Kind returns the listing of a kind that is read whole.
func (f Facts) Kind(kind kinds.Kind) Listing { return f[Feed{Kind: kind}] }

// Current reports whether the feed that holds the object is.
func (f Facts) Current(ref object.Ref) bool {
	for feed, listing := range f {
		if feed.Holds(ref) {
			return listing.State != Unavailable
		}
	}
	return false
}

// Feeds returns the feeds in a fixed order.
func (f Facts) Feeds() []Feed {
	return slices.SortedFunc(maps.Keys(f), func(a, b Feed) int {
		return cmp.Or(cmp.Compare(a.Kind.String(), b.Kind.String()), cmp.Compare(a.Name, b.Name))
	})
}

// All returns the facts of one type, sorted by namespace and name.
func All[T Fact](f Facts) []T {
	// Facts are large, so it is these that are sorted.
	type keyed struct {
		ref  object.Ref
		fact Fact
	}
	var found []keyed
	for _, listing := range f {
		for i, item := range listing.Items {
			if _, ok := item.(T); ok {
				found = append(slices.Grow(found, len(listing.Items)-i), keyed{item.Head().Ref, item})
			}
		}
	}
	slices.SortFunc(found, func(a, b keyed) int { return object.Compare(a.ref, b.ref) })
	all := slices.Grow([]T(nil), len(found))
	for _, each := range found {
		all = append(all, each.fact.(T))
	}
	return all
}

// Certainty says how far something that rests on several kinds can be trusted.
type Certainty int

// From the best to the worst.
const (
	// Current means that every kind is synced or not installed.
	Current Certainty = iota
	// Stale means that a kind is unavailable, and has its last objects.
	Stale
	// Pending means that a kind has never been listed, and may be soon.
	Pending
	// Refused means that a kind has never been listed, and waiting will not help.
	Refused
)

// Known reports whether every kind has been listed at some time.
func (c Certainty) Known() bool { return c <= Stale }

// Certainty returns that of the worst of the kinds.
func (f Facts) Certainty(of ...kinds.Kind) (worst Certainty) {
	for _, kind := range of {
		switch status := f.Kind(kind).Status; {
		case !status.Known && status.Refused:
			worst = max(worst, Refused)
		case !status.Known:
			worst = max(worst, Pending)
		case status.State == Unavailable:
			worst = max(worst, Stale)
		}
	}
	return worst
}

// Require fails unless all the kinds are current.
func (f Facts) Require(of ...kinds.Kind) error {
	for _, kind := range of {
		if f.Certainty(kind) != Current {
			return fmt.Errorf("cannot read %s: %w", kind, f.Kind(kind).Err)
		}
	}
	return nil
}
