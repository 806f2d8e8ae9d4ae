package rollout

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// supervise moves a zone on by its own evidence. It judges the template that the pool has, also where the group
// has come to ask for another.
func (r *rollout) supervise(z *zone) {
	switch phase := z.stored.Phase; {
	case phase == fleet.PhaseRolling || phase == fleet.PhaseSoaking:
		r.try(z)
	case r.Frozen != "" || z.Unseen || isHalted(z.stored):
	case phase == fleet.PhaseReverting:
		if z.empty() || z.observed() && z.machines.old == 0 && !z.machines.moving {
			z.enter(fleet.PhaseFailed, r.stamp())
		}
	case phase == fleet.PhaseFailed && !z.pending():
		z.enter(fleet.PhaseDone, r.stamp())
		z.next.Failure = nil
	case z.observed() && z.machines.old == 0 && z.machines.ready > 0 && !z.isLastGood():
		// A new pool, or one that was empty in its turn, has now run its template.
		z.next.LastGood = ptr.To(z.stored.Current)
	}
}

func (z *zone) isLastGood() bool {
	return z.stored.LastGood != nil && has(*z.stored.LastGood, z.stored.Current)
}

const unobserved = "the pool's controller has yet to see its latest change"

// obstacle says why the template cannot be at fault for a lack of progress. blind is set if nothing would show
// a fault either.
func (r *rollout) obstacle(z *zone) (why string, blind bool) {
	switch m := z.machines; {
	case z.skipped:
		return "the zone is skipped", true
	case r.Frozen != "":
		return r.Frozen, true
	case z.Unseen:
		return "the pool's machines cannot be read", true
	case z.Judged.Obstacle != "":
		return z.Judged.Obstacle, true
	case !z.observed():
		return unobserved, false
	// A drain that waits for a new machine's capacity is the template's fault after all.
	case m.draining != "" && m.ready == m.new:
		return "the old " + drainOf(m.draining), false
	default:
		return "", false
	}
}

// try has a zone prove its template.
func (r *rollout) try(z *zone) {
	if z.empty() && !z.skipped && r.Frozen == "" {
		// To lose the machines that were failing does not mend their template.
		if z.next.Cause != "" && z.next.HealthySince.IsZero() && !z.isLastGood() {
			r.fail(z, "ScaledToZero", "the pool was scaled to zero while it was failing")
		} else {
			r.finish(z)
		}
		return
	}
	if why, blind := r.obstacle(z); why != "" {
		z.next.Stopped = cmp.Or(z.next.Stopped, r.stamp())
		if blind {
			z.interruptSoak(z.next.Stopped)
		}
		return
	}
	if !z.next.Stopped.IsZero() {
		// The stop may have been recorded late, as when an engine's webhook was down with its controller.
		if !r.Watched.IsZero() {
			z.next.Clock = latest(z.next.Clock, object.Earliest(r.Watched.UTC().Truncate(time.Second), z.next.Stopped))
		}
		z.next.Clock, z.next.Stopped = z.next.Clock.Add(r.stamp().Sub(z.next.Stopped)), time.Time{}
	}
	if z.next.Phase == fleet.PhaseRolling {
		r.roll(z)
	}
	if z.next.Phase == fleet.PhaseSoaking {
		r.soak(z)
	}
}

// interruptSoak has the soak begin again. The deadline counts from its first break.
func (z *zone) interruptSoak(now time.Time) {
	if !z.next.HealthySince.IsZero() && z.next.Cause == "" {
		z.next.Clock = now
	}
	z.next.HealthySince = time.Time{}
}

func (r *rollout) roll(z *zone) {
	m, record := z.machines, &z.next
	if m.old == 0 && m.ready >= z.desired() && m.ready > 0 {
		z.enter(fleet.PhaseSoaking, r.stamp())
		record.Clock = r.stamp()
		return
	}
	// After a scale-down the pool could not pass its old count.
	if record.Highest = min(record.Highest, z.desired()); m.ready > record.Highest && record.Highest < z.desired() {
		record.Highest, record.Clock, record.Cause = min(m.ready, z.desired()), r.stamp(), ""
	}
	if record.Cause = cmp.Or(record.Cause, m.fault); r.overdue(record.Clock) {
		r.fail(z, "DeadlineExceeded", fmt.Sprintf("no further machine became ready within %s", r.deadline()))
	}
}

func (r *rollout) soak(z *zone) {
	record, soak := &z.next, r.Group.Spec.Rollout.SoakTime()
	health, from := z.Judged.Health, record.Clock
	switch {
	case health == fleet.Healthy:
		// Nobody has seen what happened before the caller began to watch.
		if record.HealthySince.IsZero() || record.HealthySince.Before(r.Watched) {
			record.HealthySince = r.stamp()
		}
		if soak == 0 || z.isLastGood() || r.passed(record.HealthySince.Add(soak)) {
			record.LastGood = ptr.To(record.Current)
			r.finish(z)
		}
		return
	case health.Alarming():
		z.interruptSoak(r.stamp())
		record.Cause = cmp.Or(record.Cause, z.machines.fault, z.verdict())
		from = record.Clock
	case z.machines.lagging == "":
		// The pool is only changing its count, which a busy autoscaler may have it do all day.
		return
	case !record.HealthySince.IsZero() || record.Cause == "":
		from = latest(from, z.machines.since)
	}
	if r.overdue(from) {
		r.fail(z, "SoakFailed",
			fmt.Sprintf("the pool did not stay Healthy for %s within %s", short(soak), r.deadline()))
	}
}

// overdue counts only the time in which the caller could have recorded a stop of the clock.
func (r *rollout) overdue(clock time.Time) bool {
	return r.passed(latest(clock, r.Watched).Add(r.Group.Spec.Rollout.DeadlineTime()))
}

func (r *rollout) deadline() string { return short(r.Group.Spec.Rollout.DeadlineTime()) }

func (z *zone) verdict() string {
	said := fmt.Sprintf("the pool was %s (%s)", z.Judged.Health, z.Judged.Reason)
	if z.Judged.Message != "" {
		said += ": " + z.Judged.Message
	}
	return said
}

func (r *rollout) finish(z *zone) {
	z.enter(fleet.PhaseDone, r.stamp())
	z.endAttempt(r.stamp(), string(fleet.PhaseDone), "")
}
