// Package provision decides what becomes of NodeGroups' pools. These are the only
// rules that can replace or destroy a machine: in doubt, they write nothing and say
// why. It is pure.
package provision

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

// Settings are those below provisioning.
type Settings struct {
	Enabled        bool   `json:"enabled"`
	DeletionPolicy string `json:"deletionPolicy"`
	// Namespaces are those beside the machine namespace in which groups may have pools of Cluster API.
	Namespaces []string `json:"namespaces"`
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
	// CheckDoubt is the same for the health checks.
	CheckDoubt error
	// Unseen has the API groups whose Machines or MachineSets cannot be read, for a moment or for good.
	Unseen map[string]bool
	// Now is the time. Watched is that since which the operator has seen every change, and is zero elsewhere.
	Now, Watched time.Time

	// namedBy has the groups that name each pool in spec.cloudInstances.pools.
	namedBy map[object.Ref][]string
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

	// checks has the health checks by the path of their Cluster.
	checks map[string][]fleet.HealthCheck
}

// Moves is what is to become of one group's pools.
type Moves struct {
	// Hold says why nothing changes, if it has a health.
	Hold fleet.Finding
	// Clash says which object is in the way of one of the group's pools. The others go on.
	Clash fleet.Finding
	// Zones has an entry for each pool that the group asks for, and may have.
	Zones []Zone
	// Current are the pools of its zones, also while it is held.
	Current []fleet.Pool
	// Retired are its other pools, of which Removed are to be deleted.
	Retired, Removed []fleet.Pool
	// Wait says why those are not deleted yet.
	Wait string
	// Needs are the objects that must be read before anything changes.
	Needs []object.Ref
	// Rollout is nil unless the group is CloudEphemeral, and stays.
	Rollout *rollout.Decision
	// Supervised are the zones of a held group whose rollout still has something to write.
	Supervised []Zone
}

// Zone is one pool, as it is wanted and as it is.
type Zone struct {
	// Wanted is the pool once the rollout is over, and Step is the pool as it should be now.
	Wanted fleet.PoolSpec
	Step   rollout.Step
	// Live is nil if it is to be created.
	Live *fleet.Pool
	// Differences are those from Wanted, and Due those from Step.
	Differences, Due Differences
	// Replicas is set if the count is out of bounds, and is the nearest within them.
	Replicas *int64
	// Survivors counts the machines that outlived an earlier pool of this name, up to the maximum.
	Survivors int64
	// Unmarked is set under the policy Delete, until the pool records that its group has wanted it.
	Unmarked bool

	healthy, rollingOut, hasFaults bool
	// oldest is when the first of its machines was made.
	oldest time.Time
	// classCopy is set if the pool needs a copy of its class. Nothing is written to the pool while it awaits that.
	classCopy  object.Ref
	awaitsCopy bool
}

// Settled reports whether the pool is what the group asks for.
func (z Zone) Settled() bool { return z.written() && len(z.Differences) == 0 && z.Replicas == nil }

func (z Zone) written() bool { return z.Live != nil && len(z.Due) == 0 }

// acting has the zones that may be written.
func (m Moves) acting() []Zone { return append(slices.Clip(m.Zones), m.Supervised...) }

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
		for _, zone := range moves.acting() {
			if zone.classCopy.Name != "" {
				needs = append(needs, zone.classCopy)
			}
		}
		if class, unlisted := p.unlistedClass(group); unlisted {
			needs = append(needs, class)
		}
	}
	needs = slices.AppendSeq(needs, maps.Keys(p.templatesInUse()))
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
	s.namedBy = s.namedPools()
	s, takeOvers := s.withCandidates()
	plan := Plan{Input: s, Refusal: s.Refusal(s.Definition), Moves: map[string]Moves{}, Orphans: map[object.Ref]bool{}}
	pools := s.index()
	plan.checks = s.checksByCluster()
	// A group comes after those that it waits for. One in a cycle is held, and waits for none.
	var decide func(group nodegroup.Group)
	decide = func(group nodegroup.Group) {
		if _, decided := plan.Moves[group.Name]; decided || !group.Ephemeral() && len(pools.ours[group.Name]) == 0 {
			return
		}
		var awaited []string
		for _, name := range group.Spec.Rollout.After {
			if earlier, exists := pools.groups[name]; exists && nodegroup.Cycle(group.Name, pools.groups) == "" {
				if decide(earlier); plan.Moves[name].rollsOut() {
					awaited = append(awaited, name)
				}
			}
		}
		in := s.rolloutOf(group, pools, awaited)
		moves := s.moves(in, pools, takeOvers[group.Name].hold)
		moves.Current = slices.Grow(moves.Current, len(in.Pools))
		for _, pool := range in.Pools {
			moves.Current = append(moves.Current, pool.Live)
		}
		moves.Needs = append(moves.Needs, takeOvers[group.Name].needs...)
		plan.Moves[group.Name] = moves
	}
	for _, group := range s.Groups {
		if plan.Active() {
			decide(group)
		}
	}
	if s.GroupDoubt == nil {
		plan.findOrphans(pools)
	}
	return plan
}

