package plan

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// clusters plans what changes in a Cluster outside its topology.
func (p *planner) clusters() (changes []Change) {
	for ref := range p.changed {
		if !isCluster(ref) || !p.edited(ref) {
			continue
		}
		row, causes := p.rowFor(ref), capi.ClusterFields.Sort(p.differences(ref))
		// A Cluster has no machines of its own, so what it changes in place makes no row.
		delete(causes, effect.InPlace)
		changes = append(changes, row.besideReplacing(causes, 0)...)
		if !p.Live && p.topologyState(p.before, ref).hasTopology() {
			changes = append(changes, row.withAny(releases(slices.DeleteFunc(p.differences(ref),
				func(d overlay.Difference) bool { return !d.Within("metadata") })), Unknown, 0,
				"%s, and nothing shows whether an upgrade waits for that")...)
		}
		plane := capi.ReadCluster(p.after[ref]).ControlPlaneRef
		unseen := !p.Live || plane.Name != "" && p.before[plane] == nil
		switch resumes := pausesAll(p.before[ref]) && !pausesAll(p.after[ref]); {
		case resumes && unseen:
			changes = append(changes, row.with(Unknown, 0, pauseEnds)...)
		case resumes:
			changes = append(changes, p.resumed(row, ref)...)
		}
	}
	return changes
}

// resumed plans what has happened to single machines while their Cluster was paused.
func (p *planner) resumed(row Change, cluster object.Ref) (changes []Change) {
	if len(p.checks[cluster]) > 0 {
		changes = row.with(Unknown, 0, "its pause ends, and its health checks replace any machine "+
			"that has died meanwhile, which nothing shows until then")
	}
	for _, machine := range facts.All[fleet.Machine](p.Facts) {
		if machine.State == fleet.MachineDeleting && clusterIn(machine.Namespace, machine.Cluster) == cluster {
			gone := about(machine.Ref)
			gone.Cluster = cluster.Name
			changes = append(changes, gone.with(Delete, 1, "its Cluster's pause ends, and its deletion goes on")...)
		}
	}
	return changes
}

// others plans the objects of the engines and their providers that no other rule has accounted for.
func (p *planner) others() (changes []Change) {
	for ref, changed := range p.changed {
		content := func() []overlay.Difference {
			return slices.DeleteFunc(p.differences(ref), func(d overlay.Difference) bool {
				return d.Within("metadata") && ref.Kind != kinds.CAPIMachine.Name
			})
		}
		switch {
		case changed && ref.GroupKind() == kinds.Node.GroupKind():
			changes = append(changes, p.node(ref)...)
		case !changed || p.gone[ref] != "" || p.Unread[ref] != nil || p.hasRule(ref):
		case isCheck(ref) &&
			(p.before[ref] == nil || len(content()) > 0 || paused(p.before[ref]) && !paused(p.after[ref])):
			changes = append(changes, p.healthCheck(ref)...)
		case p.before[ref] != nil:
			changes = append(changes, about(ref).besideReplacing(effect.List{}.Sort(content()), 0)...)
		}
	}
	return changes
}

// node plans the annotations by which a Node tells MCM what to do with its machine.
func (p *planner) node(ref object.Ref) (changes []Change) {
	var had map[string]string
	if p.before[ref] != nil {
		had = p.before[ref].GetAnnotations()
	}
	for _, key := range []string{mcm.DeletionTrigger, mcm.PreserveAnnotation} {
		if had[key] != p.after[ref].GetAnnotations()[key] {
			changes = append(changes, about(ref).with(Unknown, 1,
				"its annotation %s changes, for which MCM may replace its machine", key)...)
		}
	}
	return changes
}

// hasRule reports whether an object is accounted for by its kind or its users, or can do nothing to machines.
func (p *planner) hasRule(ref object.Ref) bool {
	return p.used[ref] || !BearsOnMachines(ref) || isPool(ref) || isGroup(ref) || isCluster(ref) || isClass(ref) ||
		isTemplate(ref) || capi.IsControlPlane(ref) || governsDrains(ref)
}
