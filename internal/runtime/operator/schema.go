package operator

import (
	"errors"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// allowPlaceholders lets the runtime hold a placeholder in the place of each value that is lists. Those
// are then not validated. The hooks write them from Go types, and tests hold those to the whole
// schema on any input.
func allowPlaceholders(moduleDir string) error {
	file := filepath.Join(moduleDir, "openapi", "values.yaml")
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var schema map[string]any
	if err := yaml.Unmarshal(data, &schema); err != nil {
		return err
	}
	for _, key := range adapter.LargeKeys {
		if err := unstructured.SetNestedField(schema, map[string]any{"type": "string"}, "properties", "internal",
			"properties", key); err != nil {
			return err
		}
	}
	data, err = yaml.Marshal(schema)
	return errors.Join(err, os.WriteFile(file, data, 0o600))
}
