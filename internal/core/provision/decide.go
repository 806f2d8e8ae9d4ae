// Package provision decides what becomes of NodeGroups' pools. These are the only
// rules that can replace or destroy a machine: in doubt, they write nothing and say
// why. It is pure.
package provision

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Settings are those below provisioning.
type Settings struct {
	Enabled        bool   `json:"enabled"`
	DeletionPolicy string `json:"deletionPolicy"`
}

// Deletes reports whether the operator may ever delete a pool.
func (s Settings) Deletes() bool { return s.Enabled && s.DeletionPolicy == "Delete" }

// Refusal says why there can be no provisioning with that CRD of NodeGroups, although the settings ask for it.
func (s Settings) Refusal(definition nodegroup.Definition) error {
	if !s.Enabled || !definition.OfDeckhouse {
		return nil
	}
	return errors.New("provisioning is refused: their CRD has the label heritage: deckhouse, " +
		"so Deckhouse makes the pools; set provisioning.enabled to false")
}

// Input is all that a plan rests on.
type Input struct {
	Settings
	Autoscaler Autoscaler
	// Namespace is the machine namespace, and Home the operator's.
	Namespace, Home string
	fleet.Inventory
	// Groups are whole. The inventory has only what their health rests on.
	Groups []nodegroup.Group
	// Judged has the verdicts of the pools.
	Judged     []fleet.PoolStatus
	Definition nodegroup.Definition
	// Referents has the answers to Plan.Needs. It is nil if nobody will give any, as for files.
	Referents map[object.Ref]fleet.Referent
	// Versions has the API version to write each API group in. One that is not installed has none.
	Versions map[string]string
	// Each doubt says why those objects may be out of date. That of the CRD stops only the writes.
	GroupDoubt, DefinitionDoubt, PoolDoubt, ClusterDoubt, MachineDoubt error
}

// Plan is what is to become of each group's pools.
type Plan struct {
	Input
	// Refusal says why there is no provisioning, although the settings ask for it.
	Refusal error
	// Moves has an entry for each group that is CloudEphemeral or has pools of ours.
	Moves map[string]Moves
	// Orphans are the pools of ours whose group or zone is gone, and that stay.
	Orphans map[object.Ref]bool
}

// Moves is what is to become of one group's pools.
type Moves struct {
	// Hold says why nothing changes, if it has a health.
	Hold fleet.Finding
	// Clash says which object is in the way of one of the group's pools. The others go on.
	Clash fleet.Finding
	// Zones has an entry for each pool that the group asks for, and may have.
	Zones []Zone
	// Retired are its other pools, of which Removed are to be deleted.
	Retired, Removed []fleet.Pool
	// Wait says why those are not deleted yet.
	Wait string
	// Needs are the objects that must be read before anything changes.
	Needs []object.Ref
}

// Zone is one pool, as it is wanted and as it is.
type Zone struct {
	Wanted fleet.PoolSpec
	// Live is nil if it is to be created.
	Live        *fleet.Pool
	Differences []Difference
	// Replicas is set if the count is out of bounds, and is the nearest within them.
	Replicas *int64
	// Survivors counts the machines that outlived an earlier pool of this name, up to the maximum.
	Survivors int64
	// Unmarked is set under the policy Delete, until the pool records that its group has wanted it.
	Unmarked bool

	healthy, rollingOut bool
}

// Rolls reports whether the change has the controller replace the pool's machines.
func (z Zone) Rolls() bool {
	return slices.ContainsFunc(z.Differences, func(d Difference) bool { return d.Rolls })
}

// Settled reports whether the pool is what the group asks for.
func (z Zone) Settled() bool { return z.written() && z.Replicas == nil }

func (z Zone) written() bool { return z.Live != nil && len(z.Differences) == 0 }

// Held reports whether nothing changes.
func (m Moves) Held() bool { return m.Hold.Health != "" }

// Removes reports whether the pool is to be deleted.
func (m Moves) Removes(pool fleet.Pool) bool {
	return slices.ContainsFunc(m.Removed, func(removed fleet.Pool) bool { return removed.Ref == pool.Ref })
}

