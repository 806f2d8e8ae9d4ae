package provision

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

// rolloutOf sorts a group's pools into those of its zones and those that it has retired.
func (s Input) rolloutOf(group nodegroup.Group, pools inventory, awaited []string) rollout.Input {
	in := rollout.Input{Group: group, Awaited: awaited, Watched: s.Watched}
	in.Pools = slices.Grow(in.Pools, len(pools.ours[group.Name]))
	in.Gone = func(pool rollout.Pool, template fleet.PoolTemplate) bool {
		return slices.ContainsFunc(refsOf(pool.Live, template), func(ref object.Ref) bool {
			// Without our finalizer it goes at any moment, and the operator has no right to copy it.
			return s.Referents[ref].Gone() || needsCopy(s.Referents[ref], pool) && !s.Referents[ref].Kept()
		})
	}
	for _, pool := range pools.ours[group.Name] {
		zone := pool.Provisioned.Zone
		// The zones of a group that is not valid are not known, so all its pools count as wanted.
		if group.Deleting || !group.Ephemeral() || group.Valid() && !slices.Contains(group.PoolZones(), zone) {
			if in.Retired = append(in.Retired, pool); s.mayDelete(group, pool) {
				in.Removed = append(in.Removed, pool)
			}
			continue
		}
		judged := rollout.Pool{
			Live: pool, Judged: pools.judged[pool.Ref], Sets: pools.sets[pool.Ref], Machines: pools.machines[pool.Ref],
			Unseen: s.Unseen[pool.Group] || s.PoolDoubt != nil,
		}
		if group.Valid() {
			judged.Wanted = withRepair(engine.Of(group.API()).Pool(group, zone), group, pool.Provisioned.Repair)
		}
		in.Pools = append(in.Pools, judged)
	}
	place := func(pool rollout.Pool) int { return slices.Index(group.Spec.Cloud.Zones, pool.Live.Provisioned.Zone) }
	slices.SortStableFunc(in.Pools, func(a, b rollout.Pool) int { return place(a) - place(b) })
	return in
}

func (s Input) decideRollout(in rollout.Input) *rollout.Decision {
	if in.Group.Deleting || !in.Group.Ephemeral() {
		return nil
	}
	decision := rollout.Decide(in, s.Now)
	return &decision
}

// held keeps the pools as they are. A zone in progress still has its clock stopped, or is still reverted.
func (s Input) held(hold fleet.Finding, in rollout.Input) Moves {
	moves := Moves{Hold: hold, Rollout: s.decideRollout(in)}
	if moves.Rollout == nil || s.PoolDoubt != nil {
		return moves
	}
	for i, step := range moves.Rollout.Steps {
		zone := s.compare(&in.Pools[i], step)
		if zone.Replicas = nil; in.Frozen != "" || step.Record.Phase != fleet.PhaseReverting ||
			!zone.changesTemplate() {
			zone.Due = nil
		}
		if adoption := zone.Live.Provisioned.Adoption; s.serves(zone.Live.Ref) && zone.Live.Readable() &&
			(step.Changed || zone.Due != nil) && (adoption == nil || !adoption.Pending) {
			moves.Supervised = append(moves.Supervised, zone)
		}
	}
	return moves
}

// rollsOut reports whether a group that comes after this one must wait.
func (m Moves) rollsOut() bool { return m.Rollout != nil && m.Rollout.Status.Phase != fleet.PhaseDone }

// failed reports whether the wanted revision goes to no further zone.
func (m Moves) failed() bool { return m.Rollout != nil && m.Rollout.Failed }

// removesNow reports whether it is a pool's turn to be deleted. Those of a group that is being deleted go at once.
func (m Moves) removesNow(pool fleet.Pool) bool {
	return !pool.Deleting && m.Wait == "" &&
		(m.Rollout == nil || slices.Contains(m.Rollout.Removing, pool.Provisioned.Zone))
}

