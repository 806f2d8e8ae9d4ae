package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// remembered is how many attempts a pool keeps, and how many revisions History gives.
const remembered = 10

// superseded is the outcome of a revision that another replaced before it was Done in every zone.
const superseded = "Superseded"

func (z *zone) beginAttempt(attempt fleet.RolloutAttempt) {
	history := append(slices.Clone(z.next.History), attempt)
	z.next.History = history[max(len(history)-remembered, 0):]
}

// endAttempt leaves one that has ended as it is.
func (z *zone) endAttempt(now time.Time, outcome, message string) {
	if n := len(z.next.History); n > 0 && z.next.History[n-1].Outcome == "" {
		z.reviseAttempt(now, outcome, message)
	}
}

func (z *zone) reviseAttempt(now time.Time, outcome, message string) {
	if z.next.History = slices.Clone(z.next.History); len(z.next.History) > 0 {
		last := &z.next.History[len(z.next.History)-1]
		last.Ended, last.Outcome, last.Message = now, outcome, message
	}
}

// Revision is one revision's way through a group.
type Revision struct {
	fleet.RolloutAttempt `json:",inline"`
	// Zones are those that it was given to, in that order.
	Zones []string `json:"zones"`
}

// History joins the attempts of a group's pools, and has the latest revision last. The outcome of one that has
// not ended is the group's present phase.
func History(pools []fleet.Pool, status fleet.RolloutStatus) []Revision {
	var attempts []Revision
	for _, pool := range pools {
		if record := pool.Provisioned.Rollout; record != nil {
			for _, attempt := range record.History {
				attempts = append(attempts, Revision{attempt, []string{pool.Provisioned.Zone}})
			}
		}
	}
	slices.SortStableFunc(attempts, func(a, b Revision) int { return a.Began.Compare(b.Began) })
	history := []Revision{}
	for _, next := range attempts {
		// A zone that gets the same revision again marks a retry, which has a line of its own.
		if n := len(history); n > 0 && history[n-1].Revision == next.Revision &&
			!slices.Contains(history[n-1].Zones, next.Zones[0]) {
			history[n-1].add(next)
		} else {
			history = append(history, next)
		}
	}
	for i := range history {
		each := &history[i]
		present := i == len(history)-1 && each.Revision == status.Revision
		done := each.Outcome == string(fleet.PhaseDone)
		switch {
		case present && status.Phase != fleet.PhaseDone && (done || each.Outcome == ""):
			each.Outcome, each.Ended = string(status.Phase), time.Time{}
		case !present && done && each.Unreached > 0:
			each.Outcome = superseded
		}
	}
	return history[max(len(history)-remembered, 0):]
}

func (r *Revision) add(next Revision) {
	// From the most telling. An attempt that has not ended has no outcome.
	outcomes := []string{Aborted, string(fleet.PhaseFailed), "", superseded, string(fleet.PhaseDone)}
	if slices.Index(outcomes, next.Outcome) < slices.Index(outcomes, r.Outcome) {
		r.Outcome = next.Outcome
	}
	r.Zones, r.Message = append(r.Zones, next.Zones...), cmp.Or(r.Message, next.Message)
	r.Unreached = min(r.Unreached, next.Unreached)
	r.Began, r.Ended = object.Earliest(r.Began, next.Began), latest(r.Ended, next.Ended)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
