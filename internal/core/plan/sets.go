package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// countOutdated counts the machines that a rollout would take: by the pool's MachineSets where it has those,
// and else by its status. isOutdated compares a set with the template that the pool will have.
func (p *planner) countOutdated(e *poolEdit, isOutdated func(set *unstructured.Unstructured) bool) {
	before, sets := e.before, p.sets[e.before.Ref]
	sizes, inUse := make([]int64, len(sets)), 0
	for i, set := range sets {
		if sizes[i] = machinesOf(readPool(set)); sizes[i] > 0 {
			inUse++
		}
	}
	// Two sets with machines mean a rollout also where both have the pool's template, as after a restart.
	e.midway = inUse > 1
	var total, kept int64
	for i, set := range sets {
		if set.GetDeletionTimestamp() != nil {
			continue
		}
		restarted := set.GetCreationTimestamp().Time.Before(e.restartAt) && (e.midway ||
			e.causes[effect.Replaces] != nil || waits(before, e.wasPaused) ||
			before.Conditions().RollingOut == fleet.True)
		// Of several sets with its template, the pool keeps the largest.
		if total += sizes[i]; !restarted && !isOutdated(set) {
			kept = max(kept, sizes[i])
		}
	}
	e.outdated = total - kept
	counts := before.Replicas
	switch {
	case len(sets) > 0:
		e.counted = true
	case e.causes[effect.Replaces] != nil || counts.Current == nil || before.Behind:
	case before.Kind != fleet.MachineDeployment:
		e.counted = true
	case counts.UpToDate != nil && !before.CountedBySets:
		e.outdated, e.counted = max(*counts.Current-*counts.UpToDate, 0), true
	}
}

// replaces reports whether a pool with the template of the second object replaces the machines of a set.
func replaces(set, pool *unstructured.Unstructured) bool {
	ref := object.RefOf(pool)
	rules := engine.Of(ref.Group)
	template := func(obj *unstructured.Unstructured) any {
		found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "template")
		return map[string]any{"spec": map[string]any{"template": found}}
	}
	differences := significant(ref.In(""), overlay.Diff(template(set), template(pool)))
	return len(rules.Fields.Sort(differences)[effect.Replaces]) > 0 || outdatedFor(readPool(pool).Template)(set)
}

// outdatedFor is replaces for a pool of which only the template is known.
func outdatedFor(template fleet.Template) func(set *unstructured.Unstructured) bool {
	return func(set *unstructured.Unstructured) bool {
		rules := engine.Of(set.GroupVersionKind().Group)
		return len(rules.Replacing(rules.ReadPool(set).Template, template)) > 0
	}
}

// orphanedSets counts the machines of the MachineSets that a pool which does not exist yet would take over.
func (p *planner) orphanedSets(pool object.Ref) (machines int64) {
	selector, _ := selectorOf(p.after[pool])
	candidates := slices.Clone(p.sets[pool])
	for _, ref := range p.members[clusterOf(p.after[pool])] {
		set := p.before[ref]
		if ref.Kind == fleet.BareMachineSet && ref.Group == pool.Group && !selector.Empty() &&
			selector.Matches(labels.Set(set.GetLabels())) {
			candidates = append(candidates, set)
		}
	}
	for _, set := range candidates {
		machines += machinesOf(readPool(set))
	}
	return machines
}

