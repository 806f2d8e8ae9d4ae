package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Starting is the reason of a rollout whose next step is being written.
const Starting = "Starting"

// ZonesSkipped is the reason of a rollout that is Done, but for the zones that it skips.
const ZonesSkipped = "ZonesSkipped"

// The reasons of a rollout that has no zone left to change, while a pool still waits for its first ready machine.
const (
	FirstMachinesPending = "FirstMachinesPending"
	FirstMachinesFailing = "FirstMachinesFailing"
)

const skipMessage = "it is skipped, and keeps its template until rollout retry"

// status names times and never ages, so that it stays the same while nothing happens.
func (r *rollout) status(waiting []*zone, gate Gate) fleet.RolloutStatus {
	failure := r.failure(func(z *zone) fleet.RolloutRecord { return z.stored })
	status := fleet.RolloutStatus{Revision: r.revision, Zones: []fleet.ZoneStatus{}}
	status.Since = latest(r.Group.Edited, r.Group.Requests.RestartAt())
	for _, z := range r.zones {
		status.Since = latest(status.Since, z.stored.Since)
	}
	var active []fleet.ZoneStatus
	add := func(zone fleet.ZoneStatus) {
		if slices.Contains(r.Group.Requests.Skipped(), zone.Zone) {
			zone.Message = skipMessage
		} else {
			active = append(active, zone)
		}
		status.Zones = append(status.Zones, zone)
	}
	for _, z := range r.zones {
		zone := r.zoneStatus(z)
		if i := slices.Index(waiting, z); zone.Phase == fleet.PhaseWaiting {
			zone.Message = r.waitOf(z, waiting[:max(i, 0)], gate, failure)
		}
		add(zone)
	}
	for _, pool := range r.Removed {
		zone := fleet.ZoneStatus{
			Zone: pool.Provisioned.Zone, Phase: fleet.PhaseWaiting, Message: "its pool is deleted last",
		}
		if pool.Deleting {
			zone.Phase, zone.Message = fleet.PhaseRolling, "its pool is being deleted"
		}
		add(zone)
	}
	r.summarize(&status, active, failure, r.waitOfGroup(waiting, gate))
	return status
}

func (r *rollout) zoneStatus(z *zone) fleet.ZoneStatus {
	record := z.stored
	status := fleet.ZoneStatus{Zone: z.name(), Phase: record.Phase, Since: record.Since}
	switch why, _ := r.obstacle(z); {
	case record.Phase == fleet.PhaseReverting && record.Failure != nil:
		status.Message = record.Failure.Message + "; " + z.goingBack()
	case record.Phase == fleet.PhaseReverting:
		status.Message = z.goingBack()
	case record.Phase == fleet.PhaseRolling && why == unobserved:
		status.Message = unobserved
	case record.Phase.InProgress() && why != "":
		status.Message = r.counted(z) + "; the deadline's clock stands still, because " + why
	case record.Phase == fleet.PhaseRolling:
		status.Message = r.counted(z) + "; " + r.failsAt(z) + " unless another becomes ready"
	case record.Phase == fleet.PhaseSoaking && !record.HealthySince.IsZero():
		status.Message = "the soak ends at " +
			record.HealthySince.Add(r.Group.Spec.Rollout.SoakTime()).Format(time.RFC3339) + " if the pool stays Healthy"
	case record.Phase == fleet.PhaseSoaking && record.Cause != "":
		status.Message = fmt.Sprintf("the soak is broken, since %s; %s unless the pool is Healthy",
			record.Cause, r.failsAt(z))
	case record.Phase == fleet.PhaseSoaking:
		status.Message = "the soak begins once the pool is Healthy"
	case r.failedIn(z, record.Failure) && isHalted(record):
		status.Message = record.Failure.Message + "; it keeps that template" + because(r.noRevert(z))
	case r.failedIn(z, record.Failure):
		status.Message = record.Failure.Message + "; it has its earlier template again"
	case z.pending():
		status.Phase, status.Since = fleet.PhaseWaiting, time.Time{}
	case z.empty() && !z.isLastGood():
		status.Phase, status.Message = fleet.PhaseDone, "it has no machine, and so has proved nothing"
	case z.awaitsFirstMachine():
		status.Phase, status.Message = fleet.PhaseDone, noneReady
	default:
		status.Phase = fleet.PhaseDone
	}
	return status
}

func (z *zone) goingBack() string {
	const said = "it is going back to its earlier template"
	if z.machines.draining == "" {
		return said
	}
	return said + ", and " + drainOf(z.machines.draining)
}

// drainOf leaves the pods in the way to another command, since each change to this text is a write.
func drainOf(machine string) string {
	return fmt.Sprintf("machine %s is being drained and deleted (node-manager status %[1]s says what that waits for)",
		machine)
}

const noneReady = "no machine has become ready on this template yet"

