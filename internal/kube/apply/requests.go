package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

func (a *Applier) create(ctx context.Context, obj *unstructured.Unstructured) (version string, err error) {
	return apiserver.Request(a.client, object.VersionedRefOf(obj), func(at apiserver.Endpoint) (string, error) {
		created, err := at.Whole.Create(ctx, obj, metav1.CreateOptions{FieldManager: a.manager})
		return versionOf(created), err
	})
}

// replace stores the object whole, at its resource version.
func (a *Applier) replace(ctx context.Context, obj *unstructured.Unstructured) (version string, err error) {
	return apiserver.Request(a.client, object.VersionedRefOf(obj), func(at apiserver.Endpoint) (string, error) {
		updated, err := at.Whole.Update(ctx, obj, metav1.UpdateOptions{FieldManager: a.manager})
		return versionOf(updated), err
	})
}

// merge sets the fields that the object has. It asks back for the metadata only, since the object may be large.
func (a *Applier) merge(ctx context.Context, obj *unstructured.Unstructured, subresource ...string) (string, error) {
	return apiserver.Request(a.client, object.VersionedRefOf(obj), func(at apiserver.Endpoint) (string, error) {
		patch, err := json.Marshal(obj.Object)
		if err != nil {
			return "", err
		}
		options := metav1.PatchOptions{FieldManager: a.manager}
		merged, err := at.Metadata.Patch(ctx, obj.GetName(), types.MergePatchType, patch, options, subresource...)
		return ptr.Deref(merged, metav1.PartialObjectMetadata{}).ResourceVersion, err
	})
}

// apply is a server-side apply that takes over the fields which the object has.
func (a *Applier) apply(
	ctx context.Context, obj *unstructured.Unstructured, options metav1.ApplyOptions,
) (*unstructured.Unstructured, error) {
	options.Force, options.FieldManager = true, cmp.Or(options.FieldManager, a.manager)
	ref := object.VersionedRefOf(obj)
	return apiserver.Request(a.client, ref, func(at apiserver.Endpoint) (*unstructured.Unstructured, error) {
		return at.Whole.Apply(ctx, ref.Name, obj, options)
	})
}

// Try returns the error with which the API server would refuse to apply the object. It stores nothing.
func (a *Applier) Try(ctx context.Context, obj *unstructured.Unstructured) error {
	_, err := a.apply(ctx, obj, metav1.ApplyOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

// remove deletes the object that has that UID, and not another that has taken its name since.
func (a *Applier) remove(ctx context.Context, ref object.VersionedRef, uid types.UID, dryRun ...string) error {
	options := metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground), DryRun: dryRun}
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	_, err := apiserver.Request(a.client, ref, func(at apiserver.Endpoint) (struct{}, error) {
		return struct{}{}, at.Whole.Delete(ctx, ref.Name, options)
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func versionOf(obj *unstructured.Unstructured) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}

// Scale sets a pool's count through its scale subresource.
func (a *Applier) Scale(ctx context.Context, pool object.VersionedRef, replicas int64) error {
	_, err := apiserver.Request(a.client, pool, func(at apiserver.Endpoint) (*unstructured.Unstructured, error) {
		patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
		return at.Whole.Patch(ctx, pool.Name, types.MergePatchType, patch,
			metav1.PatchOptions{FieldManager: a.manager}, "scale")
	})
	return err
}
