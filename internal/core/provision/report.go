package provision

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

// The reasons of a group for which the API server refuses one of the operator's requests.
const writeFailed, taintsRefused, rightMissing = "WriteFailed", "TaintsRefused", "RightMissing"

func isRefusal(reason string) bool {
	return reason == writeFailed || reason == taintsRefused || reason == rightMissing
}

// Reports has a write for each group whose status is out of date. With provisioning off
// that takes back what we wrote: nothing would keep its Healthy true. failing has the
// plan's writes that failed.
func (p Plan) Reports(judged fleet.Fleet, failing map[object.VersionedRef]error) (writes []change.Write) {
	if p.Refusal != nil || p.GroupDoubt != nil || p.DefinitionDoubt != nil {
		return nil
	}
	poolsByGroup := judged.PoolsByGroup()
	for _, group := range p.Groups {
		if p.awaitsFirstPools(group, failing) {
			continue
		}
		var report nodegroup.Status
		if p.Enabled {
			status := *statusOf(judged, group)
			if report.Health, report.Reason = status.Health, status.Reason; group.Ephemeral() {
				own := slices.DeleteFunc(poolsByGroup[group.Name], func(pool fleet.PoolStatus) bool {
					return p.Orphans[pool.Ref]
				})
				report = p.report(group, status, own, p.failure(group, failing))
				report.Warnings = append(slices.Clip(report.Warnings),
					slices.Concat(p.unprotected(group, failing), p.unchecked(group, failing))...)
				setConditions(&report, status, group.Status.Conditions, p.Now)
			}
		}
		if patch := statusPatch(group.Status, report); len(patch) > 0 {
			obj := p.address(group.Ref, group.UID)
			obj.Object["status"] = patch
			writes = append(writes, change.Write{
				Action: change.Amend, Object: obj,
				Decided: &change.Decision{Status: true, Events: p.statusEvents(group, report)},
			})
		}
	}
	return writes
}

// awaitsFirstPools holds for a new group whose pools are just being made. A status would be
// out of date at once.
func (p Plan) awaitsFirstPools(group nodegroup.Group, failing map[object.VersionedRef]error) bool {
	moves := p.Moves[group.Name]
	return p.Enabled && group.Status.ManagedBy == "" && p.failure(group, failing).Reason == "" &&
		(moves.Hold.Reason == poolsPending || slices.ContainsFunc(moves.Zones, func(zone Zone) bool {
			return zone.Live == nil || zone.Live.SpecReplicas == nil && !zone.Live.Deleting && zone.Replicas != nil
		}))
}

// failure is the first of the group's writes that failed.
func (p Plan) failure(group nodegroup.Group, failing map[object.VersionedRef]error) fleet.Finding {
	moves := p.Moves[group.Name]
	refs := []object.Ref{group.Ref}
	for _, zone := range moves.acting() {
		refs = append(refs, zone.Wanted.Ref(p.Namespace))
	}
	for _, pool := range moves.Removed {
		refs = append(refs, pool.Ref)
	}
	err := failing[p.dependentOf(group)]
	for _, ref := range refs {
		err = cmp.Or(err, failing[p.versioned(ref)])
	}
	switch {
	case err == nil:
		return fleet.Finding{}
	case refusesTaints.MatchString(err.Error()):
		return holdFor(fleet.Failed, taintsRefused,
			"spec.nodeTemplate.taints: Cluster API refuses them; the group goes on once "+
				"its feature gate MachineTaintPropagation is on, which needs v1.12 or later, "+
				"or once you move them to the bootstrap template")
	default:
		return holdFor(fleet.Failed, writeFailed, "%v", err)
	}
}

// refusesTaints tells a field that is switched off, or that the CRD does not have, from one with a wrong value.
var refusesTaints = regexp.MustCompile(`spec\.template\.spec\.taints: (Forbidden|field not declared)`)

