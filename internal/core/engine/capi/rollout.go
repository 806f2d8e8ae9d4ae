package capi

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// readTemplate leaves out a field that does not fit, since no verdict rests on these.
func readTemplate(obj *unstructured.Unstructured) fleet.Template {
	machine := func(path ...string) []string { return append([]string{"spec", "template", "spec"}, path...) }
	domains, _, _ := unstructured.NestedStringSlice(obj.Object, "spec", "failureDomains")
	template := fleet.Template{
		Class:         object.ReadLocalRef(obj, machine("infrastructureRef")...),
		Bootstrap:     fleet.Bootstrap{LocalRef: object.ReadLocalRef(obj, machine("bootstrap", "configRef")...)},
		Version:       object.Text(obj, machine("version")...),
		FailureDomain: strings.Join(fleet.Domains(object.Text(obj, machine("failureDomain")...), domains), ","),
	}
	// Beside a MachinePool's configuration, the Secret's name is the controller's to fill in.
	if template.Bootstrap.Name == "" || obj.GetKind() != fleet.MachinePool {
		template.Bootstrap.DataSecretName = object.Text(obj, machine("bootstrap", "dataSecretName")...)
	}
	return template
}

// Replacing returns the changes for which a MachineDeployment replaces its machines.
func Replacing(from, to fleet.Template) (changes []fleet.TemplateChange) {
	compare := func(part fleet.TemplatePart, field, from, to string) {
		if from != to {
			changes = append(changes, fleet.TemplateChange{
				Part: part, Path: "spec.template.spec." + field, From: from, To: to,
			})
		}
	}
	compareRefs := func(part fleet.TemplatePart, field string, from, to object.LocalRef) {
		if from.Name != to.Name {
			compare(part, field, from.Name, to.Name)
		} else {
			compare(part, field, from.Kind+"."+from.APIGroup, to.Kind+"."+to.APIGroup)
		}
	}
	compare(fleet.VersionPart, "version", withV(from.Version), withV(to.Version))
	compareRefs(fleet.ClassPart, "infrastructureRef", from.Class, to.Class)
	compareRefs(fleet.BootstrapPart, "bootstrap", from.Bootstrap.Source(), to.Bootstrap.Source())
	if from.Bootstrap.Name != "" && to.Bootstrap.Name != "" {
		compare(fleet.BootstrapPart, "bootstrap.dataSecretName", from.Bootstrap.DataSecretName,
			to.Bootstrap.DataSecretName)
	}
	compare(fleet.FailureDomainPart, "failureDomain", from.FailureDomain, to.FailureDomain)
	return changes
}

// Runs reports whether a pool with that template keeps the machines of a set.
func Runs(set fleet.MachineSet, template fleet.PoolTemplate) bool {
	return len(Replacing(set.Template, template.Template)) == 0 &&
		(template.Restart == "" || set.Created.After(object.Time(template.Restart)))
}

// DefaultReplicas is what Cluster API's webhook gives a pool that has no count.
func DefaultReplicas(before int64, bounds fleet.Bounds) int64 {
	if bounds.Min == nil || bounds.Max == nil {
		return 1
	}
	return min(max(before, *bounds.Min), *bounds.Max)
}

// RestartOf is the time after which the machines of a pool or a control plane that are older are replaced.
func RestartOf(obj *unstructured.Unstructured) string {
	return cmp.Or(object.Text(obj, "spec", "rollout", "after"), object.Text(obj, "spec", "rolloutAfter"))
}
