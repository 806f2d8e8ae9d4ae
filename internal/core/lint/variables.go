package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/text"
)

func variableName(c *checker) {
	names := namesOf("spec.variables", c.Spec.Variables, "name", func(variable class.VariableSpec) string {
		return variable.Name
	})
	c.checkNames("variable", names)
	for path, name := range names {
		if name == builtin {
			c.report(path, `"builtin" is reserved for Cluster API's own variables; choose another name`)
		} else if strings.Contains(withoutPlaceholders(name), ".") {
			c.report(path, "%q has a dot, which patches would read as a field of it; choose a name without one", name)
		}
	}
}

// reference is a patch's use of a variable.
type reference struct {
	at string
	// path starts with the variable's name. "[]" stands for an item of a list.
	path []string
	// direct is set for valueFrom.variable, which the webhook checks.
	direct bool
}

var listIndex = regexp.MustCompile(`\[[^\]]*\]`)

// references also reports whether it found them all.
func (c *checker) references() (references []reference, complete bool) {
	complete = c.known("spec.patches")
	for at, patch := range c.jsonPatches() {
		if from := patch.ValueFrom; from != nil && from.Variable != nil && patch.Op != "remove" {
			path := strings.Split(listIndex.ReplaceAllString(withoutPlaceholders(*from.Variable), ".[]"), ".")
			references = append(references, reference{at: at + ".valueFrom.variable", path: path, direct: true})
		}
	}
	for at, text := range c.patchTemplates() {
		parsed, _ := parsePatchTemplate(text)
		if parsed == nil || parsed.Tree == nil {
			complete = false
			continue
		}
		var found reads
		found.walk(parsed.Root, root)
		complete = complete && !found.wholeRoot
		slices.SortFunc(found.paths, slices.Compare)
		for _, path := range slices.CompactFunc(found.paths, slices.Equal) {
			references = append(references, reference{at: at, path: path})
		}
	}
	return references, complete
}

func (r reference) name() string { return r.path[0] }

func (r reference) open() bool { return strings.Contains(r.name(), standIn) }

// declared returns the names in spec.variables, and whether they are all known.
func (c *checker) declared() (names []string, known bool) {
	for _, variable := range c.Spec.Variables {
		names = append(names, variable.Name)
	}
	return names, c.allKnown("spec.variables", len(names), "name") && !slices.Contains(names, "")
}

// Discovered variables do not count here: the webhook cannot see them.
func undefinedVariable(c *checker) {
	references, _ := c.references()
	declared, known := c.declared()
	for _, r := range references {
		switch {
		case !r.direct || r.open():
		case strings.Join(r.path, ".") == ipFamily:
			c.reportIf(!c.isV1beta1(), r.at, "Cluster API has had no builtin %q since v1.11; "+
				"work it out from builtin.cluster.network.pods", ipFamily)
		case r.name() == builtin:
			if path := strings.Join(r.path, "."); !strings.Contains(path, standIn) && !slices.Contains(builtins, path) {
				c.report(r.at, "%q is not a builtin variable; %s", path,
					advice(path, builtins, "see the list in Cluster API's guide to writing a ClusterClass"))
			}
		case known && !mayBeAmong(r.name(), declared):
			c.report(r.at, "variable %q is not defined; %s", r.name(),
				advice(r.name(), declared, "add it to spec.variables"))
		}
	}
}

// knowsAllVariables is false while an extension may define more: a file does not show
// those until the controller has run.
func (c *checker) knowsAllVariables() bool {
	_, known := c.declared()
	discovers := slices.ContainsFunc(c.Spec.Patches, func(p class.PatchSpec) bool {
		return p.External != nil && p.External.DiscoverVariables != ""
	})
	return known && (!discovers || c.Status.Observed)
}

func (c *checker) knowsSchemaOf(name string) bool {
	declared, _ := c.declared()
	i := slices.Index(declared, name)
	return i < 0 || c.known(item("spec.variables", i)+".schema")
}

func undefinedTemplateVariable(c *checker) {
	if !c.knowsAllVariables() {
		return
	}
	defined := append(slices.Sorted(maps.Keys(c.VariableTypes())), builtin)
	references, _ := c.references()
	references = slices.CompactFunc(references, func(a, b reference) bool {
		return a.at == b.at && a.name() == b.name()
	})
	for _, r := range references {
		if !r.direct && !r.open() && !mayBeAmong(r.name(), defined) {
			c.report(r.at, "the template reads %q, which is not defined and so is always empty; %s", r.name(),
				advice(r.name(), defined, "add it to spec.variables"))
		}
	}
}

func variablePath(c *checker) {
	references, _ := c.references()
	types := c.VariableTypes()
	for _, r := range references {
		variable, defined := types[r.name()]
		if r.name() == builtin {
			// undefinedVariable judges the direct ones.
			variable.Schema.OpenAPIV3Schema, defined = builtinSchema, !r.direct
		}
		if !defined || !c.knowsSchemaOf(r.name()) {
			continue
		}
		if depth, fields := firstUnknown(variable.Schema.OpenAPIV3Schema, r.path); depth > 0 {
			c.report(r.at, "%q has no %q in its schema, so the value is never set; %s",
				strings.Join(r.path[:depth], "."), r.path[depth],
				advice(r.path[depth], fields, "correct the path, or extend the schema"))
		}
	}
}

// firstUnknown returns the index of the first step of path that the schema rules
// out, with the fields that it does have there, or 0.
func firstUnknown(schema class.Schema, path []string) (depth int, fields []string) {
	for depth = 1; depth < len(path); depth++ {
		step := path[depth]
		fields = slices.Sorted(maps.Keys(schema.Properties))
		property, listed := schema.Properties[step]
		switch {
		case listed:
			schema = property
		case step == "[]" && schema.Items != nil:
			schema = *schema.Items
		case step != "[]" && schema.AdditionalProperties != nil:
			schema = *schema.AdditionalProperties
		case schema.PreserveUnknownFields || schema.Type == "" || hasPlaceholder(schema.Type) ||
			strings.Contains(step, standIn) || mayBeAmong(step, fields):
			return 0, nil
		default:
			return depth, fields
		}
	}
	return 0, nil
}

func unusedVariable(c *checker) {
	references, complete := c.references()
	declared, _ := c.declared()
	used := map[string]bool{}
	for _, r := range references {
		used[r.name()] = true
		// A misspelled use has its own finding.
		used[text.Meant(r.name(), declared)] = true
		complete = complete && !r.open()
	}
	// An extension may read any variable.
	if !complete ||
		slices.ContainsFunc(c.Spec.Patches, func(patch class.PatchSpec) bool { return patch.External != nil }) {
		return
	}
	for i, name := range declared {
		if !used[name] && name != "" && name != builtin && !hasPlaceholder(name) && !strings.Contains(name, ".") {
			c.report(item("spec.variables", i)+".name",
				"no patch reads variable %q, so setting it has no effect; use it, or remove it", name)
		}
	}
}

func variableConflict(c *checker) {
	for i, variable := range c.Status.Variables {
		if variable.Conflict {
			var sources []string
			for _, definition := range variable.Definitions {
				sources = append(sources, definition.From)
			}
			c.report(item("status.variables", i), "the definitions of %q (from %s) differ, "+
				"which stops every Cluster of this class; make them equal, or keep one",
				variable.Name, strings.Join(sources, ", "))
		}
	}
}
