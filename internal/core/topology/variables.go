// Package topology works out what Cluster API's topology controller makes of a
// class's templates for a Cluster. It is pure.
package topology

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/openapi"
)

// Builtin is the variable that Cluster API sets itself.
const Builtin = "builtin"

// Defaulted is a variable's value with its schema's defaults. Nil takes the schema's own.
func Defaulted(variable class.VariableType, value any) any {
	schema, err := openapi.New(variable.Schema.OpenAPIV3Schema)
	if err != nil {
		return value
	}
	return schema.Defaulted(value)
}

// variablesOf gives what the patches see for one role, or for none. An override
// replaces the whole value.
func variablesOf(definition class.Definition, cluster class.Cluster, role Role) map[string]any {
	values := map[string]any{}
	// Inline patches see no variable that an extension has defined.
	for _, variable := range definition.Spec.Variables {
		var value any
		for _, given := range slices.Concat(cluster.Spec.Topology.Variables, role.Variables.Overrides) {
			if given.Name == variable.Name {
				value = given.Value
			}
		}
		if value = Defaulted(variable.VariableType, value); value != nil {
			values[variable.Name] = value
		}
	}
	values[Builtin] = builtinsOf(cluster, role)
	return values
}

type fields = map[string]any

// builtinsOf has stand-ins for the names that end in a random suffix.
func builtinsOf(cluster class.Cluster, role Role) fields {
	classRef, network := cluster.ClassRef(), cluster.Spec.Network
	owned := map[string]string{"cluster.x-k8s.io/cluster-name": cluster.Name, "topology.cluster.x-k8s.io/owned": ""}
	builtins := fields{"cluster": set(fields{
		"name": cluster.Name, "namespace": cluster.Namespace,
		"uid":      cmp.Or(cluster.UID, "00000000-0000-0000-0000-000000000000"),
		"metadata": metadataOf(cluster.Metadata, class.Metadata{Labels: owned}),
		"network": set(fields{
			"serviceDomain": network.ServiceDomain, "pods": list(network.Pods.Blocks),
			"services": list(network.Services.Blocks),
		}),
		"topology": fields{
			"version": cluster.Version(), "class": classRef.Name, "classNamespace": classRef.Namespace,
			"classRef": fields{"name": classRef.Name, "namespace": classRef.Namespace},
		},
	})}
	if role.Kind == "" {
		return builtins
	}
	name := role.ObjectName(cluster.Name)
	template := fields{"name": strings.TrimSuffix(cluster.Name+"-"+role.Name, "-") + "-" + Random}
	own := fields{"name": name, "version": cluster.Version()}
	if replicas := role.Replicas.Int(); replicas != nil {
		own["replicas"] = *replicas
	}
	if role.Kind != class.ControlPlane {
		owned[NameLabel(role.Kind)] = role.Name
		maps.Copy(own, fields{
			"class": role.Class, "topologyName": role.Name, "bootstrap": fields{"configRef": template},
			"infrastructureRef": template,
		})
	} else if role.HasMachines {
		own["machineTemplate"] = fields{"infrastructureRef": template}
	}
	own["metadata"] = metadataOf(propagated(role.OfClass.Metadata), propagated(role.Metadata),
		class.Metadata{Labels: owned})
	builtins[BuiltinKey(role.Kind)] = own
	return builtins
}

// BuiltinKey is how builtin variables and naming templates spell a kind of role.
func BuiltinKey(kind string) string { return strings.ToLower(kind[:1]) + kind[1:] }

// NameLabel is the label in which a pool of that kind has its name in the topology.
func NameLabel(kind string) string {
	if kind == fleet.MachinePool {
		return "topology.cluster.x-k8s.io/pool-name"
	}
	return "topology.cluster.x-k8s.io/deployment-name"
}

// set leaves out what is empty.
func set(all fields) fields {
	maps.DeleteFunc(all, func(_ string, value any) bool {
		nested, isObject := value.(fields)
		return value == nil || value == "" || isObject && len(nested) == 0
	})
	return all
}

func list(texts []string) any {
	if len(texts) == 0 {
		return nil
	}
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

// The annotations of a worker that put off its upgrade. The second also holds those after it.
const (
	DeferUpgrade = "topology.cluster.x-k8s.io/defer-upgrade"
	HoldUpgrades = "topology.cluster.x-k8s.io/hold-upgrade-sequence"
)

// propagated is the part of a role's metadata that Cluster API gives to its object.
func propagated(metadata class.Metadata) class.Metadata {
	metadata.Annotations = maps.Clone(metadata.Annotations)
	delete(metadata.Annotations, DeferUpgrade)
	delete(metadata.Annotations, HoldUpgrades)
	return metadata
}

// metadataOf lets later layers win.
func metadataOf(layers ...class.Metadata) fields {
	labels, annotations := fields{}, fields{}
	for _, layer := range layers {
		for key, value := range layer.Labels {
			labels[key] = value
		}
		for key, value := range layer.Annotations {
			annotations[key] = value
		}
	}
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return set(fields{"labels": labels, "annotations": annotations})
}

var step = regexp.MustCompile(`^([^\[\]]*)(?:\[(\d+)\].*)?$`)

// lookUp follows a path such as disks[0].size.
func lookUp(variables map[string]any, path string) (value any, err error) {
	value = variables
	for segment := range strings.SplitSeq(path, ".") {
		parts := step.FindStringSubmatch(segment)
		if parts == nil {
			return nil, fmt.Errorf("%q is not the path of a variable", path)
		}
		object, _ := value.(fields)
		var found bool
		if value, found = object[parts[1]]; found && parts[2] != "" {
			items, _ := value.([]any)
			index, err := strconv.Atoi(parts[2])
			if found = err == nil && index < len(items); found {
				value = items[index]
			}
		}
		if !found {
			return nil, fmt.Errorf("variable %q is not set", path)
		}
	}
	return value, nil
}