// takeOvers has a change for each pool that comes to select a MachineSet or a Machine that has no owner. The
// engine then counts those machines as the pool's, and deletes or replaces some.
func (p *planner) takeOvers() (changes []Change) {
	selects := func(state objects, pool, stray object.Ref) bool {
		if state[pool] == nil || state[stray] == nil {
			return false
		}
		selector, _ := selectorOf(state[pool])
		has := labels.Set(state[stray].GetLabels())
		if stray.Group == kinds.CAPI {
			// Its webhook adds this.
			has = labels.Merge(has, labels.Set{kinds.CAPI + "/cluster-name": clusterOf(state[stray]).Name})
		}
		return !selector.Empty() && selector.Matches(has)
	}
	for stray, obj := range p.after {
		if !isMachine(stray) && (!isPool(stray) || stray.Kind != fleet.BareMachineSet) ||
			metav1.GetControllerOf(obj) != nil || ownerOfSet(obj).Name != "" || p.gone[stray] != "" {
			continue
		}
		pools := slices.Clone(p.members[clusterOf(obj)])
		for ref := range p.files {
			if isMachine(stray) && isPool(ref) && p.before[ref] == nil && p.after[ref] != nil &&
				clusterOf(p.after[ref]) == clusterOf(obj) {
				pools = append(pools, ref)
			}
		}
		for _, pool := range pools {
			if pool.Group == stray.Group && pool.Kind != stray.Kind && (p.changed[pool] || p.changed[stray]) &&
				selects(p.after, pool, stray) && !selects(p.before, pool, stray) {
				changes = append(changes, p.rowFor(pool).with(Unknown, p.machinesIn(pool)+p.machinesIn(stray),
					"it comes to select %s %s, and may replace or delete machines", stray.Kind, stray.Name)...)
			}
		}
	}
	return changes
}

// strayMachines are those of a cluster that have no owner. A pool may take them over, and files may have had them.
func (p *planner) strayMachines() (refs []object.Ref) {
	for _, machine := range facts.All[fleet.Machine](p.Facts) {
		if machine.Owner == "" && machine.Pool.Kind != fleet.MachinePool && !machine.ControlPlane {
			refs = append(refs, machine.Ref)
		}
	}
	return refs
}

// selectorOf returns a pool's selector, and the labels of its template. A selector that cannot be read selects nothing.
func selectorOf(pool *unstructured.Unstructured) (labels.Selector, labels.Set) {
	var read struct {
		Spec struct {
			Selector metav1.LabelSelector `json:"selector"`
			Template struct {
				Metadata class.Metadata `json:"metadata"`
			} `json:"template"`
		} `json:"spec"`
	}
	// What does not fit, the API server refuses.
	_ = object.Decode(pool.Object, &read)
	selector, err := metav1.LabelSelectorAsSelector(&read.Spec.Selector)
	if err != nil {
		selector = labels.Nothing()
	}
	return selector, read.Spec.Template.Metadata.Labels
}

// ownLabels are those that Cluster API gives every Machine of a pool. The name of its set is not known.
func ownLabels(pool *unstructured.Unstructured) labels.Set {
	return labels.Set{
		kinds.CAPI + "/set-name": pool.GetName(), kinds.CAPI + "/deployment-name": pool.GetName(),
		kinds.CAPI + "/cluster-name": object.Text(pool, "spec", "clusterName"),
	}
}

// selectionDoubt says why a pool may lose hold of its machines, or is empty.
func (p *planner) selectionDoubt(pool object.Ref, differences []overlay.Difference) string {
	changes := func(path string) bool {
		return slices.ContainsFunc(differences, func(d overlay.Difference) bool { return d.Within(path) })
	}
	selector, will := selectorOf(p.after[pool])
	_, had := selectorOf(p.before[pool])
	// The engines add these, with values of their own.
	had = labels.Merge(labels.Set{"machine-template-hash": "any", "node": "any"}, had)
	if pool.Group == kinds.CAPI {
		had = labels.Merge(had, ownLabels(p.before[pool]))
	}
	switch {
	case changes("spec.selector") && (!selector.Matches(had) || pool.Group == kinds.MCM && selector.Empty()):
		return "spec.selector changes, and the machines that it no longer selects may be left with no pool"
	case pool.Group == kinds.MCM && changes("spec.template.metadata") && !selector.Matches(will):
		return "its selector does not match its template, so MCM ignores it"
	default:
		return ""
	}
}
