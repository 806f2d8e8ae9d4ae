package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

// groups asks the operator's own rules what they would do with the groups as they would be.
func (p *planner) groups() (changes []Change) {
	given := p.prunedGroups()
	for _, file := range p.Files {
		if ref := object.RefOf(file); ref.GroupKind() == kinds.NodeGroup.GroupKind() && p.Unread[ref] == nil ||
			ref.GroupKind() == kinds.Cluster.GroupKind() {
			given = append(given, p.after[ref])
		}
	}
	known, imagined := p.Facts, map[object.Ref]bool{}
	if !p.Live {
		known, imagined = p.imagine(given)
	}
	known = including(p.withMarks(known), given)
	next := p.decide(known, p.eventually)
	now := p.decide(known, p.presently)
	next.Groups = slices.DeleteFunc(next.Groups, func(group nodegroup.Group) bool {
		return !slices.ContainsFunc(given, func(obj *unstructured.Unstructured) bool {
			return object.RefOf(obj) == group.Ref
		})
	})
	if len(next.Groups) > 0 && !next.Enabled {
		p.warnings = append(p.warnings, "provisioning is off, so NodeGroups change no pool; to see what they would, "+
			"add --set provisioning.enabled=true")
	}
	p.warnings = append(p.warnings, next.Warnings()...)
	for _, group := range next.Groups {
		if next.Refusal != nil && p.changed[group.Ref] {
			changes = append(changes, about(group.Ref).with(Unknown, 0, "Deckhouse makes this group's pools")...)
		}
		rows := p.group(next, group, imagined)
		if hold := now.Moves[group.Name].Hold; hold.Reason == provision.VersionSkew && !next.Moves[group.Name].Held() {
			for i := range rows {
				rows[i].Why += "; the group is held until its control plane has caught up"
			}
		}
		changes = append(changes, rows...)
	}
	return changes
}

// including returns the facts with those of the objects put in.
func including(known facts.Facts, objects []*unstructured.Unstructured) facts.Facts {
	known = maps.Clone(known)
	for feed, added := range facts.Of(objects, known.Feeds()) {
		listing := known[feed]
		listing.Items = slices.DeleteFunc(slices.Clone(listing.Items), func(old facts.Fact) bool {
			return slices.ContainsFunc(added.Items, func(fact facts.Fact) bool {
				return fact.Head().Ref == old.Head().Ref
			})
		})
		listing.Items = append(listing.Items, added.Items...)
		known[feed] = listing
	}
	return known
}

// imagine adds what files leave out: the groups' Clusters, and the pools that the operator has made.
func (p *planner) imagine(given []*unstructured.Unstructured) (facts.Facts, map[object.Ref]bool) {
	var clusters []*unstructured.Unstructured
	for _, group := range slices.Concat(facts.All[nodegroup.Group](p.Facts),
		facts.All[nodegroup.Group](including(p.Facts, given))) {
		if group.ClassEngine() != fleet.CAPI {
			continue
		}
		ref := object.Ref{
			Group: kinds.CAPI, Kind: kinds.Cluster.Name, Namespace: p.Settings.MachineNamespace,
			Name: group.Spec.Cloud.CAPI.Cluster,
		}
		if p.before[ref] == nil {
			clusters = append(clusters, ref.In(kinds.Cluster.Versions()[0]).Object())
		}
	}
	known, imagined := including(p.Facts, clusters), map[object.Ref]bool{}
	pools := slices.DeleteFunc(derive.From(known, p.Settings).Provisioning.Manifests(),
		func(pool *unstructured.Unstructured) bool { return p.before[object.RefOf(pool)] != nil })
	for _, pool := range pools {
		imagined[object.RefOf(pool)] = true
		_ = unstructured.SetNestedField(pool.Object, readPool(pool).Provisioned.Min, "spec", "replicas")
	}
	return including(known, pools), imagined
}

func (p *planner) group(next provision.Plan, group nodegroup.Group, imagined map[object.Ref]bool) (changes []Change) {
	moves := next.Moves[group.Name]
	row := func(ref object.Ref, cluster string) Change {
		change := about(ref)
		change.Cluster, change.NodeGroup = cluster, group.Name
		return change
	}
	if why := cmp.Or(moves.Hold.Message, moves.Clash.Message); why != "" && p.changed[group.Ref] {
		changes = row(group.Ref, "").with(Unknown, 0, "%s", why)
	}
	for _, zone := range moves.Zones {
		ref := zone.Wanted.Ref(next.Namespace)
		changes = append(changes, zoneChange(row(ref, zone.Wanted.Cluster), zone, imagined[ref])...)
	}
	for _, pool := range moves.Retired {
		why := "the group no longer has zone " + pool.Provisioned.Zone
		switch {
		case group.Deleting:
			why = "the group is being deleted"
		case !group.Ephemeral():
			why = "the group is no longer CloudEphemeral"
		case pool.Provisioned.Zone == "":
			why = "the group now names zones, and this pool has none"
		}
		if change := row(pool.Ref, pool.Cluster); moves.Removes(pool) {
			if !group.Deleting {
				why += "; it goes once the group's other pools are Healthy and have a ready machine"
			}
			changes = append(changes, change.with(Delete, machinesOf(pool), "%s", why)...)
		} else if !p.current.Provisioning.Orphans[pool.Ref] {
			changes = append(changes, change.with(Orphan, machinesOf(pool),
				"%s; with deletionPolicy %s its machines run on", why, next.DeletionPolicy)...)
		}
	}
	return changes
}

