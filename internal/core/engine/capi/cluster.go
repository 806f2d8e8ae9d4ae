package capi

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type newClusterStatus struct {
	reported     `json:",inline"`
	ControlPlane struct {
		Desired  *object.Count `json:"desiredReplicas"`
		Current  *object.Count `json:"replicas"`
		Ready    *object.Count `json:"readyReplicas"`
		UpToDate *object.Count `json:"upToDateReplicas"`
	} `json:"controlPlane"`
}

type decodedCluster struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Paused            bool        `json:"paused"`
		ControlPlaneRef   writtenRef  `json:"controlPlaneRef"`
		InfrastructureRef object.Name `json:"infrastructureRef"`
		Topology          struct {
			Class    string      `json:"class"`
			ClassRef object.Name `json:"classRef"`
			Version  string      `json:"version"`
		} `json:"topology"`
	} `json:"spec"`
	Status struct {
		newClusterStatus            `json:",inline"`
		bothLists[newClusterStatus] `json:",inline"`
		ObservedGeneration          int64  `json:"observedGeneration"`
		Phase                       string `json:"phase"`
	} `json:"status"`
}

type cluster struct {
	decodedCluster
	newer        object.Conditions
	legacy       reported
	controlPlane fleet.Replicas
}

// ReadCluster reads a Cluster, and what it says of itself.
func ReadCluster(obj *unstructured.Unstructured) fleet.Cluster {
	var c cluster
	record := object.Read(obj, kinds.Cluster.Versions(), &c.decodedCluster)
	newer, legacy := c.Status.newClusterStatus, c.Status.Deprecated.V1beta1
	if isV1beta1(obj) {
		newer, legacy = c.Status.Preview, c.Status.reported
	}
	c.newer, c.legacy = newer.Conditions, legacy
	// v1beta1 writes zeroes where v1beta2 has nothing, as for a managed control plane.
	if counts := newer.ControlPlane; counts.Desired != nil && *counts.Desired.Int() > 0 {
		orZero := func(count *object.Count) *int64 { return cmp.Or(count.Int(), new(int64)) }
		c.controlPlane = fleet.Replicas{
			Desired: counts.Desired.Int(), Current: orZero(counts.Current), Ready: orZero(counts.Ready),
			UpToDate: orZero(counts.UpToDate),
		}
	}
	read := fleet.Cluster{
		Record: record, Class: cmp.Or(c.Spec.Topology.ClassRef.Name, c.Spec.Topology.Class),
		Version: c.Spec.Topology.Version, ControlPlane: c.controlPlane,
		Deleting: c.Metadata.Deleting(),
		Paused:   c.Spec.Paused || c.Metadata.paused(c.newer), PausesPools: c.Spec.Paused,
		Unreachable: c.dropped(c.newer.Get("RemoteConnectionProbe")), Own: c.own(),
	}
	if plane := object.ReadLocalRef(obj, "spec", "controlPlaneRef"); plane.Name != "" {
		read.ControlPlaneRef = plane.Within(record.Namespace)
	}
	if workers := c.newer.Get("WorkersAvailable"); workers.Status == "False" {
		read.Workers = found(fleet.Degraded, "NotAvailable", "WorkersAvailable is False, and none of its pools is seen",
			workers)
	}
	return read
}

func found(health fleet.Health, reason, rule string, in object.Condition) fleet.Finding {
	return fleet.Finding{Verdict: fleet.Verdict{Health: health, Reason: reason, Rule: rule}, Cause: in.Cause()}
}

func (c cluster) condition(name string) object.Condition {
	return either(c.newer.Get(name), c.legacy.Conditions.Get(name))
}

// about returns no condition for a part that the cluster does not have. Cluster API
// reports that as Unknown for good.
func (c cluster) about(name string, condition object.Condition) object.Condition {
	if name == "" && c.Spec.Topology.Version == "" && condition.Status == "Unknown" {
		return object.Condition{}
	}
	return condition
}

func (c cluster) infrastructure() object.Condition {
	return c.about(c.Spec.InfrastructureRef.Name, c.condition("InfrastructureReady"))
}

func (c cluster) available() object.Condition {
	return c.about(c.Spec.ControlPlaneRef.Name, c.newer.Get("ControlPlaneAvailable"))
}

// dropped tells what has stopped working from what has not begun to.
func (c cluster) dropped(condition object.Condition) bool {
	initialized := c.condition("ControlPlaneInitialized")
	return condition.Lacking() && initialized.Holds() &&
		(condition.Since().IsZero() || condition.Since().After(initialized.Since()))
}

func (c cluster) own() fleet.Finding {
	if c.Metadata.Deleting() {
		return fleet.Finding{Cause: c.Metadata.Deletion(c.newer.Get("Deleting").Text())}
	}
	for _, rules := range []func() fleet.Finding{c.broken, c.degraded, c.busy, c.gated} {
		if finding := rules(); finding.Health != "" {
			return finding
		}
	}
	return found(fleet.Healthy, "Ready", "its infrastructure and its control plane are healthy, "+
		"and so is each pool that is not paused or being deleted", object.Condition{})
}