func (s Input) moves(in rollout.Input, pools inventory, ofTakeOver fleet.Finding) Moves {
	group := in.Group
	if hold := cmp.Or(s.hold(group, pools), ofTakeOver); hold.Health != "" {
		in.Frozen = hold.Message
		return s.held(hold, in)
	}
	moves := Moves{Retired: in.Retired, Removed: in.Removed}
	if moves.Rollout = s.decideRollout(in); moves.Rollout != nil {
		moves.Zones, moves.Clash = s.zones(in, *moves.Rollout, pools)
	}
	moves.Wait, moves.Needs = moves.waitForZones(), s.needs(group, moves, pools)
	switch hold := s.holdOfChange(moves, pools); {
	case hold.Health == "":
		return moves
	// The answers are on their way, and no clock need stop for that.
	case hold.Reason == poolsPending:
		return Moves{Hold: hold, Needs: moves.Needs, Rollout: moves.Rollout}
	default:
		if in.Blocked = hold.Message; hold.Reason == editedByHand || hold.Health == fleet.Unknown {
			in.Frozen = hold.Message
		}
		held := s.held(hold, in)
		held.Needs = moves.Needs
		return held
	}
}

func (s Input) zones(in rollout.Input, decision rollout.Decision, pools inventory) (zones []Zone, clash fleet.Finding) {
	wanted := engine.Pools(in.Group)
	zones = slices.Grow(zones, len(wanted))
	for _, pool := range wanted {
		inZone := func(live rollout.Pool) bool { return live.Live.Provisioned.Zone == pool.Zone }
		if i := slices.IndexFunc(in.Pools, inZone); i >= 0 {
			zone := s.compare(&in.Pools[i], decision.Steps[i])
			zone.Unmarked = s.Deletes() && zone.Live.Provisioned.DeletedWith != in.Group.Identity()
			zones, clash = append(zones, zone), cmp.Or(clash, pools.leftBehind(*zone.Live))
		} else if pool.Adopted != "" {
			continue
		} else if found := s.clash(pool, wanted, pools); found.Health != "" {
			clash = found
		} else {
			ref := pool.Ref(s.Namespace)
			if pools.labelled[ref].count() > 0 {
				pool = withRepair(pool, in.Group, fleet.Repair{})
			}
			zones = append(zones, Zone{
				Wanted: pool, Step: rollout.Step{Spec: decision.Create(pool, pools.sets[ref])},
				Survivors: min(pools.labelled[ref].count(), pool.Max),
			})
		}
	}
	return zones, clash
}

func (s Input) compare(pool *rollout.Pool, step rollout.Step) Zone {
	live, wanted := &pool.Live, step.Final
	zone := Zone{
		Wanted: wanted, Step: step, Live: live, Differences: differences(*live, wanted),
		healthy: pool.Judged.Health == fleet.Healthy, hasFaults: len(pool.Judged.AtFault()) > 0,
		rollingOut: pool.Judged.Conditions.RollingOut == fleet.True || live.Provisioned.Outdated,
	}
	zone = s.onCopy(zone, *pool)
	zone.Due = differences(*live, zone.Step.Spec)
	for _, machine := range pool.Machines {
		zone.oldest = object.Earliest(zone.oldest, machine.Created)
	}
	replicas := ptr.Deref(live.SpecReplicas, 0)
	if within := min(max(replicas, wanted.Min), wanted.Max); within != replicas {
		zone.Replicas = &within
	}
	return zone
}