// Needs lists the objects that are to be read by name. The answers belong in Referents.
func (p Plan) Needs() (needs []object.Ref) {
	for _, group := range p.Groups {
		moves, provisioned := p.Moves[group.Name]
		if needs = append(needs, moves.Needs...); !provisioned || !group.Ephemeral() {
			continue
		}
		if class, unlisted := p.unlistedClass(group); unlisted {
			needs = append(needs, class)
		}
	}
	slices.SortFunc(needs, object.Compare)
	return slices.Compact(needs)
}

// Active reports whether groups are provisioned.
func (p Plan) Active() bool { return p.Enabled && p.Refusal == nil }

// Off is the plan with provisioning turned off. Its writes take back what we put on the groups.
func (p Plan) Off() Plan {
	p.Enabled = false
	return Decide(p.Input)
}

// Decide makes the plan.
func Decide(s Input) Plan {
	plan := Plan{Input: s, Refusal: s.Refusal(s.Definition), Moves: map[string]Moves{}, Orphans: map[object.Ref]bool{}}
	pools := s.index()
	for _, group := range s.Groups {
		if plan.Active() && (group.Ephemeral() || len(pools.ours[group.Name]) > 0) {
			plan.Moves[group.Name] = s.moves(group, pools)
		}
	}
	if s.GroupDoubt == nil {
		plan.findOrphans(pools)
	}
	return plan
}

func (s Input) moves(group nodegroup.Group, pools inventory) Moves {
	ours := pools.ours[group.Name]
	moves := Moves{Hold: s.hold(group, pools)}
	if moves.Held() {
		return moves
	}
	if !group.Deleting && group.Ephemeral() {
		moves.Zones, moves.Clash = s.zones(group, pools)
	}
	for _, pool := range ours {
		if slices.ContainsFunc(moves.Zones, func(z Zone) bool { return z.Wanted.Zone == pool.Provisioned.Zone }) {
			continue
		}
		if moves.Retired = append(moves.Retired, pool); s.mayDelete(group, pool) {
			moves.Removed = append(moves.Removed, pool)
		}
	}
	moves.Wait, moves.Needs = moves.waitForZones(), s.needs(group, moves, pools)
	if hold := s.holdOfChange(moves, pools); hold.Health != "" {
		return Moves{Hold: hold, Needs: moves.Needs}
	}
	return moves
}

func (s Input) zones(group nodegroup.Group, pools inventory) (zones []Zone, clash fleet.Finding) {
	wanted, ours := engine.Pools(group), pools.ours[group.Name]
	for _, pool := range wanted {
		inZone := func(live fleet.Pool) bool { return live.Provisioned.Zone == pool.Zone }
		if i := slices.IndexFunc(ours, inZone); i >= 0 {
			zone := compare(pool, &ours[i], pools.judged[ours[i].Ref])
			zone.Unmarked = s.Deletes() && ours[i].Provisioned.DeletedWith != group.Identity()
			zones, clash = append(zones, zone), cmp.Or(clash, pools.leftBehind(ours[i]))
		} else if found := s.clash(pool, wanted, pools); found.Health != "" {
			clash = found
		} else {
			zones = append(zones, Zone{
				Wanted: pool, Survivors: min(pools.labelled[pool.Ref(s.Namespace)].count(), pool.Max),
			})
		}
	}
	return zones, clash
}

func compare(wanted fleet.PoolSpec, live *fleet.Pool, judged fleet.PoolStatus) Zone {
	zone := Zone{
		Wanted: wanted, Live: live, Differences: differences(*live, wanted),
		healthy:    judged.Health == fleet.Healthy,
		rollingOut: judged.Conditions.RollingOut == fleet.True || live.Provisioned.Outdated,
	}
	replicas := ptr.Deref(live.SpecReplicas, 0)
	if within := min(max(replicas, wanted.Min), wanted.Max); within != replicas {
		zone.Replicas = &within
	}
	return zone
}
