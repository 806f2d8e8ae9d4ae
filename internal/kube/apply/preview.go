package apply

import (
	"context"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Preview returns, as a unified diff, what Apply would change. It writes nothing.
func (a *Applier) Preview(ctx context.Context, objects []*unstructured.Unstructured, options Options) (diff string, err error) {
	for _, obj := range order.ForApply(objects) {
		before, err := a.Get(ctx, object.VersionedRefOf(obj))
		if err != nil {
			return "", err
		}
		// A new object is shown as it is: its namespace may not exist yet.
		after := obj.DeepCopy()
		if before != nil && options.CreateOnly != nil && options.CreateOnly(object.VersionedRefOf(obj)) {
			continue
		} else if before != nil {
			after, err = a.TryApply(ctx, obj, FieldManager)
		}
		if err != nil {
			return "", err
		}
		diff += Diff(object.VersionedRefOf(obj), before, after)
	}
	return diff, nil
}

// Diff compares two states of an object. Nil is none.
func Diff(ref object.VersionedRef, before, after *unstructured.Unstructured) string {
	lines := func(obj *unstructured.Unstructured) []string {
		if obj == nil {
			return nil
		}
		obj = obj.DeepCopy()
		obj.SetGeneration(0)
		// Neither this nor the diff can fail: the object came from JSON, and the writer is memory.
		encoded, _ := text.YAML(content(obj))
		return difflib.SplitLines(string(encoded[:len(encoded)-1]))
	}
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: lines(before), B: lines(after), FromFile: "live " + ref.String(), ToFile: "next " + ref.String(), Context: 3})
	return diff
}
