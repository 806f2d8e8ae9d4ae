package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// isMadeByController holds for what nobody applies, although a cluster or a dump has it.
func isMadeByController(obj *unstructured.Unstructured) bool {
	marks := fleet.ReadMarks(obj)
	if isCheck(object.RefOf(obj)) && capi.ReadHealthCheck(obj).Pool != "" {
		return true
	}
	return ownerOfSet(obj).Name != "" || isMachine(object.RefOf(obj)) && metav1.GetControllerOf(obj) != nil ||
		ofTopology(obj) && !isCluster(object.RefOf(obj)) ||
		marks.Complete(obj.GetName()) && !marks.Adopted
}

// isKept reports whether deploy tools leave an object that is no longer in their files.
func (p *planner) isKept(ref object.Ref) bool {
	obj := p.before[ref]
	byHelm := p.Released[ref] || slices.Contains([]string{"Release", helmRelease.Kind}, deployerOf(obj).Kind)
	return isPool(ref) && (p.adopted[ref] != "" || !deployment.Prunable(obj)) ||
		p.Live && byHelm && obj.GetAnnotations()["helm.sh/resource-policy"] == "keep" &&
			obj.GetLabels()[deployment.ApplySetLabel] == ""
}

// namedByGroups has the group that names each pool for adoption, once the files are applied.
func (p *planner) namedByGroups() map[object.Ref]string {
	named := map[object.Ref]string{}
	for ref, obj := range p.after {
		if p.Prune && isGroup(ref) && p.gone[ref] == "" {
			for _, pool := range provision.Named(nodegroup.Read(obj), p.Settings.MachineNamespace) {
				named[pool] = ref.Name
			}
		}
	}
	return named
}

// origin is where an object that the files lack was applied from.
type origin int

const (
	otherFiles origin = iota
	// anyFiles is for an object of which nothing shows whether an earlier version of these files has held it.
	anyFiles
	theseFiles
)

// history is what a cluster's objects show of how the files were applied before.
type history struct {
	// sources has the marks of the files' objects. The empty one stands for those that have none.
	sources map[object.Ref]bool
	// anyMarked is set if one that bears on machines has a mark, or the user has named a tool that leaves one.
	anyMarked bool
	managers  map[string]bool
	// scopes has the kind and the namespace of each, with no name.
	scopes map[object.Ref]bool
}

func scopeOf(ref object.Ref) object.Ref {
	ref.Name = ""
	return ref
}

func (p *planner) history() history {
	h := history{sources: map[object.Ref]bool{}, managers: map[string]bool{}, scopes: map[object.Ref]bool{}}
	h.anyMarked = p.Deployer != ""
	others := map[object.Ref]bool{}
	for ref := range p.changed {
		if h.scopes[scopeOf(ref)] = true; p.before[ref] == nil {
			continue
		}
		switch source := deployerOf(p.before[ref]); {
		case BearsOnMachines(ref):
			h.sources[source], h.anyMarked = true, h.anyMarked || source.Kind != ""
			for _, manager := range appliersOf(p.before[ref]) {
				h.managers[manager] = true
			}
			if hasLeftHelm(p.before[ref]) {
				h.sources[object.Ref{}] = true
			}
		case isDeployer(ref) && source.Kind != "":
			h.sources[source] = true
		case source.Kind != "":
			others[source] = true
		}
	}
	// Another release may share a ConfigMap or its like, so those count only where nothing else tells.
	if len(h.sources) == 0 && len(others) > 0 {
		h.sources, h.anyMarked = others, true
	}
	return h
}

// mayHaveApplied reports whether the tool of the files may also be that of an object with no mark.
func (h history) mayHaveApplied(obj *unstructured.Unstructured) bool {
	onlyClientSide := len(h.managers) == 1 && h.managers[clientSide]
	return hasNoRecord(obj) && !onlyClientSide ||
		slices.ContainsFunc(appliersOf(obj), func(by string) bool { return h.managers[by] })
}

