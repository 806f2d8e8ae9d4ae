package provision

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// changes reports whether a pool is to be made, changed or deleted.
func (m Moves) changes() bool {
	return slices.ContainsFunc(m.Zones, func(zone Zone) bool { return !zone.Settled() }) ||
		slices.ContainsFunc(m.Removed, func(pool fleet.Pool) bool { return !pool.Deleting })
}

// needs lists what must be read before the moves are made.
func (s Input) needs(group nodegroup.Group, moves Moves, pools inventory) (needs []object.Ref) {
	// The dependent says nothing while the garbage collector is still at work.
	marked := func(pool fleet.Pool) bool { return pool.Provisioned.DeletedWith == group.Identity() }
	collected := group.Deleting && !slices.Contains(group.Finalizers, metav1.FinalizerOrphanDependents)
	if collected && s.Deletes() && s.hasDependent(group) && slices.ContainsFunc(moves.Retired, marked) {
		return []object.Ref{s.dependentOf(group).Ref}
	}
	if !moves.changes() {
		return nil
	}
	for _, zone := range moves.Zones {
		needs = slices.Concat(needs, zone.Wanted.Templates(s.Namespace), zone.Step.Spec.Templates(s.Namespace))
		if plane := pools.clusters[s.clusterOf(zone.Wanted)].ControlPlaneRef; plane.Name != "" &&
			zone.Wanted.Version != "" {
			needs = append(needs, plane)
		}
	}
	slices.SortFunc(needs, object.Compare)
	return slices.Compact(needs)
}

// holdOfChange says why moves that the group asks for cannot be made yet. Each of these ends by itself.
func (s Input) holdOfChange(moves Moves, pools inventory) fleet.Finding {
	var holds []fleet.Finding
	for _, ref := range moves.Needs {
		if referent, answered := s.Referents[ref]; !answered && s.Referents != nil {
			return holdFor(fleet.Progressing, poolsPending, "the operator has yet to read %s %s", ref.Kind, ref.Name)
		} else if !referent.Readable() {
			holds = append(holds, holdFor(fleet.Unknown, "Unreadable", "%s", referent.Problem))
		}
	}
	for _, zone := range moves.Zones {
		// A template that has failed goes to no further pool, so nothing about it may hold a revert.
		if moves.changes() && !moves.failed() {
			holds = append(holds, s.holdOfTemplates(zone), s.holdOfVersion(zone, pools))
		} else if zone.Live == nil {
			holds = append(holds, s.holdOfTemplates(Zone{Wanted: zone.Step.Spec}))
		}
		if moves.changes() {
			holds = append(holds, s.holdOfMachines(zone, pools))
		}
	}
	return cmp.Or(holds...)
}

func (s Input) holdOfTemplates(zone Zone) fleet.Finding {
	for _, ref := range zone.Wanted.Templates(s.Namespace) {
		switch referent := s.Referents[ref]; {
		case referent.Terminating:
			return holdFor(fleet.Failed, fleet.TemplateMissing, "%s is being deleted; %s", ref, howToRestore)
		case referent.Gone():
			return holdFor(fleet.Failed, fleet.TemplateMissing, "%s does not exist; the group goes on once it is there",
				ref)
		}
		if hold := s.holdOfRights(ref); hold.Health != "" && zone.Differences.Rolls() {
			return hold
		}
	}
	return fleet.Finding{}
}

func (s Input) holdOfVersion(zone Zone, pools inventory) fleet.Finding {
	cluster, wanted := pools.clusters[s.clusterOf(zone.Wanted)], zone.Wanted.Version
	running := cmp.Or(s.Referents[cluster.ControlPlaneRef].Version, pools.controlPlanes[cluster.Path()],
		cluster.Version)
	skew := fleet.Skew(wanted, running)
	if upgrades := zone.Live != nil && zone.Live.Version != wanted; upgrades && running == "" {
		return s.holdOfRights(cluster.ControlPlaneRef)
	} else if upgrades {
		skew = cmp.Or(skew, fleet.NewerPatch(wanted, running))
	}
	if skew == "" {
		return fleet.Finding{}
	}
	return holdFor(fleet.Failed, VersionSkew,
		"spec.cloudInstances.capi.version: %s; the group is held until Cluster %s can take that version", skew,
		cluster.Path())
}

// holdOfRights keeps machines from being replaced on a change that could not be checked. Only the operator's own
// rights count, and not those of someone who runs a command.
func (s Input) holdOfRights(ref object.Ref) fleet.Finding {
	if s.Home == "" || s.Referents[ref].Presence != fleet.Forbidden {
		return fleet.Finding{}
	}
	return holdFor(fleet.Failed, rightMissing,
		"the operator may not get %s, and replaces no machine without checking that; "+
			"run node-manager install or helm upgrade, or grant it in the chart's extraRules", ref)
}

// holdOfMachines keeps a repair of the pool from costing machines that the group did not ask to replace.
func (s Input) holdOfMachines(zone Zone, pools inventory) fleet.Finding {
	live, labelled := zone.Live, pools.labelled[zone.Wanted.Ref(s.Namespace)]
	switch {
	case (live == nil || !live.Provisioned.Selects) && s.MachineDoubt != nil:
		return doubtful(s.MachineDoubt)
	case live == nil && zone.Wanted.Version == "" && labelled.version != "":
		return holdFor(fleet.Failed, misconfigured, "%s", versionDropped(zone.Wanted.Name(), labelled.version))
	case live == nil:
		return fleet.Finding{}
	case live.Provisioned.ForcesDeletion:
		return holdFor(fleet.Failed, editedByHand,
			"pool %s has the label force-deletion in spec.template.metadata, so no pod "+
				"would be evicted; take it off its Machines, and then off the pool, which replaces those machines",
			live.Name)
	case live.Manual && zone.rollingOut && !zone.Differences.Rolls():
		return holdFor(fleet.Failed, editedByHand, "pool %s has the strategy %s and outdated machines; "+
			"set its strategy back to RollingUpdate, which replaces those machines", live.Name, live.Strategy)
	case live.Group == kinds.MCM && !live.Provisioned.Selects && labelled.count() == 0 &&
		len(pools.judged[live.Ref].MachinesByState) > 0:
		return holdFor(fleet.Failed, editedByHand, "no machine of pool %[1]s has the label name=%[1]s; "+
			"put that label back into spec.template.metadata.labels, which replaces those machines", live.Name)
	default:
		return fleet.Finding{}
	}
}
