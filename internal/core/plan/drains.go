package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

var drainRule = schema.GroupKind{Group: kinds.CAPI, Kind: "MachineDrainRule"}

// DrainKinds are those whose objects can hold up a drain, and with it any pool's rollout.
var DrainKinds = []schema.GroupKind{drainRule, {Group: "policy", Kind: "PodDisruptionBudget"}}

func governsDrains(ref object.Ref) bool { return slices.Contains(DrainKinds, ref.GroupKind()) }

// changedDrains lists the objects of those kinds that come, go or change.
func (p *planner) changedDrains() (refs []object.Ref) {
	for ref := range p.after {
		if governsDrains(ref) && (p.gone[ref] != "" || p.unsure[ref] ||
			p.changed[ref] && (p.before[ref] == nil || len(p.content(ref)) > 0)) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// drainRules is for two sets of files, which do not show the rollouts that wait for a drain.
func (p *planner) drainRules() (changes []Change) {
	for _, ref := range p.changedDrains() {
		if !p.Live && ref.GroupKind() == drainRule && !p.inNewNamespace(ref) {
			changes = append(changes, about(ref).with(Unknown, 0, "it changes which pods hold up a drain, so a "+
				"rollout that is stuck may go on, and nothing shows whether one is")...)
		}
	}
	return changes
}

// inNewNamespace reports whether the files bring the first Cluster or pool to an object's namespace.
func (p *planner) inNewNamespace(ref object.Ref) (brings bool) {
	for other := range p.after {
		if other.Namespace == ref.Namespace && isUser(other) {
			if p.before[other] != nil {
				return false
			}
			brings = true
		}
	}
	return brings
}
