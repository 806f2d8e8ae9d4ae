package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Written has, for an object in which a ${VARIABLE:=default} has taken its default, that object with its variables.
type Written map[*unstructured.Unstructured]*unstructured.Unstructured

func (w Written) of(obj *unstructured.Unstructured) *unstructured.Unstructured {
	return cmp.Or(w[obj], obj)
}

// writtenPath is the namespace and the name of an object of the files, with any variables in them.
func (p *planner) writtenPath(ref object.Ref) string {
	return object.RefOf(p.Written.of(p.files[ref])).Path()
}

// asApplied leaves a file its variables if the cluster has them too, as it has a script's own.
func (p *planner) asApplied(file *unstructured.Unstructured) *unstructured.Unstructured {
	written, live := p.Written[file], p.before[object.RefOf(file)]
	if !p.Live || written == nil || live == nil {
		return file
	}
	stored, variables := variablesIn(overlay.Authored(live)), variablesIn(written.Object)
	isSubstituted := func(name string) bool { return !slices.Contains(stored, name) }
	if len(variables) == 0 || slices.ContainsFunc(variables, isSubstituted) {
		return file
	}
	written = written.DeepCopy()
	written.SetNamespace(file.GetNamespace())
	return written
}

var variableName = regexp.MustCompile(`\$\{ *(\w+)`)

// variablesIn names those of any JSON value.
func variablesIn(value any) (names []string) {
	for _, match := range variableName.FindAllStringSubmatch(fmt.Sprint(value), -1) {
		names = append(names, match[1])
	}
	return names
}

// substitutions has a change for each object whose fate hangs on what a deploy tool makes of a variable.
func (p *planner) substitutions() (changes []Change) {
	set := p.variablesSet()
	for ref, file := range p.files {
		if p.before[ref] == nil || p.gone[ref] != "" || !BearsOnMachines(ref) && !p.used[ref] {
			continue
		}
		causes := p.defaultsTaken(ref)
		if len(set) > 0 {
			for _, name := range variablesIn(p.Written.of(file).Object) {
				if by := set[name]; by != "" && !slices.Contains(causes, by) {
					causes = append(causes, by)
				}
			}
		}
		if len(causes) > 0 {
			changes = append(changes, p.rowFor(ref).with(Unknown, p.machinesIn(ref), "%s; substitute it first",
				text.Some(causes))...)
		}
	}
	return changes
}

// defaultsTaken names the fields that were compared by a variable's default, which may not be its value.
func (p *planner) defaultsTaken(ref object.Ref) (causes []string) {
	file, old := p.files[ref], p.before[ref]
	if p.Written[file] == nil && p.Written[old] == nil {
		return nil
	}
	judged := p.differences(ref)
	for _, d := range overlay.Diff(overlay.Authored(p.Written.of(old)), overlay.Authored(p.Written.of(file))) {
		from, to := variablesIn(d.From), variablesIn(d.To)
		isJudged := slices.ContainsFunc(judged, func(j overlay.Difference) bool { return j.Path == d.Path })
		switch {
		case len(to) == 0 && (len(from) == 0 || d.To == nil):
		case isDescriptive(ref, d):
		// A new default of the same variable is the change that it seems to be, or none.
		case isJudged && slices.Equal(from, to):
		default:
			causes = append(causes, d.Path+" has a ${VARIABLE}, whose value may not be its default")
		}
	}
	return causes
}

var setsVariable = regexp.MustCompile(`^(?:spec\.postBuild\.substitute|data|stringData)\.(\w+)$`)

// variablesSet says, by its name, where two sets of files give a variable of Flux another value.
func (p *planner) variablesSet() map[string]string {
	set := map[string]string{}
	for ref := range p.changed {
		if !p.edited(ref) || !isDeployer(ref) && ref.Group != "" {
			continue
		}
		for _, d := range p.content(ref) {
			if match := setsVariable.FindStringSubmatch(d.Path); match != nil {
				// The least is taken so that the plan is the same each time.
				by := fmt.Sprintf("it has ${%s}, which changes in %s %s", match[1], ref.Kind, ref.Name)
				set[match[1]] = min(by, cmp.Or(set[match[1]], by))
			}
		}
	}
	return set
}