// awaitsFirstMachine is true of a pool that took its template with no trial, as a new one does.
func (z *zone) awaitsFirstMachine() bool {
	return !z.skipped && !z.Unseen && !z.isLastGood() && z.desired() > 0 && z.machines.ready == 0 &&
		ptr.Deref(z.Live.Replicas.Ready, 0) == 0
}

func because(why string) string {
	if why == "" {
		return ""
	}
	return ", because " + why
}

func (r *rollout) counted(z *zone) string {
	return fmt.Sprintf("%d of %d machines are new and ready", min(z.machines.ready, z.desired()), z.desired())
}

func (r *rollout) failsAt(z *zone) string {
	return "it fails at " + latest(z.stored.Clock,
		r.Watched).Add(r.Group.Spec.Rollout.DeadlineTime()).Format(time.RFC3339)
}

// waitOf says what a zone waits for. ahead are the waiting zones that start before it.
func (r *rollout) waitOf(z *zone, ahead []*zone, gate Gate, failure *zoneFailure) string {
	switch {
	case failure != nil:
		return "it does not start, since the rollout has failed"
	case z.paused():
		return "it waits for the end of its pool's pause"
	case len(ahead) > 0 && !z.starts:
		return "it follows zone " + ahead[len(ahead)-1].name()
	case gate.Reason != "" && !z.starts:
		return "it is next, and waits for " + gate.Message
	default:
		return "it is next"
	}
}

func (r *rollout) waitOfGroup(waiting []*zone, gate Gate) Gate {
	switch {
	case gate.Reason != "":
		return gate
	case len(waiting) > 0 && waiting[0].paused():
		return Gate{Reason: "PoolPaused", Message: "the end of the pause of pool " + waiting[0].Live.Name}
	case len(waiting) == 0:
		return Gate{Reason: Starting, Message: "the other zones to be ready for the pods of a removed one"}
	case waiting[0].Judged.Obstacle != "":
		return Gate{Reason: Starting, Message: "the next zone to start, while " + waiting[0].Judged.Obstacle}
	default:
		return Gate{Reason: Starting, Message: "the operator to start the next zone"}
	}
}

// summarize gives the group the phase of its most telling zone.
func (r *rollout) summarize(status *fleet.RolloutStatus, zones []fleet.ZoneStatus, failure *zoneFailure, wait Gate) {
	first := func(phase fleet.Phase) (found fleet.ZoneStatus) {
		if i := slices.IndexFunc(zones, func(z fleet.ZoneStatus) bool { return z.Phase == phase }); i >= 0 {
			found = zones[i]
		}
		return found
	}
	busy, skipped := cmp.Or(first(fleet.PhaseReverting), first(fleet.PhaseRolling), first(fleet.PhaseSoaking)),
		r.Group.Requests.Skipped()
	failing := slices.IndexFunc(r.zones, func(z *zone) bool { return z.awaitsFirstMachine() && z.machines.dead > 0 })
	switch {
	case failure != nil:
		status.Phase, status.Reason = fleet.PhaseFailed, failure.Reason
		status.Message = inZone(failure.zone) + failure.Message
		if busy.Phase == fleet.PhaseReverting || r.aborted() && r.count(r.canUndo) > 0 {
			status.Phase = fleet.PhaseReverting
		}
	case busy.Phase != "":
		status.Phase, status.Reason, status.Message = busy.Phase, string(busy.Phase), inZone(busy.Zone)+busy.Message
	case first(fleet.PhaseWaiting).Phase != "" || !r.Group.Valid():
		status.Phase, status.Reason, status.Message = fleet.PhaseWaiting, wait.Reason, "it waits for "+wait.Message
	case failing >= 0:
		status.Phase, status.Reason = fleet.PhaseDone, FirstMachinesFailing
		status.Message = inZone(r.zones[failing].name()) + noneReady + ": " + r.zones[failing].machines.fault
	case r.count((*zone).awaitsFirstMachine) > 0:
		status.Phase, status.Reason = fleet.PhaseDone, FirstMachinesPending
		status.Message = "a pool has no ready machine yet"
	case len(skipped) > 0:
		status.Phase, status.Reason = fleet.PhaseDone, ZonesSkipped
		status.Message = "zone " + text.Some(skipped) + " is skipped until rollout retry"
	default:
		status.Phase, status.Reason = fleet.PhaseDone, string(fleet.PhaseDone)
	}
	status.Message = object.Clip(status.Message)
}

func inZone(zone string) string {
	if zone == "" {
		return ""
	}
	return "in zone " + zone + ", "
}

// short writes a duration as people do, without the zeroes at its end.
func short(d time.Duration) string {
	written := d.String()
	if strings.HasSuffix(written, "m0s") {
		written = strings.TrimSuffix(written, "0s")
	}
	if strings.HasSuffix(written, "h0m") {
		written = strings.TrimSuffix(written, "0m")
	}
	return written
}
