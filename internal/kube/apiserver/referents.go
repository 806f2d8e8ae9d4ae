package apiserver

import (
	"context"
	"errors"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/readers"
)

// listedFrom is how many templates of one kind make one list cheaper than a request for each.
const listedFrom = 10

// Referents reads the objects that a decision needs. Only control planes and pools are read whole.
// Of the rest it reads the metadata, since a bootstrap template may hold secrets.
func (c *Client) Referents(ctx context.Context, refs []object.Ref) []fleet.Referent {
	namespaces := map[string]bool{}
	for _, ref := range refs {
		namespaces[ref.Namespace] = true
	}
	collectionOf := func(ref object.Ref) object.Ref {
		if ref.Name = ""; len(namespaces) >= listedFrom {
			ref.Namespace = ""
		}
		return ref
	}
	counts, lists := map[object.Ref]int{}, map[object.Ref]func() (map[object.Ref]fleet.Referent, error){}
	for _, ref := range refs {
		of := collectionOf(ref)
		if counts[of]++; counts[of] == listedFrom && fleet.IsTemplateKind(ref.GroupKind()) {
			lists[of] = sync.OnceValues(func() (map[object.Ref]fleet.Referent, error) { return c.templates(ctx, of) })
		}
	}
	referents := make([]fleet.Referent, len(refs))
	var group errgroup.Group
	group.SetLimit(8)
	for i, ref := range refs {
		group.Go(func() error {
			if list := lists[collectionOf(ref)]; list != nil {
				// An operator that was upgraded by its image alone may only get them.
				if all, err := list(); err == nil && all[ref].Name != "" {
					referents[i] = all[ref]
					return nil
				}
			}
			referents[i] = c.referent(ctx, ref)
			return nil
		})
	}
	_ = group.Wait()
	return referents
}

func (c *Client) referent(ctx context.Context, ref object.Ref) fleet.Referent {
	get := c.Metadata
	if capi.IsControlPlane(ref) || ref.Kind == fleet.MachineDeployment {
		get = c.Get
	}
	obj, err := get(ctx, ref.In(""))
	referent := c.read(ref, obj)
	if apierrors.IsForbidden(err) {
		referent.Presence = fleet.Forbidden
	} else if err != nil {
		referent.Presence, referent.Problem = "", err.Error()
	}
	return referent
}

func (c *Client) read(ref object.Ref, obj *unstructured.Unstructured) fleet.Referent {
	referent := readers.Referent(ref, obj)
	if obj != nil {
		// It has just been read in that version, so the mapper knows it.
		_, referent.APIVersion, _ = c.Resource(ref.GroupKind().WithVersion(""))
	}
	return referent
}

// templates lists the metadata of one kind, in the reference's namespace or in all.
func (c *Client) templates(ctx context.Context, of object.Ref) (map[object.Ref]fleet.Referent, error) {
	return Request(c, of.In(""), func(at Endpoint) (map[object.Ref]fleet.Referent, error) {
		list, err := at.Metadata.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		all := map[object.Ref]fleet.Referent{}
		for _, head := range list.Items {
			content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&head)
			if err != nil {
				return nil, err
			}
			ref := object.Ref{Group: of.Group, Kind: of.Kind, Namespace: head.Namespace, Name: head.Name}
			all[ref] = c.read(ref, &unstructured.Unstructured{Object: content})
		}
		return all, nil
	})
}

// KeptTemplates finds those that have our finalizer, in one namespace or in all. It passes over a kind that may
// not be listed, since the right to list one comes with the right to put the finalizer on it.
func (c *Client) KeptTemplates(ctx context.Context, namespace string) (kept []fleet.Referent, err error) {
	served, err := c.ServedKinds(func(group string) bool {
		return group == kinds.MCM || strings.HasSuffix(group, "."+kinds.CAPI)
	})
	seen := map[schema.GroupKind]bool{}
	for _, name := range served {
		parts := strings.Split(name, "/")
		kind := schema.GroupKind{Group: parts[0], Kind: parts[2]}
		if seen[kind] || !fleet.IsTemplateKind(kind) {
			continue
		}
		seen[kind] = true
		all, listErr := c.templates(ctx, object.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace})
		if !apierrors.IsForbidden(listErr) {
			err = errors.Join(err, ignoreNotFound(listErr))
		}
		for _, template := range all {
			if template.Kept() {
				kept = append(kept, template)
			}
		}
	}
	return kept, err
}
