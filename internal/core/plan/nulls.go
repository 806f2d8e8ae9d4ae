package plan

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// storingNulls returns the input as it is if each key with no value is stored. A client-side apply drops such a key,
// which a chart prints for an unset value, and a server-side apply may keep it.
func storingNulls(input Input) (stored Input, differs bool) {
	var inFiles, inObjects bool
	input.Files, inFiles = withNullsStored(input.Files)
	input.Objects, inObjects = withNullsStored(input.Objects)
	return input, inFiles || inObjects
}

// eitherWay takes the plans that drop and that store such keys, and doubts each roll on which they disagree.
func eitherWay(dropped, stored []Change) (changes []Change) {
	doubt := func(change Change, way string) []Change {
		change.Replaced, change.Deleted = 0, 0
		return change.with(Unknown, change.Machines, "a key has or had no value, and if an apply %s it, %s; "+
			"give each key a value, or leave it out", way, change.Why)
	}
	for _, change := range dropped {
		if change.Action == Roll && !isTold(change, stored) {
			changes = append(changes, doubt(change, "drops")...)
		} else {
			changes = append(changes, change)
		}
	}
	for _, change := range stored {
		if (change.Action == Roll || change.Action == Unknown) && !isTold(change, dropped) {
			changes = append(changes, doubt(change, "stores")...)
		}
	}
	return changes
}

// leftBlank has a change for each pool of MCM whose template has an empty annotation that its file lacks. MCM comes to
// own one that was applied with no value, and yet a server-side apply removes it together with its map.
func (p *planner) leftBlank() (changes []Change) {
	templateAnnotations := func(pool *unstructured.Unstructured) map[string]any {
		found, _, _ := unstructured.NestedMap(pool.Object, "spec", "template", "metadata", "annotations")
		return found
	}
	for ref, file := range p.files {
		if !p.Live || !isPool(ref) || ref.Group != kinds.MCM || p.before[ref] == nil || isFragment(file) ||
			templateAnnotations(file) != nil ||
			!slices.ContainsFunc(appliersOf(p.before[ref]), func(by string) bool { return by != clientSide }) {
			continue
		}
		for key, value := range templateAnnotations(p.after[ref]) {
			if value == "" {
				changes = append(changes, p.rowFor(ref).with(Unknown, p.machinesIn(ref), "its template has the empty "+
					"annotation %s, and its machines are replaced if the apply removes that", key)...)
			}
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
