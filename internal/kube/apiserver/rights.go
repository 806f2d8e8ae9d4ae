package apiserver

import (
	"context"
	"fmt"
	"path"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// MayManage reports whether the client has every right that Helm needs for the object.
func (c *Client) MayManage(ctx context.Context, ref object.VersionedRef) (bool, error) {
	resource, _, err := c.Resource(ref.GroupKind().WithVersion(ref.Version))
	if err != nil {
		return false, err
	}
	// A request to create has no name yet.
	for verb, name := range map[string]string{"create": "", "get": ref.Name, "patch": ref.Name, "delete": ref.Name} {
		attributes := authorizationv1.ResourceAttributes{
			Verb: verb, Group: ref.Group, Resource: resource.Plural, Namespace: ref.Namespace, Name: name,
		}
		if may, err := c.may(ctx, attributes); !may {
			return false, err
		}
	}
	return true, nil
}

// MayWatch reports whether the client may watch a resource in that namespace.
func (c *Client) MayWatch(ctx context.Context, resource schema.GroupResource, namespace string) (bool, error) {
	return c.may(ctx, authorizationv1.ResourceAttributes{
		Verb: "watch", Group: resource.Group, Resource: resource.Resource, Namespace: namespace,
	})
}

func (c *Client) may(ctx context.Context, attributes authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &attributes
	review, err := c.reviews.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("ask for the right to %s %s: %w", attributes.Verb,
			path.Join(attributes.Resource, attributes.Name), err)
	}
	return review.Status.Allowed, nil
}
