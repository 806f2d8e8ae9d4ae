package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/openapi"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

type objects map[object.Ref]*unstructured.Unstructured

// planner has each object as it is, and as it would be.
type planner struct {
	Input
	before, after, files objects
	// changed has each of the files' objects, and is true for one that is new or differs.
	changed map[object.Ref]bool
	// gone says why an object is deleted.
	gone map[object.Ref]string
	// unsure has what a cluster has and the files lack, where nothing shows whether they once had it.
	unsure map[object.Ref]bool
	// imagined has the pools that the operator has made from groups, and that files leave out.
	imagined map[object.Ref]bool
	// adopted has the group of each pool in files that the operator is taken to have adopted or made.
	adopted map[object.Ref]string
	// intended has what each pool of a group will refer to, once the operator has changed it.
	intended map[object.Ref][]object.Ref
	// labels has what the Machines of each such pool will be labelled with by its group.
	labels map[object.Ref]map[string]string
	// used has the objects that a rule has accounted for, since a pool, a control plane or a Cluster refers to them.
	used map[object.Ref]bool
	// touched has the pools whose class or template changes, or comes into being.
	touched map[object.Ref]bool

	crds openapi.Catalog
	// sets are by pool, checks and members are a Cluster's health checks and pools, and clusterOf is by control plane.
	sets, checks map[object.Ref][]*unstructured.Unstructured
	members      map[object.Ref][]object.Ref
	clusterOf    map[object.Ref]object.Ref
}

func newPlanner(input Input) *planner {
	p := &planner{
		Input: input, before: objects{}, after: objects{}, files: objects{}, changed: map[object.Ref]bool{},
		gone: map[object.Ref]string{}, adopted: map[object.Ref]string{}, unsure: map[object.Ref]bool{},
		imagined: map[object.Ref]bool{}, intended: map[object.Ref][]object.Ref{}, used: map[object.Ref]bool{},
		touched: map[object.Ref]bool{}, crds: openapi.NewCatalog(slices.Concat(input.Objects, input.Files)),
		sets: map[object.Ref][]*unstructured.Unstructured{}, members: map[object.Ref][]object.Ref{},
		clusterOf: map[object.Ref]object.Ref{}, checks: map[object.Ref][]*unstructured.Unstructured{},
		labels: map[object.Ref]map[string]string{},
	}
	for _, obj := range input.Objects {
		p.before[object.RefOf(obj)], p.after[object.RefOf(obj)] = obj, obj
	}
	for _, file := range input.Files {
		ref := object.RefOf(file)
		p.files[ref] = p.withMarks(p.asApplied(file))
		if p.after[ref], p.changed[ref] = p.applied(p.before[ref], p.files[ref]), true; p.before[ref] != nil {
			p.changed[ref] = len(p.differences(ref)) > 0 || isTemplate(ref) && p.changesNulls(p.before[ref], ref)
		}
	}
	for ref, obj := range p.after {
		p.index(ref, obj)
	}
	return p
}

func (p *planner) index(ref object.Ref, obj *unstructured.Unstructured) {
	switch owner := ownerOfSet(obj); {
	case owner.Name != "":
		p.sets[owner] = append(p.sets[owner], obj)
	case isPool(ref) && p.before[ref] != nil:
		cluster := clusterOf(obj)
		p.members[cluster] = append(p.members[cluster], ref)
	case isCheck(ref):
		cluster := clusterOf(obj)
		p.checks[cluster] = append(p.checks[cluster], obj)
	case isCluster(ref):
		p.clusterOf[capi.ReadCluster(obj).ControlPlaneRef] = ref
	}
}

func (p *planner) inFiles(ref object.Ref) bool { return p.files[ref] != nil }

// edited reports whether the files change an object that exists, and that stays.
func (p *planner) edited(ref object.Ref) bool {
	return p.changed[ref] && p.before[ref] != nil && p.gone[ref] == ""
}

func (p *planner) differences(ref object.Ref) []overlay.Difference {
	return p.between(p.before[ref], p.after[ref])
}

func (p *planner) between(before, after *unstructured.Unstructured) []overlay.Difference {
	authored := func(obj *unstructured.Unstructured) any { return overlay.Authored(withDefaults(obj, p.crds)) }
	return significant(object.VersionedRefOf(after), overlay.Diff(authored(before), authored(after)))
}

// isDescriptive holds for metadata, but for that of a Cluster or a group, which can reach a machine.
func isDescriptive(ref object.Ref, d overlay.Difference) bool {
	return d.Within("metadata") && !isCluster(ref) && !isGroup(ref)
}

// significant leaves out the differences that are none to the object's controller.
func significant(ref object.VersionedRef, differences []overlay.Difference) []overlay.Difference {
	return slices.DeleteFunc(differences, func(d overlay.Difference) bool {
		// An empty repair turns that on.
		return d.Empty() && (d.Within("metadata") || isGroup(ref.Ref) && d.Path != provision.RepairField) ||
			engine.Of(ref.Group).IsDefault(ref, d)
	})
}

func withDefaults(obj *unstructured.Unstructured, crds openapi.Catalog) *unstructured.Unstructured {
	if schema := crds.Of(obj.GroupVersionKind()); schema != nil {
		return schema.Stored(obj)
	}
	return obj
}

// open says why the differences may be none, or is empty.
func open(differences []overlay.Difference) string {
	if i := slices.IndexFunc(differences, overlay.Difference.Open); i >= 0 {
		return differences[i].Path + " has a ${VARIABLE}, whose value is not known; substitute it first"
	}
	return ""
}
