// Package openapi judges values, and schemas themselves, with the API server's own
// code. It is pure.
package openapi

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Fault is one way in which a value fails its schema.
type Fault struct {
	// Path leads from the value, and is empty or opens with a dot or a bracket.
	Path, Message string
	Kind          FaultKind
}

// FaultKind tells apart the faults that callers treat differently.
type FaultKind int

// The kinds.
const (
	Invalid FaultKind = iota
	UnknownField
	NotAChoice
	// Missing is a required field.
	Missing
)

// Schema is ready to judge values. It is not safe for concurrent use.
type Schema struct {
	props     *apiextensions.JSONSchemaProps
	tree      *structural.Structural
	validator validation.SchemaValidator
	// compiled has the CEL rules of each node that has been needed, by its path.
	compiled map[string][]cel.CompilationResult
}

// New takes whatever encodes as the JSON of an OpenAPI schema.
func New(definition any) (*Schema, error) {
	var versioned apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	encoded, err := json.Marshal(definition)
	if err == nil {
		err = json.Unmarshal(encoded, &versioned)
	}
	if err == nil {
		err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&versioned, &props, nil)
	}
	if err != nil {
		return nil, err
	}
	return fromProps(&props)
}

func fromProps(props *apiextensions.JSONSchemaProps) (s *Schema, err error) {
	s = &Schema{props: props, compiled: map[string][]cel.CompilationResult{}}
	if s.tree, err = structural.NewStructural(props); err == nil {
		s.validator, _, err = validation.NewSchemaValidator(props)
	}
	return s, err
}

// holder is the field in which a value is put, since most of the library wants an object.
const holder = "held"

var held = field.NewPath(holder)

func (s *Schema) holding() *structural.Structural {
	return &structural.Structural{
		Generic: structural.Generic{Type: "object"}, Properties: map[string]structural.Structural{holder: *s.tree},
	}
}

// Defaulted returns a copy of the value with its defaults. Nil takes the schema's own.
func (s *Schema) Defaulted(value any) any {
	wrapped := map[string]any{holder: runtime.DeepCopyJSONValue(value)}
	defaulting.Default(wrapped, s.holding())
	return wrapped[holder]
}

// Check judges a value as it is, with no defaults.
func (s *Schema) Check(value any) []Fault { return s.check(value, false) }

func (s *Schema) check(value any, isObject bool) []Fault {
	pruned := runtime.DeepCopyJSONValue(value)
	var faults []Fault
	// At the top, the library passes over the fields that every object has.
	subject, tree, prefix := any(map[string]any{holder: pruned}), s.holding(), ""
	if isObject {
		subject, tree, prefix = pruned, s.tree, holder+"."
	}
	for _, path := range pruning.PruneWithOptions(subject, tree, isObject,
		structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		faults = append(faults, Fault{
			strings.TrimPrefix(prefix+path, holder), "the schema has no such field", UnknownField,
		})
	}
	errs := append(validation.ValidateCustomResource(held, value, s.validator),
		listtype.ValidateListSetsAndMaps(nil, s.holding(), map[string]any{holder: value})...)
	// The rules take it for granted that the value fits.
	if len(errs) == 0 {
		errs = s.brokenRules(held, "", s.tree, pruned, evaluation{isObject: isObject})
	}
	return append(faults, faultsOf(errs)...)
}

var (
	repeatedPath = regexp.MustCompile(`\S* in body `)
	propertyKey  = regexp.MustCompile(`properties\[([^\]]*)\]`)
)

func faultsOf(errs field.ErrorList) (faults []Fault) {
	for _, err := range errs {
		path := strings.TrimPrefix(strings.TrimPrefix(err.Field, "properties["+holder+"]"), holder)
		fault := Fault{Path: propertyKey.ReplaceAllString(strings.ReplaceAll(path, ".[", "["), "properties.$1")}
		fault.Message, _, _ = strings.Cut(describe(err), "\n")
		fault.Kind = map[field.ErrorType]FaultKind{field.ErrorTypeNotSupported: NotAChoice,
			field.ErrorTypeRequired: Missing}[err.Type]
		faults = append(faults, fault)
	}
	return faults
}

func describe(err *field.Error) string {
	detail := repeatedPath.ReplaceAllString(err.Detail, "")
	_, omitted := err.BadValue.(field.OmitValueType)
	switch {
	case err.Type == field.ErrorTypeNotSupported:
		choices := strings.NewReplacer(`"`, "", "supported values: ", "").Replace(detail)
		return object.Describe(err.BadValue) + " is not one of " + choices
	case err.Type == field.ErrorTypeDuplicate:
		return "an earlier item has the same key"
	case err.Type == field.ErrorTypeRequired:
		return cmp.Or(detail, "it is required")
	case err.Type == field.ErrorTypeInvalid && !omitted && strings.HasPrefix(detail, "should "):
		return object.Describe(err.BadValue) + " " + detail
	default:
		return cmp.Or(detail, err.ErrorBody())
	}
}
