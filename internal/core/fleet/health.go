package fleet

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// The reasons that code refers to.
const (
	// AwaitingManualUpdate may last for ever, and is never stuck.
	AwaitingManualUpdate = "AwaitingManualUpdate"
	// ConnectionDown is Cluster API's reason for a Machine whose cluster cannot be reached.
	ConnectionDown = "ConnectionDown"

	// TemplateMissing is the reason of a pool that can make no machine, and of a group that is held for that.
	TemplateMissing = "TemplateMissing"

	scaleUpBackoff     = "ScaleUpBackoff"
	clusterUnreachable = "ClusterUnreachable"
)

// ControllerDown is the reason of a pool whose engine does not run.
const ControllerDown = "ControllerDown"

var (
	controllerDown = Verdict{
		Unknown, ControllerDown,
		"its controller's Deployment has no available replica, so its status may be out of date",
	}
	belowMinimum = Verdict{Degraded, "BelowMinimum", "it wants fewer machines than its minimum"}
	provisioning = Verdict{Progressing, "Provisioning", "the machines that are not ready are still being provisioned"}
)

// verdict judges the pool. There is no clock here: alerts and --stuck-after decide
// when Progressing has lasted too long.
func (p informed) verdict() Verdict {
	verdict, decided := p.trouble()
	if !decided {
		verdict = p.progress()
	}
	switch {
	case p.RolloutPaused && (verdict.Health == Progressing || verdict.Health == Healthy):
		return Verdict{
			Paused, "RolloutPaused", "spec.paused is set, and it would otherwise be " + string(verdict.Health),
		}
	case verdict.Health == Healthy && below(p.Replicas.Desired, p.Replicas.Min):
		return belowMinimum
	case verdict.Health == Healthy && p.backoff != nil:
		return Verdict{Degraded, scaleUpBackoff, "the autoscaler failed to grow it, and has stopped trying for now"}
	default:
		return verdict
	}
}

// trouble holds the rules that outrank every kind of progress: a rollout hides nothing.
func (p informed) trouble() (Verdict, bool) {
	if verdict, decided := Lifecycle(p.Record, p.Deleting, p.ReconciliationPaused); decided {
		return verdict, true
	}
	if p.controllerDown {
		return controllerDown, true
	}
	if verdict, failed := p.failure(); failed {
		return verdict, true
	}
	switch faulty, hasFaults := p.members.verdict(); {
	case !p.Replicas.reported():
		return NotReconciled, true
	case p.Frozen:
		return Verdict{Degraded, "Frozen", "MCM has frozen it, or one of its sets, and creates no machine"}, true
	case p.Failure.Phase:
		return Verdict{Degraded, "FailureReported", "its machines are ready, but its phase is still Failed"}, true
	case faulty.Reason == machinesFailing && p.Replicas.short() && ptr.Deref(p.Replicas.Ready, 0) == 0:
		return Verdict{
			Failed, machinesFailing, "it has no ready machine, and one cannot be created or never joined",
		}, true
	case hasFaults:
		return faulty, true
	case p.LacksTemplate && p.live || p.lost.Name != "":
		return Verdict{Degraded, TemplateMissing, "a template for its machines has been deleted"}, true
	case p.unreachable:
		return Verdict{Unknown, clusterUnreachable, "its cluster does not answer, so nothing is known of its Nodes"},
			true
	default:
		return Verdict{}, false
	}
}

func (p informed) progress() Verdict {
	r := p.Replicas
	// With no machine at fault, a shortfall is machines on their way, or counters that lag.
	covered := p.members.count(MachineBooting) >= ptr.Deref(r.Desired, 0)-ptr.Deref(r.Ready, 0) ||
		p.members.count(MachineReady, MachineBooting, MachineDeleting) >= ptr.Deref(r.Desired, 0) ||
		p.Engine() == CAPI && p.members.count(MachineReady, MachineBooting, MachineDeleting) > 0 &&
			p.members.count(MachineUnknown) == 0
	switch {
	case p.Behind:
		return NotObserved
	case p.Preflight == PreflightWaits:
		return Verdict{
			Progressing, "WaitingForControlPlane",
			"a preflight check holds new machines back until the control plane is ready for them",
		}
	case p.rollingOut() == True && p.Manual && r.settled() && len(p.members.notReady) == 0:
		return Verdict{
			Progressing, AwaitingManualUpdate,
			"its machines are ready, and its strategy leaves replacing the outdated ones to a person",
		}
	// A paused rollout will not bring the missing machines.
	case p.rollingOut() == True && (!p.RolloutPaused || !r.short()):
		return Verdict{Progressing, "RollingOut", "not all of its machines are up to date"}
	case below(r.Current, r.Desired):
		return Verdict{Progressing, "ScalingUp", "fewer machines exist than desired"}
	// Cluster API makes the next machine only once the last has gone.
	case r.short() && covered && p.members.count(MachineDeleting) > 0 && p.members.count(MachineBooting) == 0:
		return Verdict{Progressing, "Replacing", "a machine is being deleted, and the next is made once that has gone"}
	case r.short() && (p.Booting || covered):
		return provisioning
	case p.Transitional && !below(r.Desired, r.Current):
		return Verdict{Progressing, provisioning.Reason, "its phase is not Running"}
	case r.short():
		return machinesNotReady
	case below(r.Desired, r.Current) || p.members.count(MachineDeleting) > 0:
		return Verdict{Progressing, "ScalingDown", "more machines exist than desired, and enough are ready"}
	case below(r.Available, r.Desired):
		return Verdict{
			Progressing, "WaitingForAvailability", "enough machines are ready, but not for long enough to be available",
		}
	case p.members.count(MachineBooting) > 0:
		return provisioning
	default:
		return ready
	}
}

