package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// AnswersTo reports whether an argument is the object's name, alone or after a slash and its namespace, its kind
// or KIND.GROUP.
func AnswersTo(ref object.Ref, argument string) bool {
	qualifier, name, qualified := strings.Cut(argument, "/")
	return ref.Name == argument || qualified && ref.Name == name && (qualifier == ref.Namespace ||
		strings.EqualFold(qualifier, ref.Kind) || strings.EqualFold(qualifier, ref.GroupKind().String()))
}

// Arguments are those that pick the object alone.
func Arguments(ref object.Ref) string {
	arguments := strings.ToLower(ref.GroupKind().String()) + "/" + ref.Name
	if ref.Namespace != "" {
		arguments += " -n " + ref.Namespace
	}
	return arguments
}

// Resolve returns the one object that answers to an argument. what says what they are.
func Resolve(argument, what string, refs []object.Ref) (object.Ref, error) {
	var names, ways []string
	var found object.Ref
	for _, ref := range refs {
		if names = append(names, ref.Name); AnswersTo(ref, argument) && !slices.Contains(ways, Arguments(ref)) {
			found, ways = ref, append(ways, Arguments(ref))
		}
	}
	switch {
	case len(ways) == 1:
		return found, nil
	case len(ways) > 1:
		return found, fmt.Errorf("%q is ambiguous; use one of: %s", argument, strings.Join(ways, ", "))
	case len(names) == 0:
		return found, fmt.Errorf("no %s is named %q", what, argument)
	default:
		return found, fmt.Errorf("no %s is named %q; the nearest is %s", what, argument, text.Nearest(argument, names))
	}
}

// MachinesNamed returns those that answer to an argument, or whose Node does. A Machine's own name comes first.
func MachinesNamed(known facts.Facts, argument string) (named []fleet.Machine) {
	var byNode []fleet.Machine
	for _, machine := range facts.All[fleet.Machine](known) {
		node := object.Ref{Kind: kinds.Node.Name, Namespace: machine.Namespace, Name: machine.Node}
		if AnswersTo(machine.Ref, argument) {
			named = append(named, machine)
		} else if machine.Node != "" && AnswersTo(node, argument) {
			byNode = append(byNode, machine)
		}
	}
	if len(named) == 0 {
		return byNode
	}
	return named
}
