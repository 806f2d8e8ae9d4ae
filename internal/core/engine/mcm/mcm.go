// Package mcm is all that node-manager knows of Gardener's machine-controller-manager: how to read its
// objects, how to build a pool, and which changes replace machines.
package mcm

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type metadata struct {
	object.Metadata `json:",inline"`
	Labels          struct {
		NodeGroup string `json:"node-group"`
		Freeze    string `json:"freeze"`
		Node      string `json:"node"`
		Pool      string `json:"name"`
	} `json:"labels"`
}

// frozen takes the label or the condition: MCM writes them one after the other.
func (m metadata) frozen(conditions object.Conditions) bool {
	return m.Labels.Freeze == "True" || conditions.Get("Frozen").Status == "True"
}

type machineDeployment struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Replicas *object.Count `json:"replicas"`
		Paused   bool          `json:"paused"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64             `json:"observedGeneration"`
		Replicas           *object.Count     `json:"replicas"`
		ReadyReplicas      *object.Count     `json:"readyReplicas"`
		AvailableReplicas  *object.Count     `json:"availableReplicas"`
		UpdatedReplicas    *object.Count     `json:"updatedReplicas"`
		Conditions         object.Conditions `json:"conditions"`
		FailedMachines     []struct {
			LastOperation struct {
				Description any `json:"description"`
			} `json:"lastOperation"`
		} `json:"failedMachines"`
	} `json:"status"`
}

// ReadPool reads a MachineDeployment.
func ReadPool(obj *unstructured.Unstructured) fleet.Pool {
	var md machineDeployment
	record := object.Read(obj, kinds.MCMMachineDeployment.Versions(), &md)
	status := md.Status
	failing, fails := status.Conditions.Find(func(c object.Condition) bool {
		return c.Type == "ReplicaFailure" && c.Status == "True" || c.Type == "Progressing" && c.Status == "False"
	})
	report := fleet.Report{
		Observed: status.ObservedGeneration > 0,
		Current:  status.Replicas.Int(),
		Legacy: fleet.Counters{
			Ready: status.ReadyReplicas.Int(), Available: status.AvailableReplicas.Int(),
			UpToDate: status.UpdatedReplicas.Int(),
		},
	}
	pool := fleet.Pool{
		Manual:       object.Text(obj, "spec", "strategy", "inPlaceUpdate", "orchestrationType") == "Manual",
		SpecReplicas: md.Spec.Replicas.Int(),
		Record:       record,
		GroupLabel:   md.Metadata.Labels.NodeGroup,
		// MCM drops `replicas: 0` from the spec when it adds its finalizer.
		Replicas:      report.Replicas(ptr.Deref(md.Spec.Replicas.Int(), 0)),
		Deleting:      md.Metadata.Deleting(),
		RolloutPaused: md.Spec.Paused,
		Frozen:        md.Metadata.frozen(status.Conditions),
		Behind:        md.Metadata.AheadOf(status.ObservedGeneration),
		Available:     fleet.FirstReported(status.Conditions.Get("Available")),
		Failure: fleet.Failure{
			Condition: fails, ConditionReason: failing.Reason, Machines: len(status.FailedMachines) > 0,
		},
	}
	// One of MCM's machine failures is all that a pool says while its Machines are not seen.
	var failed string
	for _, machine := range status.FailedMachines {
		if text, _ := machine.LastOperation.Description.(string); failed == "" || text < failed {
			failed = text
		}
	}
	frozen, unavailable := status.Conditions.Get("Frozen"), status.Conditions.Get("Available")
	if !frozen.Holds() {
		frozen = object.Condition{}
	}
	if !unavailable.Lacking() {
		unavailable = object.Condition{}
	}
	pool.Message = object.Message(cmp.Or(failing.Text(), failed, frozen.Text(), unavailable.Text()))
	pool.Since = object.Earliest(failing.Since(), frozen.Since(), unavailable.Since())
	pool.Cause = pool.Explained(md.Metadata.Metadata)
	pool.Changed = pool.ChangesOf(obj)
	pool.Class = object.ReadLocalRef(obj, "spec", "template", "spec", "class")
	pool.Strategy = object.Text(obj, "spec", "strategy", "type")
	if pool.Marks = fleet.ReadMarks(obj); pool.Marks.Complete(pool.Name) {
		pool.Provisioned, pool.GroupLabel = readProvisioned(obj, pool), pool.Marks.Group
	}
	return pool
}

// ReadSet reads a MachineSet.
func ReadSet(obj *unstructured.Unstructured) fleet.MachineSet {
	var set struct {
		Metadata metadata `json:"metadata"`
		Status   struct {
			Conditions object.Conditions `json:"machineSetCondition"`
			Replicas   int64             `json:"replicas"`
		} `json:"status"`
	}
	record := object.Read(obj, kinds.MCMMachineSet.Versions(), &set)
	if set.Metadata.Deleting() {
		set.Status.Replicas = 0
	}
	return fleet.MachineSet{
		Record: record, Owner: set.Metadata.Owner(fleet.MachineDeployment), PoolLabel: set.Metadata.Labels.Pool,
		Replicas: set.Status.Replicas, Created: set.Metadata.Created(),
		Frozen:   set.Metadata.frozen(set.Status.Conditions),
		Template: fleet.Template{Class: object.ReadLocalRef(obj, "spec", "template", "spec", "class")},
		Restart:  object.Text(obj, "spec", "template", "metadata", "annotations", restartAnnotation),
	}
}
