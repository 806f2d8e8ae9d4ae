package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/readers/capi"
)

// controlPlanes plans those that are in the files themselves.
func (p *planner) controlPlanes() (changes []Change) {
	for ref, changed := range p.changed {
		if !capi.IsControlPlane(ref) || !changed || p.Unread[ref] != nil {
			continue
		}
		row, before := about(ref), p.before[ref]
		to, _, _ := unstructured.NestedInt64(p.after[ref].Object, "spec", "replicas")
		for cluster, obj := range p.after {
			if cluster.GroupKind() == kinds.Cluster.GroupKind() && cluster.Namespace == ref.Namespace {
				if read, _ := capi.ReadClusterSpec(obj); read.Spec.ControlPlaneRef["name"] == ref.Name {
					row.Cluster = cluster.Name
				}
			}
		}
		if before == nil {
			changes = append(changes, row.with(Create, to, "it does not exist yet")...)
			continue
		}
		from, _, _ := unstructured.NestedInt64(before.Object, "spec", "replicas")
		differences := p.differences(ref)
		rolling, unclear := sortForControlPlane(ref.Kind, differences)
		switch why := open(differences); {
		case why != "":
			changes = append(changes, row.with(Unknown, from, "%s", why)...)
		case before.GetAPIVersion() != p.after[ref].GetAPIVersion():
			changes = append(changes, row.with(Unknown, from, "its apiVersion changes, and only its provider can convert it")...)
		case len(rolling) > 0:
			changes = append(changes, row.with(Roll, from, "%s", some(rolling))...)
		case len(unclear) > 0:
			changes = append(changes, row.with(Unknown, from, "%s, and its provider decides what that replaces", some(unclear))...)
		case from != to:
			changes = append(changes, row.scale(from, to, "")...)
		default:
			changes = append(changes, row.with(Update, 0, "%s", some(differences))...)
		}
	}
	return changes
}

// sortForControlPlane goes by Cluster API's contract, and by what kubeadm's controller compares.
// What is in neither list is changed in place.
func sortForControlPlane(kind string, differences []overlay.Difference) (rolling, unclear []overlay.Difference) {
	const machine = "spec.machineTemplate."
	for _, d := range differences {
		kubeadm := kind == "KubeadmControlPlane"
		switch {
		case d.Within("spec.rollout.after", "spec.rolloutAfter") && d.To == nil:
		case d.Within("spec.version", "spec.rollout.after", "spec.rolloutAfter", machine+"infrastructureRef.name", machine+"infrastructureRef.kind", machine+"spec.infrastructureRef"):
			rolling = append(rolling, d)
		case d.Within("metadata", "spec.replicas", machine+"metadata", machine+"spec", machine+"infrastructureRef", machine+"readinessGates", machine+"taints"):
		case d.Within(machine+"nodeDrainTimeout", machine+"nodeVolumeDetachTimeout", machine+"nodeDeletionTimeout"):
		case kubeadm && d.Within("spec.rollout.strategy", "spec.rolloutStrategy", "spec.remediation", "spec.remediationStrategy", "spec.machineNaming", "spec.machineNamingStrategy"):
		case kubeadm && d.Within("spec.kubeadmConfigSpec") && !slices.ContainsFunc([]string{".dns", ".timeouts", ".discovery"}, func(field string) bool { return strings.Contains(d.Path, field) }):
			rolling = append(rolling, d)
		default:
			unclear = append(unclear, d)
		}
	}
	return rolling, unclear
}