// zoneChange takes a pool that is only imagined to have anything from its minimum to its maximum.
func zoneChange(change Change, zone provision.Zone, imagined bool) []Change {
	wanted, live := zone.Wanted, zone.Live
	if live == nil {
		if zone.Survivors > 0 {
			return change.with(Create, max(wanted.Min-zone.Survivors, 0),
				"it takes back the %d machines of an earlier pool of its name", zone.Survivors)
		}
		if wanted.Zone == "" {
			return change.with(Create, wanted.Min, "the group has no pool yet")
		}
		return change.with(Create, wanted.Min, "zone %s has no pool yet", wanted.Zone)
	}
	rolling := slices.DeleteFunc(slices.Clone(zone.Differences), func(d provision.Difference) bool { return !d.Rolls })
	replicas, most := ptr.Deref(live.SpecReplicas, 0), live.Provisioned.Max
	switch {
	case zone.Rolls() && imagined && most > replicas:
		return change.with(Roll, replicas, "%s; that is its minimum, and it may have up to %d", some(rolling), most)
	case zone.Rolls() && machinesOf(*live) > 0 && wanted.Max > 0:
		return change.roll(machinesOf(*live), some(rolling), live.RolloutPaused || live.ReconciliationPaused)
	case imagined && most > wanted.Max:
		return change.scale(most, wanted.Max, ", if it is at its old maximum")
	case zone.Replicas != nil:
		return change.scale(replicas, *zone.Replicas, fmt.Sprintf(", to be within %d..%d", wanted.Min, wanted.Max))
	case len(zone.Differences) > 0:
		return change.with(Update, 0, "%s", some(zone.Differences))
	default:
		return nil
	}
}

// classes lists what the files' groups and pools would make machines from.
func (p *planner) classes() (refs []object.Ref) {
	for _, file := range p.Files {
		ref := object.RefOf(file)
		if isPool(ref) {
			refs = append(refs, readPool(p.after[ref]).Refs(ref)...)
		}
		if ref.GroupKind() != kinds.NodeGroup.GroupKind() || !p.Settings.Provisioning.Enabled {
			continue
		}
		if group := nodegroup.Read(p.after[ref]); group.Valid() {
			for _, wanted := range engine.Pools(group) {
				refs = append(refs, wanted.Templates(p.Settings.MachineNamespace)...)
			}
		}
	}
	slices.SortFunc(refs, object.Compare)
	return slices.DeleteFunc(slices.Compact(refs), func(ref object.Ref) bool { return p.after[ref] != nil })
}

// groupsControlPlanes lists those that the files' groups must not be newer than.
func (p *planner) groupsControlPlanes() (refs []object.Ref) {
	for _, file := range p.Files {
		if ref := object.RefOf(file); ref.GroupKind() == kinds.NodeGroup.GroupKind() {
			name := nodegroup.Read(p.after[ref]).Spec.Cloud.CAPI.Cluster
			if cluster := p.after[object.Ref{Group: kinds.CAPI, Kind: kinds.Cluster.Name,
				Namespace: p.Settings.MachineNamespace, Name: name}]; cluster != nil {
				refs = append(refs, capi.ReadCluster(cluster).ControlPlaneRef)
			}
		}
	}
	slices.SortFunc(refs, object.Compare)
	return slices.DeleteFunc(slices.Compact(refs), func(ref object.Ref) bool {
		return ref.Name == "" || p.after[ref] != nil
	})
}

func (p *planner) missingClasses() (warnings []string) {
	for _, ref := range p.classes() {
		if p.Live && p.Unread[ref] == nil {
			warnings = append(warnings, fmt.Sprintf("%s %s is neither in the cluster nor in the files, "+
				"so no machine can be made from it", ref.Kind, ref.Path()))
		}
	}
	return warnings
}

// machinesOf counts those on their way too.
func machinesOf(pool fleet.Pool) int64 {
	return max(ptr.Deref(pool.Replicas.Current, 0), ptr.Deref(pool.Replicas.Desired, 0))
}
