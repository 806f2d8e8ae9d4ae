package rollout

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Aborted is the reason of a rollout that a person has taken back.
const Aborted = "Aborted"

// HasFailed reports whether the revision that a group asks for has failed, also while it is still being reverted.
func HasFailed(status fleet.RolloutStatus) bool {
	return status.Phase == fleet.PhaseFailed ||
		status.Phase == fleet.PhaseReverting && status.Reason != string(fleet.PhaseReverting)
}

// zoneFailure is a failure with the zone that it happened in.
type zoneFailure struct {
	fleet.RolloutFailure
	zone string
}

// fail ends a zone's attempt, and reverts it if that is wanted and can be done.
func (r *rollout) fail(z *zone, reason, what string) {
	cause := cmp.Or(z.machines.fault, z.next.Cause, z.machines.lagging, z.verdict())
	r.markFailed(z, reason, what+": "+cause)
	r.revert(z)
}

func (r *rollout) markFailed(z *zone, reason, message string) {
	z.next.Failure = &fleet.RolloutFailure{
		Template: digestOf(With(z.Wanted, z.next.Current).PoolTemplate()), Retry: r.Group.Requests.Retry,
		FailureDomain: z.next.Current.FailureDomain, Reason: reason, Message: object.Clip(message), Halted: true,
	}
	z.enter(fleet.PhaseFailed, r.stamp())
	outcome := string(fleet.PhaseFailed)
	if reason == Aborted {
		outcome, message = Aborted, ""
	}
	z.reviseAttempt(r.stamp(), outcome, object.Clip(message))
}

// noRevert says why a zone that has failed keeps its template, or is empty.
func (r *rollout) noRevert(z *zone) string {
	switch good := z.next.LastGood; {
	case !r.Group.Spec.Rollout.Reverts():
		return "onFailure is Halt"
	case good == nil || has(*good, z.next.Current):
		return "it has no last good template to go back to"
	case r.Gone(z.Pool, *good):
		return "the class of its last good template no longer exists"
	case z.paused():
		return "the pool is paused"
	default:
		return ""
	}
}

func (r *rollout) revert(z *zone) {
	if r.noRevert(z) == "" {
		r.restore(z, *z.next.LastGood)
	}
}

func (r *rollout) restore(z *zone, template fleet.PoolTemplate) {
	z.enter(fleet.PhaseReverting, r.stamp())
	if z.next.Current, z.next.Previous = template, nil; z.next.Failure != nil {
		z.next.Failure = ptr.To(*z.next.Failure)
		z.next.Failure.Halted = false
	}
}

// counts reports whether a failure is that of a wanted template, and has had no retry since.
func (r *rollout) counts(failure *fleet.RolloutFailure, wanted fleet.PoolTemplate) bool {
	retry := r.Group.Requests.Retry
	return failure != nil && (retry == "" || retry == failure.Retry) &&
		(failure.Template == digestOf(wanted) || !r.Group.Valid())
}

// failedIn is counts for a zone's own failure, which another failure domain may mend.
func (r *rollout) failedIn(z *zone, failure *fleet.RolloutFailure) bool {
	return r.counts(failure, z.wanted()) && (failure.FailureDomain == z.Wanted.FailureDomain || !r.Group.Valid())
}

// aborted is false once the rollout is over, since nothing then says which zones it has changed.
func (r *rollout) aborted() bool {
	return r.Group.Requests.Abort != "" && r.Group.Requests.Abort == r.revision && (len(r.Removed) > 0 ||
		r.count(func(z *zone) bool { return z.pending() || z.disturbed() || z.stored.Previous != nil }) > 0)
}

// failure returns the one that keeps the wanted revision from any further zone, or nil.
func (r *rollout) failure(record func(*zone) fleet.RolloutRecord) *zoneFailure {
	if r.aborted() {
		message := abortMessage + ", and this revision goes on only after rollout retry"
		return &zoneFailure{RolloutFailure: fleet.RolloutFailure{Reason: Aborted, Message: message}}
	}
	for _, z := range r.zones {
		if failure := record(z).Failure; !z.skipped && r.failedIn(z, failure) {
			return &zoneFailure{*failure, z.name()}
		}
	}
	// To remove the zone in which a template has failed does not mend that template.
	for _, pool := range r.Retired {
		retired := pool.Provisioned
		if retired.Rollout != nil && !slices.Contains(r.Group.Requests.Skipped(), retired.Zone) &&
			r.count(func(z *zone) bool { return z.pending() && r.counts(retired.Rollout.Failure, z.wanted()) }) > 0 {
			return &zoneFailure{*retired.Rollout.Failure, retired.Zone}
		}
	}
	return nil
}

const abortMessage = "the rollout was aborted"

// undo takes back what can be, while the wanted revision has failed.
func (r *rollout) undo() {
	aborted := r.aborted()
	for _, z := range r.zones {
		switch {
		case z.skipped:
		case aborted && r.canUndo(z) && (z.next.Phase.InProgress() || isHalted(z.next)):
			r.abort(z)
		case isHalted(z.next):
			r.revert(z)
		// An empty pool has nothing to lose, and could not grow on a bad template.
		case r.canUndo(z) && z.empty():
			r.restore(z, *z.next.Previous)
		// A zone that was added with this revision has no earlier template, and no ready machine to lose.
		case z.awaitsFirstMachine() && z.next.Previous == nil && z.machines.old == 0 && !z.pending() && !z.paused():
			if template, found := leftWith(r.steps(), z.Wanted); found && !r.Gone(z.Pool, template) {
				r.restore(z, template)
			}
		}
	}
	// The zones that were Done go back one after another, from the last.
	for _, z := range slices.Backward(r.zones) {
		reverting := func(z *zone) bool { return z.stored.Phase.InProgress() || z.next.Phase.InProgress() }
		if aborted && !z.skipped && r.canUndo(z) && r.count(reverting) == 0 {
			r.abort(z)
			z.starts = true
		}
	}
}

// canUndo reports whether this rollout has changed the zone, and its earlier template can be put back.
func (r *rollout) canUndo(z *zone) bool {
	previous := z.next.Previous
	return previous != nil && has(z.next.Current, z.wanted()) && !has(*previous, z.next.Current) &&
		!r.Gone(z.Pool, *previous) && !z.paused()
}

func (r *rollout) abort(z *zone) {
	if good := z.next.LastGood; good != nil && has(*good, z.next.Current) {
		z.next.LastGood = nil
	}
	r.markFailed(z, Aborted, abortMessage)
	r.restore(z, *z.next.Previous)
}
