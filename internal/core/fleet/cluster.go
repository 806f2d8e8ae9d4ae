package fleet

import (
	"cmp"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Finding is a verdict with the words and the time behind it.
type Finding struct {
	Verdict
	object.Cause
}

// Cluster is what the rules need to know of a Cluster API Cluster.
type Cluster struct {
	object.Record
	Class, Version string
	ControlPlane   Replicas
	// ControlPlaneRef has no name if the cluster has no such object.
	ControlPlaneRef object.Ref

	Deleting, Paused bool
	// PausesPools is spec.paused. The annotation stops only the Cluster.
	PausesPools bool
	// Unreachable is set once an API server that has answered no longer does.
	Unreachable bool
	// Own is what it says of itself, its infrastructure and its control plane.
	Own Finding
	// Workers is what it says of its pools, which counts only if none is seen.
	Workers Finding
}

// ClusterStatus is a cluster as the values show it.
type ClusterStatus struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Verdict
	Class        string       `json:"class,omitempty"`
	Version      string       `json:"version,omitempty"`
	Pools        int          `json:"pools"`
	ControlPlane ControlPlane `json:"controlPlane"`
	// Evidence has the control plane's machines.
	Evidence
	Tags

	Ref object.Ref `json:"-"`
	// Own is what none of its pools' verdicts tells. A worse pool does not hide it.
	Own Finding `json:"-"`
}

// ControlPlane has its counts of machines. A managed one has none.
type ControlPlane struct {
	Desired  *int64 `json:"desired,omitempty"`
	Ready    *int64 `json:"ready,omitempty"`
	UpToDate *int64 `json:"upToDate,omitempty"`
}

// judge takes the worst of the cluster's own state, its control plane and its pools.
func (f Family) judge(cluster Cluster, pools []PoolStatus) ClusterStatus {
	machines, counts := entry(f.controlPlanes, namespacedName{cluster.Namespace, cluster.Name}), cluster.ControlPlane
	status := ClusterStatus{Namespace: cluster.Namespace, Name: cluster.Name, Ref: cluster.Ref, Pools: len(pools)}
	if cluster.Readable() {
		status.Class, status.Version = cluster.Class, cmp.Or(cluster.Version, newestVersion(machines.versions))
		status.ControlPlane = ControlPlane{counts.Desired, counts.Ready, counts.UpToDate}
		status.Machines = machines.sorted()
	}
	status.Own = f.own(cluster, *machines, pools)
	finding := status.Own
	if _, decided := Lifecycle(cluster.Record, cluster.Deleting, cluster.Paused); !decided && len(pools) > 0 &&
		finding.Verdict != controllerDown {
		finding = worstOf(finding, worst(pools))
	}
	status.Verdict, status.Cause = finding.Verdict, finding.Cause
	return status
}

func (f Family) own(cluster Cluster, machines members, pools []PoolStatus) Finding {
	switch verdict, decided := Lifecycle(cluster.Record, cluster.Deleting, cluster.Paused); {
	case verdict.Health == Deleting:
		return Finding{verdict, cluster.Own.Cause}
	case decided:
		return Finding{Verdict: verdict}
	case f.down(CAPI, cluster.Namespace):
		return Finding{Verdict: controllerDown}
	}
	findings := []Finding{cluster.Own}
	if _, faulty := machines.verdict(); faulty {
		findings = append(findings, Finding{
			Verdict{Degraded, ControlPlaneDegraded, "a machine of its control plane is failing or unhealthy"},
			machines.oldest(),
		})
	}
	if len(pools) == 0 && cluster.Workers.Health != "" {
		findings = append(findings, cluster.Workers)
	}
	for _, pool := range pools {
		if atFault := pool.AtFault(); pool.Health == Paused && len(atFault) > 0 {
			findings = append(findings, Finding{
				Verdict{Degraded, machinesNotReady.Reason, "its paused pool " + pool.Name + " has a machine at fault"},
				object.Cause{Since: atFault[0].Since},
			})
		}
	}
	return worstOf(findings...)
}

// worstOf takes the first of those that are equally bad.
func worstOf(findings ...Finding) Finding {
	return slices.MinFunc(findings, func(a, b Finding) int { return compareHealth(a.Health, b.Health) })
}

// ControlPlaneDegraded is the reason of a cluster whose control plane lacks a member.
const ControlPlaneDegraded = "ControlPlaneDegraded"
