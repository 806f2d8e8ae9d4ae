package rollout

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// zone is a pool during one decision.
type zone struct {
	Pool
	// stored is its record as it is, and next as it is to be written.
	stored, next fleet.RolloutRecord
	// unwritten is set if stored was worked out from the pool, and would come out differently later.
	unwritten       bool
	skipped, starts bool
	machines        machines
}

// machines sums up those of a pool. A new one is on the template that the pool should have now.
type machines struct {
	new, ready, old int64
	// oldReady counts those of the old that are ready, and dead those of the new that are at fault.
	oldReady, dead int64
	// moving is set while one is booting or being deleted.
	moving bool
	// draining names an old one that is being deleted.
	draining string
	// fault describes a machine at fault, and lagging a new one that is not ready, which was made at since.
	fault, lagging string
	since          time.Time
}

func (r *rollout) load(pool Pool) *zone {
	z, live := &zone{Pool: pool}, pool.Live.Provisioned
	z.skipped = slices.Contains(r.Group.Requests.Skipped(), z.name())
	z.Wanted.Restart = r.Group.Requests.RestartTime()
	if record := live.Rollout; record != nil && (live.Applied == "" || live.Applied == record.Applied) {
		z.stored = *record
		z.machines = z.countMachines()
	} else {
		z.infer(r.stamp())
	}
	if !r.Group.Valid() {
		z.Wanted = With(live.PoolSpec, z.stored.Current)
	}
	z.Wanted.Restart = later(z.stored.Current.Restart, z.Wanted.Restart)
	z.next = z.stored
	return z
}

// infer makes up the record of a pool that is new, or that a release without rollouts has last written.
func (z *zone) infer(now time.Time) {
	live, wanted := z.Live.Provisioned, z.Wanted
	z.stored = fleet.RolloutRecord{Current: live.PoolTemplate(), Phase: fleet.PhaseDone}
	// With Cluster API, a person may have restarted the pool through the same field.
	if live.Restart != wanted.Restart && live.API != kinds.MCM {
		z.stored.Current.Restart = ""
	}
	// Where the wanted pool was the last to be applied, any other template was put there by hand.
	if wanted.Restart = z.stored.Current.Restart; live.Records(wanted) {
		z.stored.Current = wanted.PoolTemplate()
	}
	if z.machines = z.countMachines(); z.machines.old > 0 && !z.Unseen {
		z.stored.Phase, z.stored.Since, z.stored.Clock, z.unwritten = fleet.PhaseRolling, now, now, true
	}
}

func (z *zone) countMachines() (m machines) {
	// A set's own count will not do, since MCM may leave it as it was for minutes after a deletion.
	isNew := map[string]bool{}
	for _, set := range z.Sets {
		isNew[set.Name] = engine.Of(z.Live.Group).Runs(set, z.stored.Current)
	}
	notReady := map[string]fleet.MachineStatus{}
	for _, machine := range z.Judged.Machines {
		notReady[machine.Name] = machine
	}
	for _, machine := range z.Machines {
		// The verdict has also heard the machine's Node.
		if judged, is := notReady[machine.Name]; is {
			machine.Diagnosis = judged.Diagnosis
		}
		// A set may be deleted before its last machine is, and may be seen later than its first.
		if fresh, known := isNew[machine.Owner]; known || machine.State == fleet.MachineDeleting {
			m.add(machine, fresh)
		}
	}
	return m
}

func (m *machines) add(machine fleet.Machine, isNew bool) {
	deleting := machine.State == fleet.MachineDeleting
	m.moving = m.moving || deleting || machine.State == fleet.MachineBooting
	switch {
	case !isNew && deleting:
		m.old, m.draining = m.old+1, cmp.Or(m.draining, machine.Name)
	case !isNew && machine.State == fleet.MachineReady:
		m.old, m.oldReady = m.old+1, m.oldReady+1
	case !isNew:
		m.old++
	case machine.State == fleet.MachineReady:
		m.new, m.ready = m.new+1, m.ready+1
	case machine.Fault != "":
		m.new, m.dead, m.fault = m.new+1, m.dead+1, cmp.Or(m.fault, describe(machine))
	case !deleting:
		if m.new++; m.lagging == "" || machine.Created.Before(m.since) {
			m.lagging, m.since = describe(machine), machine.Created
		}
	}
}