func (p Plan) report(
	group nodegroup.Group, status fleet.GroupStatus, pools []fleet.PoolStatus, failure fleet.Finding,
) nodegroup.Status {
	moves, replicas := p.Moves[group.Name], status.Replicas
	// An engine's webhook is down with its controller, and that is then the cause of a write that fails.
	if status.Reason == fleet.ControllerDown {
		failure = fleet.Finding{}
	}
	known := func(count *int64) *int64 { return ptr.To(ptr.Deref(count, 0)) }
	report := nodegroup.Status{
		Health: status.Health, Reason: status.Reason, ManagedBy: module.Name, ObservedGeneration: group.Generation,
		Engine: group.ClassEngine(), Rollout: status.Rollout, KubernetesVersion: status.Running,
		Error: cmp.Or(moves.Hold.Message, moves.Clash.Message, failure.Message), Warnings: status.Gaps,
		Min: replicas.Min, Max: replicas.Max,
		Nodes: new(int64), Ready: known(replicas.Ready), UpToDate: known(replicas.UpToDate),
		Instances: known(replicas.Current),
		Desired:   ptr.To(max(*known(replicas.Desired), *known(replicas.Min))),
	}
	switch {
	case failure.Reason != "":
		report.Health, report.Reason = failure.Health, failure.Reason
	case isRefusal(status.Reason):
		report.Error = status.Message
	case moves.Hold.Reason == kindUnavailable && !report.Health.Alarming():
		report.Health, report.Reason = fleet.Unknown, kindUnavailable
	}
	if len(status.Engines) == 1 {
		report.Engine = status.Engines[0]
	}
	for _, pool := range pools {
		*report.Nodes += max(*known(pool.Replicas.Ready),
			pool.MachinesByState[fleet.MachineReady]+pool.MachinesByState[fleet.MachineUnhealthy])
		for _, machine := range pool.AtFault() {
			failed := nodegroup.MachineFailure{Name: machine.Name, Pool: pool.Name}
			failed.LastOperation.Description = cmp.Or(machine.Message, machine.Reason)
			report.Failures = append(report.Failures, failed)
		}
	}
	const shown = 10
	report.Failures = report.Failures[:min(len(report.Failures), shown)]
	return report
}

// setConditions makes Ready stricter than Deckhouse does: whoever waits for it wants the rollout over.
func setConditions(report *nodegroup.Status, status fleet.GroupStatus, before []metav1.Condition, now time.Time) {
	cause := cmp.Or(report.Error, status.Why)
	if cause == "" && status.Rollout != nil && status.Rollout.Reason == rollout.ZonesSkipped {
		cause = status.Rollout.Message
	}
	if cause != "" {
		cause = object.Clip(report.Reason + ": " + cause)
	}
	failed, troubled := status.Rollout != nil && rollout.HasFailed(*status.Rollout),
		report.Error != "" || report.Health.Alarming()
	report.Summary = &nodegroup.Summary{Ready: fleet.TristateOf(!troubled), Message: cause}
	report.Conditions = slices.Clone(before)
	set := func(name string, holds bool, message string) {
		meta.SetStatusCondition(&report.Conditions, metav1.Condition{
			Type: name, Status: metav1.ConditionStatus(fleet.TristateOf(holds)),
			Reason: report.Reason, ObservedGeneration: report.ObservedGeneration,
			Message:            map[bool]string{true: message}[holds != (name == "Ready")],
			LastTransitionTime: metav1.NewTime(now),
		})
	}
	set("Ready", report.Health == fleet.Healthy && report.Error == "", cause)
	// kstatus, and so Flux, waits while the first is True, and gives up at the second. So a hold that may end
	// by itself, such as for a class that is applied a moment later, is not Stalled.
	stalled := failed || report.Reason == misconfigured || report.Reason == TakeOverRefused
	underWay := status.Rollout != nil && status.Rollout.Phase != fleet.PhaseDone
	set("Reconciling", !stalled && (underWay || report.Health == fleet.Progressing), "")
	set("Stalled", stalled, cause)
	set("Updating", status.Conditions.RollingOut == fleet.True, "")
	set("Error", troubled, cause)
	set("Scaling", status.Conditions.ScalingUp == fleet.True || status.Conditions.ScalingDown == fleet.True, "")
}

// statusPatch is empty if nothing differs. Otherwise it has every field that is or was ours,
// so that it leaves no mix of two reports, however old the one that we know of.
func statusPatch(before, after nodegroup.Status) map[string]any {
	// A status can be encoded. Most are unchanged, and to compare their texts spares decoding them.
	old, _ := json.Marshal(before)
	if wanted, _ := json.Marshal(after); bytes.Equal(old, wanted) {
		return nil
	}
	patch, unset := object.Encode(after), object.Encode(nodegroup.Status{})
	for field, value := range patch {
		if reflect.DeepEqual(value, unset[field]) {
			patch[field] = nil
		}
	}
	if before.ManagedBy == "" && after.ManagedBy == "" {
		maps.DeleteFunc(patch, func(field string, _ any) bool { return field != "health" && field != "reason" })
	}
	return patch
}
