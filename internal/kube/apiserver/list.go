package apiserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	exactjson "sigs.k8s.io/json"

	"github.com/nodemanager/node-manager/internal/core/kinds"
)

const (
	pageTimeout = 2 * time.Minute
	// A page has at most pageItems, and as many as made pageBytes in the page before.
	pageItems, pageBytes, firstPageItems = 500, 16 << 20, 20
	listAttempts                         = 4
)

// Collection is the objects of a kind. An empty namespace or name means any.
type Collection struct {
	Kind                     kinds.Kind
	Version, Namespace, Name string
}

// CRD is the collection that holds the CustomResourceDefinition of that name, if it exists.
func CRD(name string) Collection {
	return Collection{Kind: kinds.Definition, Version: kinds.CRDs.Version, Name: name}
}

func (c *Client) collection(of Collection, options metav1.ListOptions) *rest.Request {
	if of.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", of.Name).String()
	}
	prefix := path.Join("/apis", of.Kind.Group, of.Version)
	if of.Kind.Group == "" {
		prefix = path.Join("/api", of.Version)
	}
	return c.streams.Get().Prefix(prefix).NamespaceIfScoped(of.Namespace, of.Namespace != "").Resource(of.Kind.Plural).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// Watch opens a stream of the collection's events, as JSON.
func (c *Client) Watch(
	ctx context.Context, of Collection, version string, lifetime time.Duration,
) (io.ReadCloser, error) {
	seconds := int64(lifetime / time.Second)
	return c.collection(of, metav1.ListOptions{Watch: true, ResourceVersion: version, AllowWatchBookmarks: true,
		TimeoutSeconds: &seconds}).Stream(ctx)
}

// List returns what keep makes of each object, and the resource version. It is a consistent read, so a
// lagging API server cannot make it miss an object.
//
// It decodes the stream itself, and holds one whole object at a time. The dynamic client holds a whole page,
// which in BenchmarkList is 3.6 MB against 3 kB, and takes nearly three times as long.
func List[T any](
	ctx context.Context, c *Client, of Collection, keep func(*unstructured.Unstructured) T,
) (kept []T, version string, err error) {
	options := metav1.ListOptions{Limit: firstPageItems}
	for attempt := 1; ; {
		page, err := c.page(ctx, of, options, func(obj *unstructured.Unstructured) { kept = append(kept, keep(obj)) })
		switch expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err); {
		case expired && attempt < listAttempts:
			// The error offers a token to go on with, but that list would not be consistent.
			attempt, kept, options.Continue = attempt+1, nil, ""
		case err != nil:
			return nil, "", err
		case page.Continue == "":
			return kept, page.ResourceVersion, nil
		default:
			options.Continue, options.Limit = page.Continue, min(max(pageBytes*page.items/page.bytes, 1), pageItems)
		}
	}
}

// First returns any one object of the collection, or nil if it has none.
func (c *Client) First(ctx context.Context, of Collection) (first *unstructured.Unstructured, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	// A page may be empty although more follow.
	for options := (metav1.ListOptions{Limit: 1}); ; {
		page, err := c.page(ctx, of, options, func(obj *unstructured.Unstructured) { first = obj })
		if options.Continue = page.Continue; err != nil || first != nil || page.Continue == "" {
			return first, err
		}
	}
}

type page struct {
	metav1.ListMeta
	items, bytes int64
}

func (c *Client) page(
	ctx context.Context, of Collection, options metav1.ListOptions, each func(*unstructured.Unstructured),
) (p page, err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := c.collection(of, options).Stream(ctx)
	if err != nil {
		return p, err
	}
	defer body.Close()
	decoder := exactjson.NewDecoderCaseSensitivePreserveInts(body)
	err = within(decoder, func() error {
		switch field, err := decoder.Token(); {
		case err != nil:
			return err
		case field == "metadata":
			return decoder.Decode(&p.ListMeta)
		case field != "items":
			return decoder.Decode(new(json.RawMessage))
		}
		return within(decoder, func() error {
			obj := &unstructured.Unstructured{}
			if err := decoder.Decode(&obj.Object); err != nil {
				return err
			}
			// The items of a built-in kind come without their type.
			obj.SetGroupVersionKind(of.Kind.GroupKind().WithVersion(of.Version))
			p.items++
			each(obj)
			return nil
		})
	})
	// Whatever else answers with 200 must not pass for an empty list.
	if err == nil && p.ResourceVersion == "" {
		err = errors.New("the answer is not a list")
	}
	p.bytes = decoder.InputOffset()
	return p, err
}

// within calls each for the members of the next JSON object or array.
func within(decoder exactjson.Decoder, each func() error) error {
	if opening, err := decoder.Token(); opening == nil {
		return err
	}
	for decoder.More() {
		if err := each(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
