package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Patience is how long the controllers get for anything, on a busy machine.
const Patience = 3 * time.Minute

// Until polls until check returns nil. If time runs out it returns check's last error.
func Until(ctx context.Context, timeout time.Duration, check func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, timeout, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

func each(manifests string, do func(*unstructured.Unstructured) error) error {
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(&obj.Object)
		if err == nil && obj.Object != nil {
			err = do(obj)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
}

// Apply creates or updates the objects by server-side apply, with any status that they have.
func (r *Rig) Apply(ctx context.Context, manifests string) error {
	return each(manifests, func(obj *unstructured.Unstructured) error {
		status, hasStatus := obj.Object["status"]
		if err := r.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("rig"), client.ForceOwnership); err != nil || !hasStatus {
			return err
		}
		return r.Client.Status().Patch(ctx, obj, merging("status", status))
	})
}

// Get returns the live object of one manifest, as JSON.
func (r *Rig) Get(ctx context.Context, manifest string) (encoded []byte, err error) {
	err = each(manifest, func(obj *unstructured.Unstructured) (err error) {
		if err = r.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err == nil {
			encoded, err = obj.MarshalJSON()
		}
		return err
	})
	return encoded, err
}

// Delete deletes the objects, and does not wait for their finalizers.
func (r *Rig) Delete(ctx context.Context, manifests string) error {
	return each(manifests, func(obj *unstructured.Unstructured) error { return r.Client.Delete(ctx, obj) })
}

// merging is the patch that merges a value into a top-level field.
func merging(field string, value any) client.Patch {
	// What was decoded, or is a plain struct, can be encoded.
	encoded, _ := json.Marshal(map[string]any{field: value})
	return client.RawPatch(types.MergePatchType, encoded)
}
