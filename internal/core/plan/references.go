package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// references finds the objects that others name, also in the fields of providers that are not known here.
type references struct {
	// byName has the objects by their kind and name.
	byName map[[2]string][]object.Ref
}

func newReferences(states ...objects) references {
	r := references{byName: map[[2]string][]object.Ref{}}
	seen := map[object.Ref]bool{}
	for _, state := range states {
		for ref := range state {
			if key := [2]string{ref.Kind, ref.Name}; !seen[ref] {
				r.byName[key], seen[ref] = append(r.byName[key], ref), true
			}
		}
	}
	return r
}

// named returns those of the known objects that an object names.
func (r references) named(obj *unstructured.Unstructured) (refs []object.Ref) {
	eachReference(obj, func(named object.Ref) {
		// Files give an object with no namespace the default one, also if its kind has none.
		anywhere := strings.HasSuffix(named.Kind, "Identity") || strings.HasSuffix(named.Kind, "InstanceClass")
		for _, ref := range r.byName[[2]string{named.Kind, named.Name}] {
			if ref.Namespace == cmp.Or(named.Namespace, obj.GetNamespace()) || ref.Namespace == "" || anywhere {
				refs = append(refs, ref)
			}
		}
	})
	return refs
}

// targetsOf returns the objects of the engines and their providers that an object names, known or not.
func targetsOf(obj *unstructured.Unstructured) (refs []object.Ref) {
	eachReference(obj, func(ref object.Ref) {
		ref.Group = cmp.Or(ref.Group, object.RefOf(obj).Group)
		if !strings.HasSuffix(ref.Kind, "InstanceClass") {
			ref.Namespace = cmp.Or(ref.Namespace, obj.GetNamespace())
		}
		if ref.Kind != "" && ref.Kind != "Secret" && BearsOnMachines(ref) {
			refs = append(refs, ref)
		}
	})
	return refs
}

// eachReference gives no more of a reference than its field has.
func eachReference(obj *unstructured.Unstructured, add func(object.Ref)) {
	for field, value := range obj.Object {
		if field != "metadata" && field != "status" {
			walkReferences(field, value, add)
		}
	}
	if isCluster(object.RefOf(obj)) {
		cluster, _ := capi.ReadClusterSpec(obj)
		add(cluster.ClassRef())
	}
}

// walkReferences takes any name that stands beside a kind for a reference, and any in a field that mentions a Secret.
func walkReferences(field string, value any, add func(object.Ref)) {
	implied := ""
	if strings.Contains(strings.ToLower(field), "secret") {
		implied = "Secret"
	}
	switch value := value.(type) {
	case string:
		add(object.Ref{Kind: implied, Name: value})
	case []any:
		for _, item := range value {
			walkReferences(field, item, add)
		}
	case map[string]any:
		if name, has := value["name"].(string); has {
			ref := object.ReadLocalRef(&unstructured.Unstructured{Object: value})
			namespace, _ := value["namespace"].(string)
			add(object.Ref{Group: ref.APIGroup, Kind: cmp.Or(ref.Kind, implied), Namespace: namespace, Name: name})
		}
		for below, each := range value {
			walkReferences(below, each, add)
		}
	}
}

// reached follows references from some objects. It stops at a pool, a control plane or a Cluster, since each
// of those answers for what it names itself.
func (r references) reached(state objects, from []object.Ref) (refs []object.Ref) {
	for pending := from; len(pending) > 0; pending = pending[1:] {
		ref := pending[0]
		if slices.Contains(refs, ref) {
			continue
		}
		if refs = append(refs, ref); state[ref] != nil && !isUser(ref) {
			pending = append(slices.Clip(pending), r.named(state[ref])...)
		}
	}
	return refs
}

func isUser(ref object.Ref) bool { return isPool(ref) || isCluster(ref) || capi.IsControlPlane(ref) }
