package lint

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Reference is a place where one object names another.
type Reference struct {
	Path string
	object.Ref
	// Version is empty if the reference does not give one.
	Version string
}

// References lists what an object that is linted refers to.
func References(obj *unstructured.Unstructured, machineNamespace string) []Reference {
	return (&index{Input: Input{MachineNamespace: machineNamespace}}).read(obj).referred()
}

func (c *checker) referred() (references []Reference) {
	add := func(path string, to object.LocalRef, namespace string) {
		if to.Name != "" && to.Kind != "" {
			references = append(references, Reference{
				Path: path, Ref: object.Ref{Group: to.APIGroup, Kind: to.Kind, Namespace: namespace, Name: to.Name},
			})
		}
	}
	// A field that cannot be read has its own finding.
	details, _ := engine.Details(c.obj)
	switch machines := details.InfrastructureFrom; {
	case c.subject == classes:
		for _, u := range c.allUses() {
			if u.Ref != nil {
				references = append(references, c.referenceOf(u))
			}
		}
	case c.subject == clusters:
		references = append(references, Reference{Path: "spec.topology.classRef.name", Ref: c.cluster.ClassRef()})
		references = append(references, Reference{
			Path: "spec.controlPlaneRef", Ref: capi.ReadCluster(c.obj).ControlPlaneRef,
		})
	case c.subject == controlPlanes:
		plane := capi.ReadControlPlane(c.obj)
		add(plane.TemplatePath, plane.Template, c.Namespace)
	case c.subject == groups && c.group.API() != "":
		references = c.referredByGroup()
	case c.subject == groups:
		// A class of Deckhouse's has no namespace.
		add("spec.cloudInstances.classReference", machines, "")
	case c.subject == pools && c.Group == kinds.MCM:
		machines.APIGroup = cmp.Or(machines.APIGroup, kinds.MCM)
		add("spec.template.spec.class", machines, c.Namespace)
	case c.subject == pools:
		cluster, _, _ := unstructured.NestedString(c.obj.Object, "spec", "clusterName")
		add("spec.clusterName", object.LocalRef{APIGroup: kinds.CAPI, Kind: kinds.Cluster.Name, Name: cluster},
			c.Namespace)
		add("spec.template.spec.infrastructureRef", machines, c.Namespace)
		if details.BootstrapFrom.Kind != "Secret" {
			add("spec.template.spec.bootstrap.configRef", details.BootstrapFrom, c.Namespace)
		}
	}
	return slices.DeleteFunc(references, func(r Reference) bool { return r.Name == "" })
}

func missingReference(c *checker) {
	for _, reference := range c.referred() {
		c.checkExists(reference)
	}
}

func (c *checker) checkExists(r Reference) {
	switch {
	case !c.lacks(c.obj, r.Ref):
	case c.Looked[r.Ref] && c.subject == groups:
		c.add(Finding{
			Severity: Error, Rule: c.rule.Name, Path: r.Path, Message: fmt.Sprintf("%s %s does not exist, "+
				"so the group would be held; create it, or correct the reference", r.Kind, r.Ref.Path()),
		})
	// A pool leaves the files once it has been adopted.
	case c.subject == groups && r.Kind == fleet.MachineDeployment:
	case c.Looked[r.Ref]:
		c.report(r.Path, "%s %q does not exist; create it, or correct the reference", r.Kind, r.Name)
	default:
		c.report(r.Path, "%s %q is not in the input; add it, or correct the reference, "+
			"unless it is applied from elsewhere", r.Kind, r.Name)
	}
}
