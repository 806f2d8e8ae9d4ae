package lint

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// exampleCluster has each worker class once, and the variables' defaults and examples.
// A required variable that has neither gets a guess.
func (c *checker) exampleCluster() (cluster class.Cluster, guessed []string) {
	one := class.Instance{Replicas: object.CountOf(ptr.To[int64](1))}
	topology := &class.Topology{
		ClassRef: object.Name{Name: c.Name}, Version: "v1.34.1",
		ControlPlane: class.ControlPlaneTopology{Instance: one},
	}
	if offered := c.Spec.KubernetesVersions; len(offered) > 0 {
		topology.Version = offered[len(offered)-1]
	}
	for _, md := range c.Spec.Workers.MachineDeployments {
		worker := class.DeploymentTopology{Name: md.Class, Instance: one}
		worker.Class = md.Class
		topology.Workers.MachineDeployments = append(topology.Workers.MachineDeployments, worker)
	}
	for _, mp := range c.Spec.Workers.MachinePools {
		worker := class.PoolTopology{Name: mp.Class, Instance: one}
		worker.Class = mp.Class
		topology.Workers.MachinePools = append(topology.Workers.MachinePools, worker)
	}
	for _, variable := range c.Spec.Variables {
		schema := variable.Schema.OpenAPIV3Schema
		if schema.Default == nil && (schema.Example != nil || variable.Required) {
			topology.Variables = append(topology.Variables, class.Value{Name: variable.Name, Value: sample(schema)})
			if schema.Example == nil {
				guessed = append(guessed, variable.Name)
			}
		}
	}
	cluster.Ref, cluster.Spec.Topology = object.Ref{Group: c.Group, Kind: "Cluster", Namespace: c.Namespace,
		Name: "example"}, topology
	network := &cluster.Spec.Network
	network.ServiceDomain, network.Pods.Blocks, network.Services.Blocks = "cluster.local", []string{"192.168.0.0/16"},
		[]string{"10.96.0.0/12"}
	return cluster, guessed
}

func sample(schema class.Schema) any {
	for _, given := range append([]any{schema.Default, schema.Example}, schema.Enum...) {
		if given != nil {
			return given
		}
	}
	switch schema.Type {
	case "object":
		fields := map[string]any{}
		for name, property := range schema.Properties {
			if slices.Contains(schema.Required, name) || property.Example != nil {
				fields[name] = sample(property)
			}
		}
		return fields
	case "array":
		return []any{sample(*cmp.Or(schema.Items, &class.Schema{}))}
	case "integer", "number":
		return ptr.Deref(schema.Minimum, 1)
	case "boolean":
		return true
	default:
		return "example"
	}
}
