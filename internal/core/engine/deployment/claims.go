package deployment

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// A claim is a field manager's entry in an object's managed fields. The API server removes a field when the only
// manager that claims it stops applying it. So the claims on an adopted pool go to a manager that never applies.
// There is one for each API version, since paths differ between versions.
const keeper = module.Name + "-adopted-"

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var selectorPath = fieldpath.MakePathOrDie("spec", "selector")

// appliedPaths are claimed only by someone who writes the whole pool, or changes its template.
var appliedPaths = []fieldpath.Path{
	fieldpath.MakePathOrDie("metadata", "annotations", lastApplied), selectorPath,
	fieldpath.MakePathOrDie("spec", "template", "spec", "class"),
	fieldpath.MakePathOrDie("spec", "template", "spec", "infrastructureRef"),
	fieldpath.MakePathOrDie("spec", "template", "spec", "bootstrap"),
	fieldpath.MakePathOrDie("spec", "template", "spec", "version"),
	fieldpath.MakePathOrDie("spec", "template", "spec", "failureDomain"),
}

func isKeeper(claim metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(claim.Manager, keeper) }

// isApplier passes over Cluster API, whose name is "manager", and which corrects the version of a reference.
func isApplier(claim metav1.ManagedFieldsEntry) bool {
	if claim.Subresource != "" || isKeeper(claim) || claim.Manager == module.Name || claim.Manager == "manager" {
		return false
	}
	owned := object.Owned(claim)
	return slices.ContainsFunc(appliedPaths, func(path fieldpath.Path) bool { return object.Covers(owned, path) })
}

// keepClaims gives the keepers the claims that match. They give up what we apply, so that we can remove it.
func keepClaims(
	pool *unstructured.Unstructured, matches func(metav1.ManagedFieldsEntry) bool,
) (claims []metav1.ManagedFieldsEntry, changed bool) {
	ours, kept := fieldpath.NewSet(), map[string]*fieldpath.Set{}
	for _, claim := range pool.GetManagedFields() {
		if !isKeeper(claim) && !matches(claim) {
			if claims = append(claims, claim); claim.Manager == module.Name &&
				claim.Operation == metav1.ManagedFieldsOperationApply {
				ours = object.Owned(claim)
			}
			continue
		}
		if changed = changed || !isKeeper(claim); kept[claim.APIVersion] == nil {
			kept[claim.APIVersion] = fieldpath.NewSet()
		}
		kept[claim.APIVersion] = kept[claim.APIVersion].Union(object.Owned(claim).Leaves())
	}
	// Cluster API's webhook adds labels to the selector, so a claim on it would conflict with the pool's own file.
	completed := pool.GroupVersionKind().Group == kinds.CAPI
	for _, version := range slices.Sorted(maps.Keys(kept)) {
		left := fieldpath.NewSet()
		kept[version].Iterate(func(path fieldpath.Path) {
			if object.Covers(ours, path) || completed && path.Equals(selectorPath) {
				changed = true
			} else {
				left.Insert(path)
			}
		})
		// A set that has been decoded can be encoded.
		encoded, _ := left.ToJSON()
		claims = append(claims, metav1.ManagedFieldsEntry{
			Manager: keeper + version[strings.LastIndex(version, "/")+1:], APIVersion: version,
			Operation: metav1.ManagedFieldsOperationApply, FieldsType: "FieldsV1",
			FieldsV1: &metav1.FieldsV1{Raw: encoded},
		})
	}
	return claims, changed
}
