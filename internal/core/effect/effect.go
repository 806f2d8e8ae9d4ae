// Package effect is the form of the closed lists that say what a change to each field does to machines.
// A field that a list lacks is unknown. It is pure.
package effect

import (
	"maps"

	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// Effect is what a change to one field does.
type Effect int

// The effects.
const (
	// Unlisted is that of a field which the list lacks.
	Unlisted Effect = iota
	// Unknown is that of a field which can cost machines in ways that the object does not show.
	Unknown
	InPlace
	// NewMachines means that only those which are made later get the change.
	NewMachines
	// Repairs changes when a machine that is not ready is replaced.
	Repairs
	// StartsRepair has a machine that is not ready replaced, which could stay so for good before.
	StartsRepair
	Replaces
	Refused
	// Separate is for a field that has a rule of its own, such as the count.
	Separate
)

// List has the effect of the field at each path, and of all fields below it. The longest path counts.
type List map[string]Effect

// With returns a copy in which those paths have that effect.
func (l List) With(effect Effect, paths ...string) List {
	extended := List{}
	maps.Copy(extended, l)
	for _, path := range paths {
		extended[path] = effect
	}
	return extended
}

// Of returns the effect of one difference.
func (l List) Of(d overlay.Difference) (effect Effect) {
	longest := 0
	for path, listed := range l {
		if len(path) > longest && d.Within(path) {
			longest, effect = len(path), listed
		}
	}
	return effect
}

// Causes are changes in words, by their effect.
type Causes map[Effect][]string

// Add notes a change.
func (c Causes) Add(effect Effect, changes ...string) { c[effect] = append(c[effect], changes...) }

// Sort finds the effect of each difference.
func (l List) Sort(differences []overlay.Difference) Causes {
	causes := Causes{}
	for _, d := range differences {
		causes.Add(l.Of(d), d.String())
	}
	return causes
}

// Below puts a prefix before each of some paths.
func Below(prefix string, paths ...string) (whole []string) {
	for _, path := range paths {
		whole = append(whole, prefix+"."+path)
	}
	return whole
}
