package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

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

// Client reads objects of any kind. Package apply writes them.
type Client struct {
	Dynamic dynamic.Interface

	metadata  metadata.Interface
	reviews   authorization.SelfSubjectAccessReviewsGetter
	discovery discovery.DiscoveryInterface
	mapper    meta.ResettableRESTMapper
	// resets keeps a kind that is not served from causing a discovery with each request.
	resets rate.Sometimes
	// streams is for lists and watches, which take longer than Patience.
	streams rest.Interface
}

// NewClient makes no request. The client's requests share one rate for each Flow.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.QPS > 0 {
		config.RateLimiter = newRates(config.QPS, config.Burst)
	}
	c := &Client{resets: rate.Sometimes{Interval: time.Second}}
	var errs [5]error
	c.streams, errs[0] = rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	config.Timeout = Patience
	c.Dynamic, errs[1] = dynamic.NewForConfig(config)
	c.metadata, errs[2] = metadata.NewForConfig(config)
	c.reviews, errs[3] = authorization.NewForConfig(config)
	c.discovery, errs[4] = discovery.NewDiscoveryClientForConfig(config)
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.discovery))
	return c, cmp.Or(errs[:]...)
}

// Connect fails, quickly and with one message, if the cluster does not answer.
func Connect(ctx context.Context, config *rest.Config) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	client, err := NewClient(config)
	if err == nil {
		err = client.streams.Get().AbsPath("/version").Do(ctx).Error()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, err)
	}
	return client, nil
}

// Served lists the resources of an API version as they are now.
func (c *Client) Served(version schema.GroupVersion) ([]metav1.APIResource, error) {
	list, err := c.discovery.ServerResourcesForGroupVersion(version.String())
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return slices.DeleteFunc(list.APIResources, func(r metav1.APIResource) bool {
		return strings.Contains(r.Name, "/")
	}), nil
}

// Resource says how the API server addresses a kind. With no version, it takes the one that the server prefers.
// A kind that is not served is a NotFound error.
func (c *Client) Resource(kind schema.GroupVersionKind) (resource order.Resource, version string, err error) {
	if resource, known := order.Lookup(kind.GroupKind()); known && kind.Version != "" {
		return resource, kind.Version, nil
	}
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		c.resets.Do(c.mapper.Reset)
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if meta.IsNoMatchError(err) {
		// The mapper also has no match in a group whose server is down, and that must not pass for absence.
		if err = nil; kind.Version != "" {
			_, err = c.Served(kind.GroupVersion())
		}
		err = cmp.Or[error](err,
			apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: "kind"}, kind.Kind))
	}
	if err != nil {
		return resource, "", fmt.Errorf("find kind %s in %s: %w", kind.Kind, kind.GroupVersion(), err)
	}
	namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
	return order.Resource{Plural: mapping.Resource.Resource, Namespaced: namespaced}, mapping.Resource.Version, nil
}

// Endpoint has the clients for the collection that holds one object.
type Endpoint struct {
	Whole    dynamic.ResourceInterface
	Metadata metadata.ResourceInterface
}

// Request makes one about an object, or about its collection if the reference has no name.
// Its error opens with that identity.
func Request[T any](c *Client, ref object.VersionedRef, send func(Endpoint) (T, error)) (answer T, err error) {
	resource, version, err := c.Resource(ref.GroupKind().WithVersion(ref.Version))
	namespace := ref.Namespace
	if !resource.Namespaced {
		namespace = ""
	} else if namespace == "" && ref.Name != "" {
		err = errors.New("has no namespace")
	}
	if err == nil {
		at := schema.GroupVersionResource{Group: ref.Group, Version: version, Resource: resource.Plural}
		answer, err = send(Endpoint{
			c.Dynamic.Resource(at).Namespace(namespace), c.metadata.Resource(at).Namespace(namespace),
		})
	}
	// The version that was preferred may have been withdrawn since.
	if ref.Version == "" && apierrors.IsNotFound(err) {
		c.resets.Do(c.mapper.Reset)
	}
	if err != nil {
		return *new(T), fmt.Errorf("%s: %w", ref, err)
	}
	return answer, nil
}

// Get returns the object, or nil if it, or its kind, does not exist. The reference need not have a version.
func (c *Client) Get(ctx context.Context, ref object.VersionedRef) (*unstructured.Unstructured, error) {
	obj, err := Request(c, ref, func(at Endpoint) (*unstructured.Unstructured, error) {
		return at.Whole.Get(ctx, ref.Name, metav1.GetOptions{})
	})
	return obj, ignoreNotFound(err)
}

// Metadata is Get for no more than the object's metadata.
func (c *Client) Metadata(ctx context.Context, ref object.VersionedRef) (*unstructured.Unstructured, error) {
	head, err := Request(c, ref, func(at Endpoint) (*metav1.PartialObjectMetadata, error) {
		return at.Metadata.Get(ctx, ref.Name, metav1.GetOptions{})
	})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(head)
	return &unstructured.Unstructured{Object: content}, err
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
