package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

// groups asks the operator's own rules what they would do with the groups in the files, and with any other
// whose hold they end or that comes after one of theirs.
func (p *planner) groups() (changes []Change, warnings []string) {
	known := p.factsAfter()
	now, later := holdsOf(p.decide(known, p.presently)), holdsOf(p.decide(known, p.eventually))
	former, next := p.decide(p.Facts, p.formerly), p.decide(unpaused(known), p.eventually)
	next.Groups = slices.DeleteFunc(next.Groups, func(group nodegroup.Group) bool {
		released := former.Moves[group.Name].Held() && later[group.Name].Health == "" || p.comesToServe(group) ||
			slices.ContainsFunc(group.Spec.Rollout.After, func(name string) bool {
				return p.changed[object.Ref{Group: group.Ref.Group, Kind: group.Kind, Name: name}]
			})
		return !p.inFiles(group.Ref) && p.gone[group.Ref] == "" && !released || p.ofDeckhouse(group.Ref) ||
			p.Unread[group.Ref] != nil
	})
	if len(next.Groups) > 0 && !next.Enabled {
		warnings = append(warnings, "provisioning is off, so NodeGroups change no pool; "+
			"to see what they would, add --set provisioning.enabled=true")
	}
	for _, group := range next.Groups {
		if next.Refusal != nil && p.changed[group.Ref] {
			changes = append(changes, p.rowFor(group.Ref).with(Unknown, 0, "Deckhouse makes this group's pools")...)
		}
		if why := p.unseenRelease(former, next, group); why != "" {
			changes = append(changes, p.rowFor(group.Ref).with(Unknown, 0, "%s", why)...)
		}
		rows := p.group(former, next, group)
		if wait := waitsFor(now[group.Name]); !next.Moves[group.Name].Held() {
			for i := range rows {
				rows[i].Why += wait
			}
		}
		changes = append(changes, rows...)
	}
	if len(next.Groups) > 0 {
		warnings = append(warnings, next.Warnings()...)
	}
	return changes, warnings
}

// holdsOf lets the rest of a plan be freed, which is large with many groups.
func holdsOf(plan provision.Plan) map[string]fleet.Finding {
	holds := map[string]fleet.Finding{}
	for name, moves := range plan.Moves {
		if moves.Held() {
			holds[name] = moves.Hold
		}
	}
	return holds
}

func waitsFor(hold fleet.Finding) string {
	switch {
	case hold.Reason == provision.VersionSkew:
		return "; the group is held until its control plane has caught up"
	case hold.Health == fleet.Paused:
		return "; the group is held until its Cluster's pause ends"
	default:
		return ""
	}
}

// staysBack reports whether a zone is kept from a template that the files do not change, by a failure or a skip.
func staysBack(former, next provision.Plan, group nodegroup.Group, zone provision.Zone) bool {
	stays := slices.ContainsFunc(former.Moves[group.Name].Zones, func(was provision.Zone) bool {
		return was.Wanted.Zone == zone.Wanted.Zone &&
			reflect.DeepEqual(was.Wanted.PoolTemplate(), zone.Wanted.PoolTemplate())
	})
	return stays && zone.Differences.Rolls() &&
		(next.Moves[group.Name].Rollout.Failed || slices.Contains(group.Requests.Skipped(), zone.Wanted.Zone))
}

func (p *planner) group(former, next provision.Plan, group nodegroup.Group) (changes []Change) {
	moves := next.Moves[group.Name]
	if why := cmp.Or(moves.Hold.Message, moves.Clash.Message); why != "" &&
		(p.changed[group.Ref] || p.gone[group.Ref] != "") {
		action := map[bool]Action{false: Unknown, true: Refused}[moves.Hold.Reason == provision.TakeOverRefused]
		changes = p.rowFor(group.Ref).with(action, 0, "%s", why)
	}
	for _, zone := range moves.Zones {
		ref := zone.Wanted.Ref(next.Namespace)
		row := about(ref)
		row.Cluster, row.NodeGroup = zone.Wanted.Cluster, group.Name
		// A revert, or an abort, takes a pool away from what its group asks for.
		if zone.Live != nil && (zone.Due.Rolls() && !zone.Differences.Rolls() || staysBack(former, next, group, zone)) {
			zone.Wanted, zone.Differences = zone.Step.Spec, zone.Due
		}
		if zone.Settled() {
			continue
		}
		p.intended[ref], p.labels[ref] = zone.Wanted.Templates(next.Namespace), capi.MachineLabels(zone.Wanted)
		if secret := zone.Wanted.Bootstrap.DataSecretName; secret != "" {
			p.intended[ref] = append(p.intended[ref], object.Ref{
				Kind: "Secret", Namespace: ref.Namespace, Name: secret,
			})
		}
		if zone.Wanted.Adopted != "" && p.inFiles(ref) && zone.Differences.Rolls() {
			changes = append(changes, row.with(Unknown, 0,
				"the files still have this pool, and applying it would undo the rollout; take it out of them")...)
		}
		changes = append(changes, inTurn(p.zoneChange(row, zone), moves.Rollout, zone)...)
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
		if row := p.rowFor(pool.Ref); moves.Removes(pool) {
			if p.intended[pool.Ref] = nil; !group.Deleting {
				why += "; it goes once the group's other pools are Healthy and have a ready machine"
			}
			changes = append(changes, row.with(Delete, machinesOf(pool), "%s%s", why, gateOf(moves.Rollout))...)
		} else if !former.Orphans[pool.Ref] {
			changes = append(changes, p.orphaned(row, machinesOf(pool), why, next.DeletionPolicy)...)
		}
	}
	return changes
}

