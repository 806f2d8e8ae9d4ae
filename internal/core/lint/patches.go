package lint

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/class"
)

func (c *checker) definitions() iter.Seq2[string, class.PatchDefinition] {
	return func(yield func(string, class.PatchDefinition) bool) {
		for i, patch := range c.Spec.Patches {
			for j, definition := range patch.Definitions {
				if !yield(item(item("spec.patches", i)+".definitions", j), definition) {
					return
				}
			}
		}
	}
}

func (c *checker) jsonPatches() iter.Seq2[string, class.JSONPatch] {
	return func(yield func(string, class.JSONPatch) bool) {
		for path, definition := range c.definitions() {
			for i, patch := range definition.JSONPatches {
				if !yield(item(path+".jsonPatches", i), patch) {
					return
				}
			}
		}
	}
}

func patchName(c *checker) {
	names := namesOf("spec.patches", c.Spec.Patches, "name", func(patch class.PatchSpec) string { return patch.Name })
	c.checkNames("patch", names)
	for path, name := range names {
		if name == "inline" {
			c.report(path, `"inline" is reserved for the class's own variables; choose another name`)
		}
	}
}

func patchSource(c *checker) {
	for i, patch := range c.Spec.Patches {
		path := item("spec.patches", i)
		switch inline, external := patch.Definitions != nil, patch.External; {
		case inline && external != nil:
			c.report(path+".external", "the patch has both definitions and external; keep one, or make it two patches")
		case !inline && external == nil && c.known(path+".external"):
			c.report(path+".definitions", "the patch has neither definitions nor external; add one of them")
		case inline && len(patch.Definitions) == 0:
			c.reportIf(c.isV1beta1(), path+".definitions", "the list is empty, "+
				"which stops every Cluster if it is admitted at all; add a definition, or remove the patch")
		case external != nil && external.Generate == "" && external.Validate == "":
			c.report(path+".external",
				"the patch names no extension that generates patches or validates the topology; add one")
		}
	}
}

func jsonPatchPath(c *checker) {
	for path, patch := range c.jsonPatches() {
		if !patternOf(patch.Path).overlaps(pattern{prefix: "/spec", open: true}) {
			c.report(path+".path", "%q is outside the template's spec; start it with /spec/", patch.Path)
			continue
		}
		indexed := func(allowed func(int) bool) bool {
			return slices.ContainsFunc(strings.Split(withoutPlaceholders(patch.Path), "/"), func(segment string) bool {
				index, err := strconv.Atoi(segment)
				return err == nil && !allowed(index)
			})
		}
		if patch.Op == "add" && indexed(func(index int) bool { return index == 0 }) {
			c.report(path+".path", "%q has an index other than 0; use 0 to prepend to a list, or - to append",
				patch.Path)
		} else if (patch.Op == "replace" || patch.Op == "remove") && indexed(func(int) bool { return false }) {
			c.report(path+".path", "%q has an index, which only add may have; replace the whole list", patch.Path)
		}
	}
}

func jsonPatchValue(c *checker) {
	for path, patch := range c.jsonPatches() {
		if patch.Op != "add" && patch.Op != "replace" {
			continue
		}
		switch from := patch.ValueFrom; {
		case patch.Value == nil && from == nil && c.known(path+".valueFrom"):
			c.report(path+".value", "%s needs a value; add value or valueFrom", patch.Op)
		case patch.Value != nil && from != nil:
			c.report(path+".valueFrom", "both value and valueFrom are set; keep one")
		case from != nil && (from.Variable == nil) == (from.Template == nil):
			c.report(path+".valueFrom", "valueFrom needs exactly one of variable and template; set one")
		}
	}
}
