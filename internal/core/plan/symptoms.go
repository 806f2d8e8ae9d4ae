package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// symptom is a condition for which a machine is replaced.
type symptom struct {
	kind, status string
	// ofNode is set if the condition is its Node's, and not the Machine's own.
	ofNode bool
}

// isUnready holds for what no ready machine has. One may well have others, such as KernelDeadlock=True.
func (s symptom) isUnready() bool {
	return (s.kind == "Ready" || s.kind == "NodeReady") && s.status != "True"
}

// timeoutsOf has the seconds for which each symptom of a health check must last.
func timeoutsOf(checks class.Checks) map[symptom]int64 {
	timeouts := map[symptom]int64{}
	for ofNode, conditions := range map[bool][]class.UnhealthyCondition{
		true: checks.NodeConditions, false: checks.MachineConditions,
	} {
		for _, condition := range conditions {
			timeouts[symptom{condition.Type, condition.Status, ofNode}] = ptr.Deref(condition.TimeoutSeconds.Int(), 0)
		}
	}
	return timeouts
}

// symptomsOf are those of a MachineHealthCheck in either API version.
func symptomsOf(check *unstructured.Unstructured) []symptom {
	var read struct {
		Spec struct {
			Checks   class.Checks               `json:"checks"`
			Nodes    []class.UnhealthyCondition `json:"unhealthyConditions"`
			Machines []class.UnhealthyCondition `json:"unhealthyMachineConditions"`
		} `json:"spec"`
	}
	// What does not fit, the API server refuses.
	_ = object.Decode(check.Object, &read)
	spec := read.Spec
	return slices.Collect(maps.Keys(timeoutsOf(class.Checks{
		NodeConditions:    slices.Concat(spec.Checks.NodeConditions, spec.Nodes),
		MachineConditions: slices.Concat(spec.Checks.MachineConditions, spec.Machines),
	})))
}

// addedSymptoms are those that a pool of MCM gains. MCM copies a Node's conditions to its Machine, and minds
// each of these unless it is False.
func addedSymptoms(before, after *unstructured.Unstructured) (added []symptom) {
	named := func(pool *unstructured.Unstructured) []string {
		list := cmp.Or(object.Text(pool, "spec", "template", "spec", "nodeConditions"), mcm.DefaultConditions)
		return strings.Fields(strings.ReplaceAll(list, ",", " "))
	}
	for _, name := range named(after) {
		if !slices.Contains(named(before), name) {
			added = append(added, symptom{kind: name, status: "True"}, symptom{kind: name, status: "Unknown"})
		}
	}
	return added
}

const remediateMachine = kinds.CAPI + "/remediate-machine"

// machineFilter picks the Machines that a check may look at.
type machineFilter func(*unstructured.Unstructured) bool

func machinesOfCluster(namespace, name string) machineFilter {
	return func(machine *unstructured.Unstructured) bool {
		ref := object.RefOf(machine)
		return isMachine(ref) && ref.Group == kinds.CAPI && clusterOf(machine) == clusterIn(namespace, name)
	}
}

func machinesOfCheck(check fleet.HealthCheck) machineFilter {
	return func(machine *unstructured.Unstructured) bool {
		return machinesOfCluster(check.Namespace, check.Cluster)(machine) && check.Selects(machine.GetLabels())
	}
}

func machinesOfPool(pool *unstructured.Unstructured) machineFilter {
	owner := object.RefOf(pool)
	selector, _ := selectorOf(pool)
	return func(machine *unstructured.Unstructured) bool {
		ref := object.RefOf(machine)
		return isMachine(ref) && ref.Group == owner.Group && ref.Namespace == owner.Namespace &&
			selector.Matches(labels.Set(machine.GetLabels()))
	}
}

// flagged says why a check for those symptoms may replace a ready machine.
func (p *planner) flagged(picks machineFilter, symptoms []symptom) (causes []string) {
	var all []*unstructured.Unstructured
	var err error
	if p.Machines != nil {
		all, err = p.Machines()
	}
	machines, nodes := withNodes(all, picks)
	if err != nil || slices.ContainsFunc(machines, func(machine *unstructured.Unstructured) bool {
		return labels.Set(machine.GetAnnotations()).Has(remediateMachine)
	}) {
		causes = append(causes, "a machine with the annotation "+remediateMachine+" may come under a health check")
	}
	for _, each := range symptoms {
		bearers := machines
		if each.ofNode {
			bearers = nodes
		}
		mayShow := func(obj *unstructured.Unstructured) bool { return obj == nil || shows(obj, each) }
		if !each.isUnready() && (p.Machines == nil || err != nil || slices.ContainsFunc(bearers, mayShow)) {
			causes = append(causes, "a machine with "+each.kind+"="+each.status+" comes to count as unhealthy")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(causes)))
}

// withNodes returns the Machines that are picked, and their Nodes. A Node that was not read is nil.
func withNodes(all []*unstructured.Unstructured, picks machineFilter) (machines, nodes []*unstructured.Unstructured) {
	// A Node's name may also be that of one in another cluster.
	read := map[[2]string]*unstructured.Unstructured{}
	for _, obj := range all {
		if obj.GetKind() == kinds.Node.Name {
			read[[2]string{obj.GetName(), object.Text(obj, "spec", "providerID")}] = obj
		} else if picks(obj) {
			machines = append(machines, obj)
		}
	}
	for _, machine := range machines {
		if name := object.Text(machine, "status", "nodeRef", "name"); name != "" {
			nodes = append(nodes, read[[2]string{name, object.Text(machine, "spec", "providerID")}])
		}
	}
	return machines, nodes
}

func shows(obj *unstructured.Unstructured, wanted symptom) bool {
	var read struct {
		Status struct {
			Conditions object.Conditions `json:"conditions"`
		} `json:"status"`
	}
	return object.Decode(obj.Object, &read) != nil || read.Status.Conditions.Get(wanted.kind).Status == wanted.status
}
