package settings

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-openapi/spec"
	"github.com/go-openapi/strfmt"
	"github.com/go-openapi/validate"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	nodemanager "github.com/nodemanager/node-manager"
	"github.com/nodemanager/node-manager/internal/core/module"
)

// Schema is openapi/config-values.yaml, read as addon-operator reads it: an object
// has no other keys than its own unless it says so. A test holds the two alike.
var Schema = sync.OnceValue(func() *spec.Schema {
	schema := &spec.Schema{}
	data, err := nodemanager.Files.ReadFile("openapi/config-values.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, schema)
	}
	if err == nil {
		err = spec.ExpandSchema(schema, schema, nil)
	}
	if err != nil {
		panic("the embedded schema is broken: " + err.Error())
	}
	closeObjects(schema)
	return schema
})

func closeObjects(schema *spec.Schema) {
	if schema.AdditionalProperties == nil {
		schema.AdditionalProperties = &spec.SchemaOrBool{}
	}
	for name, property := range schema.Properties {
		closeObjects(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		closeObjects(schema.Items.Schema)
	}
}

// faultsOf returns a sentence for each thing that is wrong.
func faultsOf(values Values) (faults []string) {
	wording := strings.NewReplacer(module.ValuesKey+".", "", " in body", "", "is a forbidden property",
		"is not a known setting")
	for _, fault := range validate.NewSchemaValidator(Schema(), nil, module.ValuesKey,
		strfmt.Default).Validate(values).Errors {
		faults = append(faults, wording.Replace(fault.Error()))
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

// WithDefaults returns a copy of valid settings with every default filled in.
func WithDefaults(values Values) Values {
	filled := overlay(nil, values)
	fill(filled, Schema())
	return filled
}

func fill(values Values, schema *spec.Schema) {
	for name, property := range schema.Properties {
		if _, set := values[name]; !set && property.Default != nil {
			values[name] = runtime.DeepCopyJSONValue(property.Default)
		}
		if below, ok := values[name].(Values); ok {
			fill(below, &property)
		}
	}
}
