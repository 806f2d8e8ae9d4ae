package capi

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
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
	// Beside a template, the Secret's name is the controller's to fill in.
	if template.Bootstrap.Name == "" {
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
	compare(fleet.FailureDomainPart, "failureDomain", from.FailureDomain, to.FailureDomain)
	return changes
}

// AlsoReplacing is false: Cluster API changes every other field of a machine in place.
func AlsoReplacing(overlay.Difference) bool { return false }

// DefaultReplicas is what Cluster API's webhook gives a pool that has no count.
func DefaultReplicas(before int64, bounds fleet.Bounds) int64 {
	if bounds.Min == nil || bounds.Max == nil {
		return 1
	}
	return min(max(before, *bounds.Min), *bounds.Max)
}

// ReplacingInControlPlane returns the differences for which a control plane replaces its machines, and those
// that only its provider can judge. The rest change in place. It goes by Cluster API's contract, and by what
// kubeadm's controller compares.
func ReplacingInControlPlane(kind string, differences []overlay.Difference) (replacing, unclear []overlay.Difference) {
	const machine = "spec.machineTemplate."
	kubeadm := kind == "KubeadmControlPlane"
	for _, d := range differences {
		mentions := func(field string) bool { return strings.Contains(d.Path, field) }
		switch restarts := d.Within("spec.rollout.after", "spec.rolloutAfter"); {
		case restarts && d.To == nil:
		case restarts, d.Within("spec.version", machine+"spec.infrastructureRef"),
			d.Within(machine+"infrastructureRef.name", machine+"infrastructureRef.kind"):
			replacing = append(replacing, d)
		case d.Within("metadata", "spec.replicas", machine+"metadata", machine+"spec", machine+"infrastructureRef"),
			d.Within(machine+"readinessGates", machine+"taints"),
			d.Within(machine+"nodeDrainTimeout", machine+"nodeVolumeDetachTimeout", machine+"nodeDeletionTimeout"):
		case kubeadm && d.Within("spec.rollout.strategy", "spec.rolloutStrategy", "spec.remediation",
			"spec.remediationStrategy", "spec.machineNaming", "spec.machineNamingStrategy"):
		case kubeadm && d.Within("spec.kubeadmConfigSpec") &&
			!slices.ContainsFunc([]string{".dns", ".timeouts", ".discovery"}, mentions):
			replacing = append(replacing, d)
		default:
			unclear = append(unclear, d)
		}
	}
	return replacing, unclear
}