// origins goes by the marks of deploy tools. With none, these files are taken to have held all NodeGroups, the pools
// that groups name, and the objects of each kind that they have in that namespace.
func (p *planner) origins() func(object.Ref) origin {
	h, named := p.history(), p.namedByGroups()
	return func(ref object.Ref) origin {
		source := deployerOf(p.before[ref])
		isMarked := source.Kind != ""
		switch {
		case !p.Live || isMarked && (h.sources[source] || source.Name == p.Deployer), p.Released[ref]:
			return theseFiles
		case p.isElsewhere(ref):
			return otherFiles
		// A tool that marks what it applies prunes nothing else.
		case h.anyMarked && (isMarked || !h.sources[source]), !BearsOnMachines(ref) && ref.Group != "":
			return otherFiles
		case isGroup(ref) || named[ref] != "" || ref.Group != "" && h.scopes[scopeOf(ref)]:
			return theseFiles
		case len(h.sources) > 0 && !h.sources[source]:
			return otherFiles
		case isUser(ref) || h.mayHaveApplied(p.before[ref]):
			return anyFiles
		default:
			return otherFiles
		}
	}
}

// isElsewhere reports whether an object, or the pools of a group, are outside the namespace of the files.
func (p *planner) isElsewhere(ref object.Ref) bool {
	own := ref.Namespace
	if isGroup(ref) {
		own = cmp.Or(nodegroup.Read(p.before[ref]).Namespace, p.Settings.MachineNamespace)
	}
	return p.Namespace != "" && own != "" && own != p.Namespace
}

const clientSide = "kubectl-client-side-apply"

// appliersOf names the field managers that have applied a file to an object.
func appliersOf(obj *unstructured.Unstructured) (managers []string) {
	for _, entry := range obj.GetManagedFields() {
		if entry.Subresource == "" &&
			(entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == clientSide) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// hasLeftHelm reports whether kubectl has applied an object since Helm last wrote it. Helm's marks stay then.
func hasLeftHelm(obj *unstructured.Unstructured) bool {
	var helm, kubectl time.Time
	for _, entry := range obj.GetManagedFields() {
		switch written := ptr.Deref(entry.Time, metav1.Time{}).Time; {
		case strings.HasPrefix(entry.Manager, "helm") && written.After(helm):
			helm = written
		case (entry.Manager == clientSide || entry.Manager == "kubectl") && entry.Subresource == "" &&
			written.After(kubectl):
			kubectl = written
		}
	}
	return !helm.IsZero() && !kubectl.Before(helm)
}

// hasNoRecord holds after the server-side apply of a file with no content, such as a bare Namespace.
func hasNoRecord(obj *unstructured.Unstructured) bool {
	return !slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && entry.Manager != "before-first-apply"
	})
}

const unmarked = "the files lack it, and no deploy tool's mark shows whether they had it; " +
	"add its file, or plan with --against"

// unpruned accounts for what a cluster has, that the files lack, and that is not taken to be deleted.
func (p *planner) unpruned() (doubts []Change, warnings []string) {
	if !p.Live || !p.Prune {
		return nil, nil
	}
	var others []string
	for ref, obj := range p.before {
		switch {
		case isMachine(ref) && p.unsure[ref]:
			doubts = append(doubts, about(ref).with(Unknown, 1, unmarked)...)
		case isGroup(ref) && p.gone[ref] != "" && p.OneNamespace && p.isElsewhere(ref):
			doubts = append(doubts, p.rowFor(ref).with(Unknown, 0,
				"%s, and its pools are in a namespace that was not read", p.gone[ref])...)
		case !isUser(ref) && !isGroup(ref) || p.gone[ref] != "" || ownerOfSet(obj).Name != "" || p.isElsewhere(ref):
		case p.unsure[ref]:
			doubts = append(doubts, p.rowFor(ref).with(Unknown, p.machinesIn(ref), unmarked)...)
		case p.unsure[namespaceOf(ref)]:
			doubts = append(doubts, about(namespaceOf(ref)).with(Unknown, 0, unmarked)...)
		case !p.inFiles(ref) && !isMadeByController(obj) && !p.isKept(ref) && !capi.IsControlPlane(ref):
			others = append(others, ref.Kind+" "+ref.Path())
		}
	}
	// Few pipelines may read Secrets and deployers, so the plan does without those.
	for ref, err := range p.Unread {
		if !p.inFiles(ref) && !isDeployer(ref) && ref.Kind != "Secret" {
			doubts = append(doubts, about(ref).with(Unknown, 0, "it may have left the files: %v", err)...)
		}
	}
	if slices.Sort(others); len(others) > 0 {
		warnings = []string{"the plan takes " + text.Some(others) + " to come from other files, and to stay"}
	}
	return doubts, warnings
}
