package openapi

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	servercel "k8s.io/apiserver/pkg/cel"
)

// The API server's limits on the estimated cost of one CEL rule, and of all in a schema.
const ruleCostLimit, schemaCostLimit = 10_000_000, 100_000_000

// Faults judges the schema itself, as Cluster API does that of a variable. Their
// paths lead into the schema.
func (s *Schema) Faults() []Fault {
	if errs := structural.ValidateStructural(nil, s.holding()); len(errs) > 0 {
		return faultsOf(errs)
	}
	// The library would run the rules in its own environment, so audit does that.
	ruleless := s.tree.DeepCopy()
	(&structural.Visitor{Structural: func(node *structural.Structural) bool {
		node.XValidations = nil
		return true
	}}).Visit(ruleless)
	errs, err := defaulting.ValidateDefaults(context.Background(), held, ruleless, false, true)
	if err != nil {
		errs = append(errs, invalid(held, "%v", err))
	}
	if len(errs) > 0 {
		return faultsOf(errs)
	}
	var a audit
	// Cluster API types the root as if it were a Kubernetes object.
	errs = a.node(s.props, place{path: held, declared: model.SchemaDeclType(s.tree, true), occurrences: 1})
	if a.cost > schemaCostLimit && len(errs) == 0 {
		errs = append(errs, tooCostly(held, "all its rules", a.cost, schemaCostLimit))
	}
	return faultsOf(errs)
}

func invalid(path *field.Path, format string, args ...any) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...))
}

func tooCostly(path *field.Path, what string, cost, limit float64) *field.Error {
	return invalid(path, "the estimated cost of %s is %.3g times the limit, which maxItems, "+
		"maxProperties and maxLength would lower", what, cost/limit)
}

type audit struct{ cost float64 }

// place is where a node stands in its schema.
type place struct {
	path     *field.Path
	declared *servercel.DeclType
	// occurrences is how many values it can have, or unbounded.
	occurrences float64
	inList      bool
}

const unbounded = -1

func (p place) property(name string) place {
	escaped, _ := servercel.Escape(name)
	child := place{p.path.Child("properties").Key(name), nil, p.occurrences, p.inList}
	if p.declared != nil && p.declared.Fields[escaped] != nil {
		child.declared = p.declared.Fields[escaped].Type
	}
	return child
}

func (p place) elements(name string, most *int64) place {
	child := place{p.path.Child(name), nil, unbounded, p.inList || name == "items"}
	if p.declared != nil {
		child.declared = p.declared.ElemType
	}
	if most != nil && p.occurrences != unbounded {
		child.occurrences = p.occurrences * float64(max(*most, 0))
	}
	return child
}

func (a *audit) node(props *apiextensions.JSONSchemaProps, at place) (errs field.ErrorList) {
	schema, err := fromProps(props)
	if err != nil {
		return field.ErrorList{invalid(at.path, "%v", err)}
	}
	if at.declared == nil && at.path != held {
		at.declared = model.SchemaDeclType(schema.tree, false)
	}
	samples := samplesOf(props, at.path)
	for _, sample := range samples {
		errs = append(errs, validation.ValidateCustomResource(sample.path, sample.value, schema.validator)...)
	}
	errs = append(errs, a.children(props, at)...)
	for i, rule := range props.XValidations {
		errs = append(errs, formOf(rule, schema.tree, at.path.Child("x-kubernetes-validations").Index(i))...)
	}
	if len(errs) == 0 && len(props.XValidations) > 0 {
		errs = a.rules(schema.tree, at)
	}
	if len(errs) > 0 {
		return errs
	}
	for _, sample := range samples {
		if len(props.XValidations) > 0 {
			errs = append(errs, schema.brokenRules(sample.path, "", schema.tree, sample.value, evaluation{})...)
		}
	}
	if props.Default != nil {
		errs = append(errs, schema.brokenRules(at.path.Child("default"), "", schema.tree, *props.Default,
			evaluation{unchanged: true})...)
	}
	return errs
}

type sample struct {
	path  *field.Path
	value any
}

func samplesOf(props *apiextensions.JSONSchemaProps, path *field.Path) (samples []sample) {
	if props.Example != nil {
		samples = append(samples, sample{path.Child("example"), *props.Example})
	}
	for i, choice := range props.Enum {
		if choice != nil {
			samples = append(samples, sample{path.Child("enum").Index(i), choice})
		}
	}
	return samples
}

