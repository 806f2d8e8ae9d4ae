package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/kinds"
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
	add := func(kind, namespace, name string) {
		// Files give an object with no namespace the default one, also if its kind has none.
		anywhere := strings.HasSuffix(kind, "Identity") || strings.HasSuffix(kind, "InstanceClass")
		for _, ref := range r.byName[[2]string{kind, name}] {
			if ref.Namespace == cmp.Or(namespace, obj.GetNamespace()) || ref.Namespace == "" || anywhere {
				refs = append(refs, ref)
			}
		}
	}
	for field, value := range obj.Object {
		if field != "metadata" && field != "status" {
			walkReferences(field, value, add)
		}
	}
	if isCluster(object.RefOf(obj)) {
		cluster, _ := capi.ReadClusterSpec(obj)
		add(kinds.ClusterClass.Name, cluster.ClassRef().Namespace, cluster.ClassRef().Name)
	}
	return refs
}

// walkReferences takes any name that stands beside a kind for a reference, and any in a field that mentions a Secret.
func walkReferences(field string, value any, add func(kind, namespace, name string)) {
	implied := ""
	if strings.Contains(strings.ToLower(field), "secret") {
		implied = "Secret"
	}
	switch value := value.(type) {
	case string:
		add(implied, "", value)
	case []any:
		for _, item := range value {
			walkReferences(field, item, add)
		}
	case map[string]any:
		kind, _ := value["kind"].(string)
		namespace, _ := value["namespace"].(string)
		if name, has := value["name"].(string); has {
			add(cmp.Or(kind, implied), namespace, name)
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
