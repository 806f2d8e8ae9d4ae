package topology

import (
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
)

// Role is one of a Cluster's roles, with its class's. The zero value is for the
// infrastructure cluster.
type Role struct {
	class.Role
	OfClass class.Role
	// HasMachines is set for a control plane that has a machine template.
	HasMachines bool
}

// ObjectName is what its object would be named, with Random for what is drawn.
func (r Role) ObjectName(cluster string) string {
	if name, err := Name(r.OfClass.Naming.Template, r.Kind, cluster, r.Name); err == nil && name != "" {
		return name
	}
	return strings.TrimSuffix(cluster+"-"+r.Name, "-") + "-" + Random
}

// Use is what a role has a template for.
type Use string

// The uses.
const (
	Infrastructure Use = "infrastructure"
	Bootstrap      Use = "bootstrap"
	// Itself is the template of the control plane's own object.
	Itself Use = "object"
)

// Part is one use of a template. Each has a copy of its own.
type Part struct {
	Role Role
	Use  Use
	Ref  class.Ref
}

func (p Part) String() string {
	switch {
	case p.Role.Kind == "":
		return "the infrastructure cluster"
	case p.Role.Kind == class.ControlPlane && p.Use == Itself:
		return "the control plane"
	case p.Role.Kind == class.ControlPlane:
		return "the control plane's machines"
	default:
		return "the " + string(p.Use) + " of " + p.Role.Kind + " " + p.Role.Name
	}
}

// MakesObject reports whether the result is stored as an object of the template's
// kind less "Template". The others stay templates, from which machines are made.
func (p Part) MakesObject() bool {
	return p.Role.Kind == "" || p.Use == Itself || p.Role.Kind == fleet.MachinePool
}

// Roles leaves out a worker whose class does not exist.
func Roles(definition class.Definition, cluster class.Cluster) (roles []Role) {
	ofClass := definition.Spec.Roles()
	for _, role := range cluster.Spec.Topology.Roles() {
		if i := slices.IndexFunc(ofClass,
			func(c class.Role) bool { return c.Kind == role.Kind && c.Class == role.Class }); i >= 0 {
			roles = append(roles, Role{
				role, ofClass[i], i == 0 && definition.Spec.ControlPlane.MachineInfrastructure != nil,
			})
		}
	}
	return roles
}

// Parts lists every template that a Cluster with a topology uses.
func Parts(definition class.Definition, cluster class.Cluster) (parts []Part) {
	add := func(role Role, use Use, ref *class.Ref) {
		if ref != nil {
			parts = append(parts, Part{role, use, *ref})
		}
	}
	add(Role{}, Infrastructure, definition.Spec.Infrastructure.Ref)
	for _, role := range Roles(definition, cluster) {
		if role.Kind == class.ControlPlane {
			add(role, Itself, definition.Spec.ControlPlane.Ref)
		}
		if role.HasMachines {
			add(role, Infrastructure, definition.Spec.ControlPlane.MachineInfrastructure.Ref)
		}
		add(role, Bootstrap, role.OfClass.Bootstrap.Ref)
		add(role, Infrastructure, role.OfClass.Infrastructure.Ref)
	}
	return parts
}

func (p Part) selectedBy(selector class.Selector) bool {
	if selector.APIVersion != p.Ref.APIVersion || selector.Kind != p.Ref.Kind {
		return false
	}
	names := func(name string) bool {
		before, after, starred := strings.Cut(name, "*")
		return name == p.Role.Class ||
			starred && strings.HasPrefix(p.Role.Class, before) && strings.HasSuffix(p.Role.Class, after)
	}
	switch targets := selector.MatchResources; p.Role.Kind {
	case class.ControlPlane:
		return targets.ControlPlane
	case fleet.MachineDeployment:
		return slices.ContainsFunc(targets.MachineDeploymentClass.Names, names)
	case fleet.MachinePool:
		return slices.ContainsFunc(targets.MachinePoolClass.Names, names)
	default:
		return targets.InfrastructureCluster
	}
}

// controlled are the fields of a control plane's spec that Cluster API sets itself.
var controlled = []string{
	"version", "replicas", "rollout/after", "rolloutAfter", "machineTemplate/metadata",
	"machineTemplate/infrastructureRef", "machineTemplate/readinessGates",
	"machineTemplate/taints", "machineTemplate/nodeDrainTimeout", "machineTemplate/nodeVolumeDetachTimeout",
	"machineTemplate/nodeDeletionTimeout",
	"machineTemplate/spec/infrastructureRef", "machineTemplate/spec/readinessGates", "machineTemplate/spec/taints",
	"machineTemplate/spec/deletion",
}

// passedOn are the parts of a patched template that Cluster API uses.
var passedOn = []string{"/spec/template/spec", "/spec/template/metadata/labels", "/spec/template/metadata/annotations"}

// Lost reports whether Cluster API drops what a patch writes at that path.
func Lost(path string, ofControlPlane bool) bool {
	within := func(parent string) bool { return strings.HasPrefix(path+"/", parent+"/") }
	if ofControlPlane &&
		slices.ContainsFunc(controlled, func(field string) bool { return within("/spec/template/spec/" + field) }) {
		return true
	}
	return !slices.ContainsFunc(passedOn, func(kept string) bool {
		return within(kept) || strings.HasPrefix(kept, path+"/")
	})
}
