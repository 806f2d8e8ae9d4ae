package object

import (
	"bytes"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
)

// LastWritten is when a client that owns a field of the spec last wrote the object, or
// the zero time. The field may have changed earlier, and never later. kubectl leaves
// the managed fields out of a dump.
func LastWritten(obj *unstructured.Unstructured, field string) (last time.Time) {
	for _, owner := range ownersOf(obj, field) {
		if owner.Time != nil && owner.Time.After(last) {
			last = owner.Time.UTC()
		}
	}
	return last
}

// ContentWritten is LastWritten for all that is neither metadata nor status.
func ContentWritten(obj *unstructured.Unstructured) (last time.Time) {
	found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
	entries, _ := found.([]any)
	for _, each := range entries {
		entry, _ := each.(map[string]any)
		fields, _ := entry["fieldsV1"].(map[string]any)
		for name := range fields {
			if at := Time(entry["time"]); name != "f:metadata" && name != "f:status" && at.After(last) {
				last = at
			}
		}
	}
	return last
}

// Applied reports whether that manager's last server-side apply had a field of the spec that it still owns.
func Applied(obj *unstructured.Unstructured, manager, field string) bool {
	return slices.ContainsFunc(ownersOf(obj, field), func(owner metav1.ManagedFieldsEntry) bool {
		return owner.Manager == manager && owner.Operation == metav1.ManagedFieldsOperationApply
	})
}

// ownersOf returns the entries of the managed fields that have a field of the spec, or some of it.
func ownersOf(obj *unstructured.Unstructured, field string) []metav1.ManagedFieldsEntry {
	path := fieldpath.MakePathOrDie("spec", field)
	return slices.DeleteFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return !Covers(Owned(entry), path)
	})
}

// Owned is the set of an entry's fields. It is empty for an entry that cannot be read.
func Owned(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	owned := fieldpath.NewSet()
	if entry.FieldsV1 == nil || owned.FromJSON(bytes.NewReader(entry.FieldsV1.Raw)) != nil {
		return fieldpath.NewSet()
	}
	return owned
}

// Covers reports whether a set has the field at that path, or some of it.
func Covers(owned *fieldpath.Set, path fieldpath.Path) bool {
	below := owned
	for _, step := range path {
		below = below.WithPrefix(step)
	}
	return owned.Has(path) || !below.Empty()
}

// WrittenBy reports whether a manager that has that word in its name owns a field of the spec.
func WrittenBy(obj *unstructured.Unstructured, word, field string) bool {
	return slices.ContainsFunc(ownersOf(obj, field), func(owner metav1.ManagedFieldsEntry) bool {
		return strings.Contains(owner.Manager, word)
	})
}
