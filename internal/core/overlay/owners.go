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

// claim is the part of an object that one field manager has set.
type claim struct {
	metav1.ManagedFieldsEntry
	part any
	// share counts the fields of the file that it has.
	share int
}

func (c claim) isServerSide() bool {
	return c.Operation == metav1.ManagedFieldsOperationApply && c.Subresource == ""
}

type claims []claim

func claimsOn(live *unstructured.Unstructured, wanted fields) (all claims) {
	// The applier also owns an empty object that it has sent, and that a webhook has dropped.
	content := merge(wanted, Authored(live), nil, nil)
	for _, entry := range live.GetManagedFields() {
		if owned := object.Owned(entry); !owned.Empty() && entry.Subresource != "status" {
			share := len(slices.DeleteFunc(Diff(nil, project(wanted, nil, owned)), Difference.Empty))
			all = append(all, claim{entry, project(content, Authored(live), owned), share})
		}
	}
	return all
}

// applier is the index of whoever owns most of what the file has, or -1.
func (all claims) applier() int {
	most := -1
	for i, each := range all {
		// A controller may have filled in all there is of an object whose file has next to nothing.
		isController := each.share == 0 && !each.isServerSide() && !deployTool.MatchString(each.Manager)
		if !isController && each.Subresource == "" && (most < 0 || each.share > all[most].share) {
			most = i
		}
	}
	return most
}

// apply returns what live becomes if the manager with that index applies the file. It is -1 for a new one.
func (all claims) apply(live, file *unstructured.Unstructured, index int) *unstructured.Unstructured {
	var applier claim
	var theirs []any
	for i, each := range all {
		if i == index {
			applier = each
		} else {
			theirs = append(theirs, each.part)
		}
	}
	mine := applier.part
	if len(all) == 0 {
		mine = Authored(live)
	}
	// Whoever merely created it, and a dump with no record, may have these from a default or from the autoscaler.
	if part, is := mine.(fields); is && live.GetUID() != "" && !applier.isServerSide() &&
		!strings.HasPrefix(applier.Manager, "helm") {
		part = runtime.DeepCopyJSON(part)
		unstructured.RemoveNestedField(part, "spec", "replicas")
		unstructured.RemoveNestedField(part, "spec", "selector")
		mine = part
	}
	if applier.isServerSide() && applier.APIVersion != "" && applier.APIVersion != file.GetAPIVersion() {
		mine = inAnyVersion(live, mine)
	}
	return lay(live, file, mine, theirs)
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
