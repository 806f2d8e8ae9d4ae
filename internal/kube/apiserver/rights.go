package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// MayManage reports whether the client has every right that Helm needs for the object.
func (c *Client) MayManage(ctx context.Context, ref object.VersionedRef) (bool, error) {
	resource, err := c.Resource(ctx, ref.GroupKind().WithVersion(ref.Version))
	if err != nil {
		return false, err
	}
	// A request to create has no name yet.
	for verb, name := range map[string]string{"create": "", "get": ref.Name, "patch": ref.Name, "delete": ref.Name} {
		attributes := authorizationv1.ResourceAttributes{Verb: verb, Group: ref.Group, Resource: resource.Plural, Namespace: ref.Namespace, Name: name}
		if may, err := c.may(ctx, attributes); !may {
			return false, err
		}
	}
	return true, nil
}

// MayWatch reports whether the client may watch a resource in that namespace.
func (c *Client) MayWatch(ctx context.Context, resource schema.GroupResource, namespace string) (bool, error) {
	return c.may(ctx, authorizationv1.ResourceAttributes{Verb: "watch", Group: resource.Group, Resource: resource.Resource, Namespace: namespace})
}

func (c *Client) may(ctx context.Context, attributes authorizationv1.ResourceAttributes) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
	body, err := json.Marshal(review)
	if err == nil {
		err = do(ctx, c.rest.Post().AbsPath(prefix(authorizationv1.SchemeGroupVersion), "selfsubjectaccessreviews").Body(body), &review)
	}
	if err != nil {
		return false, fmt.Errorf("ask for the right to %s %s: %w", attributes.Verb, path.Join(attributes.Resource, attributes.Name), err)
	}
	return review.Status.Allowed, nil
}

// ServedKinds lists the kinds of the API groups that match, each as GROUP/VERSION/KIND.
func (c *Client) ServedKinds(ctx context.Context, matches func(group string) bool) (served []string, err error) {
	var all metav1.APIGroupList
	if err := do(ctx, c.rest.Get().AbsPath("/apis"), &all); err != nil {
		return nil, fmt.Errorf("list the API groups: %w", err)
	}
	for _, group := range slices.DeleteFunc(all.Groups, func(group metav1.APIGroup) bool { return !matches(group.Name) }) {
		for _, version := range group.Versions {
			resources, err := c.Served(ctx, schema.GroupVersion{Group: group.Name, Version: version.Version})
			if err != nil {
				return nil, fmt.Errorf("list the kinds of %s: %w", version.GroupVersion, err)
			}
			for _, resource := range resources {
				served = append(served, version.GroupVersion+"/"+resource.Kind)
			}
		}
	}
	return served, nil
}
