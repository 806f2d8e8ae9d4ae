package class

import (
	"fmt"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// ControlPlane is the kind of the role that is no worker.
const ControlPlane = "ControlPlane"

// Role is the control plane or a worker, of a class or of a Cluster, so that one rule can serve all
// three layouts. What a kind cannot have stays zero.
type Role struct {
	// Kind is ControlPlane, fleet.MachineDeployment or fleet.MachinePool.
	Kind string
	// Path is where the role stands in its object.
	Path string
	WorkerSpec
	Timeouts       Timeouts
	DeletionOrder  string
	ReadinessGates []Gate
	FailureDomains []string
	Strategy       Strategy
	Checks         Checks
	Remediation    Remediation
	MaxInFlight    *object.IntOrPercent

	// Only a Cluster's role has these.
	Name string
	Instance
	Restart      Restart
	CheckEnabled *bool
}

// Roles returns the control plane, then the workers.
func (s Spec) Roles() []Role {
	roles := []Role{s.ControlPlane.role("spec.controlPlane")}
	for i, md := range s.Workers.MachineDeployments {
		roles = append(roles, md.role(fmt.Sprintf("spec.workers.machineDeployments[%d]", i)))
	}
	for i, mp := range s.Workers.MachinePools {
		roles = append(roles, mp.role(fmt.Sprintf("spec.workers.machinePools[%d]", i)))
	}
	return roles
}

func (cp ControlPlaneSpec) role(path string) Role {
	return Role{
		Kind: ControlPlane, Path: path, WorkerSpec: WorkerSpec{MachinesSpec: cp.MachinesSpec},
		Timeouts: cp.Deletion, ReadinessGates: cp.ReadinessGates, Checks: cp.HealthCheck.Checks,
		Remediation: cp.HealthCheck.Remediation,
	}
}

func (md MachineDeploymentSpec) role(path string) Role {
	check := md.HealthCheck
	return Role{
		Kind: fleet.MachineDeployment, Path: path, WorkerSpec: md.WorkerSpec,
		Timeouts: md.Deletion.Timeouts, DeletionOrder: md.Deletion.Order, ReadinessGates: md.ReadinessGates,
		FailureDomains: fleet.Domains(md.FailureDomain, nil), Strategy: md.Rollout.Strategy,
		Checks: check.Checks, Remediation: check.Remediation.Remediation, MaxInFlight: check.Remediation.MaxInFlight,
	}
}

func (mp MachinePoolSpec) role(path string) Role {
	return Role{
		Kind: fleet.MachinePool, Path: path, WorkerSpec: mp.WorkerSpec, Timeouts: mp.Deletion,
		FailureDomains: mp.FailureDomains,
	}
}

// HasHealthCheck leaves maxInFlight aside: the older version keeps it elsewhere.
func (r Role) HasHealthCheck() bool {
	return r.Checks.NodeStartupTimeout != nil || len(r.Checks.NodeConditions) > 0 ||
		len(r.Checks.MachineConditions) > 0 ||
		r.Remediation != Remediation{}
}

// Deletion converts timeouts to the form that pools have.
func (t Timeouts) Deletion(order string) fleet.Deletion {
	return fleet.Deletion{
		Order:                          order,
		NodeDrainTimeoutSeconds:        t.NodeDrain.Int(),
		NodeVolumeDetachTimeoutSeconds: t.NodeVolumeDetach.Int(),
		NodeDeletionTimeoutSeconds:     t.NodeDeletion.Int(),
	}
}