func describe(machine fleet.Machine) string {
	said := fmt.Sprintf("machine %s was %s (%s)", machine.Name, machine.State, machine.Reason)
	if machine.Message != "" {
		said += ": " + strings.TrimSuffix(machine.Message, ".")
	}
	return object.Clip(said)
}

func (z *zone) name() string { return z.Live.Provisioned.Zone }

func (z *zone) wanted() fleet.PoolTemplate { return z.Wanted.PoolTemplate() }

func (z *zone) desired() int64 { return ptr.Deref(z.Live.Replicas.Desired, 0) }

// empty reports whether the pool has no machine and wants none, and so can prove nothing.
func (z *zone) empty() bool {
	return z.desired() == 0 && z.machines.new+z.machines.old == 0 && ptr.Deref(z.Live.Replicas.Current, 0) == 0
}

// paused is set for a pool whose template must stay, since the engines scale the wrong set under a pause.
func (z *zone) paused() bool { return z.Live.RolloutPaused || z.Live.ReconciliationPaused }

// observed reports whether the pool has the template that it should have, and its controller has seen that.
func (z *zone) observed() bool {
	live := z.Live.Provisioned
	return !z.Live.Behind && len(engine.Of(live.API).Replacing(live.Template, z.stored.Current.Template)) == 0
}

// pending reports whether the zone has yet to be given what the group asks for, or to try that again.
func (z *zone) pending() bool { return !has(z.stored.Current, z.wanted()) || isHalted(z.stored) }

// isHalted reports whether a pool still has the template that failed in it.
func isHalted(record fleet.RolloutRecord) bool {
	return record.Failure != nil && record.Failure.Halted
}

// disturbed reports whether the zone takes up one of zonesAtOnce. It does so until its Done has been written.
func (z *zone) disturbed() bool {
	return z.stored.Phase.InProgress() || z.next.Phase.InProgress() || isHalted(z.next)
}

func (z *zone) step() Step {
	spec := With(z.Wanted, z.next.Current)
	z.next.Current = spec.PoolTemplate()
	// While a machine of the good template is dead, neither engine deletes the failed ones of the bad template, and
	// while those stay, neither repairs the dead one. Letting the dead count as unavailable ends that, at no loss.
	if m := z.machines; z.isLastGood() && has(z.stored.Current, z.next.Current) && m.old > 0 && m.oldReady == 0 &&
		m.dead > 0 {
		allowed, _ := intstr.GetScaledValueFromIntOrPercent(&spec.Unavailable, int(z.desired()), false)
		spec.Unavailable = intstr.FromInt32(int32(max(int64(allowed), m.dead)))
	}
	// What follows from the group alone is written with the next change to the pool, and causes no write.
	stored := z.stored
	if stored.Current.Taints = z.next.Current.Taints; has(stored.Current, z.next.Current) {
		stored.Current = z.next.Current
	}
	return Step{
		Final: z.Wanted, Spec: spec, Record: z.next, Starts: z.starts,
		Changed: z.unwritten || !reflect.DeepEqual(stored, z.next),
		New:     z.machines.new, Old: z.machines.old, Ready: z.machines.ready,
	}
}

// enter begins a phase with no clock running.
func (z *zone) enter(phase fleet.Phase, now time.Time) {
	z.next.Phase, z.next.Since, z.next.Highest, z.next.Cause = phase, now, 0, ""
	z.next.Clock, z.next.Stopped, z.next.HealthySince = time.Time{}, time.Time{}, time.Time{}
}
