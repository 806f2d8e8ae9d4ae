package lint

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/openapi"
)

func variableSchema(c *checker) {
	for i, variable := range c.Spec.Variables {
		path, before := item("spec.variables", i)+".schema.openAPIV3Schema", len(c.findings)
		if !c.known(path) {
			continue
		}
		rewrite(path, variable.Schema.OpenAPIV3Schema, func(path string, node *class.Schema) {
			if types := []string{"object", "array", "string", "integer", "number", "boolean"}; node.Type != "" &&
				!mayBeAmong(node.Type, types) {
				c.report(path+".type", "%q is not allowed; use one of %s", node.Type, strings.Join(types, ", "))
			}
			c.checkMetadata(path+".x-metadata", node.Metadata)
		})
		written, checkable := withoutOpenParts(variable.Schema.OpenAPIV3Schema)
		if !checkable || len(c.findings) > before {
			continue
		}
		schema, err := openapi.New(written)
		if err != nil {
			c.report(path, "%v; correct the schema", err)
			continue
		}
		for _, fault := range schema.Faults() {
			c.report(path+fault.Path, "%s; correct the schema, or its default", fault.Message)
		}
	}
}

// withoutOpenParts copies a schema without what placeholders leave open. It reports
// whether the rest can be checked.
func withoutOpenParts(schema class.Schema) (_ class.Schema, checkable bool) {
	checkable = true
	schema = rewrite("", schema, func(_ string, node *class.Schema) {
		names := slices.AppendSeq(slices.Clone(node.Required), maps.Keys(node.Properties))
		checkable = checkable && !hasPlaceholder(node.Type) && !slices.ContainsFunc(names, hasPlaceholder)
		for _, value := range []*any{&node.Default, &node.Example} {
			if holdsPlaceholder(*value) {
				*value = nil
			}
		}
		if holdsPlaceholder(node.Enum) {
			node.Enum = nil
		}
		if hasPlaceholder(node.Pattern) {
			node.Pattern = ""
		}
		node.Validations = slices.Clone(node.Validations)
		for i, v := range node.Validations {
			if hasPlaceholder(v.Rule + v.MessageExpression + v.FieldPath + v.Reason) {
				node.Validations[i] = class.Validation{Rule: "true"}
			}
		}
	})
	return schema, checkable
}

// rewrite copies a schema, and lets change alter each node of the copy.
func rewrite(path string, schema class.Schema, change func(path string, node *class.Schema)) class.Schema {
	change(path, &schema)
	for name, child := range map[string]**class.Schema{".items": &schema.Items,
		".additionalProperties": &schema.AdditionalProperties, ".not": &schema.Not} {
		if *child != nil {
			*child = ptr.To(rewrite(path+name, **child, change))
		}
	}
	schema.Properties = maps.Clone(schema.Properties)
	for name, property := range schema.Properties {
		schema.Properties[name] = rewrite(path+".properties."+name, property, change)
	}
	for name, list := range map[string]*[]class.Schema{".allOf": &schema.AllOf, ".anyOf": &schema.AnyOf,
		".oneOf": &schema.OneOf} {
		*list = slices.Clone(*list)
		for i, each := range *list {
			(*list)[i] = rewrite(item(path+name, i), each, change)
		}
	}
	return schema
}
