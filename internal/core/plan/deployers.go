package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// A deployer is an object by which Flux or Argo CD applies other objects.
var (
	kustomization = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	helmRelease   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	application   = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
)

func isDeployer(ref object.Ref) bool {
	return slices.Contains([]schema.GroupKind{kustomization, helmRelease, application}, ref.GroupKind())
}

// deployerOf names what has applied an object, by the marks on it. It is zero if there are none. The result has no
// group if it is no object, as a release of Helm is not.
func deployerOf(obj *unstructured.Unstructured) object.Ref {
	marks, annotations := obj.GetLabels(), obj.GetAnnotations()
	tracked, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	if tracked == "" && slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, "argocd")
	}) {
		tracked = marks["app.kubernetes.io/instance"]
	}
	ofFlux := func(kind schema.GroupKind) object.Ref {
		return object.Ref{
			Group: kind.Group, Kind: kind.Kind,
			Namespace: marks[kind.Group+"/namespace"], Name: marks[kind.Group+"/name"],
		}
	}
	for _, by := range []object.Ref{
		{Group: application.Group, Kind: application.Kind, Name: tracked},
		{Kind: "ApplySet", Name: marks[deployment.ApplySetLabel]},
		ofFlux(helmRelease),
		{
			Kind: "Release", Namespace: annotations["meta.helm.sh/release-namespace"],
			Name: annotations["meta.helm.sh/release-name"],
		},
		ofFlux(kustomization),
		{Kind: "App", Name: marks["kapp.k14s.io/app"]},
	} {
		if by.Name != "" {
			return by
		}
	}
	return object.Ref{}
}

// withMarks gives a Cluster that moves to the named deployer the marks that Helm would. Other tools add their own, and
// a class's patches may copy them all into a machine template.
func (p *planner) withMarks(file *unstructured.Unstructured) *unstructured.Unstructured {
	ref := object.RefOf(file)
	if p.Deployer == "" || !isCluster(ref) || p.before[ref] == nil || deployerOf(p.before[ref]).Name == p.Deployer {
		return file
	}
	file = file.DeepCopy()
	file.SetLabels(labels.Merge(file.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	file.SetAnnotations(labels.Merge(file.GetAnnotations(), labels.Set{"meta.helm.sh/release-name": p.Deployer}))
	return file
}

// deploys reports whether a deployer is the one that a mark names. Argo CD leaves its own namespace out of its marks.
func deploys(deployer, mark object.Ref) bool {
	return deployer == mark || deployer.GroupKind() == application && mark.GroupKind() == application &&
		(mark.Name == deployer.Name || mark.Name == deployer.Namespace+"_"+deployer.Name)
}

// deployerEdit says how the files change what a deployer applies, or is empty.
func (p *planner) deployerEdit(ref object.Ref) string {
	switch {
	case !isDeployer(ref):
		return ""
	case p.gone[ref] != "":
		return p.gone[ref]
	case p.inFiles(ref) && p.Unread[ref] != nil:
		return p.Unread[ref].Error()
	case !p.edited(ref):
		return ""
	}
	return some(slices.DeleteFunc(p.content(ref), func(d overlay.Difference) bool {
		return d.Within("spec.interval", "spec.retryInterval", "spec.timeout", "spec.dependsOn", "spec.healthChecks")
	}))
}

// deployers has a change for each deployer that is edited or pruned, and that has applied something to machines.
func (p *planner) deployers() (changes []Change) {
	for ref := range p.after {
		edit := p.deployerEdit(ref)
		if edit == "" {
			continue
		}
		var applied []string
		var machines int64
		for other, obj := range p.before {
			if BearsOnMachines(other) && ownerOfSet(obj).Name == "" && deploys(ref, deployerOf(obj)) {
				applied, machines = append(applied, other.Kind+" "+other.Path()), machines+p.machinesIn(other)
			}
		}
		if slices.Sort(applied); len(applied) > 0 {
			changes = append(changes, about(ref).with(Unknown, machines,
				"%s, and it applies %s; plan what it renders", edit, text.Some(applied))...)
		}
	}
	return changes
}

// unrendered tells of the deployers that two sets of files change. Files have no marks that show what those apply.
func (p *planner) unrendered() (warnings []string) {
	var edited []string
	for ref := range p.after {
		if !p.Live && p.deployerEdit(ref) != "" {
			edited = append(edited, ref.Kind+" "+ref.Path())
		}
	}
	if slices.Sort(edited); len(edited) > 0 {
		warnings = []string{"the plan does not cover what " + text.Some(edited) + " would apply; " +
			"render that, or plan against the cluster"}
	}
	return warnings
}
