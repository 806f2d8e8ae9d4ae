package plan

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/kinds"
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
		rolling, unclear := capi.ReplacingInControlPlane(ref.Kind, differences)
		switch why := open(differences); {
		case why != "":
			changes = append(changes, row.with(Unknown, from, "%s", why)...)
		case before.GetAPIVersion() != p.after[ref].GetAPIVersion():
			changes = append(changes,
				row.with(Unknown, from, "its apiVersion changes, and only its provider can convert it")...)
		case len(rolling) > 0:
			changes = append(changes, row.with(Roll, from, "%s", some(rolling))...)
		case len(unclear) > 0:
			changes = append(changes,
				row.with(Unknown, from, "%s, and its provider decides what that replaces", some(unclear))...)
		case from != to:
			changes = append(changes, row.scale(from, to, "")...)
		default:
			changes = append(changes, row.with(Update, 0, "%s", some(differences))...)
		}
	}
	return changes
}
