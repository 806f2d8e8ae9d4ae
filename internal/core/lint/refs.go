package lint

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// use is a place where a class refers to a template, or has to. Its Ref is nil
// if the reference is missing.
type use struct {
	path string
	*class.Ref
}

func (c *checker) infrastructureUses() []use {
	return []use{{"spec.infrastructure.templateRef", c.Spec.Infrastructure.Ref}}
}

// usesOf returns the templates of a role that patches can select.
func (c *checker) usesOf(role class.Role) []use {
	if role.Kind != class.ControlPlane {
		return []use{
			{role.Path + ".bootstrap.templateRef", role.Bootstrap.Ref},
			{role.Path + ".infrastructure.templateRef", role.Infrastructure.Ref},
		}
	}
	uses := []use{{role.Path + ".templateRef", c.Spec.ControlPlane.Ref}}
	if machines := c.Spec.ControlPlane.MachineInfrastructure; machines != nil {
		uses = append(uses, use{role.Path + ".machineInfrastructure.templateRef", machines.Ref})
	}
	return uses
}

func (c *checker) allUses() []use {
	uses := c.infrastructureUses()
	for _, role := range c.roles {
		uses = append(uses, c.usesOf(role)...)
		if role.Remediation.Ref != nil {
			uses = append(uses, use{role.Path + ".healthCheck.remediation.templateRef", role.Remediation.Ref})
		}
	}
	return uses
}

// fault is what is wrong with one field of a reference.
type fault struct {
	field, message string
	refused        bool
}

func (c *checker) faultsOf(u use) []fault {
	if u.Ref == nil {
		return []fault{{"", "the reference is missing; give its apiVersion, kind and name", true}}
	}
	// The webhook passes over a remediation's, and only the newer CRD knows the form of a name.
	byWebhook, byCRD := !strings.Contains(u.path, ".remediation."), !c.isV1beta1()
	var faults []fault
	if u.Name == "" {
		faults = append(faults, fault{".name", "the template's name is missing; add it", byWebhook || byCRD})
	} else if !hasPlaceholder(u.Name) && len(validation.IsDNS1123Subdomain(u.Name)) > 0 {
		faults = append(faults, fault{
			".name", object.Describe(u.Name) + " cannot be an object's name; use lower-case letters, digits, " +
				"dashes and dots", byCRD,
		})
	}
	if byWebhook && !hasPlaceholder(u.Kind) && (u.Kind == "Template" || !isTemplate(u.Kind)) {
		faults = append(faults, fault{
			".kind", object.Describe(u.Kind) + " is not a template's kind; use one that ends in Template", true,
		})
	}
	if version, err := schema.ParseGroupVersion(u.APIVersion); !hasPlaceholder(u.APIVersion) &&
		(err != nil || version.Group == "" || version.Version == "") {
		faults = append(faults, fault{
			".apiVersion", object.Describe(u.APIVersion) + " is not an API version; write group/version", byCRD ||
				byWebhook && version.Empty(),
		})
	}
	if u.Namespace != "" && !mayEqual(u.Namespace, c.Namespace) {
		faults = append(faults, fault{
			".namespace", "Cluster API looks only in the class's namespace, " + c.Namespace + ", and older releases " +
				"refuse another; remove the field", false,
		})
	}
	return faults
}

// sound reports whether other rules may rely on the reference.
func (c *checker) sound(u use) bool {
	return c.known(u.path) && !slices.ContainsFunc(c.faultsOf(u), func(f fault) bool { return f.refused })
}

func templateRef(c *checker) {
	for _, u := range c.allUses() {
		for _, f := range c.faultsOf(u) {
			c.reportIf(f.refused, u.path+f.field, "%s", f.message)
		}
	}
}

func missingTemplate(c *checker) {
	before := len(c.findings)
	for _, u := range c.allUses() {
		if c.known(u.path) && len(c.faultsOf(u)) == 0 {
			c.checkExists(c.referenceOf(u))
		}
	}
	if len(c.findings) == before && (!c.hasTemplates || c.Looked != nil) &&
		fleet.FirstReported(c.Status.RefVersionsUpToDate) == fleet.Undecided {
		c.report("status.conditions", "the controller cannot resolve one of its templates, which usually means a "+
			"missing template; check that each one exists in namespace %s, and that its kind is installed", c.Namespace)
	}
}

func (c *checker) referenceOf(u use) Reference {
	group, version, _ := strings.Cut(u.APIVersion, "/")
	return Reference{u.path, object.Ref{Group: group, Kind: u.Kind, Namespace: c.Namespace, Name: u.Name}, version}
}

func outdatedRefVersion(c *checker) {
	if fleet.FirstReported(c.Status.RefVersionsUpToDate) == fleet.False {
		c.report("status.conditions", "RefVersionsUpToDate is False: a provider serves a newer version than a "+
			"reference names; update the references, and the patch selectors with them")
	}
}