func (p *planner) orphaned(row Change, machines int64, why, policy string) []Change {
	changes := row.with(Orphan, machines, "%s; with deletionPolicy %s its machines run on", why, policy)
	if p.GuessesPolicy {
		changes[0].Effects = append(changes[0].Effects, Delete)
		changes[0].Why += ", and with Delete they go; say which with --set provisioning.deletionPolicy"
	}
	return changes
}

// inTurn adds a zone's place in its group's rollout.
func inTurn(changes []Change, decision *rollout.Decision, zone provision.Zone) []Change {
	name := zone.Wanted.Zone
	place := slices.Index(decision.Order, name)
	if place < 0 || len(changes) == 0 {
		return changes
	}
	if len(decision.Order) > 1 {
		changes[0].Why += fmt.Sprintf("; zone %s is number %d of %d in the rollout", name, place+1, len(decision.Order))
	}
	// Nothing holds a pool that has the template already, or that is given it now.
	if zone.Differences.Disturb() && !zone.Due.Disturb() {
		changes[0].Why += gateOf(decision)
	}
	return changes
}

func gateOf(decision *rollout.Decision) string {
	switch {
	case decision != nil && decision.Failed:
		return "; this revision has failed, and goes on only after node-manager rollout retry"
	case decision != nil && decision.Gate.Reason != "":
		return "; it waits for " + decision.Gate.Message
	default:
		return ""
	}
}

func (p *planner) zoneChange(row Change, zone provision.Zone) []Change {
	wanted, live := zone.Wanted, zone.Live
	switch {
	case live == nil && zone.Survivors > 0:
		return row.with(Create, max(wanted.Min-zone.Survivors, 0),
			"it takes back the %d machines of an earlier pool of its name", zone.Survivors)
	case live == nil && wanted.Zone == "":
		return row.with(Create, wanted.Min, "the group has no pool yet")
	case live == nil:
		return row.with(Create, wanted.Min, "zone %s has no pool yet", wanted.Zone)
	}
	edit := poolEdit{row: row, before: *live, after: *live, causes: effect.Causes{}, paused: paused(p.after[live.Ref])}
	edit.after.Strategy, edit.after.Manual, edit.wasPaused = fleet.RollingUpdate, false, edit.paused
	edit.readiness = readinessOf(*live)
	for i, spec := range []fleet.PoolSpec{live.Provisioned.PoolSpec, wanted} {
		edit.pace[i].Strategy = fleet.Strategy{MaxSurge: &spec.Surge, MaxUnavailable: &spec.Unavailable}
	}
	adopts := live.Provisioned.Adoption != nil && live.Provisioned.Adoption.Pending
	if adopts {
		edit.causes.Add(effect.InPlace, "NodeGroup "+wanted.Group+" takes it over, and its machines stay")
	}
	for _, d := range zone.Differences {
		switch {
		// Every take-over adds labels, and bounds where there were none.
		case adopts && (d.From == d.To || d.From == "-1"):
		case d.Rolls:
			edit.causes.Add(effect.Replaces, d.String())
		case d.Field == provision.RepairField && !wanted.Repair.Off && marksForRemediation(p.after[live.Ref]):
			edit.causes.Add(effect.Unknown, d.String()+" while its template marks machines for remediation")
		case d.Field == provision.RepairField && !wanted.Repair.Off:
			edit.causes.Add(effect.Repairs, d.String())
			if adopts && live.Group == kinds.CAPI {
				edit.causes.Add(effect.StartsRepair, "it gains a health check")
			}
			if live.Group == kinds.CAPI {
				edit.causes.Add(effect.Unknown, p.flagged(machinesOfCluster(live.Namespace, live.Cluster), nil)...)
			}
		default:
			edit.causes.Add(effect.InPlace, d.String())
		}
	}
	edit.from = ptr.Deref(live.SpecReplicas, 0)
	edit.to, edit.note = ptr.Deref(zone.Replicas, edit.from),
		fmt.Sprintf(", to be within %d..%d", wanted.Min, wanted.Max)
	// A pool that is only imagined may have anything from its minimum to its maximum.
	if most := live.Provisioned.Max; p.imagined[live.Ref] && most > wanted.Max {
		edit.from, edit.to, edit.note = most, wanted.Max, ", if it is at its old maximum"
	} else if p.imagined[live.Ref] {
		edit.most = most
	}
	rules := engine.Of(live.Group)
	p.countOutdated(&edit, func(set *unstructured.Unstructured) bool {
		return !rules.Runs(rules.ReadSet(set), wanted.PoolTemplate())
	})
	// A rollout that is under way goes on, as it would have anyway.
	if adopts && !edit.scalesWhilePaused() {
		edit.outdated, edit.counted = 0, true
	}
	return edit.judge()
}