func (c cluster) broken() fleet.Finding {
	topology, available, probe := c.condition("TopologyReconciled"), c.available(), c.newer.Get("RemoteConnectionProbe")
	infrastructure, isFaulty := firstThat(faulty, c.infrastructure(), c.legacy.Conditions.Get("InfrastructureReady"))
	// With no counts the control plane is managed, and only the legacy condition follows it.
	legacy := c.legacy.Conditions.Get("ControlPlaneReady")
	switch {
	case c.Status.Phase == "Failed":
		ready := c.legacy.Conditions.Get("Ready")
		ready.Message = c.legacy.FailureMessage
		return found(fleet.Failed, cmp.Or(object.Clip(c.legacy.FailureReason), "Failed"), "its phase is Failed", ready)
	case available.Status == "False" && (c.dropped(available) || available.Reason == "ObjectDeleted"):
		return found(fleet.Failed, "ControlPlaneUnavailable", "its control plane was available, and no longer is",
			available)
	case c.controlPlane.Desired == nil && legacy.Status == "False" && legacy.Severity == "Error":
		return found(fleet.Failed, "ControlPlaneUnavailable", "its control plane reports an error", legacy)
	case c.dropped(probe):
		return found(fleet.Failed, "Unreachable", "its API server has stopped answering", probe)
	case isFaulty:
		return found(fleet.Failed, reasonOf(infrastructure, "InfrastructureFailed"),
			"its infrastructure reports a failure", infrastructure)
	case faulty(topology):
		return found(fleet.Failed, TopologyFailed, "changes to it or to its class cannot be carried out", topology)
	case len(c.newer)+len(c.legacy.Conditions) == 0:
		return fleet.Finding{Verdict: fleet.NotReconciled, Cause: object.Cause{Since: c.Metadata.Created()}}
	default:
		return fleet.Finding{}
	}
}

func (c cluster) degraded() fleet.Finding {
	switch cp := c.controlPlane; {
	case c.dropped(c.available()):
		return found(fleet.Degraded, "ControlPlaneUnknown",
			"its control plane can no longer tell whether it is available", c.available())
	case c.dropped(c.infrastructure()):
		return found(fleet.Degraded, "InfrastructureNotReady", "its infrastructure was ready, and no longer is",
			c.infrastructure())
	case cp.Desired != nil && *cp.Ready < *cp.Desired && *cp.Current == *cp.Desired && *cp.UpToDate == *cp.Desired &&
		c.lostAMember():
		return found(fleet.Degraded, fleet.ControlPlaneDegraded,
			"fewer machines of its control plane are ready than desired", c.newer.Get("ControlPlaneMachinesReady"))
	default:
		return fleet.Finding{}
	}
}

// lostAMember tells that from a control plane whose last new machine is still booting.
func (c cluster) lostAMember() bool {
	ready := c.newer.Get("ControlPlaneMachinesReady")
	changed := slices.ContainsFunc([]string{"ScalingUp", "RollingOut"}, func(name string) bool {
		ended := c.newer.Get(name)
		return !ended.Since().IsZero() && !ended.Holds() && !ended.Since().Before(ready.Since())
	})
	return ready.Status == "" || c.dropped(ready) && !changed
}

func (c cluster) busy() fleet.Finding {
	first, coming := firstThat(object.Condition.Lacking, c.infrastructure(), c.condition("ControlPlaneInitialized"),
		c.newer.Get("RemoteConnectionProbe"), c.available())
	topology := c.condition("TopologyReconciled")
	legacy := c.legacy.Conditions.Get("ControlPlaneReady")
	cp := c.controlPlane
	counted := cp.Desired != nil && slices.ContainsFunc([]*int64{cp.Current, cp.Ready, cp.UpToDate},
		func(count *int64) bool { return *count != *cp.Desired })
	outdated := c.newer.Get("ControlPlaneMachinesUpToDate")
	switch {
	case coming:
		return found(fleet.Progressing, "Provisioning", "its infrastructure or its control plane is still coming up",
			first)
	case counted || outdated.Status == "False" || legacy.Status == "False" &&
		slices.Contains([]string{"RollingUpdateInProgress", "ScalingUp", "ScalingDown"}, legacy.Reason):
		why, _ := firstThat(object.Condition.Lacking, outdated, legacy, c.newer.Get("ControlPlaneMachinesReady"))
		if why.Status == "" {
			why, _ = firstThat(object.Condition.Holds, c.newer.Get("RollingOut"), c.newer.Get("ScalingUp"),
				c.newer.Get("ScalingDown"))
		}
		return found(fleet.Progressing, "ControlPlaneUpdating",
			"the machines of its control plane are being replaced or scaled", why)
	case topology.Status == "False":
		return found(fleet.Progressing, reasonOf(topology, "TopologyPending"),
			"its topology is not yet carried out in full", topology)
	case c.Metadata.AheadOf(c.Status.ObservedGeneration):
		return fleet.Finding{Verdict: fleet.NotObserved}
	default:
		return fleet.Finding{}
	}
}

// gated finds what is left, such as an availability gate. Its pools speak for themselves.
func (c cluster) gated() fleet.Finding {
	summary := either(c.newer.Get("Available"), c.legacy.Conditions.Get("Ready"))
	whole := c.Spec.InfrastructureRef.Name != "" && c.Spec.ControlPlaneRef.Name != ""
	switch {
	case !summary.Lacking() || c.newer.Get("WorkersAvailable").Lacking():
		return fleet.Finding{}
	case summary.Status == "False":
		return found(fleet.Degraded, "NotAvailable", "Cluster API does not count it as available", summary)
	case whole:
		return found(fleet.Unknown, "NotAvailable", "Cluster API cannot tell whether it is available", summary)
	default:
		return fleet.Finding{}
	}
}

// TopologyFailed is the reason of a Cluster whose topology controller cannot go on.
const TopologyFailed = "TopologyFailed"
