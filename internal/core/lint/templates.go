package lint

import (
	"iter"
	"regexp"
	"strings"
	"text/template"

	"github.com/nodemanager/node-manager/internal/core/topology"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// parsePatchTemplate returns nil, and no error, for a template that might parse
// once its placeholders are filled in.
func parsePatchTemplate(text string) (*template.Template, error) {
	parsed, err := topology.Parse(withoutPlaceholders(text))
	if err != nil && placeholdersShapeActions(text) {
		return nil, nil
	}
	return parsed, err
}

var action = regexp.MustCompile(`(?s)\{\{.*?(\}\}|$)`)

func placeholdersShapeActions(text string) bool {
	inAction := strings.Contains(strings.Join(action.FindAllString(withoutPlaceholders(text), -1), ""), standIn)
	return inAction || strings.Contains(strings.Join(object.Placeholder.FindAllString(text, -1), ""), "{{")
}

// patchTemplates yields the path and the text of every enabledIf and value template.
func (c *checker) patchTemplates() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, patch := range c.Spec.Patches {
			if patch.EnabledIf != "" && !yield(item("spec.patches", i)+".enabledIf", patch.EnabledIf) {
				return
			}
		}
		for path, patch := range c.jsonPatches() {
			if from := patch.ValueFrom; from != nil && from.Template != nil && patch.Op != "remove" &&
				!yield(path+".valueFrom.template", *from.Template) {
				return
			}
		}
	}
}

func templateSyntax(c *checker) {
	for path, text := range c.patchTemplates() {
		if _, err := parsePatchTemplate(text); err != nil {
			c.report(path, "this is not a valid Go template: %s; correct it, using only Sprig's hermetic functions",
				err)
		}
	}
}

func namingTemplate(c *checker) {
	c.checkNaming("spec.infrastructure", c.Spec.Infrastructure.Naming, "")
	for _, role := range c.roles {
		c.checkNaming(role.Path, role.Naming, role.Kind)
	}
}

func (c *checker) checkNaming(parent string, naming class.Naming, kind string) {
	text, path := naming.Template, parent+".naming.template"
	if text == "" || placeholdersShapeActions(text) {
		return
	}
	fields := ".cluster.name and .random"
	if kind == fleet.MachineDeployment || kind == fleet.MachinePool {
		fields = ".cluster.name, ." + topology.BuiltinKey(kind) + ".topologyName and .random"
	}
	if name, err := topology.Name(withoutPlaceholders(text), kind, "cluster", "workers"); err != nil {
		c.report(path, "the template does not render: %v; it may use %s, and none of Sprig's functions", err, fields)
	} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
		c.report(path, "the template gives %q, which cannot be an object's name; use lower-case letters, digits, "+
			"dashes and dots", name)
	}
}
