package plan

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// interim finds the rollouts that begin while only some of a topology's objects have been applied. Nothing applies
// a Cluster, its class and its templates at once, and the controller acts on each state that it sees.
func (p *planner) interim(before, after topologyState, final []Change) (changes []Change) {
	var templates []object.Ref
	for _, w := range []topologyState{before, after} {
		for _, part := range w.parts() {
			templates = append(templates, w.templateRef(part).Ref)
		}
	}
	steps := [][]object.Ref{{after.cluster.Ref}, {before.cluster.ClassRef(), after.cluster.ClassRef()}, templates}
	all := slices.Concat(steps...)
	steps = slices.DeleteFunc(steps, func(refs []object.Ref) bool { return !slices.ContainsFunc(refs, p.edited) })
	// Each bit stands for a step that has been taken. None and all are the two ends.
	for taken := 1; taken < 1<<len(steps)-1 && p.before[after.cluster.Ref] != nil; taken++ {
		state := objects{}
		for _, ref := range all {
			state[ref] = p.after[ref]
		}
		for i, refs := range steps {
			for _, ref := range refs {
				if taken&(1<<i) == 0 && p.edited(ref) {
					state[ref] = p.before[ref]
				}
			}
		}
		for _, change := range p.topology(before, p.topologyState(state, after.cluster.Ref)) {
			if (change.Action == Roll || change.Deleted > 0) && !isTold(change, final) {
				change.Replaced, change.Deleted = 0, 0
				changes = append(changes, change.with(Unknown, change.Machines, "it loses machines while only some of "+
					"the edits to its Cluster, its class and its templates have been applied; split them up")...)
			}
		}
	}
	return changes
}

// isTold reports whether the plan for the final state already says that the same object loses machines.
func isTold(change Change, final []Change) bool {
	return slices.ContainsFunc(final, func(told Change) bool {
		return compareObjects(told, change) == 0 &&
			(gravity(told.Action) >= gravity(Roll) || change.Action == Scale && told.Deleted > 0)
	})
}
