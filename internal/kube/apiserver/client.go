package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
)

// Patience is how long a request for one object may take.
const Patience = 15 * time.Second

// Logger takes what the parts that keep running have to say.
type Logger interface {
	Info(message string, args ...any)
	Warn(message string, args ...any)
	Error(message string, args ...any)
}

// Client addresses objects of any kind. Its errors open with the object's identity.
type Client struct {
	rest rest.Interface
	// discovered maps a GroupVersionKind to its order.Resource.
	discovered sync.Map
}

// NewClient makes no request.
func NewClient(config *rest.Config) (*Client, error) {
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	return &Client{rest: raw}, err
}

// Connect fails, quickly and with one message, if the cluster does not answer.
func Connect(ctx context.Context, config *rest.Config) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	client, err := NewClient(config)
	if err == nil {
		err = client.rest.Get().AbsPath("/version").Do(ctx).Error()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, err)
	}
	return client, nil
}

func prefix(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.Group, version.Version)
}

// Served lists the resources of an API version, by discovery.
func (c *Client) Served(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	var served metav1.APIResourceList
	err := do(ctx, c.rest.Get().AbsPath(prefix(version)), &served)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return slices.DeleteFunc(served.APIResources, func(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") }), err
}

// Resource finds a kind in the table, or else by discovery. A kind that is not
// served is a NotFound error, and is asked for again the next time.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (order.Resource, error) {
	if resource, known := order.Lookup(kind.GroupKind()); known {
		return resource, nil
	}
	if resource, known := c.discovered.Load(kind); known {
		return resource.(order.Resource), nil
	}
	served, err := c.Served(ctx, kind.GroupVersion())
	if err != nil {
		return order.Resource{}, fmt.Errorf("find kind %s in %s: %w", kind.Kind, kind.GroupVersion(), err)
	}
	i := slices.IndexFunc(served, func(r metav1.APIResource) bool { return r.Kind == kind.Kind })
	if i < 0 {
		return order.Resource{}, apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: "kind"}, kind.Kind)
	}
	resource := order.Resource{Plural: served[i].Name, Namespaced: served[i].Namespaced}
	c.discovered.Store(kind, resource)
	return resource, nil
}

// Get returns the object, or nil if it, or its kind, does not exist.
func (c *Client) Get(ctx context.Context, ref object.VersionedRef) (*unstructured.Unstructured, error) {
	return orNil(c.send(ctx, ref, c.rest.Get(), nil))
}

const onlyMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

// Metadata is Get for no more than the object's metadata.
func (c *Client) Metadata(ctx context.Context, ref object.VersionedRef) (*unstructured.Unstructured, error) {
	return orNil(c.send(ctx, ref, c.rest.Get().SetHeader("Accept", onlyMetadata), nil))
}

// Create fails if the object exists.
func (c *Client) Create(ctx context.Context, obj *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	ref := object.VersionedRefOf(obj)
	at, err := c.path(ctx, ref)
	if err != nil {
		return nil, err
	}
	return exchange(ctx, ref, c.rest.Post().AbsPath(path.Dir(at)).Param("fieldManager", manager), obj.Object)
}

// Update replaces the object, at its resource version.
func (c *Client) Update(ctx context.Context, obj *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	return c.send(ctx, object.VersionedRefOf(obj), c.rest.Put().Param("fieldManager", manager), obj.Object)
}

// Apply applies the object on the server side, and takes over the fields that it has.
func (c *Client) Apply(ctx context.Context, obj *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	return c.send(ctx, object.VersionedRefOf(obj), c.rest.Patch(types.ApplyPatchType).Param("fieldManager", manager).Param("force", "true"), obj.Object)
}

// TryApply returns what Apply would make of the object, and stores nothing.
func (c *Client) TryApply(ctx context.Context, obj *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	request := c.rest.Patch(types.ApplyPatchType).Param("fieldManager", manager).Param("force", "true").Param("dryRun", metav1.DryRunAll)
	return c.send(ctx, object.VersionedRefOf(obj), request, obj.Object)
}

// Merge sets the fields that the object has, and leaves all others. It returns only the metadata.
func (c *Client) Merge(ctx context.Context, obj *unstructured.Unstructured, manager string, subresource ...string) (*unstructured.Unstructured, error) {
	ref := object.VersionedRefOf(obj)
	at, err := c.path(ctx, ref)
	if err != nil {
		return nil, err
	}
	return exchange(ctx, ref, c.rest.Patch(types.MergePatchType).SetHeader("Accept", onlyMetadata).AbsPath(at, path.Join(subresource...)).Param("fieldManager", manager), obj.Object)
}

// Delete deletes the object that has that UID, not another that has taken its name since.
func (c *Client) Delete(ctx context.Context, ref object.VersionedRef, uid types.UID, dryRun bool) error {
	options := metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := orNil(c.send(ctx, ref, c.rest.Delete(), options))
	return err
}

func (c *Client) path(ctx context.Context, ref object.VersionedRef) (string, error) {
	resource, err := c.Resource(ctx, ref.GroupKind().WithVersion(ref.Version))
	if err != nil {
		return "", fmt.Errorf("%s: %w", ref, err)
	}
	return order.RESTPath(ref, resource)
}

func (c *Client) send(ctx context.Context, ref object.VersionedRef, request *rest.Request, body any) (*unstructured.Unstructured, error) {
	at, err := c.path(ctx, ref)
	if err != nil {
		return nil, err
	}
	return exchange(ctx, ref, request.AbsPath(at), body)
}

func exchange(ctx context.Context, ref object.VersionedRef, request *rest.Request, body any) (*unstructured.Unstructured, error) {
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ref, err)
		}
		request.Body(encoded)
	}
	answer := &unstructured.Unstructured{}
	if err := do(ctx, request, answer); err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return answer, nil
}

func do(ctx context.Context, request *rest.Request, into any) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	result := request.Do(ctx)
	// Error, unlike Raw, has the server's own message.
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

func orNil(obj *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}
