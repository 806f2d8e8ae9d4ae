package openapi

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/blang/semver/v4"
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	servercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"
)

// celEnvironment is that of Kubernetes 1.35, as Cluster API has it. Our libraries end
// at 1.32, and cel.NewValidator takes no other environment, so rules are run here.
var celEnvironment = sync.OnceValue(func() *environment.EnvSet {
	withFlag := []*celgo.Type{celgo.StringType, celgo.BoolType}
	env, err := environment.MustBaseEnvSet(version.MajorMinor(1, 32), true).Extend(environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0),
		EnvOptions: []celgo.EnvOption{
			ext.Lists(), library.SemverLib(),
			celgo.Function("semver",
				celgo.Overload("string_bool_to_semver", withFlag, servercel.SemverType, celgo.BinaryBinding(toSemver))),
			celgo.Function("isSemver", celgo.Overload("is_semver_string_bool", withFlag, celgo.BoolType,
				celgo.BinaryBinding(func(text, tolerant ref.Val) ref.Val {
					return types.Bool(!types.IsError(toSemver(text, tolerant)))
				}))),
		},
	})
	utilruntime.Must(err)
	return env
})

func toSemver(text, tolerant ref.Val) ref.Val {
	parse := semver.Parse
	if tolerant == types.True {
		parse = semver.ParseTolerant
	}
	written, _ := text.Value().(string)
	parsed, err := parse(written)
	if err != nil {
		return types.WrapErr(err)
	}
	return servercel.Semver{Version: parsed}
}

func compile(node *structural.Structural, declared *servercel.DeclType) ([]cel.CompilationResult, error) {
	return cel.Compile(node, declared, celconfig.PerCallLimit, celEnvironment(), cel.NewExpressionsEnvLoader())
}

type evaluation struct {
	isObject bool
	// unchanged also runs the rules about updates, with the value as its own predecessor.
	unchanged bool
}

// brokenRules runs the rules at and below a node, which key identifies in the schema.
func (s *Schema) brokenRules(
	path *field.Path, key string, node *structural.Structural, value any, how evaluation,
) (errs field.ErrorList) {
	if node == nil || value == nil {
		return nil
	}
	if len(node.XValidations) > 0 {
		errs = s.runRules(path, key, node, value, how)
	}
	how.isObject = false
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			errs = append(errs, s.brokenRules(path.Index(i), key+"[]", node.Items, item, how)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if property, listed := node.Properties[name]; listed {
				errs = append(errs, s.brokenRules(path.Child(name), key+"."+name, &property, value[name], how)...)
			} else if more := node.AdditionalProperties; more != nil {
				errs = append(errs, s.brokenRules(path.Child(name), key+"{}", more.Structural, value[name], how)...)
			}
		}
	}
	return errs
}

// runRules passes over a rule that does not compile: that is a fault of the schema.
func (s *Schema) runRules(
	path *field.Path, key string, node *structural.Structural, value any, how evaluation,
) (errs field.ErrorList) {
	if how.isObject || node.XEmbeddedResource {
		node = model.WithTypeAndObjectMeta(node)
	}
	if s.compiled[key] == nil {
		s.compiled[key], _ = compile(node, model.SchemaDeclType(node, false))
	}
	self := cel.UnstructuredToVal(value, node)
	variables := map[string]any{"self": self, "oldSelf": self}
	for i, compiled := range s.compiled[key] {
		if compiled.Program == nil || compiled.UsesOldSelf && !how.unchanged {
			continue
		}
		if result, _, err := compiled.Program.Eval(variables); result != types.True {
			errs = append(errs,
				field.Invalid(path, field.OmitValueType{}, explain(node.XValidations[i], compiled, variables, err)))
		}
	}
	return errs
}

func explain(
	rule apiextensionsv1.ValidationRule, compiled cel.CompilationResult, variables map[string]any, failure error,
) string {
	if failure != nil {
		return failure.Error() + " in rule: " + strings.TrimSpace(rule.Rule)
	}
	if compiled.MessageExpression != nil {
		if result, _, err := compiled.MessageExpression.Eval(variables); err == nil && result.Value() != "" {
			rule.Message, _ = result.Value().(string)
		}
	}
	if rule.Message != "" {
		return strings.TrimSpace(rule.Message)
	}
	return "failed rule: " + strings.TrimSpace(rule.Rule)
}
