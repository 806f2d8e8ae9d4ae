package apply

import (
	"fmt"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Action is what happened to an object.
type Action string

// The actions.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
	Deleted    Action = "deleted"
	Kept       Action = "kept"
)

// Result is what one write did, or would do.
type Result struct {
	Object object.VersionedRef
	Action Action
	// Diff is a unified diff of the object.
	Diff string
}

// String reads as kubectl's output does, and adds the namespace.
func (r Result) String() string {
	line := fmt.Sprintf("%s/%s %s", strings.ToLower(r.Object.GroupKind().String()), r.Object.Name, r.Action)
	if r.Object.Namespace != "" {
		line += " (namespace " + r.Object.Namespace + ")"
	}
	return line
}

// compared takes two states of an object, of which nil is none.
func compared(ref object.VersionedRef, before, after *unstructured.Unstructured) Result {
	result := Result{Object: ref, Action: Configured}
	// It writes to memory, and so cannot fail.
	result.Diff, _ = difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: configured(before), B: configured(after), FromFile: "live " + ref.String(), ToFile: "next " + ref.String(),
		Context: 3,
	})
	switch {
	case before == nil:
		result.Action = Created
	case after == nil:
		result.Action = Deleted
	case result.Diff == "":
		result.Action = Unchanged
	}
	return result
}

// configured returns the object's lines, without what changes although nobody has configured anything.
func configured(obj *unstructured.Unstructured) []string {
	if obj == nil {
		return nil
	}
	obj = obj.DeepCopy()
	obj.SetGeneration(0)
	obj.SetManagedFields(nil)
	obj.SetResourceVersion("")
	delete(obj.Object, "status")
	// It came from JSON, so it can be encoded.
	encoded, _ := text.YAML(obj.Object)
	return difflib.SplitLines(strings.TrimSuffix(string(encoded), "\n"))
}
