package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

const notInFiles = "it is no longer in the files"

func (p *planner) isPruned(ref object.Ref) bool {
	return p.Prune && p.before[ref] != nil && !p.inFiles(ref)
}

// prunedGroups returns them as the operator would see them, so that its own rules decide on their pools.
func (p *planner) prunedGroups() (groups []*unstructured.Unstructured) {
	for ref, obj := range p.before {
		if ref.GroupKind() == kinds.NodeGroup.GroupKind() && p.isPruned(ref) {
			deleting := obj.DeepCopy()
			deleting.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1, 0)})
			groups = append(groups, deleting)
		}
	}
	return groups
}

// pruned plans the pools, control planes and Clusters that the files no longer have.
func (p *planner) pruned() (changes []Change) {
	for ref, obj := range p.before {
		switch {
		case isPool(ref):
			changes = append(changes, p.prunedPool(readPool(obj))...)
		case !p.isPruned(ref):
		case capi.IsControlPlane(ref):
			replicas, _, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
			changes = append(changes, about(ref).with(Delete, replicas, notInFiles)...)
		case ref.GroupKind() == kinds.Cluster.GroupKind():
			changes = append(changes, p.prunedCluster(ref)...)
		}
	}
	return changes
}

func (p *planner) prunedPool(gone fleet.Pool) []Change {
	switch cluster := (object.Ref{Group: gone.Group, Kind: kinds.Cluster.Name, Namespace: gone.Namespace,
		Name: gone.Cluster}); {
	case p.isPruned(gone.Ref):
		return rowOf(gone).with(Delete, machinesOf(gone), notInFiles)
	case p.isPruned(cluster):
		return rowOf(gone).with(Delete, machinesOf(gone), "its Cluster is no longer in the files")
	default:
		return nil
	}
}

func (p *planner) prunedCluster(ref object.Ref) []Change {
	row, w := about(ref), p.topologyState(p.before, ref)
	row.Cluster = ref.Name
	if w.doubt != "" || !w.hasTopology() {
		return row.with(Delete, 0,
			notInFiles+", and takes all its machines with it, also those that are not counted here")
	}
	var changes []Change
	for _, role := range topology.Roles(w.class, w.cluster) {
		gone := p.locate(w, role)
		changes = append(changes, gone.row.with(Delete, gone.machines, "its Cluster is no longer in the files")...)
	}
	return changes
}
