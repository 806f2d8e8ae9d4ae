package capi

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type writtenCluster[Spec any] struct {
	Metadata struct {
		object.Name    `json:",inline"`
		class.Metadata `json:",inline"`
		UID            string `json:"uid"`
	} `json:"metadata"`
	Spec Spec `json:"spec"`
}

// ReadClusterSpec reads what a Cluster asks for, and the fields that do not fit.
func ReadClusterSpec(obj *unstructured.Unstructured) (class.Cluster, []object.Misfit) {
	if isV1beta1(obj) {
		return readClusterSpec(obj, v1beta1ClusterSpec.convert)
	}
	return readClusterSpec(obj, func(spec class.ClusterSpec) class.ClusterSpec { return spec })
}

func readClusterSpec[Spec any](
	obj *unstructured.Unstructured, convert func(Spec) class.ClusterSpec,
) (class.Cluster, []object.Misfit) {
	var read writtenCluster[Spec]
	record := object.Read(obj, kinds.Cluster.Versions(), &read)
	return class.Cluster{Record: record, Metadata: read.Metadata.Metadata, UID: read.Metadata.UID,
		Spec: convert(read.Spec)}, misfits[writtenCluster[Spec]](obj)
}

type v1beta1Check struct {
	v1beta1HealthCheck `json:",inline"`
	Enable             *bool `json:"enable"`
}

// v1beta1ClusterSpec hides fields as class.Topology does.
type v1beta1ClusterSpec struct {
	class.ClusterBase `json:",inline"`
	Topology          *struct {
		Class          string `json:"class"`
		ClassNamespace string `json:"classNamespace"`
		Version        string `json:"version"`
		RolloutAfter   string `json:"rolloutAfter"`
		Variables      []struct {
			Name           string `json:"name"`
			Value          any    `json:"value"`
			DefinitionFrom string `json:"definitionFrom"`
		} `json:"variables"`
		ControlPlane struct {
			v1beta1ControlPlane                `json:",inline"`
			class.Instance                     `json:",inline"`
			Ref, Naming, MachineInfrastructure struct{}      `json:"-"`
			Rollout                            class.Restart `json:"rollout"`
			HealthCheck                        v1beta1Check  `json:"machineHealthCheck"`
		} `json:"controlPlane"`
		Workers struct {
			MachineDeployments []struct {
				v1beta1MachineDeploymentClass `json:",inline"`
				class.Instance                `json:",inline"`
				Template, Naming              struct{}       `json:"-"`
				Name                          string         `json:"name"`
				Metadata                      class.Metadata `json:"metadata"`
				Rollout                       class.Restart  `json:"rollout"`
				HealthCheck                   v1beta1Check   `json:"machineHealthCheck"`
			} `json:"machineDeployments"`
			MachinePools []struct {
				v1beta1MachinePoolClass `json:",inline"`
				class.Instance          `json:",inline"`
				Template, Naming        struct{}       `json:"-"`
				Name                    string         `json:"name"`
				Metadata                class.Metadata `json:"metadata"`
			} `json:"machinePools"`
		} `json:"workers"`
	} `json:"topology"`
}

func (spec v1beta1ClusterSpec) convert() class.ClusterSpec {
	old := spec.Topology
	if old == nil {
		return class.ClusterSpec{ClusterBase: spec.ClusterBase}
	}
	topology := class.Topology{
		ClassRef: object.Name{Name: old.Class, Namespace: old.ClassNamespace}, Version: old.Version,
	}
	for _, variable := range old.Variables {
		topology.Variables = append(topology.Variables, class.Value{Name: variable.Name, Value: variable.Value})
	}
	topology.ControlPlane = class.ControlPlaneTopology{
		ControlPlaneSpec: old.ControlPlane.convert(), Instance: old.ControlPlane.Instance,
		Rollout: old.ControlPlane.Rollout,
	}
	topology.ControlPlane.HealthCheck.Enabled = old.ControlPlane.HealthCheck.Enable
	for _, md := range old.Workers.MachineDeployments {
		converted := class.DeploymentTopology{MachineDeploymentSpec: md.convert(), Instance: md.Instance, Name: md.Name}
		converted.Metadata = md.Metadata
		converted.Rollout.Restart = md.Rollout
		converted.HealthCheck.Enabled = md.HealthCheck.Enable
		topology.Workers.MachineDeployments = append(topology.Workers.MachineDeployments, converted)
	}
	for _, mp := range old.Workers.MachinePools {
		converted := class.PoolTopology{MachinePoolSpec: mp.convert(), Instance: mp.Instance, Name: mp.Name}
		converted.Metadata = mp.Metadata
		topology.Workers.MachinePools = append(topology.Workers.MachinePools, converted)
	}
	return class.ClusterSpec{ClusterBase: spec.ClusterBase, Topology: &topology}
}
