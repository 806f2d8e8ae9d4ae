// Package order decides in which order Kubernetes objects are applied and
// deleted, and knows the resources of common kinds without a cluster. It is pure.
package order

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// ForApply returns the objects in apply order. The argument is left as it is.
func ForApply(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return sorted(objects, 1)
}

// ForDelete returns the objects with the ranks reversed. Ties still go by key.
func ForDelete(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return sorted(objects, -1)
}

func sorted(objects []*unstructured.Unstructured, direction int) []*unstructured.Unstructured {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b *unstructured.Unstructured) int {
		x, y := object.RefOf(a), object.RefOf(b)
		return cmp.Or(direction*cmp.Compare(RankOf(x), RankOf(y)), cmp.Compare(x.Key(), y.Key()))
	})
}
