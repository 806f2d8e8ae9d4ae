package input

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// timeLayouts are RFC 3339 and what Python's YAML makes of it. That leaves out the zone for a time in UTC.
var timeLayouts = []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05"}

// readTimes puts the timestamps of an object that is judged into the one form that the API server writes.
// It returns a note for each that it cannot read.
func readTimes(obj *unstructured.Unstructured) (notes []string) {
	if kind := obj.GroupVersionKind().GroupKind(); !facts.Reads(kind) {
		return nil
	}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		items, _ := value.([]any)
		for i, item := range items {
			walk(fmt.Sprintf("%s[%d]", path, i), item)
		}
		fields, _ := value.(map[string]any)
		for name, field := range fields {
			switch {
			case name == "labels" || name == "annotations" || name == "fieldsV1" || field == nil:
			case !isTimeField(name):
				if holdsFields(field) {
					walk(path+"."+name, field)
				}
			case !readTime(fields, name):
				notes = append(notes, fmt.Sprintf("%s.%s: ignored %s, "+
					"which is not a timestamp such as 2026-01-02T15:04:05Z", path, name, object.Describe(field)))
			}
		}
	}
	walk("metadata", obj.Object["metadata"])
	walk("status", obj.Object["status"])
	return notes
}

func isTimeField(name string) bool {
	return strings.HasSuffix(name, "Timestamp") || strings.HasSuffix(name, "Time") || name == "time" ||
		name == "lastUpdated"
}

func holdsFields(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	default:
		return false
	}
}

func readTime(fields map[string]any, name string) bool {
	written, _ := fields[name].(string)
	for i, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, written); err == nil {
			if i > 0 {
				fields[name] = parsed.UTC().Format(time.RFC3339)
			}
			return true
		}
	}
	return object.Placeholder.MatchString(written)
}