// obstacle does not go by the verdict, in which a machine at fault would hide these.
func (p informed) obstacle() string {
	switch {
	case p.ReconciliationPaused || p.RolloutPaused:
		return "the pool is paused"
	case p.controllerDown:
		return "the pool's controller is down"
	case !p.Replicas.reported():
		return "no controller has reported on the pool"
	case p.unreachable || p.members.count(MachineUnknown) > 0:
		return "the state of the pool's Nodes is not known"
	case p.Frozen:
		return "MCM has frozen the pool"
	case p.Preflight == PreflightWaits:
		return "the control plane is not ready for new machines"
	default:
		return ""
	}
}

// failure ignores a failure reason on its own: controllers leave it behind.
func (p Pool) failure() (Verdict, bool) {
	switch f := p.Failure; {
	case f.Condition:
		return Verdict{Failed, cmp.Or(f.ConditionReason, f.Reason, "Failed"),
			"one of the controller's conditions reports a failure"}, true
	case p.Preflight == PreflightRefuses:
		return Verdict{Failed, PreflightReason,
			"a preflight check refuses new machines until someone changes a version"}, true
	case p.LacksTemplate && p.Replicas.reported() &&
		(p.Behind || p.rollingOut() == True || below(p.Replicas.Current, p.Replicas.Desired)):
		return Verdict{Failed, TemplateMissing, "it needs new machines, and a template for them does not exist"}, true
	case f.Phase && !p.Replicas.settled():
		return Verdict{Failed, cmp.Or(f.Reason, "Failed"), "its phase is Failed, and its machines have not settled"},
			true
	case f.Machines && !p.Replicas.settled():
		return Verdict{Failed, "MachineOperationFailed",
			"an operation on a machine failed, and its machines have not settled"}, true
	default:
		return Verdict{}, false
	}
}

// evidence takes its time from the pool where it can. Health checks keep replacing
// the machines, so those stay young.
func (p informed) evidence(verdict Verdict) Evidence {
	evidence := Evidence{Cause: p.Cause, Machines: p.members.sorted()}
	for i, machine := range evidence.Machines {
		if machine.Outlook == RepairDue && (p.ReconciliationPaused || p.controllerDown) {
			evidence.Machines[i].Next = never("%s", p.obstacle())
		}
	}
	switch {
	case verdict.Reason == TemplateMissing && p.lost.Name != "":
		evidence.Cause = object.Cause{Message: p.lost.Kind + " " + p.lost.Name + " does not exist, or is being deleted"}
	case verdict.Health == Healthy || verdict == controllerDown || verdict == belowMinimum:
		evidence.Cause = object.Cause{}
	case verdict.Health == Paused:
		// Its conditions are frozen, and none of them says when it was paused.
		evidence.Cause = object.Cause{}
	case verdict.Reason == clusterUnreachable:
		evidence.Message = ""
	case verdict.Reason == scaleUpBackoff:
		evidence.Cause = *p.backoff
	case verdict.Reason == "RollingOut" && !p.Manual:
		// A rollback takes up an old set again.
		began := slices.MaxFunc([]time.Time{p.newestSet, p.Changed.Template}, time.Time.Compare)
		evidence.Since = cmp.Or(p.Since, began, p.members.oldest().Since)
	default:
		evidence.Since = cmp.Or(p.Since, p.members.oldest().Since, p.Changed.Replicas)
	}
	return evidence
}
