package apply

import (
	"context"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
)

// Options change how objects are applied.
type Options struct {
	// CreateOnly marks the objects that are left as they are if they exist.
	CreateOnly func(object.VersionedRef) bool
}

// Apply applies the objects on the server side, batch by batch, and stops at the
// first failure. It returns what it had done until then.
func (a *Applier) Apply(ctx context.Context, objects []*unstructured.Unstructured, options Options) ([]Change, error) {
	var changes []Change
	for _, batch := range order.Batches(order.ForApply(objects)) {
		for _, obj := range batch {
			ref := object.VersionedRefOf(obj)
			action, err := a.applyOne(ctx, obj, options.CreateOnly != nil && options.CreateOnly(ref))
			if err != nil {
				return changes, err
			}
			changes = append(changes, Change{Object: ref, Action: action})
		}
		if order.RankOf(object.RefOf(batch[0])) == order.Definitions {
			if err := a.awaitServed(ctx, batch); err != nil {
				return changes, err
			}
		}
	}
	return changes, nil
}

func (a *Applier) applyOne(ctx context.Context, obj *unstructured.Unstructured, createOnly bool) (Action, error) {
	before, err := a.Get(ctx, object.VersionedRefOf(obj))
	if err != nil {
		return "", err
	}
	if before != nil && createOnly {
		return Unchanged, nil
	}
	after, err := a.Client.Apply(ctx, obj, FieldManager)
	switch {
	case err != nil:
		return "", err
	case before == nil:
		return Created, nil
	case reflect.DeepEqual(content(before), content(after)):
		return Unchanged, nil
	default:
		return Configured, nil
	}
}

// content strips what changes although nobody has configured anything.
func content(obj *unstructured.Unstructured) map[string]any {
	obj.SetManagedFields(nil)
	obj.SetResourceVersion("")
	delete(obj.Object, "status")
	return obj.Object
}

func (a *Applier) awaitServed(ctx context.Context, crds []*unstructured.Unstructured) error {
	for _, crd := range crds {
		ref := object.VersionedRefOf(crd)
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			return a.served(ctx, ref)
		})
		if err != nil {
			return fmt.Errorf("%s: not established: %w", ref, err)
		}
	}
	return nil
}

// served reports whether the CRD's objects can be applied. Discovery lists a kind
// a moment after its CRD is established.
func (a *Applier) served(ctx context.Context, ref object.VersionedRef) (bool, error) {
	current, err := a.Get(ctx, ref)
	if current == nil {
		return false, err
	}
	crd, err := kinds.ReadCRD(current)
	if err != nil || !crd.Established() {
		return false, err
	}
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		_, err := a.Resource(ctx, schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind})
		if apierrors.IsNotFound(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}
