package mcm

import (
	"cmp"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// Replacing returns the changes for which MCM replaces machines. It does not compare the kind of a class.
func Replacing(from, to fleet.Template) (changes []fleet.TemplateChange) {
	compare := func(field, from, to string) {
		if from != to {
			changes = append(changes, fleet.TemplateChange{Part: fleet.ClassPart, Path: field, From: from, To: to})
		}
	}
	compare("spec.template.spec.class.name", from.Class.Name, to.Class.Name)
	compare("spec.template.spec.class.apiGroup", from.Class.APIGroup, to.Class.APIGroup)
	return changes
}

// AlsoReplacing reports whether MCM replaces machines for a field that is no part of a fleet.Template.
func AlsoReplacing(d overlay.Difference) bool {
	// MCM takes a label with no value for one that is absent.
	blank := d.Within("spec.template.metadata.labels") && cmp.Or(d.From, "") == cmp.Or(d.To, "")
	return d.Within("spec.template.metadata", "spec.template.spec.providerID") && !blank
}

// DefaultReplicas is 0: an MCM pool with no count is empty.
func DefaultReplicas(int64, fleet.Bounds) int64 { return 0 }
