package fleet

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"
)

// Replicas are a pool's or a group's counts. What is not known is nil, not zero.
type Replicas struct {
	Desired   *int64 `json:"desired,omitempty"`
	Current   *int64 `json:"current,omitempty"`
	Ready     *int64 `json:"ready,omitempty"`
	Available *int64 `json:"available,omitempty"`
	UpToDate  *int64 `json:"upToDate,omitempty"`
	Bounds
}

// Counters is one set of a status's counts.
type Counters struct {
	Ready, Available, UpToDate *int64
}

// Report is a status's counts as its controller wrote them. Cluster API keeps two
// sets, which can disagree: New counts Machines' conditions, and Legacy counts
// Nodes. MCM has only the legacy set.
type Report struct {
	// Observed is set if there is an observedGeneration.
	Observed    bool
	Current     *int64
	New, Legacy Counters
	// HasLegacyConditions shows that the controller still writes the legacy set.
	HasLegacyConditions bool
	// NoLegacyUpToDate is set for a kind whose legacy set has no such count.
	NoLegacyUpToDate bool
}

// Replicas reconciles the two sets, taking the lower count where both are given.
func (r Report) Replicas(desired int64) Replicas {
	if r.unreported() {
		return Replicas{Desired: &desired}
	}
	ready := r.lower(r.New.Ready, r.Legacy.Ready, 0)
	// Controllers omit zeroes. People omit what goes without saying.
	var omitted int64
	if !r.Observed {
		omitted = ready
	}
	current := ptr.Deref(r.Current, omitted)
	upToDate := cmp.Or(r.New.UpToDate, r.Legacy.UpToDate)
	if upToDate == nil && r.Observed && !r.NoLegacyUpToDate {
		upToDate = new(int64)
	}
	return Replicas{
		Desired:   &desired,
		Current:   &current,
		Ready:     ptr.To(min(ready, current)),
		Available: ptr.To(min(r.lower(r.New.Available, r.Legacy.Available, omitted), current)),
		UpToDate:  upToDate,
	}
}

func (r Report) unreported() bool {
	counts := []*int64{
		r.Current, r.New.Ready, r.New.Available, r.New.UpToDate, r.Legacy.Ready, r.Legacy.Available, r.Legacy.UpToDate,
	}
	return !r.Observed && !slices.ContainsFunc(counts, func(count *int64) bool { return ptr.Deref(count, 0) > 0 })
}

func (r Report) lower(newer, legacy *int64, omitted int64) int64 {
	switch {
	case newer == nil:
		return ptr.Deref(legacy, omitted)
	case !r.HasLegacyConditions:
		return *newer
	default:
		return min(*newer, ptr.Deref(legacy, omitted))
	}
}

// Or fills in the bounds that b lacks. Where min then exceeds max, max wins.
func (b Bounds) Or(fallback Bounds) Bounds {
	b = Bounds{Min: cmp.Or(b.Min, fallback.Min), Max: cmp.Or(b.Max, fallback.Max)}
	if below(b.Max, b.Min) {
		b.Min = b.Max
	}
	return b
}

func (r Replicas) reported() bool { return r.Current != nil }

func (r Replicas) short() bool { return below(r.Ready, r.Desired) }

func (r Replicas) settled() bool { return r.reported() && *r.Current == *r.Desired && !r.short() }

// below is false unless both counts are known.
func below(a, b *int64) bool { return a != nil && b != nil && *a < *b }

// plus adds up the counts that are known. It leaves the bounds out.
func (r Replicas) plus(other Replicas) Replicas {
	add := func(a, b *int64) *int64 {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		return ptr.To(*a + *b)
	}
	return Replicas{
		Desired:   add(r.Desired, other.Desired),
		Current:   add(r.Current, other.Current),
		Ready:     add(r.Ready, other.Ready),
		Available: add(r.Available, other.Available),
		UpToDate:  add(r.UpToDate, other.UpToDate),
	}
}
