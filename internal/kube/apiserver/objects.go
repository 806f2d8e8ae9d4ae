package apiserver

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

func crdRef(name string) object.VersionedRef {
	return object.V1(kinds.CRDs.Group, "CustomResourceDefinition", "", name)
}

// ReadCRD returns the CustomResourceDefinition of a resource that is served as v1,
// or nil if there is none. One that may not be read is found by discovery, which
// is open to all, and has nothing but its name.
func (c *Client) ReadCRD(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	crd, err := c.Get(ctx, crdRef(name))
	if !apierrors.IsForbidden(err) {
		return crd, err
	}
	if version, err := c.servedIn(name, []string{"v1"}); version == "" {
		return nil, err
	}
	return crdRef(name).Object(), nil
}

// ReadAll returns the whole objects of any kind, in one namespace or in all.
func (c *Client) ReadAll(
	ctx context.Context, kind schema.GroupVersionKind, namespace, name string,
) (objects []*unstructured.Unstructured, err error) {
	resource, _, err := c.Resource(kind)
	if err == nil {
		of := Collection{
			Kind: kinds.Kind{Group: kind.Group, Name: kind.Kind, Plural: resource.Plural}, Version: kind.Version,
			Namespace: namespace, Name: name,
		}
		objects, _, err = List(ctx, c, of, func(obj *unstructured.Unstructured) *unstructured.Unstructured {
			return obj
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", kind.GroupKind(), err)
	}
	return objects, nil
}

// CRDs returns the CustomResourceDefinitions of those kinds.
func (c *Client) CRDs(ctx context.Context, wanted func(schema.GroupKind) bool) ([]*unstructured.Unstructured, error) {
	all, _, err := List(ctx, c, CRD(""), func(obj *unstructured.Unstructured) *unstructured.Unstructured {
		if crd, _ := kinds.ReadCRD(obj); wanted(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}) {
			return obj
		}
		return nil
	})
	return slices.DeleteFunc(all, func(obj *unstructured.Unstructured) bool { return obj == nil }), err
}

// ServedKinds lists the kinds of the API groups that match, each as GROUP/VERSION/KIND.
func (c *Client) ServedKinds(matches func(group string) bool) (served []string, err error) {
	all, err := c.discovery.ServerGroups()
	if err != nil {
		return nil, fmt.Errorf("list the API groups: %w", err)
	}
	for _, group := range slices.DeleteFunc(all.Groups,
		func(group metav1.APIGroup) bool { return !matches(group.Name) }) {
		for _, version := range group.Versions {
			resources, err := c.Served(schema.GroupVersion{Group: group.Name, Version: version.Version})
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
