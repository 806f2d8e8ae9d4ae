package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// AboutMachines keeps the objects that can bear on a machine.
func AboutMachines(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool {
		return !plan.BearsOnMachines(object.RefOf(obj))
	})
}

// Within fails if an object bears on another namespace than the one that -n has read.
func Within(objects []*unstructured.Unstructured, namespace, machineNamespace string) error {
	for _, obj := range objects {
		ofPools := object.Text(obj, "spec", "cloudInstances", "namespace")
		if own := cmp.Or(obj.GetNamespace(), ofPools, machineNamespace); own != namespace {
			return fmt.Errorf("%s bears on namespace %s, which -n leaves out", object.RefOf(obj), own)
		}
	}
	return nil
}

// RefsOf addresses each object in its own version, in which the live one can be compared with it.
func RefsOf(objects []*unstructured.Unstructured) (refs []object.VersionedRef) {
	for _, obj := range objects {
		refs = append(refs, object.VersionedRefOf(obj))
	}
	return refs
}

// Fetch reads the objects that exist, and says of each one that may exist why it was not read.
func Fetch(
	ctx context.Context, client *apiserver.Client, refs []object.VersionedRef,
) (found []*unstructured.Unstructured, unread map[object.Ref]error) {
	unread = map[object.Ref]error{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(8)
	for _, ref := range refs {
		group.Go(func() error {
			obj, err := client.Get(ctx, ref)
			// A version that is not served must not pass for an object that does not exist.
			if obj == nil && err == nil && ref.Version != "" {
				obj, err = client.Get(ctx, ref.In(""))
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				unread[ref.Ref] = err
			} else if obj != nil {
				found = append(found, obj)
			}
			return nil
		})
	}
	_ = group.Wait()
	return found, unread
}

// CRDsOf returns the objects' CRDs, for their defaults, if they may be read.
func CRDsOf(
	ctx context.Context, client *apiserver.Client, objects []*unstructured.Unstructured,
) []*unstructured.Unstructured {
	var refs []object.VersionedRef
	for _, obj := range objects {
		kind := obj.GroupVersionKind()
		resource, _, err := client.Resource(kind)
		ref := object.V1(kinds.CRDs.Group, kinds.Definition.Name, "", resource.Plural+"."+kind.Group)
		if err == nil && kind.Group != "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	crds, _ := Fetch(ctx, client, refs)
	return crds
}
