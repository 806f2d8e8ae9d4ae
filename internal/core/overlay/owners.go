package overlay

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/nodemanager/node-manager/internal/core/object"
)

var deployTool = regexp.MustCompile(`^(kubectl|helm|argocd|kapp)`)

// owners returns the parts of live that the file's applier has set, and those that others have.
// The applier is whoever owns most of what the file has.
func owners(
	live *unstructured.Unstructured, wanted fields,
) (mine any, theirs []any, applier metav1.ManagedFieldsEntry) {
	// The applier also owns an empty object that it has sent, and that a webhook has dropped.
	content, most := merge(wanted, Authored(live), nil, nil), -1
	for _, entry := range live.GetManagedFields() {
		owned := object.Owned(entry)
		if owned.Empty() || entry.Subresource == "status" {
			continue
		}
		part := project(content, Authored(live), owned)
		share := len(slices.DeleteFunc(Diff(nil, project(wanted, nil, owned)), Difference.Empty))
		// A controller may have filled in all there is of an object whose file has next to nothing.
		if share == 0 && entry.Operation != metav1.ManagedFieldsOperationApply &&
			!deployTool.MatchString(entry.Manager) {
			most = max(most, 0)
		} else if (share > most || applier.Manager == "") && entry.Subresource == "" {
			mine, part, most, applier = part, mine, share, entry
		}
		theirs = append(theirs, part)
	}
	if most < 0 {
		mine, theirs = Authored(live), nil
	}
	// Whoever merely created it, and a dump with no record, may have these from a default or from the autoscaler.
	if part, is := mine.(fields); is && live.GetUID() != "" &&
		applier.Operation != metav1.ManagedFieldsOperationApply && !strings.HasPrefix(applier.Manager, "helm") {
		part = runtime.DeepCopyJSON(part)
		unstructured.RemoveNestedField(part, "spec", "replicas")
		unstructured.RemoveNestedField(part, "spec", "selector")
		mine = part
	}
	return mine, theirs, applier
}

// project cuts a value down to a set of managed fields. The library's own extraction needs the object's
// schema, which files do not have. What is owned as a whole is taken as it is stored, if it is.
func project(whole, stored any, owned *fieldpath.Set) any {
	if owned.Empty() && stored != nil {
		return stored
	} else if owned.Empty() {
		return whole
	}
	storedFields, _ := stored.(fields)
	storedItems, _ := stored.([]any)
	object, _ := whole.(fields)
	items, isList := whole.([]any)
	ownedFields, ownedItems := fields{}, []any{}
	for name, field := range object {
		if step := (fieldpath.PathElement{FieldName: &name}); owned.Members.Has(step) ||
			!owned.WithPrefix(step).Empty() {
			ownedFields[name] = project(field, storedFields[name], owned.WithPrefix(step))
		}
	}
	for _, item := range items {
		if step, is := stepTo(item, owned); is {
			var storedItem any
			if i := slices.IndexFunc(storedItems, func(other any) bool { return identifies(step, other) }); i >= 0 {
				storedItem = storedItems[i]
			}
			ownedItems = append(ownedItems, project(item, storedItem, owned.WithPrefix(step)))
		}
	}
	switch {
	case isList:
		return ownedItems
	case object != nil:
		return ownedFields
	default:
		return whole
	}
}

// stepTo finds an item of a list among its managed fields.
func stepTo(item any, owned *fieldpath.Set) (found fieldpath.PathElement, is bool) {
	find := func(step fieldpath.PathElement) {
		if identifies(step, item) {
			found, is = step, true
		}
	}
	owned.Members.Iterate(find)
	owned.Children.Iterate(find)
	return found, is
}

// identifies reports whether a step of a managed path leads to that item of a list.
func identifies(step fieldpath.PathElement, item any) bool {
	if step.Key == nil {
		return step.Value != nil && value.Equals(*step.Value, value.NewValueInterface(item))
	}
	object, _ := item.(fields)
	return !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(object[key.Name]))
	})
}

// inAnyVersion is what an applier may own whose claims are in another API version, where fields have other paths.
// That is everything, but for the fields that have one path in all versions.
func inAnyVersion(live *unstructured.Unstructured, claimed any) any {
	all, owned := runtime.DeepCopyJSON(Authored(live)), split(claimed).values
	all["metadata"] = owned["metadata"]
	for _, name := range []string{"replicas", "selector", "paused"} {
		if split(owned["spec"]).values[name] == nil {
			unstructured.RemoveNestedField(all, "spec", name)
		}
	}
	return all
}
