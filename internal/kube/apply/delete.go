package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
)

// Delete deletes the objects in delete order, and stops at the first failure. It
// keeps Namespaces and CRDs, whoever asks: they would take Machines with them.
func (a *Applier) Delete(ctx context.Context, objects []*unstructured.Unstructured, dryRun bool) ([]Change, error) {
	var changes []Change
	for _, obj := range order.ForDelete(objects) {
		change := Change{Object: object.VersionedRefOf(obj), Action: Deleted}
		if order.RankOf(change.Object.Ref) <= order.Definitions {
			change.Action = Kept
		} else if err := a.Client.Delete(ctx, change.Object, obj.GetUID(), dryRun); err != nil {
			return changes, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}
