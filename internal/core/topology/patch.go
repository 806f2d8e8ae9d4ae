package topology

import (
	"encoding/json"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Step is one thing that a patch did to a template, or failed to do.
type Step struct {
	// At is its path in the class: of an enabledIf, of a JSON patch, or of an external patch.
	At string
	// Patch is nil for an enabledIf and for an external patch.
	Patch *class.JSONPatch
	// External is set for an extension, which may have done anything.
	External bool
	Err      error
	// NoSuchPath is set if the value was had, and could not be put in place.
	NoSuchPath bool
}

// Patched is a template after all patches. One that fails is passed over, although
// it would stop the Cluster.
type Patched struct {
	Object *unstructured.Unstructured
	Steps  []Step
}

// Patch applies the class's patches to a template, which should have its CRD's defaults.
func Patch(definition class.Definition, cluster class.Cluster, part Part, template *unstructured.Unstructured) Patched {
	// What was decoded can be encoded.
	document, _ := json.Marshal(template.Object)
	p := patcher{document: document, variables: variablesOf(definition, cluster, part.Role)}
	for i, patch := range definition.Spec.Patches {
		p.patch(fmt.Sprintf("spec.patches[%d]", i), patch, part)
	}
	var patched map[string]any
	_ = utiljson.Unmarshal(p.document, &patched)

	result := &unstructured.Unstructured{}
	result.SetGroupVersionKind(template.GroupVersionKind())
	result.SetNamespace(cluster.Namespace)
	result.SetName(template.GetName())
	// Cluster API copies these into the template, and leaves the template's own where a patch has removed one.
	for _, from := range []map[string]any{template.Object, patched} {
		for _, field := range passedOn {
			path := strings.Split(field[1:], "/")
			if value, found, _ := unstructured.NestedFieldNoCopy(from, path...); found {
				_ = unstructured.SetNestedField(result.Object, value, path...)
			}
		}
	}
	if part.Use == Itself {
		for _, field := range controlled {
			path := strings.Split("spec/template/spec/"+field, "/")
			unstructured.RemoveNestedField(result.Object, path...)
			// The template's own value of a field that the topology does not set stays.
			if original, found, _ := unstructured.NestedFieldNoCopy(template.Object, path...); found {
				_ = unstructured.SetNestedField(result.Object, original, path...)
			}
		}
	}
	return Patched{Object: result, Steps: p.steps}
}

type patcher struct {
	document  []byte
	variables map[string]any
	steps     []Step
}

func (p *patcher) patch(at string, patch class.PatchSpec, part Part) {
	if patch.External != nil && patch.External.Generate != "" {
		p.steps = append(p.steps, Step{At: at + ".external", External: true})
	}
	asked := patch.EnabledIf == ""
	for i, definition := range patch.Definitions {
		if !part.selectedBy(definition.Selector) {
			continue
		}
		if !asked {
			enabled, err := render(patch.EnabledIf, p.variables)
			if p.steps, asked = append(p.steps, Step{At: at + ".enabledIf", Err: err}),
				true; string(enabled) != "true" {
				return
			}
		}
		for j := range definition.JSONPatches {
			p.apply(fmt.Sprintf("%s.definitions[%d].jsonPatches[%d]", at, i, j), &definition.JSONPatches[j])
		}
	}
}

func (p *patcher) apply(at string, patch *class.JSONPatch) {
	step, value := Step{At: at, Patch: patch}, patch.Value
	defer func() { p.steps = append(p.steps, step) }()
	switch from := patch.ValueFrom; {
	case from == nil || patch.Op == "remove":
	case from.Variable != nil:
		value, step.Err = lookUp(p.variables, *from.Variable)
	case from.Template != nil:
		value, step.Err = render(*from.Template, p.variables)
	}
	if object.TooDeep(value) {
		step.Err = fmt.Errorf("its value is nested more than %d levels deep", object.MaxDepth)
	}
	if step.Err != nil {
		return
	}
	encoded, _ := json.Marshal([]map[string]any{{"op": patch.Op, "path": patch.Path, "value": value}})
	operation, err := jsonpatch.DecodePatch(encoded)
	var patched []byte
	if err == nil {
		patched, err = operation.Apply(p.document)
	}
	if step.Err, step.NoSuchPath = err, err != nil; err == nil {
		p.document = patched
	}
}
