package main

import (
	"maps"
	"slices"

	"sigs.k8s.io/yaml"
)

// The module's schemas are the operator's, less all that a module which only observes has no use for.

type schema map[string]any

func (s schema) below(property string) schema {
	return s["properties"].(map[string]any)[property].(map[string]any)
}

func (s schema) keep(properties ...string) {
	maps.DeleteFunc(s["properties"].(map[string]any), func(name string, _ any) bool {
		return !slices.Contains(properties, name)
	})
}

func settingsSchema() ([]byte, error) {
	var settings schema
	if err := readYAML("openapi/config-values.yaml", &settings); err != nil {
		return nil, err
	}
	delete(settings, "definitions")
	settings.keep("machineNamespace", "capiController", "fleet", "monitoring")
	settings.below("fleet").keep("detail")
	settings.below("monitoring").keep("runbookURL")
	settings.below("machineNamespace")["description"] = "Where NodeGroups' pools live."
	settings.below("monitoring")["description"] = "The alerts."
	settings.below("fleet").below("detail")["description"] = "Summary leaves the list of pools out of the values. " +
		"Metrics still cover each one."
	// Deckhouse runs Cluster API itself, beside the pools.
	settings.below("capiController").below("namespace")["default"] = settings.below("machineNamespace")["default"]
	return yaml.Marshal(settings)
}

func valuesSchema() ([]byte, error) {
	var values schema
	if err := readYAML("openapi/values.yaml", &values); err != nil {
		return nil, err
	}
	values.below("internal").keep("machineControllerManagerEnabled", "capiControllerManagerEnabled", "unavailableKinds",
		"missingEvidence", "fleet", "clusterClassTotals", "clusterClasses")
	values["properties"].(map[string]any)["registry"] = schema{
		"description": "What Deckhouse puts here.", "type": "object", "additionalProperties": true,
	}
	return yaml.Marshal(values)
}
