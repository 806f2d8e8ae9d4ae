package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

const notInFiles = "it is no longer in the files"

// findPruned fills in gone: with what the files no longer have, and with what the API server or a controller
// deletes along with that.
func (p *planner) findPruned() {
	if !p.Prune {
		return
	}
	definitions, originOf := map[schema.GroupKind]bool{}, p.origins()
	for ref, obj := range p.before {
		if p.inFiles(ref) || p.imagined[ref] || isMadeByController(obj) || p.isKept(ref) ||
			obj.GetDeletionTimestamp() != nil && !isGroup(ref) {
			continue
		}
		if origin := originOf(ref); origin != theseFiles {
			p.unsure[ref] = origin == anyFiles
			continue
		}
		if p.gone[ref] = notInFiles; ref.GroupKind() == kinds.Definition.GroupKind() {
			crd, _ := kinds.ReadCRD(obj)
			definitions[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = true
		}
	}
	for ref := range p.after {
		switch {
		case p.gone[namespaceOf(ref)] != "":
			p.gone[ref] = cmp.Or(p.gone[ref], "its Namespace is no longer in the files")
		// The operator takes the deletion of their CRD for no consent to delete the groups' pools.
		case definitions[ref.GroupKind()] && !isGroup(ref):
			p.gone[ref] = cmp.Or(p.gone[ref], "the CRD of its kind is no longer in the files")
		}
	}
	p.findPrunedWithOwners()
	p.findPrunedWithClusters()
}

// findPrunedWithOwners knows that the garbage collector deletes an object once all its owners are gone.
func (p *planner) findPrunedWithOwners() {
	for more := true; more; {
		collected := map[object.Ref]string{}
		for ref, obj := range p.after {
			owners := ownersOf(obj)
			if isCollectable(ref) && p.gone[ref] == "" && len(owners) > 0 && !slices.ContainsFunc(owners, p.stays) {
				collected[ref] = "its owner " + owners[0].Kind + " " + owners[0].Name + " is deleted"
			}
		}
		maps.Copy(p.gone, collected)
		more = len(collected) > 0
	}
}

// isCollectable leaves out the parts of a pool or a Cluster, which go with that and need no row of their own.
func isCollectable(ref object.Ref) bool { return isUser(ref) || !BearsOnMachines(ref) }

// stays allows for an owner that has no namespace.
func (p *planner) stays(owner object.Ref) bool {
	return p.gone[owner] == "" && p.gone[object.Ref{Group: owner.Group, Kind: owner.Kind, Name: owner.Name}] == ""
}

func (p *planner) findPrunedWithClusters() {
	for cluster, pools := range p.members {
		for _, pool := range pools {
			if p.gone[cluster] != "" {
				p.gone[pool] = cmp.Or(p.gone[pool], "its Cluster is deleted")
			}
		}
	}
	for plane, cluster := range p.clusterOf {
		if rules, _ := capi.PlaneRulesOf(plane.Kind); p.gone[cluster] != "" && p.before[plane] != nil {
			p.gone[plane] = cmp.Or(p.gone[plane], "its Cluster is deleted")
		} else if rules.TakesPools && p.gone[plane] != "" {
			for _, pool := range p.members[cluster] {
				p.gone[pool] = cmp.Or(p.gone[pool],
					"its managed control plane is deleted, and takes the cloud's cluster with it")
			}
		}
	}
}

// pruned plans the objects that are deleted themselves.
func (p *planner) pruned() (changes []Change) {
	named := p.namedByGroups()
	for ref := range p.before {
		if !p.Prune || p.Live || p.inFiles(ref) || p.imagined[ref] || p.gone[ref] != "" || !p.isKept(ref) {
			continue
		}
		if row := p.rowFor(ref); named[ref] != "" {
			changes = append(changes, row.with(Update, 0, "%s, and stays if NodeGroup %s has taken it over by then",
				notInFiles, named[ref])...)
		} else {
			changes = append(changes, row.with(Orphan, p.machinesIn(ref),
				"%s, and has the annotations that keep it from being pruned", notInFiles)...)
		}
	}
	for ref, why := range p.gone {
		switch row := p.rowFor(ref); {
		case p.before[ref] == nil:
		case ref.GroupKind() == kinds.Node.GroupKind():
			changes = append(changes, row.with(Unknown, 1, "%s, and a machine that loses its Node is replaced", why)...)
		case named[ref] != "" && why == notInFiles:
			changes = append(changes, row.with(Delete, p.machinesIn(ref), "%s, and NodeGroup %s has yet to take it "+
				"over; keep it in the files until that group is Ready", why, named[ref])...)
		case isPool(ref) && ownerOfSet(p.before[ref]).Name == "", capi.IsControlPlane(ref):
			changes = append(changes, row.with(Delete, p.machinesIn(ref), "%s", why)...)
		case isCluster(ref):
			changes = append(changes, p.prunedCluster(row, ref, why)...)
		case ref == object.Ref{Kind: "Namespace", Name: p.Settings.MachineNamespace}:
			changes = append(changes, row.with(Delete, 0, "%s, and takes every machine in it with it", why)...)
		case ref.Kind == "Namespace" && !p.Live && p.holds(ref, BearsOnMachines) && !p.holds(ref, isUser):
			changes = append(changes, row.with(Unknown, 0, "%s, and takes any pool of other files with it", why)...)
		case ref.GroupKind() == kinds.Definition.GroupKind() && definesMachines(p.before[ref]):
			changes = append(changes, row.with(Unknown, 0, "%s, and takes every object of its kind with it", why)...)
		case isMachine(ref):
			changes = append(changes, row.with(Delete, 1, "%s", why)...)
		case isCheck(ref):
			changes = append(changes, p.leftToGroups(ref)...)
		case !p.hasRule(ref) && why == notInFiles:
			changes = append(changes, row.with(Unknown, 0, "%s, and nothing shows what uses it", why)...)
		}
	}
	return changes
}

// holds reports whether a Namespace has an object of some sort before the files are applied.
func (p *planner) holds(namespace object.Ref, isOfSort func(object.Ref) bool) bool {
	for ref := range p.before {
		if ref.Namespace == namespace.Name && isOfSort(ref) {
			return true
		}
	}
	return false
}

func definesMachines(definition *unstructured.Unstructured) bool {
	crd, _ := kinds.ReadCRD(definition)
	return BearsOnMachines(object.Ref{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
}

func (p *planner) prunedCluster(row Change, ref object.Ref, why string) (changes []Change) {
	w := p.topologyState(p.before, ref)
	if w.doubt != "" || !w.hasTopology() {
		return row.with(Delete, 0, "%s, and takes all its machines with it, also those that are not counted here", why)
	}
	for _, role := range topology.Roles(w.class, w.cluster) {
		gone := p.locate(w, role)
		changes = append(changes, gone.row.with(Delete, gone.machines, "its Cluster is deleted")...)
	}
	return changes
}

// prunedReferent plans the deletion of an object that a pool, a control plane or a Cluster still refers to.
func (p *planner) prunedReferent(user, ref object.Ref) []Change {
	row, machines := p.rowFor(user), p.machinesIn(user)
	lost := fmt.Sprintf("it refers to %s %s, which is deleted", ref.Kind, ref.Name)
	switch {
	case user.Kind == fleet.MachinePool && strings.HasPrefix(ref.Group, "infrastructure.") && !isTemplate(ref):
		return row.with(Delete, machines, "%s, and takes the cloud's machines with it", lost)
	case isClass(ref):
		return row.with(Refused, 0, "it uses ClusterClass %s, whose deletion Cluster API refuses", ref.Name)
	case isTemplate(ref):
		return row.with(Unknown, machines, "%s; no machine can then be made, also not for one that fails", lost)
	default:
		return row.with(Unknown, machines, "%s, and plan cannot tell what that does to machines", lost)
	}
}
