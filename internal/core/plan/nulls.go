package plan

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// storedNulls has a change for each pool that loses machines only if a key with no value is stored. A client-side
// apply drops such a key, which a chart prints for an unset value, and a server-side apply may keep it.
func storedNulls(input Input, planned []Change) (changes []Change) {
	files, inFiles := withNullsStored(input.Files)
	objects, inObjects := withNullsStored(input.Objects)
	if !inFiles && !inObjects {
		return nil
	}
	input.Files, input.Objects = files, objects
	stored, _ := newPlanner(input).plan()
	for _, change := range stored {
		if change.Action == Roll && !isTold(change, planned) {
			change.Replaced, change.Deleted = 0, 0
			changes = append(changes, change.with(Unknown, change.Machines, "a key has or had no value, and if a "+
				"server-side apply stores it, %s; give each key a value, or leave it out", change.Why)...)
		}
	}
	return changes
}

// withNullsStored returns the objects with an empty text in the place of each null that may be stored.
func withNullsStored(objects []*unstructured.Unstructured) (stored []*unstructured.Unstructured, found bool) {
	stored = slices.Clone(objects)
	for i, obj := range objects {
		ref := object.RefOf(obj)
		if !isPool(ref) && !isCluster(ref) && !isClass(ref) && !capi.IsControlPlane(ref) {
			continue
		}
		if filled := obj.DeepCopy(); fillNulls(filled.Object, false) {
			stored[i], found = filled, true
		}
	}
	return stored, found
}

// freeForm matches the fields whose keys are the user's own. Anywhere else a null is the same as no field.
var freeForm = regexp.MustCompile(`^(labels|annotations|value|\w*[eE]xtraArgs)$`)

func fillNulls(value any, isFree bool) (found bool) {
	items, _ := value.([]any)
	for _, item := range items {
		found = fillNulls(item, isFree) || found
	}
	fields, _ := value.(map[string]any)
	for name, field := range fields {
		switch field.(type) {
		case nil:
			if isFree {
				fields[name], found = "", true
			}
		case map[string]any, []any:
			found = fillNulls(field, isFree || freeForm.MatchString(name)) || found
		}
	}
	return found
}