// Wake is when to decide again if nothing else changes. It is zero if there is no need.
func (p Plan) Wake() (wake time.Time) {
	for _, moves := range p.Moves {
		if moves.Rollout != nil && !moves.Rollout.Wake.IsZero() {
			wake = object.Earliest(wake, moves.Rollout.Wake)
		}
		for _, zone := range moves.Zones {
			wake = object.Earliest(wake, p.adoptionWake(zone))
		}
	}
	return wake
}

// changesTemplate reports whether the record describes a template that the pool is yet to be given. Such a
// record is only ever written together with that template.
func (z Zone) changesTemplate() bool { return z.Step.Changed && z.Due.Disturb() }

// takesStep reports whether the zone's rollout moves on. A revert must not wait behind a thousand new pools.
func (z Zone) takesStep() bool {
	return z.Step.Changed &&
		(z.Step.Record.Phase != fleet.PhaseDone || phaseOf(z.Live.Provisioned.Rollout) != fleet.PhaseDone)
}

// opens reports whether the zone's start is the first step of a rollout, with nothing to be undone.
func (m Moves) opens(zone Zone) bool {
	return zone.Step.Starts && !slices.ContainsFunc(m.Zones, func(z Zone) bool {
		return z.Live != nil && (!z.Differences.Disturb() || phaseOf(z.Live.Provisioned.Rollout) != fleet.PhaseDone)
	})
}

// record stores a step that changes nothing else.
func (p Plan) record(group nodegroup.Group, zone Zone) change.Write {
	record, live := zone.Step.Record, zone.Live.Provisioned
	record.Applied = live.Applied
	obj := p.address(zone.Live.Ref, live.UID)
	obj.SetAnnotations(map[string]string{fleet.RolloutAnnotation: record.String()})
	premises := []change.Premise{p.stillOurs(*zone.Live, false)}
	if zone.Step.Starts {
		premises = p.premises(group, zone)
	}
	return decided(change.Amend, obj, premises...)
}

// premises are those of a change to a pool. A zone's start also rests on the other zones not having started,
// and on the groups that it comes after not having been changed.
func (p Plan) premises(group nodegroup.Group, zone Zone) []change.Premise {
	// The pool comes first, since a write that has been made already is the commonest to fail.
	premises := []change.Premise{p.stillOurs(*zone.Live, false), p.unchanged(group)}
	for _, other := range p.Moves[group.Name].Zones {
		// With a record in the facts that is out of date, two zones might each take the other for waiting.
		if zone.Step.Starts && other.Live != nil && other.Live != zone.Live && !other.Step.Starts &&
			len(other.Differences) > 0 {
			premises = append(premises, change.Premise{
				Ref: p.versioned(other.Live.Ref), Holds: func(live *unstructured.Unstructured) bool {
					return phaseOf(fleet.ReadRolloutRecord(live.GetAnnotations()[fleet.RolloutAnnotation])) ==
						phaseOf(other.Live.Provisioned.Rollout)
				},
			})
		}
	}
	// The answer about a class may be seconds old, and one that has been pruned since may need a copy.
	if class := p.Referents[zone.Step.Spec.Templates(p.Namespace)[0]]; class.Kept() && class.Group == kinds.MCM &&
		zone.Step.Record.Phase == fleet.PhaseReverting {
		premises = append(premises, change.Premise{
			Ref: class.In(class.APIVersion), Holds: func(live *unstructured.Unstructured) bool {
				return live.GetDeletionTimestamp() == nil || class.Terminating
			},
		})
	}
	for _, name := range group.Spec.Rollout.After {
		if i := slices.IndexFunc(p.Groups, func(g nodegroup.Group) bool { return g.Name == name }); zone.Step.Starts &&
			i >= 0 {
			premises = append(premises, p.unchanged(p.Groups[i]))
		}
	}
	return premises
}

func phaseOf(record *fleet.RolloutRecord) fleet.Phase {
	if record == nil {
		return fleet.PhaseDone
	}
	return record.Phase
}
