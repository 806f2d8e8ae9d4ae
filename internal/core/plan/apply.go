package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// applied is what live, which may be nil, becomes when the file is applied to it.
func (p *planner) applied(live, file *unstructured.Unstructured) *unstructured.Unstructured {
	switch {
	case live == nil:
		return file
	case isFragment(file):
		return overlay.Patch(live, file)
	case p.Replace || strings.Contains(file.GetAnnotations()["argocd.argoproj.io/sync-options"], "Replace=true"):
		return overlay.Replace(live, file)
	// The server-side apply of a file with no content leaves no record, and so do all later writes.
	case p.Live && len(live.GetManagedFields()) == 0 && len(overlay.Authored(file)) == 1:
		return overlay.Patch(live, file)
	}
	after := overlay.Apply(live, file)
	// The conversion of a v1beta1 pool puts these back.
	for _, path := range [][]string{{"spec", "clusterName"}, {"spec", "template", "spec", "clusterName"}} {
		if name := object.Text(live, path...); file.GetAPIVersion() == kinds.CAPI+"/v1beta1" && name != "" &&
			object.Text(after, path...) == "" {
			_ = unstructured.SetNestedField(after.Object, name, path...)
		}
	}
	// A reference of v1beta1 is replaced whole, also where a controller has set it.
	for _, name := range []string{"controlPlaneRef", "infrastructureRef"} {
		given, _, _ := unstructured.NestedMap(file.Object, "spec", name)
		if file.GetAPIVersion() == kinds.CAPI+"/v1beta1" && len(given) > 0 &&
			(given["kind"] == nil || given["name"] == nil) {
			_ = unstructured.SetNestedMap(after.Object, given, "spec", name)
		}
	}
	return after
}

// isFragment reports whether a file could not be applied alone, as a kustomization's patch cannot.
// It says nothing of the fields that it lacks.
func isFragment(file *unstructured.Unstructured) bool {
	spec, _ := file.Object["spec"].(map[string]any)
	topology, hasTopology := spec["topology"].(map[string]any)
	switch ref := object.RefOf(file); {
	case isPool(ref) && ref.Group == kinds.MCM:
		// Its CRD requires nothing, so only a file with no template at all is surely not the whole pool.
		return spec["template"] == nil || spec["selector"] == nil && readPool(file).Class.Name == ""
	case isPool(ref):
		return readPool(file).Class.Name == ""
	case isGroup(ref):
		return spec["nodeType"] == nil
	case isCluster(ref):
		lacksClass := topology["class"] == nil && topology["classRef"] == nil
		return hasTopology && (topology["version"] == nil || lacksClass) || len(spec) == 0
	default:
		return false
	}
}

// fragments has a change for each incomplete object that the API server would also take as the whole one. That is
// what becomes of it if whoever has applied the rest applies it.
func (p *planner) fragments() (changes []Change) {
	for ref, file := range p.files {
		requiresNothing := isPool(ref) && ref.Group == kinds.MCM || isCluster(ref) && file.Object["spec"] == nil
		if !requiresNothing || !p.Live && !p.Prune || p.before[ref] == nil || !isFragment(file) {
			continue
		}
		lost := slices.DeleteFunc(overlay.Diff(p.after[ref].Object["spec"],
			overlay.Apply(p.before[ref], file).Object["spec"]), overlay.Difference.Empty)
		changes = append(changes, p.rowFor(ref).withAny(words(lost), Unknown, p.machinesIn(ref),
			"its file is incomplete, and unless that is sent as a patch, in its spec %s")...)
	}
	return changes
}

// otherWays has a change for each object that has been applied in several ways, of which one would do more.
func (p *planner) otherWays() (changes []Change) {
	for ref, file := range p.files {
		if p.before[ref] == nil || !BearsOnMachines(ref) || isFragment(file) || p.after[ref] == p.before[ref] {
			continue
		}
		ways := overlay.Alternatives(p.before[ref], file)
		if len(ways) < 2 {
			continue
		}
		planned := p.differences(ref)
		for _, way := range slices.Sorted(maps.Keys(ways)) {
			more := slices.DeleteFunc(p.between(p.before[ref], ways[way]), func(d overlay.Difference) bool {
				return isDescriptive(ref, d) && !strings.Contains(d.Path, kinds.CAPI) ||
					slices.ContainsFunc(planned, func(told overlay.Difference) bool { return told.Path == d.Path })
			})
			if len(more) > 0 {
				changes = append(changes, p.rowFor(ref).with(Unknown, p.machinesIn(ref),
					"it may be applied in more than one way, and with %s, %s", way, some(more))...)
			}
		}
	}
	return changes
}
