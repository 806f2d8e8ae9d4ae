package deployment

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const argoOptions = "argocd.argoproj.io/sync-options"

// ApplySetLabel is on what kubectl may prune. No annotation keeps it from that.
const ApplySetLabel = "applyset.kubernetes.io/part-of"

// unprunable has the annotations with which Flux, Argo CD and Helm leave an object that is no longer theirs.
func unprunable(annotations map[string]string) map[string]string {
	options := slices.DeleteFunc(strings.Split(annotations[argoOptions], ","), func(option string) bool {
		name, _, _ := strings.Cut(strings.TrimSpace(option), "=")
		return name == "" || name == "Prune" || name == "Delete"
	})
	return map[string]string{
		"kustomize.toolkit.fluxcd.io/prune":  "disabled",
		"helm.sh/resource-policy":            "keep",
		argoOptions:                          strings.Join(append(options, "Prune=false", "Delete=false"), ","),
		"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
	}
}

// Prunable reports whether kubectl or one of those tools would delete the object once it has left the files.
func Prunable(obj *unstructured.Unstructured) bool {
	annotations := obj.GetAnnotations()
	for key, value := range unprunable(annotations) {
		if annotations[key] != value {
			return true
		}
	}
	return obj.GetLabels()[ApplySetLabel] != ""
}

func readAdoption(pool *unstructured.Unstructured) *fleet.Adoption {
	adoption := &fleet.Adoption{Prunable: Prunable(pool)}
	by, at, _ := strings.Cut(pool.GetAnnotations()[fleet.AppliedByAnnotation], " at ")
	adoption.AppliedBy, adoption.AppliedAt, adoption.Applier = object.Clip(by), object.Time(at), applierOf(pool)
	_, adoption.Claimed = keepClaims(pool, isApplier)
	return adoption
}

func applierOf(pool *unstructured.Unstructured) string {
	claims := pool.GetManagedFields()
	if i := slices.IndexFunc(claims, isApplier); i >= 0 {
		return claims[i].Manager
	}
	return ""
}

// TakeOver is the merge patch that makes a pool a group's. It changes only metadata, and so no machine.
func TakeOver(pool *unstructured.Unstructured, wanted fleet.PoolSpec) *unstructured.Unstructured {
	claims, _ := keepClaims(pool, func(claim metav1.ManagedFieldsEntry) bool { return claim.Subresource == "" })
	// What an earlier group has recorded must not pass for this one's.
	annotations := withoutOurs(pool)
	maps.Copy(annotations, protecting(pool))
	annotations[fleet.AdoptedAnnotation] = wanted.AdoptedMark()
	return metadataPatch(pool, claims, map[string]any{fleet.GroupLabel: wanted.Group, ApplySetLabel: nil}, annotations)
}

// Reclaim is the patch for an adopted pool on which claims are left, or which someone has applied again.
func Reclaim(pool *unstructured.Unstructured, now time.Time) *unstructured.Unstructured {
	claims, _ := keepClaims(pool, isApplier)
	annotations := protecting(pool)
	if applier := applierOf(pool); applier != "" {
		annotations[fleet.AppliedByAnnotation] = fmt.Sprintf("%s at %s", applier, now.UTC().Format(time.RFC3339))
	}
	return metadataPatch(pool, claims, map[string]any{ApplySetLabel: nil}, annotations)
}

// Release is the patch that makes an adopted pool a plain one again, which anyone may apply without a conflict.
// It stays unprunable, since it may no longer be in any file.
func Release(pool *unstructured.Unstructured) *unstructured.Unstructured {
	claims := slices.DeleteFunc(pool.GetManagedFields(), func(claim metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(claim.Manager, module.Name)
	})
	// The API server takes an empty list for no change, and this for none.
	if len(claims) == 0 {
		claims = []metav1.ManagedFieldsEntry{{}}
	}
	return metadataPatch(pool, claims, map[string]any{fleet.GroupLabel: nil}, withoutOurs(pool))
}

// protecting also removes the record from which kubectl apply works out what to remove and to prune.
func protecting(pool *unstructured.Unstructured) map[string]any {
	annotations := map[string]any{lastApplied: nil}
	for key, value := range unprunable(pool.GetAnnotations()) {
		annotations[key] = value
	}
	return annotations
}

func withoutOurs(pool *unstructured.Unstructured) map[string]any {
	annotations := map[string]any{}
	for key := range pool.GetAnnotations() {
		if strings.HasPrefix(key, module.Name+"/") {
			annotations[key] = nil
		}
	}
	return annotations
}

func metadataPatch(
	pool *unstructured.Unstructured, claims []metav1.ManagedFieldsEntry, labels, annotations map[string]any,
) *unstructured.Unstructured {
	patch := object.VersionedRefOf(pool).Object()
	patch.SetManagedFields(claims)
	metadata := patch.Object["metadata"].(map[string]any)
	metadata["annotations"], metadata["labels"] = annotations, labels
	return patch
}