func (a *audit) children(props *apiextensions.JSONSchemaProps, at place) (errs field.ErrorList) {
	if more := props.AdditionalProperties; more != nil && len(props.Properties) > 0 {
		errs = append(errs, invalid(at.path.Child("additionalProperties"), "it cannot stand beside properties"))
	} else if more != nil {
		errs = append(errs, a.node(more.Schema, at.elements("additionalProperties", props.MaxProperties))...)
	}
	for _, name := range slices.Sorted(maps.Keys(props.Properties)) {
		property := props.Properties[name]
		errs = append(errs, a.node(&property, at.property(name))...)
	}
	if props.Items != nil {
		errs = append(errs, a.node(props.Items.Schema, at.elements("items", props.MaxItems))...)
	}
	if props.Not != nil {
		errs = append(errs, a.node(props.Not, place{path: at.path.Child("not")})...)
	}
	for name, list := range map[string][]apiextensions.JSONSchemaProps{"allOf": props.AllOf, "anyOf": props.AnyOf,
		"oneOf": props.OneOf} {
		for i := range list {
			errs = append(errs, a.node(&list[i], place{path: at.path.Child(name).Index(i)})...)
		}
	}
	return errs
}

func formOf(rule apiextensions.ValidationRule, node *structural.Structural, path *field.Path) (errs field.ErrorList) {
	lines := func(text string) bool { return strings.ContainsAny(strings.TrimSpace(text), "\n\r") }
	for name, text := range map[string]string{"rule": rule.Rule, "message": rule.Message,
		"messageExpression": rule.MessageExpression, "fieldPath": rule.FieldPath} {
		if strings.TrimSpace(text) == "" && (text != "" || name == "rule") {
			errs = append(errs, invalid(path.Child(name), "it is blank"))
		}
	}
	if lines(rule.Message) || len(rule.Message) > 2048 || lines(rule.Rule) && rule.Message == "" {
		errs = append(errs, invalid(path.Child("message"),
			"a message is one line of at most 2,048 bytes, and a rule of several lines needs one"))
	}
	reasons := []apiextensions.FieldValueErrorReason{
		apiextensions.FieldValueInvalid, apiextensions.FieldValueForbidden, apiextensions.FieldValueRequired,
		apiextensions.FieldValueDuplicate,
	}
	if rule.Reason != nil && !slices.Contains(reasons, *rule.Reason) {
		errs = append(errs, field.NotSupported(path.Child("reason"), *rule.Reason, reasons))
	}
	if strings.TrimSpace(rule.FieldPath) != "" {
		if _, _, err := cel.ValidFieldPath(rule.FieldPath, node); err != nil {
			errs = append(errs, invalid(path.Child("fieldPath"), "%v", err))
		}
	}
	return errs
}

func (a *audit) rules(node *structural.Structural, at place) (errs field.ErrorList) {
	path := at.path.Child("x-kubernetes-validations")
	if at.declared == nil {
		return field.ErrorList{
			invalid(path, "Cluster API finds no type here to run rules on, "+
				"as at the top of any variable that is a list, or in a field with no type"),
		}
	}
	results, err := compile(node, at.declared)
	if err != nil {
		return field.ErrorList{invalid(path, "%v", err)}
	}
	for i, result := range results {
		rule, message := path.Index(i).Child("rule"), path.Index(i).Child("messageExpression")
		cost, messageCost := float64(result.MaxCost)*at.occurrences, float64(result.MessageExpressionMaxCost)
		if at.occurrences == unbounded {
			cost = float64(result.MaxCost) * float64(result.MaxCardinality)
		}
		switch a.cost += cost + messageCost; {
		case result.Error != nil:
			errs = append(errs, invalid(rule, "%s", result.Error.Detail))
		case result.MessageExpressionError != nil:
			errs = append(errs, invalid(message, "%s", result.MessageExpressionError.Detail))
		case result.UsesOldSelf && (at.inList || node.Items != nil):
			errs = append(errs, invalid(rule, "Cluster API gives no oldSelf to a list, or to what is in one"))
		case cost > ruleCostLimit:
			errs = append(errs, tooCostly(rule, "the rule", cost, ruleCostLimit))
		case messageCost > ruleCostLimit:
			errs = append(errs, tooCostly(message, "the expression", messageCost, ruleCostLimit))
		}
	}
	return errs
}
