// Package settings reads what a user sets below nodeManager, and checks it
// against the module's schema.
package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

// Values are settings as they were written, which only the schema gives a shape.
type Values = map[string]any

// Layer is the settings from one place. A null in it unsets a key.
type Layer struct {
	// Source names the place, for messages.
	Source string
	Values Values
}

// FromFile reads a layer from each document of a YAML or JSON file.
func FromFile(file input.File) ([]Layer, error) {
	documents, err := input.Documents(file.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	var layers []Layer
	for _, document := range documents {
		values, ok := document.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%s: want settings as keys and values, got %s", file.Name, object.Describe(document))
		}
		layers = append(layers, newLayer(file.Name, values))
	}
	return layers, nil
}

// FromSet reads a layer from key=value pairs in the syntax of helm --set.
func FromSet(expression string) (Layer, error) {
	values, err := strvals.Parse(expression)
	if err != nil {
		return Layer{}, fmt.Errorf("--set %s: %w", expression, err)
	}
	return newLayer("--set "+expression, values), nil
}

// newLayer also takes settings that are wrapped in nodeManager, as Helm's are.
func newLayer(source string, values Values) Layer {
	if inner, wrapped := values[module.ValuesKey]; wrapped && len(values) == 1 {
		if section, ok := inner.(map[string]any); ok || inner == nil {
			values = section
		}
	}
	return Layer{Source: source, Values: values}
}

// Merge lays the layers over each other and validates the result, so a later
// layer may correct an earlier one. An error names the layer behind each fault.
func Merge(layers ...Layer) (Values, error) {
	merged, err := mergeBySchema(layers)
	if err != nil {
		return nil, err
	}
	read, err := Read(merged)
	return merged, cmp.Or(err, read.Autoscaler.Validate())
}

// Check is for layers that will be laid over others, and so need not be whole.
func Check(layers ...Layer) error {
	_, err := mergeBySchema(layers)
	return err
}

func mergeBySchema(layers []Layer) (_ Values, err error) {
	merged := Values{}
	var faults []string
	sources := map[string]string{}
	for _, layer := range layers {
		if merged, err = asJSON(overlay(merged, layer.Values)); err != nil {
			return nil, fmt.Errorf("%s: %w", layer.Source, err)
		}
		faults = faultsOf(merged)
		for _, fault := range faults {
			sources[fault] = cmp.Or(sources[fault], layer.Source)
		}
	}
	for i, fault := range faults {
		faults[i] = sources[fault] + ": " + fault
	}
	if len(faults) > 0 {
		return nil, errors.New(strings.Join(faults, "; "))
	}
	return merged, nil
}

func overlay(base, top map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	for key, value := range top {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			below, _ := merged[key].(map[string]any)
			merged[key] = overlay(below, value)
		default:
			merged[key] = value
		}
	}
	return merged
}

// asJSON gives numbers the type that they have in the runtime.
func asJSON(values map[string]any) (Values, error) {
	encoded, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	var decoded Values
	err = json.Unmarshal(encoded, &decoded)
	return decoded, err
}

// DecidesProvisioning reports whether the settings say whether it is on, and do not merely default to off.
func DecidesProvisioning(values Values) bool {
	provisioning, _ := values["provisioning"].(Values)
	return provisioning["enabled"] != nil
}

// DecidesDeletion reports whether they give the deletion policy.
func DecidesDeletion(values Values) bool {
	provisioning, _ := values["provisioning"].(Values)
	return provisioning["deletionPolicy"] != nil
}

// Read decodes valid settings, with their defaults.
func Read(values Values) (read derive.Settings, err error) {
	err = object.Decode(WithDefaults(values), &read)
	return read, err
}
