// Package rollout takes a change that disturbs pods through a group's zones one after another, and takes it back
// where it fails. All that it remembers is in the pools' records, so a restart changes nothing. It is pure.
package rollout

import (
	"slices"
	"time"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
)

// Input is a group with its judged pools.
type Input struct {
	Group nodegroup.Group
	// Pools are those of its zones that exist, in the order of its zones.
	Pools []Pool
	// Retired are its other pools. Removed are those among them that are to be deleted.
	Retired, Removed []fleet.Pool
	// Frozen says why no pool may be changed at all. Blocked says why only a revert may change one.
	Frozen, Blocked string
	// Awaited names the groups in spec.rollout.after whose own rollouts are not Done.
	Awaited []string
	// Gone reports whether a template's class is known not to exist, so that there is no going back to it.
	Gone func(Pool, fleet.PoolTemplate) bool
	// Watched is the time since which the caller has seen every change, and the engines have run. It is zero for
	// a caller that looks once.
	Watched time.Time
}

// Pool is that of one zone.
type Pool struct {
	// Wanted is what the group asks for, once its rollout is over.
	Wanted   fleet.PoolSpec
	Live     fleet.Pool
	Judged   fleet.PoolStatus
	Sets     []fleet.MachineSet
	Machines []fleet.Machine
	// Unseen is set if those two lists may be out of date.
	Unseen bool
}

// Decision is what is to be written now.
type Decision struct {
	// Status goes by what is stored, so that nobody is told of a step before it has been written.
	Status fleet.RolloutStatus
	// Steps has one for each of the input's pools.
	Steps []Step
	// Removing are the zones whose pools may be deleted now.
	Removing []string
	// Order has the zones that have yet to start, and Gate says what holds the first of them.
	Order []string
	Gate  Gate
	// Failed is set while no further zone starts, until the group asks for another template or for a retry.
	Failed bool
	// Wake is when to decide again if nothing else changes. It is zero if there is no need.
	Wake time.Time

	// restart is the time of the group's last restart. A new pool gets it from the start, so that it does not roll.
	restart string
}

// Step is what one pool should be now.
type Step struct {
	// Final is the pool once the rollout is over, and Spec is the pool as it should be now.
	Final, Spec fleet.PoolSpec
	Record      fleet.RolloutRecord
	// Changed is set if the record has to be written.
	Changed bool
	// Starts is set if the zone's turn has come, which holds only while the other pools' records stay as they are.
	Starts bool
	// New, Old and Ready count its machines. Ready counts only new ones.
	New, Old, Ready int64
}

// rollout is the work of one decision.
type rollout struct {
	Input
	now      time.Time
	zones    []*zone
	revision string
	wake     time.Time
}

// Decide says what each pool should be now.
func Decide(input Input, now time.Time) Decision {
	r := &rollout{Input: input, now: now.UTC()}
	for _, pool := range input.Pools {
		r.zones = append(r.zones, r.load(pool))
	}
	r.revision = r.digestOfGroup()
	for _, z := range r.zones {
		r.supervise(z)
	}
	failure, gate, waiting := r.failure(func(z *zone) fleet.RolloutRecord { return z.next }), r.gate(), r.waiting()
	decision := Decision{Failed: failure != nil, Gate: gate}
	switch {
	case r.Frozen != "":
	case failure != nil:
		r.undo()
	default:
		r.start(waiting, gate)
		decision.Removing = r.removing(waiting, gate)
	}
	for _, z := range waiting {
		decision.Order = append(decision.Order, z.name())
	}
	decision.Status = r.status(waiting, gate)
	for _, z := range r.zones {
		if decision.Status.Phase == fleet.PhaseDone && !z.skipped {
			z.next.Previous = nil
		}
	}
	decision.Steps = r.steps()
	if len(waiting)+len(r.Removed) > 0 {
		r.wakeAt(gate.Until)
	}
	if decision.Wake = r.wake; !r.restartBegins().After(r.now) {
		decision.restart = r.Group.Requests.RestartTime()
	}
	return decision
}

func (r *rollout) steps() []Step {
	steps := make([]Step, 0, len(r.zones))
	for _, z := range r.zones {
		steps = append(steps, z.step())
	}
	return steps
}

// stamp is the time as a record has it. It is rounded up, so that no soak or deadline is cut short.
func (r *rollout) stamp() time.Time { return r.now.Add(time.Second - 1).Truncate(time.Second) }

func (r *rollout) wakeAt(at time.Time) {
	if at.After(r.now) && (r.wake.IsZero() || at.Before(r.wake)) {
		r.wake = at
	}
}

// passed reports whether a time has come. If it has not, the caller is woken then.
func (r *rollout) passed(at time.Time) bool {
	r.wakeAt(at)
	return !at.After(r.now)
}

func (r *rollout) count(matches func(*zone) bool) int {
	return len(slices.DeleteFunc(slices.Clone(r.zones), func(z *zone) bool { return z.skipped || !matches(z) }))
}

// Create returns a pool that is yet to be made, as it should be now. sets are those that have outlived an earlier
// pool of its name, whose machines must wait for their turn like any others. A new zone is made at once, so while
// the wanted template has failed, it takes the one that another zone was left with.
func (d Decision) Create(wanted fleet.PoolSpec, sets []fleet.MachineSet) fleet.PoolSpec {
	wanted.Restart = d.restart
	template, most := wanted.PoolTemplate(), int64(0)
	if earlier, found := leftWith(d.Steps, wanted); d.Failed && found {
		template = earlier
	}
	for _, set := range sets {
		if set.Replicas > most && set.Template.Class.Name != "" {
			if template, most = wanted.PoolTemplate(), set.Replicas; !engine.Of(wanted.API).Runs(set, template) {
				template.Template, template.Restart = set.Template, set.Restart
			}
		}
	}
	return With(wanted, template)
}

// leftWith finds, for a zone, the template of another that wants the same class and does not have it.
func leftWith(steps []Step, wanted fleet.PoolSpec) (template fleet.PoolTemplate, found bool) {
	for _, step := range steps {
		if step.Final.Class == wanted.Class && !has(step.Record.Current, step.Final.PoolTemplate()) {
			template, found = step.Record.Current, true
			template.FailureDomain = wanted.FailureDomain
		}
	}
	return template, found
}
