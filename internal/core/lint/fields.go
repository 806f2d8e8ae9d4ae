package lint

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

func unreadable(c *checker) {
	for _, misfit := range c.misfits {
		if value, _ := misfit.Value.(string); !misfit.Unknown() && !hasPlaceholder(value) {
			c.reportAsWritten(misfit.Path, "%s has the wrong type; write %s", object.Describe(misfit.Value),
				misfit.Want)
		}
	}
	path, problem, _ := strings.Cut(c.Problem, ": ")
	if c.Name == "" {
		c.report("metadata.name", "it has no name; give it one")
	} else if c.subject&(pools|groups) != 0 && !c.Readable() && !overlaps(path, placeholderPaths("", c.obj.Object)) {
		c.reportAsWritten(path, "%s; correct it", problem)
	}
}

func unknownField(c *checker) {
	// No CRD describes the metadata.
	metadata, _ := c.field("metadata").(map[string]any)
	misfits, _ := object.Fit(metadata, new(metav1.ObjectMeta))
	for _, misfit := range misfits {
		if misfit.Unknown() && misfit.Path == misfit.Field && !hasPlaceholder(misfit.Field) {
			c.reportAsWritten("metadata."+misfit.Field,
				"metadata has no such field, and would reject or drop it; correct it, or remove it")
		}
	}
	for _, misfit := range c.unknownFields() {
		meant := c.meant(misfit)
		if len(meant) > 0 {
			parent := strings.TrimSuffix(misfit.Path, misfit.Field)
			for i := range meant {
				meant[i] = strings.TrimPrefix(meant[i], parent)
			}
			finding := Finding{
				Severity: Error, Rule: c.rule.Name, Path: misfit.Path, Message: "this API version has no such field, " +
					"and would reject or drop it; did you mean " + text.Some(meant) + "?",
			}
			if c.harmless(misfit) {
				finding.Severity = Warning
			}
			c.add(finding)
		} else if c.isRefNamespace(misfit) {
			c.reportAsWritten(misfit.Path,
				"references have no namespace in this API version, which would reject or drop it; remove it")
		}
	}
}

func unrecognizedField(c *checker) {
	for _, misfit := range c.unknownFields() {
		if len(c.meant(misfit)) == 0 && !c.isRefNamespace(misfit) && (!c.hasCRD || unchecked(misfit)) {
			c.reportAsWritten(misfit.Path,
				"Cluster API v1.14 has no such field here; remove or move it, unless a newer release added it")
		}
	}
}

func (c *checker) unknownFields() []object.Misfit {
	return slices.DeleteFunc(slices.Clone(c.misfits), func(m object.Misfit) bool {
		return !m.Unknown() || hasPlaceholder(m.Field)
	})
}

var innerSchema = regexp.MustCompile(
	`openAPIV3Schema\.(properties|items|additionalProperties|not|allOf|anyOf|oneOf)\b.`)

// unchecked reports whether a field lies within a variable's schema, where the CRD takes any.
func unchecked(misfit object.Misfit) bool { return innerSchema.MatchString(misfit.Path) }

// harmless reports whether the class is admitted without the field that was meant.
func (c *checker) harmless(misfit object.Misfit) bool {
	return unchecked(misfit) && !hasPlaceholder(misfit.Field) &&
		!slices.Contains([]string{"type", "items", "rule"}, text.Meant(misfit.Field, misfit.Known))
}

func (*checker) isRefNamespace(misfit object.Misfit) bool {
	return strings.HasSuffix(misfit.Path, ".templateRef.namespace")
}

// meant returns the written paths that an unknown field probably stands for.
func (c *checker) meant(misfit object.Misfit) []string {
	parent := strings.TrimSuffix(misfit.Path, misfit.Field)
	if hasPlaceholder(misfit.Field) {
		return []string{strings.TrimSuffix(parent, ".")}
	}
	if near := text.Meant(misfit.Field, misfit.Known); near != "" {
		return []string{parent + near}
	}
	if strings.Contains(misfit.Path, "openAPIV3Schema") || strings.Contains(misfit.Field, ".") {
		return nil
	}
	return c.paths.Moved(misfit.Path)
}

// checkNames reports names that are empty, or that an earlier item has.
func (c *checker) checkNames(what string, names iter.Seq2[string, string]) {
	seen := map[string]bool{}
	for path, name := range names {
		if name == "" {
			c.report(path, "the %s has no name; give it one", what)
		} else if seen[name] {
			c.report(path, "another %s is named %q; rename one of them", what, name)
		}
		seen[name] = true
	}
}

// namesOf yields the path and the value of one field of each of a list's items.
func namesOf[T any](list string, items []T, field string, name func(T) string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, each := range items {
			if !yield(item(list, i)+"."+field, name(each)) {
				return
			}
		}
	}
}
