package lint

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/topology"

	"github.com/blang/semver/v4"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/openapi"
	"github.com/nodemanager/node-manager/internal/core/text"
)

func clusterSpec(c *checker) {
	spec := c.cluster.Spec
	c.checkLabelValue("metadata.name", c.Name)
	if spec.Topology == nil && len(spec.ControlPlaneRef)+len(spec.InfrastructureRef) == 0 {
		c.report("spec",
			"the Cluster is made of nothing; give it a topology, an infrastructureRef or a controlPlaneRef")
	}
	for name, ranges := range map[string]class.CIDRs{"pods": spec.Network.Pods, "services": spec.Network.Services} {
		for i, block := range ranges.Blocks {
			if _, err := netip.ParsePrefix(block); err != nil && !hasPlaceholder(block) {
				c.report(item("spec.clusterNetwork."+name+".cidrBlocks", i),
					"%q is not a range of addresses; write it in the form of 10.0.0.0/16", block)
			}
		}
	}
	const concurrency = "topology.cluster.x-k8s.io/upgrade-concurrency"
	if written, set := c.cluster.Metadata.Annotations[concurrency]; set && spec.Topology != nil &&
		!hasPlaceholder(written) {
		if n, err := strconv.Atoi(written); err != nil || n < 1 {
			c.report("metadata.annotations."+concurrency, "%q is not a number of pools; use 1 or more", written)
		}
	}
}

func topologyVersion(c *checker) {
	if c.cluster.Spec.Topology == nil || hasPlaceholder(c.cluster.Version()) {
		return
	}
	version, offered := c.cluster.Version(), c.Spec.KubernetesVersions
	if _, err := semver.Parse(version[1:]); err != nil {
		c.report("spec.topology.version", "%q is not a version with all three numbers; write it as vMAJOR.MINOR.PATCH",
			c.cluster.Spec.Topology.Version)
	} else if len(offered) > 0 && c.ofCluster.known("spec.kubernetesVersions") && !mayBeAmong(version, offered) {
		c.report("spec.topology.version", "the class does not offer %s; use one of %s", version, text.Some(offered))
	}
}

func topologyWorker(c *checker) {
	for _, role := range c.roles {
		ofClass, found := c.classOf(role)
		if ptr.Deref(role.CheckEnabled, false) && found && !role.HasHealthCheck() &&
			!ofClass.HasHealthCheck() &&
			c.ofCluster.known(ofClass.Path) {
			c.report(role.Path+".healthCheck.enabled",
				"neither the Cluster nor its class defines this health check; define one, or do not enable it")
		}
		bounded := func(annotation string) bool {
			_, own := role.Metadata.Annotations[annotation]
			_, inherited := ofClass.Metadata.Annotations[annotation]
			return own || inherited
		}
		if role.Kind == fleet.MachineDeployment && role.Replicas != nil &&
			(bounded(capi.MinSizeAnnotation) || bounded(capi.MaxSizeAnnotation)) {
			c.report(role.Path+".replicas",
				"the autoscaler has bounds for this pool, here or in its class; remove replicas, or those annotations")
		}
		if !found && c.ofCluster != nil {
			c.checkWorkerClass(role)
		}
	}
}

// classOf finds a Cluster's role in its class.
func (c *checker) classOf(role class.Role) (class.Role, bool) {
	if c.ofCluster != nil {
		if i := slices.IndexFunc(c.ofCluster.roles,
			func(r class.Role) bool { return r.Kind == role.Kind && r.Class == role.Class }); i >= 0 {
			return c.ofCluster.roles[i], true
		}
	}
	return class.Role{}, false
}

func (c *checker) checkWorkerClass(role class.Role) {
	var names []string
	for _, other := range c.ofCluster.roles {
		if other.Kind == role.Kind {
			names = append(names, other.Class)
		}
	}
	list := "spec.workers." + topology.BuiltinKey(role.Kind) + "s"
	if c.ofCluster.allKnown(list, len(names), "class") && !mayBeAmong(role.Class, names) {
		c.report(role.Path+".class", "ClusterClass %s has no %s class %q; %s", c.ofCluster.Name, role.Kind, role.Class,
			advice(role.Class, names, "use one that it has"))
	}
}

func topologyVariable(c *checker) {
	if c.ofCluster == nil {
		return
	}
	given, types := c.cluster.Spec.Topology.Variables, c.VariableTypes()
	c.checkValues("spec.topology.variables", given, types)
	for _, role := range c.roles {
		c.checkValues(role.Path+".variables.overrides", role.Variables.Overrides, types)
	}
	var names []string
	for _, value := range given {
		// A misspelled one has its own finding.
		names = append(names, value.Name, text.Meant(value.Name, slices.Collect(maps.Keys(types))))
	}
	for name, variable := range types {
		if variable.Required && variable.Schema.OpenAPIV3Schema.Default == nil && !mayBeAmong(name, names) &&
			c.allKnown("spec.topology.variables", len(given), "name") {
			c.reportAsWritten("spec.topology.variables", "the class requires variable %q, which has no default; set it",
				name)
		}
	}
}

func (c *checker) checkValues(list string, values []class.Value, types map[string]class.VariableType) {
	defined := slices.Sorted(maps.Keys(types))
	for i, given := range values {
		variable, known := types[given.Name]
		if !known {
			if c.ofCluster.knowsAllVariables() && !mayBeAmong(given.Name, defined) {
				c.report(item(list, i)+".name", "ClusterClass %s has no variable %q; %s", c.ofCluster.Name, given.Name,
					advice(given.Name, defined, "remove it"))
			}
			continue
		}
		written, checkable := withoutOpenParts(variable.Schema.OpenAPIV3Schema)
		schema, err := openapi.New(written)
		if err != nil || !checkable || given.Value == nil || !c.ofCluster.knowsSchemaOf(given.Name) {
			continue
		}
		value := schema.Defaulted(given.Value)
		open := placeholderPaths("value", value)
		for _, fault := range schema.Check(value) {
			if !overlaps("value"+fault.Path, open) {
				c.report(item(list, i)+".value"+fault.Path, "variable %q does not fit its class: %s; correct the value",
					given.Name, fault.Message)
			}
		}
	}
}

// takesDefault reports whether a path is that of a variable's value, which the webhook
// fills in before the CRD can miss it.
func (c *checker) takesDefault(path string) bool {
	if c.ofCluster == nil {
		return false
	}
	lists := map[string][]class.Value{"spec.topology.variables": c.cluster.Spec.Topology.Variables}
	for _, role := range c.roles {
		lists[role.Path+".variables.overrides"] = role.Variables.Overrides
	}
	for list, values := range lists {
		for i, given := range values {
			if path == item(list, i)+".value" {
				return c.VariableTypes()[given.Name].Schema.OpenAPIV3Schema.Default != nil
			}
		}
	}
	return false
}
