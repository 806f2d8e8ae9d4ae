package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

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
	return ownerOfSet(obj).Name != "" || ofTopology(obj) && !isCluster(object.RefOf(obj)) ||
		marks.Complete(obj.GetName()) && !marks.Adopted
}

// applySetLabel is on what kubectl may prune. No annotation keeps it from that.
const applySetLabel = "applyset.kubernetes.io/part-of"

// isKept reports whether deploy tools leave a pool that is no longer in their files.
func (p *planner) isKept(ref object.Ref) bool {
	return isPool(ref) && p.before[ref].GetLabels()[applySetLabel] == "" &&
		(p.adopted[ref] != "" || !deployment.Prunable(p.before[ref]))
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

// sourceOf names the Kustomization, Application or release that has applied an object. It is empty if none says so.
func sourceOf(obj *unstructured.Unstructured) string {
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	return cmp.Or(application, labels[applySetLabel],
		annotations["meta.helm.sh/release-namespace"]+annotations["meta.helm.sh/release-name"],
		labels["kustomize.toolkit.fluxcd.io/namespace"]+labels["kustomize.toolkit.fluxcd.io/name"])
}

// cameFromFiles tells which objects of the state an earlier version of the files has held. A cluster does not say,
// unless a deploy tool has marked them. Otherwise these are all NodeGroups, the pools that groups name, and the
// objects of each kind that the files have in that namespace.
func (p *planner) cameFromFiles() func(object.Ref) bool {
	type scope struct {
		kind      schema.GroupKind
		namespace string
	}
	sources, scopes, named := map[string]bool{}, map[scope]bool{}, p.namedByGroups()
	for ref := range p.changed {
		if scopes[scope{ref.GroupKind(), ref.Namespace}] = true; p.before[ref] != nil && sourceOf(p.before[ref]) != "" {
			sources[sourceOf(p.before[ref])] = true
		}
	}
	return func(ref object.Ref) bool {
		switch source := sourceOf(p.before[ref]); {
		case !p.Live:
			return true
		case !BearsOnMachines(ref):
			return false
		case source != "" && len(sources) > 0:
			return sources[source]
		default:
			return isGroup(ref) || named[ref] != "" || scopes[scope{ref.GroupKind(), ref.Namespace}]
		}
	}
}

// unpruned accounts for the pools and Clusters that a cluster has, that the files lack, and that are not taken to be
// deleted. One that uses an object of the files may have been the last of its kind in them, so it is unknown.
func (p *planner) unpruned() (doubts []Change, warnings []string) {
	if !p.Live || !p.Prune {
		return nil, nil
	}
	var others []string
	all := newReferences(p.before)
	for ref, obj := range p.before {
		if !isPool(ref) && !isCluster(ref) && !isGroup(ref) || p.inFiles(ref) || p.gone[ref] != "" ||
			isMadeByController(obj) || p.isKept(ref) {
			continue
		}
		uses := append(all.named(obj), clusterIn(ref.Namespace, object.Text(obj, "spec", "clusterName")))
		if slices.ContainsFunc(uses, func(used object.Ref) bool {
			return p.inFiles(used) && p.before[used] != nil && sourceOf(p.before[used]) == sourceOf(obj)
		}) {
			doubts = append(doubts, p.rowFor(ref).with(Unknown, p.machinesIn(ref), "the files have what it uses, and "+
				"no deploy tool's mark shows whether they had it too; add its file, or plan with --against")...)
		} else {
			others = append(others, ref.Kind+" "+ref.Path())
		}
	}
	if slices.Sort(others); len(others) > 0 {
		warnings = []string{"the plan takes " + text.Some(others) + " to come from other files, and to stay"}
	}
	return doubts, warnings
}
