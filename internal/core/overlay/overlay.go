// Package overlay works out what an object becomes when a file is applied to it, and
// what then differs. It is pure.
//
// A field that the file lacks goes if it was applied before, and stays if a webhook or
// someone else has set it. The object's own record of who set what tells them apart.
package overlay

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nodemanager/node-manager/internal/core/object"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

type fields = map[string]any

// Apply returns what live becomes. Its status and its identity stay. With no record, as
// in a file, all of live counts as applied before.
func Apply(live, file *unstructured.Unstructured) *unstructured.Unstructured {
	claims := claimsOn(live, Authored(file))
	i := claims.applier()
	if recorded := recordOf(live); recorded != nil && (i < 0 || !claims[i].isServerSide()) {
		return applyRecorded(live, file, recorded)
	}
	return claims.apply(live, file, i)
}

// Alternatives returns, by the name of each way in which live has been applied before, what it becomes that way.
// Apply goes by the likeliest alone.
func Alternatives(live, file *unstructured.Unstructured) map[string]*unstructured.Unstructured {
	ways, claims := map[string]*unstructured.Unstructured{}, claimsOn(live, Authored(file))
	if recorded := recordOf(live); recorded != nil {
		ways["a client-side apply by kubectl or Helm"] = applyRecorded(live, file, recorded)
	}
	for i, each := range claims {
		// One that has little of the file has applied some other file.
		if each.isServerSide() && each.share > 0 && 2*each.share >= claims[claims.applier()].share {
			ways["a server-side apply as "+each.Manager] = claims.apply(live, file, i)
		}
	}
	return ways
}

// recordOf returns the file that was last applied client-side, or nil.
func recordOf(live *unstructured.Unstructured) *unstructured.Unstructured {
	recorded := &unstructured.Unstructured{}
	if utiljson.Unmarshal([]byte(live.GetAnnotations()[lastApplied]), &recorded.Object) != nil {
		return nil
	}
	object.FillEmptyMetadata(recorded)
	return recorded
}

// applyRecorded does as kubectl does without --server-side. It removes only what is in its own record, but sends
// each list whole. A provider's webhook may put back what it had added to one.
func applyRecorded(live, file, recorded *unstructured.Unstructured) *unstructured.Unstructured {
	// What is merged shares its parts with live.
	after := lay(live, file, Authored(recorded), nil).DeepCopy()
	removeWhole(after.Object["spec"], recorded.Object["spec"], file.Object["spec"])
	if recorded.GetLabels() != nil && file.GetLabels() == nil {
		after.SetLabels(withTracking(nil, after.GetLabels()))
	}
	if group := file.GroupVersionKind().Group; !strings.HasPrefix(group, "infrastructure.") &&
		!strings.HasPrefix(group, "bootstrap.") {
		replaceLists(after.Object["spec"], file.Object["spec"])
	}
	return after
}

// removeWhole takes out each object that has left the file, with the fields that others have set in it.
func removeWhole(merged, recorded, file any) {
	into, _ := merged.(fields)
	had, _ := recorded.(fields)
	given, isObject := file.(fields)
	for name, value := range had {
		if _, stays := given[name]; stays {
			removeWhole(into[name], value, given[name])
		} else if isObject {
			delete(into, name)
		}
	}
}

func replaceLists(merged, file any) {
	into, isObject := merged.(fields)
	given, _ := file.(fields)
	for name, value := range given {
		if _, isList := value.([]any); isList && isObject {
			into[name] = value
		} else {
			replaceLists(into[name], value)
		}
	}
}

// Patch is Apply that removes nothing.
func Patch(live, file *unstructured.Unstructured) *unstructured.Unstructured {
	return lay(live, file, nil, nil)
}

// Replace is Apply that keeps nothing of what others have set.
func Replace(live, file *unstructured.Unstructured) *unstructured.Unstructured {
	return lay(live, file, Authored(live), nil)
}

// tracking marks what deploy tools add to an object as they apply it, and so will add again.
var tracking = regexp.MustCompile(
	`^([\w.]*(fluxcd\.io|argoproj\.io|helm\.sh|k14s\.io)/|app\.kubernetes\.io/(instance|managed-by)$)`)

func withTracking(merged, live map[string]string) map[string]string {
	maps.DeleteFunc(live, func(key, _ string) bool { return !tracking.MatchString(key) })
	return labels.Merge(live, merged)
}

func lay(live, file *unstructured.Unstructured, mine any, theirs []any) *unstructured.Unstructured {
	after := live.DeepCopy()
	after.SetGroupVersionKind(file.GroupVersionKind())
	merged, _ := merge(Authored(live), Authored(file), mine, theirs).(fields)
	maps.DeleteFunc(after.Object, func(name string, _ any) bool { return isContent(name) })
	for name, value := range merged {
		if isContent(name) {
			after.Object[name] = value
		}
	}
	metadata := unstructured.Unstructured{Object: merged}
	after.SetLabels(withTracking(metadata.GetLabels(), live.GetLabels()))
	after.SetAnnotations(withTracking(metadata.GetAnnotations(), live.GetAnnotations()))
	return after
}

func isContent(field string) bool {
	return !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, field)
}

// Authored is the part of an object that people write: its content, labels and annotations.
func Authored(obj *unstructured.Unstructured) map[string]any {
	authored := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	maps.DeleteFunc(authored.Object, func(name string, _ any) bool { return !isContent(name) })
	annotations := obj.GetAnnotations()
	delete(annotations, lastApplied)
	authored.Object["metadata"] = fields{}
	if len(obj.GetLabels()) > 0 {
		authored.SetLabels(obj.GetLabels())
	}
	if len(annotations) > 0 {
		authored.SetAnnotations(annotations)
	}
	return authored.Object
}

func holds(value, part any) bool {
	return !slices.ContainsFunc(Diff(value, part), func(d Difference) bool { return !isEmpty(d.To) })
}

func merge(live, file, mine any, theirs []any) any {
	if reflect.DeepEqual(file, mine) && holds(live, file) {
		return live
	}
	liveParts, fileParts := split(live), split(file)
	if liveParts.values == nil || fileParts.values == nil || liveParts.key != fileParts.key {
		return file
	}
	merged := parts{key: fileParts.key, values: fields{}}
	for _, name := range union(fileParts, liveParts) {
		value, own, others := liveParts.values[name], split(mine).values[name], below(theirs, name)
		// A null in the file removes the field, whoever has set it.
		if wanted, given := fileParts.values[name]; given && wanted == nil {
			continue
		} else if given {
			value = merge(value, wanted, own, others)
		} else {
			value = remainder(value, own, others, merged.key != "")
		}
		if value != nil {
			merged.names, merged.values[name] = append(merged.names, name), value
		}
	}
	return merged.join()
}

// remainder is what is left of a value that the file no longer has. A list's item goes with its defaults.
func remainder(live, mine any, theirs []any, isItem bool) any {
	object, isObject := live.(fields)
	switch {
	case mine == nil:
		return live
	case isObject && (!isItem || len(theirs) > 0):
		if left, _ := merge(object, fields{}, mine, theirs).(fields); len(left) > 0 {
			return left
		}
		return nil
	case len(theirs) == 0:
		return nil
	default:
		return live
	}
}

func below(values []any, name string) (parts []any) {
	for _, value := range values {
		if part := split(value).values[name]; part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}
