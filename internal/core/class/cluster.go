package class

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Cluster is a Cluster as its author wrote it, in either API version.
type Cluster struct {
	object.Record
	Metadata Metadata
	UID      string
	Spec     ClusterSpec
}

// ClusterSpec is laid out as the newest version is.
type ClusterSpec struct {
	ClusterBase `json:",inline"`
	Topology    *Topology `json:"topology"`
}

// ClusterBase is what no version has moved.
type ClusterBase struct {
	Paused            bool   `json:"paused"`
	AvailabilityGates []Gate `json:"availabilityGates"`
	Network           struct {
		APIServerPort int64  `json:"apiServerPort"`
		ServiceDomain string `json:"serviceDomain"`
		Pods          CIDRs  `json:"pods"`
		Services      CIDRs  `json:"services"`
	} `json:"clusterNetwork"`
	Endpoint struct {
		Host string `json:"host"`
		Port int64  `json:"port"`
	} `json:"controlPlaneEndpoint"`
	ControlPlaneRef   map[string]string `json:"controlPlaneRef"`
	InfrastructureRef map[string]string `json:"infrastructureRef"`
}

// CIDRs are ranges of addresses.
type CIDRs struct {
	Blocks []string `json:"cidrBlocks"`
}

// Topology is what a Cluster asks of its class.
type Topology struct {
	ClassRef     object.Name          `json:"classRef"`
	Version      string               `json:"version"`
	Variables    []Value              `json:"variables"`
	ControlPlane ControlPlaneTopology `json:"controlPlane"`
	Workers      struct {
		MachineDeployments []DeploymentTopology `json:"machineDeployments"`
		MachinePools       []PoolTopology       `json:"machinePools"`
	} `json:"workers"`
}

// Value sets a variable.
type Value struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
}

// Instance is what a topology says of a role, beside overriding its class's fields.
type Instance struct {
	Replicas  *object.Count `json:"replicas"`
	Variables struct {
		Overrides []Value `json:"overrides"`
	} `json:"variables"`
}

// Restart has the machines replaced that are older than a time.
type Restart struct {
	After string `json:"after"`
}

// The next three have their class's fields. Those that are tagged "-" hide the ones
// that only a class may have.

// ControlPlaneTopology is spec.topology.controlPlane.
type ControlPlaneTopology struct {
	ControlPlaneSpec                   `json:",inline"`
	Instance                           `json:",inline"`
	Ref, Naming, MachineInfrastructure struct{} `json:"-"`
	Rollout                            Restart  `json:"rollout"`
	HealthCheck                        struct {
		ControlPlaneCheck `json:",inline"`
		Enabled           *bool `json:"enabled"`
	} `json:"healthCheck"`
}

// DeploymentTopology is an item of spec.topology.workers.machineDeployments.
type DeploymentTopology struct {
	MachineDeploymentSpec             `json:",inline"`
	Instance                          `json:",inline"`
	Bootstrap, Infrastructure, Naming struct{} `json:"-"`
	Name                              string   `json:"name"`
	Rollout                           struct {
		Rollout `json:",inline"`
		Restart `json:",inline"`
	} `json:"rollout"`
	HealthCheck struct {
		DeploymentCheck `json:",inline"`
		Enabled         *bool `json:"enabled"`
	} `json:"healthCheck"`
}

// PoolTopology is an item of spec.topology.workers.machinePools.
type PoolTopology struct {
	MachinePoolSpec                   `json:",inline"`
	Instance                          `json:",inline"`
	Bootstrap, Infrastructure, Naming struct{} `json:"-"`
	Name                              string   `json:"name"`
}

// Roles returns the control plane, then the workers.
func (t Topology) Roles() []Role {
	cp := t.ControlPlane.role("spec.topology.controlPlane")
	cp.Instance, cp.Restart, cp.CheckEnabled = t.ControlPlane.Instance, t.ControlPlane.Rollout,
		t.ControlPlane.HealthCheck.Enabled
	roles := []Role{cp}
	for i, md := range t.Workers.MachineDeployments {
		role := md.role(fmt.Sprintf("spec.topology.workers.machineDeployments[%d]", i))
		role.Name, role.Instance, role.Restart, role.CheckEnabled = md.Name, md.Instance, md.Rollout.Restart,
			md.HealthCheck.Enabled
		roles = append(roles, role)
	}
	for i, mp := range t.Workers.MachinePools {
		role := mp.role(fmt.Sprintf("spec.topology.workers.machinePools[%d]", i))
		role.Name, role.Instance = mp.Name, mp.Instance
		roles = append(roles, role)
	}
	return roles
}

// ClassRef identifies its class. Its name is empty if it has none.
func (c Cluster) ClassRef() object.Ref {
	ref := object.Ref{Group: c.Group, Kind: "ClusterClass", Namespace: c.Namespace}
	if topology := c.Spec.Topology; topology != nil {
		ref.Namespace, ref.Name = cmp.Or(topology.ClassRef.Namespace, c.Namespace), topology.ClassRef.Name
	}
	return ref
}

// Version is the topology's, with the leading v that Cluster API adds.
func (c Cluster) Version() string { return "v" + strings.TrimPrefix(c.Spec.Topology.Version, "v") }
