// Package object is the edge where untyped Kubernetes objects become typed
// records: it identifies an object, decodes it, and says where it does not fit.
package object

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Ref identifies an object in whichever version it is read.
type Ref struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
}

// RefOf identifies obj, however malformed it is.
func RefOf(obj *unstructured.Unstructured) Ref {
	gvk := obj.GroupVersionKind()
	return Ref{
		Group: gvk.Group, Kind: gvk.Kind, Namespace: metadataText(obj, "namespace"), Name: metadataText(obj, "name"),
	}
}

// metadataText keeps `name: 42` findable, where GetName would give "".
func metadataText(obj *unstructured.Unstructured, field string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", field)
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// GroupKind is the object's kind, without a version.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// Path is "namespace/name", or the name of a cluster-scoped object.
func (r Ref) Path() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// String opens every message about the object.
func (r Ref) String() string { return r.GroupKind().String() + " " + r.Path() }

// Compare orders by namespace, name, group and kind.
func Compare(a, b Ref) int {
	// cmp.Or would make all four comparisons, and this is most of the sorting of a large fleet.
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	if a.Name != b.Name {
		return strings.Compare(a.Name, b.Name)
	}
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
}

// VersionedRef is an object's identity, and the API version in which to address it.
type VersionedRef struct {
	Ref
	Version string
}

// VersionedRefOf refers to obj in its own version.
func VersionedRefOf(obj *unstructured.Unstructured) VersionedRef {
	return RefOf(obj).In(obj.GroupVersionKind().Version)
}

// V1 refers to an object of a kind that is served as v1.
func V1(group, kind, namespace, name string) VersionedRef {
	return Ref{Group: group, Kind: kind, Namespace: namespace, Name: name}.In("v1")
}

// In addresses the object in that API version.
func (r Ref) In(version string) VersionedRef { return VersionedRef{r, version} }

// Object returns an object that has nothing but this identity.
func (r VersionedRef) Object() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(r.GroupKind().WithVersion(r.Version))
	obj.SetNamespace(r.Namespace)
	obj.SetName(r.Name)
	return obj
}

// Key leaves the version out, so that an API bump is not taken for a removal. Its separator sorts
// before every letter, which puts a Role before the RoleBinding that names it.
func (r Ref) Key() string { return strings.Join([]string{r.Group, r.Kind, r.Namespace, r.Name}, "/") }

// LocalRef is how a field of one object names another in the same namespace.
type LocalRef struct {
	APIGroup string `json:"apiGroup,omitempty"`
	Kind     string `json:"kind,omitempty"`
	Name     string `json:"name,omitempty"`
}

// ReadLocalRef reads the reference at a path. It may give its API group, or an apiVersion as older APIs do.
func ReadLocalRef(obj *unstructured.Unstructured, path ...string) LocalRef {
	found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	fields, _ := found.(map[string]any)
	text := func(field string) string {
		value, _ := fields[field].(string)
		return Clip(value)
	}
	group := cmp.Or(text("apiGroup"), schema.FromAPIVersionAndKind(text("apiVersion"), "").Group)
	return LocalRef{APIGroup: group, Kind: text("kind"), Name: text("name")}
}

// Within returns the object that it names in that namespace.
func (r LocalRef) Within(namespace string) Ref {
	return Ref{Group: r.APIGroup, Kind: r.Kind, Namespace: namespace, Name: r.Name}
}

// Text returns the string at a path as Clip cuts it, or "" if there is none.
func Text(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return Clip(value)
}

// FillEmptyMetadata reads a label or an annotation with no value as the API server does. Left a null, it would make
// the accessors of an object return none of the others.
func FillEmptyMetadata(obj *unstructured.Unstructured) {
	for _, field := range []string{"labels", "annotations"} {
		found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", field)
		values, _ := found.(map[string]any)
		for key, value := range values {
			if value == nil {
				values[key] = ""
			}
		}
	}
}
