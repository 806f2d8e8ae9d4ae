package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
)

// allowsMoreUnavailable also tries a large count, since files may not have that of an autoscaled pool.
func allowsMoreUnavailable(pace [2]fleet.Strategy, machines int64) bool {
	return slices.ContainsFunc([]int{int(machines), 100}, func(n int) bool {
		return unavailable(pace[1], n) > unavailable(pace[0], n)
	})
}

// unavailable is how many of so many machines a rollout may take before their successors are ready.
func unavailable(strategy fleet.Strategy, machines int) int {
	if strategy.Type == "Recreate" {
		return machines
	}
	// What cannot be read is refused, or is a variable, and has a row for that.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(strategy.MaxSurge, intstr.FromInt32(1)),
		machines, true)
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(strategy.MaxUnavailable, machines, false)
	if surge == 0 {
		return max(allowed, 1)
	}
	return allowed
}

// endsSurge knows that OnDelete allows no more machines than the count, and takes those that a rollout has added
// from the old ones, which may be the only ones that work.
func (e *poolEdit) endsSurge() []Change {
	const why = "OnDelete allows no surge, so old machines go for any that a rollout has added"
	switch current := e.before.Replicas.Current; {
	case e.pace[0].Type == "OnDelete" || e.pace[1].Type != "OnDelete":
		return nil
	case current == nil:
		return e.row.with(Unknown, e.from, "%s, and nothing shows whether one is under way", why)
	case *current > e.from:
		return e.row.with(Delete, *current-e.from, why)
	default:
		return nil
	}
}

const pauseLeaks = "its engine may delete outdated machines in spite of the pause"

// scalesWhilePaused knows that both engines still scale the sets of a pool whose rollout is paused midway. They cut
// them down to its count and its surge, and empty the old ones once the new one is full and ready.
func (e *poolEdit) scalesWhilePaused() bool {
	return e.after.RolloutPaused && !e.paused && e.midway && e.outdated > 0
}
