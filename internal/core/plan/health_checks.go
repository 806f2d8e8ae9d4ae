package plan

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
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

// exposures names the health checks that would replace working machines, and that a change to the labels or
// annotations of a pool's machines may bring to bear.
func (p *planner) exposures(cluster object.Ref, differences []overlay.Difference) (causes []string) {
	if !slices.ContainsFunc(differences, func(d overlay.Difference) bool { return d.Within("spec.template.metadata") }) {
		return nil
	}
	for _, check := range p.checks[cluster] {
		if slices.ContainsFunc(checksOf(check), workingCondition.MatchString) {
			causes = append(causes, "its machines' metadata changes while MachineHealthCheck "+check.GetName()+
				" flags working machines")
		}
	}
	slices.Sort(causes)
	return causes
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
