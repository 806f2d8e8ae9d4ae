package apiserver

import (
	"context"
	"maps"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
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
	// Managers keeps the names of the field managers of those, without their fields.
	Managers bool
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
		var managers []metav1.ManagedFieldsEntry
		if query.Managers {
			managers = obj.GetManagedFields()
		}
		for i := range managers {
			managers[i].FieldsV1 = nil
		}
		obj.SetManagedFields(managers)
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

func listFeed[T any](
	ctx context.Context, c *Client, feed facts.Feed, namespace string, keep func(*unstructured.Unstructured) T,
) (items []T, status facts.Status) {
	if !feed.IsLocal() {
		namespace = ""
	}
	version, err := c.versionToRead(ctx, feed.Kind)
	if version != "" {
		items, _, err = List(ctx, c,
			Collection{Kind: feed.Kind, Version: version, Namespace: namespace, Name: feed.Name}, keep)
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
		return c.servedIn(kind.CRDName(), kind.Versions())
	}
	if crd == nil {
		return "", err
	}
	return kind.VersionToRead(crd)
}

// servedIn returns the first of the versions in which discovery has the CRD's resource.
func (c *Client) servedIn(crd string, versions []string) (string, error) {
	plural, group, _ := strings.Cut(crd, ".")
	for _, version := range versions {
		served, err := c.Served(schema.GroupVersion{Group: group, Version: version})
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
