package apiserver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"golang.org/x/sync/errgroup"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/readers"
)

// State is what a cluster, or a set of files, holds.
type State struct {
	Facts facts.Facts
	// Objects are whole. Of a cluster there are only those that were asked for.
	Objects []*unstructured.Unstructured
	// Labels are there if they were asked for.
	Labels map[object.Ref]map[string]string
}

// Of returns the whole objects of one kind, in any version.
func (s State) Of(kind schema.GroupKind) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, obj := range s.Objects {
		if obj.GroupVersionKind().GroupKind() == kind {
			objects = append(objects, obj)
		}
	}
	return objects
}

// Query says what to read.
type Query struct {
	Feeds []facts.Feed
	// Namespace, if set, leaves out what has no bearing on the objects in it.
	Namespace string
	// Whole, if set, picks the objects of which more is kept than their facts.
	Whole func(object.Ref) bool
	// Labels keeps those of all but machines and Nodes, which are many.
	Labels bool
}

// Read lists the feeds once. They go at the same time, so that one that hangs delays no other.
func (c *Client) Read(ctx context.Context, query Query) State {
	each := make([]State, len(query.Feeds))
	var group sync.WaitGroup
	for i, feed := range query.Feeds {
		group.Go(func() { each[i] = c.readFeed(ctx, feed, query) })
	}
	group.Wait()
	state := State{Facts: facts.Facts{}, Labels: map[object.Ref]map[string]string{}}
	for _, part := range each {
		maps.Copy(state.Facts, part.Facts)
		maps.Copy(state.Labels, part.Labels)
		state.Objects = append(state.Objects, part.Objects...)
	}
	return state
}

func (c *Client) readFeed(ctx context.Context, feed facts.Feed, query Query) State {
	type kept struct {
		fact facts.Fact
		obj  *unstructured.Unstructured
	}
	state := State{Labels: map[object.Ref]map[string]string{}}
	items, status := listFeed(ctx, c, feed, query.Namespace, func(obj *unstructured.Unstructured) kept {
		if query.Labels && feed.Kind.Name != kinds.CAPIMachine.Name && feed.Kind != kinds.Node {
			state.Labels[object.RefOf(obj)] = obj.GetLabels()
		}
		if query.Whole == nil || !query.Whole(object.RefOf(obj)) {
			return kept{fact: feed.Read(obj)}
		}
		fact := feed.Read(obj)
		obj.SetManagedFields(nil)
		return kept{fact, obj}
	})
	listing := facts.Listing{Status: status}
	for _, item := range items {
		if listing.Items = append(listing.Items, item.fact); item.obj != nil {
			state.Objects = append(state.Objects, item.obj)
		}
	}
	state.Facts = facts.Facts{feed: listing}
	return state
}

func listFeed[T any](ctx context.Context, c *Client, feed facts.Feed, namespace string, keep func(*unstructured.Unstructured) T) (items []T, status facts.Status) {
	if !feed.IsLocal() {
		namespace = ""
	}
	version, err := c.versionToRead(ctx, feed.Kind)
	if version != "" {
		items, _, err = List(ctx, c, Collection{Kind: feed.Kind, Version: version, Namespace: namespace, Name: feed.Name}, keep)
	}
	switch {
	case err != nil:
		return nil, facts.Status{State: facts.Unavailable, Err: err, Refused: apierrors.IsForbidden(err)}
	case version == "":
		return nil, facts.Status{State: facts.NotInstalled, Known: true}
	default:
		return items, facts.Status{State: facts.Synced, Version: version, Known: true}
	}
}

// versionToRead returns "" for a kind that is not installed.
func (c *Client) versionToRead(ctx context.Context, kind kinds.Kind) (string, error) {
	if kind.BuiltIn() {
		return kind.Versions()[0], nil
	}
	crd, err := c.Get(ctx, crdRef(kind.CRDName()))
	if apierrors.IsForbidden(err) {
		// Many people may list pools but not read CRDs.
		return c.servedIn(ctx, kind.CRDName(), kind.Versions())
	}
	if crd == nil {
		return "", err
	}
	return kind.VersionToRead(crd)
}

// servedIn returns the first of the versions in which discovery has the CRD's resource.
func (c *Client) servedIn(ctx context.Context, crd string, versions []string) (string, error) {
	plural, group, _ := strings.Cut(crd, ".")
	for _, version := range versions {
		served, err := c.Served(ctx, schema.GroupVersion{Group: group, Version: version})
		if err != nil {
			return "", err
		}
		for _, resource := range served {
			if resource.Name == plural {
				return version, nil
			}
		}
	}
	return "", nil
}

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
	if version, err := c.servedIn(ctx, name, []string{"v1"}); version == "" {
		return nil, err
	}
	return crdRef(name).Object(), nil
}

// ReadAll returns the whole objects of any kind, in one namespace or in all.
func (c *Client) ReadAll(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (objects []*unstructured.Unstructured, err error) {
	resource, err := c.Resource(ctx, kind)
	if err == nil {
		of := Collection{Kind: kinds.Kind{Group: kind.Group, Name: kind.Kind, Plural: resource.Plural}, Version: kind.Version, Namespace: namespace, Name: name}
		objects, _, err = List(ctx, c, of, func(obj *unstructured.Unstructured) *unstructured.Unstructured { return obj })
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", kind.GroupKind(), err)
	}
	return objects, nil
}

// Find is Get for a reference that may give no version. It then takes the one that
// the API server prefers.
func (c *Client) Find(ctx context.Context, ref object.VersionedRef) (*unstructured.Unstructured, error) {
	return c.find(ctx, ref, c.Get)
}

func (c *Client) find(ctx context.Context, ref object.VersionedRef, get func(context.Context, object.VersionedRef) (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	if ref.Version == "" {
		var group metav1.APIGroup
		if err := do(ctx, c.rest.Get().AbsPath("/apis", ref.Group), &group); apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", ref, err)
		}
		// A provider's group may be shared by others, which serve other versions.
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			ref.Version = version.Version
			if _, err := c.Resource(ctx, ref.GroupKind().WithVersion(ref.Version)); !apierrors.IsNotFound(err) {
				break
			}
		}
	}
	return get(ctx, ref)
}

// Referents reads the objects that a decision needs. Only a control plane is read whole, for its
// version. Of the rest it reads the metadata, since a bootstrap template may hold secrets.
func (c *Client) Referents(ctx context.Context, refs []object.Ref) []fleet.Referent {
	referents := make([]fleet.Referent, len(refs))
	var group errgroup.Group
	group.SetLimit(8)
	for i, ref := range refs {
		group.Go(func() error {
			at, get := object.VersionedRef{Ref: ref}, c.Metadata
			if capi.IsControlPlane(ref) {
				get = c.Get
			} else if ref.Group == "" || ref.Group == kinds.MCM {
				at.Version = kinds.Kind{Group: ref.Group}.Versions()[0]
			}
			obj, err := c.find(ctx, at, get)
			if referents[i] = readers.Referent(ref, obj); apierrors.IsForbidden(err) {
				referents[i].Presence = fleet.Forbidden
			} else if err != nil {
				referents[i].Presence, referents[i].Problem = "", err.Error()
			}
			return nil
		})
	}
	_ = group.Wait()
	return referents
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
