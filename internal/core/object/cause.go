package object

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Cause is a controller's own words for a state, and when that began. Either may be unknown.
type Cause struct {
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// Time reads a timestamp. Anything else is the zero time.
func Time(value any) time.Time {
	text, _ := value.(string)
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed.UTC()
}

// Earliest returns the first of the times that are known.
func Earliest(times ...time.Time) (earliest time.Time) {
	for _, each := range times {
		if earliest.IsZero() || !each.IsZero() && each.Before(earliest) {
			earliest = each
		}
	}
	return earliest
}

// Message joins what controllers have said, on one line. It drops their bullets,
// and whatever another part already says.
func Message(parts ...string) string {
	var said []string
	for _, part := range parts {
		var lines []string
		for line := range strings.Lines(part) {
			if line = strings.TrimPrefix(strings.TrimSpace(line), "* "); line != "" {
				lines = append(lines, line)
			}
		}
		part = strings.ReplaceAll(strings.Join(lines, "; "), ":; ", ": ")
		if part != "" &&
			!slices.ContainsFunc(said, func(earlier string) bool { return strings.Contains(earlier, part) }) {
			said = append(said, part)
		}
	}
	return Clip(strings.ReplaceAll(strings.Join(said, "; "), ".; ", ". "))
}

// LastWritten is when a client that owns a field of the spec last wrote the object, or
// the zero time. The field may have changed earlier, and never later. kubectl leaves
// the managed fields out of a dump.
func LastWritten(obj *unstructured.Unstructured, field string) (last time.Time) {
	for _, owner := range ownersOf(obj, field) {
		if written := Time(owner["time"]); written.After(last) {
			last = written
		}
	}
	return last
}

// Applied reports whether that manager's last server-side apply had a field of the spec that it still owns.
func Applied(obj *unstructured.Unstructured, manager, field string) bool {
	return slices.ContainsFunc(ownersOf(obj, field), func(owner map[string]any) bool {
		return owner["manager"] == manager && owner["operation"] == "Apply"
	})
}

// ownersOf returns the entries of the managed fields that have a field of the spec.
func ownersOf(obj *unstructured.Unstructured, field string) (owners []map[string]any) {
	entries, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
	list, _ := entries.([]any)
	for _, entry := range list {
		fields, _ := entry.(map[string]any)
		if _, owns, _ := unstructured.NestedFieldNoCopy(fields, "fieldsV1", "f:spec", "f:"+field); owns {
			owners = append(owners, fields)
		}
	}
	return owners
}
