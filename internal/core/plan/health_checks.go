package plan

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// ordinaryCheck matches the conditions that a working machine does not have, written as Type=Status.
var ordinaryCheck = regexp.MustCompile(`(Ready|Available|Healthy)=(False|Unknown)$|` +
	`(Pressure|Unavailable|Deadlock|Problem|Unhealthy|Restart|Read[Oo]nlyFilesystem)=(True|Unknown)$`)

// flagsHealthy names the conditions that are added to a health check, and that a working machine may well have.
func flagsHealthy(before, after []string) (causes []string) {
	for _, condition := range after {
		if !slices.Contains(before, condition) && !ordinaryCheck.MatchString(condition) {
			causes = append(causes, "a machine with "+condition+" comes to count as unhealthy")
		}
	}
	return causes
}

// mcmChecks are the conditions for which MCM replaces a machine of the pool.
func mcmChecks(pool *unstructured.Unstructured) (conditions []string) {
	for name := range strings.SplitSeq(object.Text(pool, "spec", "template", "spec", "nodeConditions"), ",") {
		if name = strings.TrimSpace(name); name != "" {
			conditions = append(conditions, name+"=True")
		}
	}
	return conditions
}

func conditionsOf(lists ...[]class.UnhealthyCondition) (conditions []string) {
	for _, condition := range slices.Concat(lists...) {
		conditions = append(conditions, condition.Type+"="+condition.Status)
	}
	return conditions
}

// checksOf are those of a MachineHealthCheck in either API version. It may be nil.
func checksOf(check *unstructured.Unstructured) []string {
	var read struct {
		Spec struct {
			Checks   class.Checks               `json:"checks"`
			Nodes    []class.UnhealthyCondition `json:"unhealthyConditions"`
			Machines []class.UnhealthyCondition `json:"unhealthyMachineConditions"`
		} `json:"spec"`
	}
	if check != nil {
		// What does not fit, the API server refuses.
		_ = object.Decode(check.Object, &read)
	}
	spec := read.Spec
	return conditionsOf(spec.Checks.NodeConditions, spec.Checks.MachineConditions, spec.Nodes, spec.Machines)
}

// workingCondition matches those that every working machine has.
var workingCondition = regexp.MustCompile(`(Ready|Available|Healthy)=True$|Pressure=False$`)

// exposures has a change for each of the planned pools on which a health check, that itself stays as it is, may
// come to act.
func (p *planner) exposures(planned []Change) (changes []Change) {
	for _, row := range planned {
		ref := object.Ref{Group: row.group, Kind: row.Kind, Namespace: row.Namespace, Name: row.Name}
		if !isPool(ref) || ref.Group != kinds.CAPI || p.before[ref] == nil ||
			row.Action != Update && row.Action != Scale {
			continue
		}
		for _, check := range p.checks[clusterIn(ref.Namespace, row.Cluster)] {
			if why := p.exposure(row, ref, check); why != "" {
				changes = append(changes, p.rowFor(ref).with(Unknown, p.machinesIn(ref),
					"MachineHealthCheck %s %s", check.GetName(), why)...)
			}
		}
	}
	return changes
}

func (p *planner) exposure(row Change, ref object.Ref, obj *unstructured.Unstructured) string {
	check, counts := capi.ReadHealthCheck(obj), readPool(p.before[ref]).Replicas
	covers := func(pool *unstructured.Unstructured) bool {
		_, has := selectorOf(pool)
		_, skips, _ := unstructured.NestedString(pool.Object, "spec", "template", "metadata", "annotations",
			skipRemediation)
		return !skips && check.Selects(labels.Merge(has, ownLabels(pool)))
	}
	// What a group or a topology does to the labels is not in the pool's own object yet.
	relabelled := !p.changed[ref] && strings.Contains(row.Why, "label") || strings.Contains(row.Why, "its metadata")
	only := object.Text(obj, "spec", "selector", "matchLabels", kinds.CAPI+"/deployment-name")
	relabelled = relabelled && (only == "" || only == ref.Name)
	comes := !covers(p.before[ref]) && (covers(p.after[ref]) || relabelled)
	notReady := counts.Current != nil && *counts.Ready < *counts.Current
	switch {
	case comes && slices.ContainsFunc(checksOf(obj), workingCondition.MatchString):
		return "flags working machines, and may come to select those of this pool"
	case comes && notReady:
		return "may come to select its machines, of which not all are ready"
	case row.Action == Scale && notReady && check.Stopped && covers(p.after[ref]):
		return "has stopped at its limit, and may go on to replace machines with the new count"
	default:
		return ""
	}
}

const skipRemediation = kinds.CAPI + "/skip-remediation"

// marksForRemediation reports whether any health check would replace the machines of a pool, which may be nil.
func marksForRemediation(pool *unstructured.Unstructured) (marks bool) {
	if pool != nil {
		_, marks, _ = unstructured.NestedString(pool.Object, "spec", "template", "metadata", "annotations",
			kinds.CAPI+"/remediate-machine")
	}
	return marks
}

// healthCheck plans a MachineHealthCheck that is new or changes. It takes every pool of its Cluster to be selected.
func (p *planner) healthCheck(ref object.Ref) []Change {
	row, causes := about(ref), effect.Causes{}
	row.Cluster = object.Text(p.after[ref], "spec", "clusterName")
	// Any change may bring a condition to bear that the check had before, such as one to its selector or its limit.
	causes.Add(effect.Unknown, flagsHealthy(nil, checksOf(p.after[ref]))...)
	var notReady int64
	for _, pool := range p.members[clusterIn(ref.Namespace, row.Cluster)] {
		if counts := readPool(p.before[pool]).Replicas; counts.Current != nil {
			notReady += *counts.Current - *counts.Ready
		}
	}
	if notReady > 0 {
		causes.Add(effect.Unknown, "it is set while not all machines of its Cluster are ready")
	}
	return row.besideReplacing(causes, notReady)
}
