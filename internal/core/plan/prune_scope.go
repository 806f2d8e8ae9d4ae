package plan

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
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
