package lint

import (
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/topology"

	"github.com/nodemanager/node-manager/internal/core/class"
)

const builtin = topology.Builtin

// ipFamily is a builtin variable that only releases before v1.11 have.
const ipFamily = builtin + ".cluster.network.ipFamily"

// builtinLeaves are the variables that Cluster API gives to patches.
var builtinLeaves = slices.Concat(
	fieldsOf("cluster", "name", "namespace", "uid", "metadata.labels", "metadata.annotations",
		"topology.version", "topology.class", "topology.classNamespace", "topology.classRef.name",
		"topology.classRef.namespace",
		"network.serviceDomain", "network.services", "network.pods"),
	fieldsOf("controlPlane", "name", "replicas", "version", "metadata.labels", "metadata.annotations",
		"machineTemplate.infrastructureRef.name"),
	fieldsOf("machineDeployment", workerBuiltins...),
	fieldsOf("machinePool", workerBuiltins...),
)

var workerBuiltins = []string{
	"name", "class", "topologyName", "replicas", "version", "metadata.labels", "metadata.annotations",
	"bootstrap.configRef.name", "infrastructureRef.name",
}

func fieldsOf(group string, fields ...string) []string {
	paths := make([]string, len(fields))
	for i, field := range fields {
		paths[i] = builtin + "." + group + "." + field
	}
	return paths
}

// builtins are those that valueFrom.variable may name: the leaves, and a few of the nodes above them.
var builtins = slices.Concat(builtinLeaves, fieldsOf("cluster", "topology", "network"),
	[]string{builtin + ".cluster", builtin + ".controlPlane", builtin + ".machineDeployment", builtin + ".machinePool"})

// builtinSchema is all that a template can read.
var builtinSchema = func() class.Schema {
	top := class.Schema{Properties: map[string]class.Schema{}}
	for _, leaf := range builtinLeaves {
		steps, parent := strings.Split(leaf, "."), top
		for i, step := range steps {
			if _, made := parent.Properties[step]; !made {
				parent.Properties[step] = class.Schema{
					Type: "object", Properties: map[string]class.Schema{}, PreserveUnknownFields: i == len(steps)-1,
				}
			}
			parent = parent.Properties[step]
		}
	}
	return top.Properties[builtin]
}()
