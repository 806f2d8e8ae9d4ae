package provision

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// TakeOverRefused is the reason of a group that names a pool which it cannot have as it is.
const TakeOverRefused = "TakeOverRefused"

// takeOver is what stands between a group and the pools that it names, and has yet to adopt.
type takeOver struct {
	hold  fleet.Finding
	needs []object.Ref
}

// Named returns the pools that a group names in spec.cloudInstances.pools. It need not be valid.
func Named(group nodegroup.Group, machineNamespace string) (refs []object.Ref) {
	for _, name := range group.Spec.Cloud.Pools {
		refs = append(refs,
			fleet.PoolSpec{API: group.API(), Namespace: group.Namespace, Adopted: name}.Ref(machineNamespace))
	}
	return refs
}

func (s Input) namedPools() map[object.Ref][]string {
	namedBy := map[object.Ref][]string{}
	for _, group := range s.Groups {
		for _, ref := range Named(group, s.Namespace) {
			if !group.Deleting && group.Ephemeral() {
				namedBy[ref] = append(namedBy[ref], group.Name)
			}
		}
	}
	return namedBy
}

// withCandidates puts each pool that a group may take over among those of that group, as it will be read once it
// has its mark. So all other rules, and plan, see the whole of what follows. A group takes all its pools or none.
func (s Input) withCandidates() (Input, map[string]takeOver) {
	takeOvers := map[string]takeOver{}
	if len(s.namedBy) == 0 || !s.Enabled || s.Refusal(s.Definition) != nil {
		return s, takeOvers
	}
	places := map[object.Ref]int{}
	for i, pool := range s.Pools {
		if s.namedBy[pool.Ref] != nil {
			places[pool.Ref] = i
		}
	}
	s.Pools = slices.Clone(s.Pools)
	for _, group := range s.Groups {
		if group.Valid() && !group.Deleting && len(group.Spec.Cloud.Pools) > 0 {
			next, candidates := s.candidatesOf(group, places)
			if takeOvers[group.Name] = next; next.hold.Health == "" {
				for _, pool := range candidates {
					s.Pools[places[pool.Ref]] = pool
				}
			}
		}
	}
	return s, takeOvers
}

func (s Input) candidatesOf(group nodegroup.Group, places map[object.Ref]int) (next takeOver, pools []fleet.Pool) {
	var holds []fleet.Finding
	for _, wanted := range engine.Pools(group) {
		ref, path := wanted.Ref(s.Namespace), cloud+"pools."+wanted.Zone
		place, exists := places[ref]
		switch {
		case wanted.Adopted == "" || !s.serves(ref):
		case !exists:
			holds = append(holds, holdFor(fleet.Failed, "PoolNotFound", "%s: %s does not exist; "+
				"if it is gone for good, remove this line, and the zone gets a new pool", path, ref))
		case s.Pools[place].Provisioned != nil && s.Pools[place].Provisioned.Group == group.Name:
		default:
			next.needs = append(next.needs, ref)
			hold := s.holdOfCandidate(wanted, s.Pools[place])
			if holds = append(holds, hold); hold.Health == "" {
				pool := s.Referents[ref].Candidate.Pool
				pool.Provisioned, pool.GroupLabel = ptr.To(*pool.Provisioned), group.Name
				pool.Provisioned.Group, pool.Provisioned.Zone = group.Name, wanted.Zone
				pools = append(pools, pool)
			}
		}
	}
	next.hold = cmp.Or(holds...)
	return next, pools
}

func (s Input) holdOfCandidate(wanted fleet.PoolSpec, live fleet.Pool) fleet.Finding {
	referent := s.Referents[live.Ref]
	switch rival := Rival(wanted.Group, live, s.Groups, s.Namespace); {
	case rival != "":
		return holdFor(fleet.Failed, TakeOverRefused, cloud+"pools.%s: %s", wanted.Zone, rival)
	case referent.Candidate == nil:
		return cmp.Or(s.holdOfRights(live.Ref), holdFor(fleet.Progressing, poolsPending, "%s", referent.Problem))
	case Mismatch(wanted, *referent.Candidate) != "":
		return holdFor(fleet.Failed, TakeOverRefused, "%s", Mismatch(wanted, *referent.Candidate))
	default:
		return fleet.Finding{}
	}
}

// Rival says which group other than that one has a pool, or names it. It is empty if none does.
func Rival(group string, pool fleet.Pool, groups []nodegroup.Group, machineNamespace string) string {
	for _, other := range groups {
		switch {
		case other.Name == group:
		case pool.Provisioned != nil && pool.Provisioned.Group == other.Name && mayWant(other, pool):
			return fmt.Sprintf("NodeGroup %s manages pool %s", other.Name, pool.Name)
		case other.Ephemeral() && !other.Deleting && slices.Contains(Named(other, machineNamespace), pool.Ref):
			return fmt.Sprintf("NodeGroup %s names pool %s too", other.Name, pool.Name)
		}
	}
	return ""
}

// Mismatch says why a take-over would touch a machine. It opens with the field's path, or is empty.
func Mismatch(wanted fleet.PoolSpec, candidate fleet.Candidate) string {
	pool := candidate.Pool
	if candidate.Refusal != "" {
		return fmt.Sprintf(cloud+"pools.%s: pool %s cannot be taken over: %s",
			wanted.Zone, pool.Name, candidate.Refusal)
	}
	differs := func(field string, has, wants any, harm string) string {
		return fmt.Sprintf("%s: is %s, and pool %s has %s; a take-over %s, so make the group say the same, "+
			"and change it afterwards", field, describe(wants), pool.Name, describe(has), harm)
	}
	for _, d := range differences(pool, wanted) {
		if d.Rolls {
			return differs(d.Field, d.From, d.To, "replaces no machine")
		}
	}
	has, wants, count := pool.Provisioned.Node.Taints, wanted.Node.Taints, ptr.Deref(pool.SpecReplicas, 0)
	evicts := slices.ContainsFunc(wants, func(t fleet.Taint) bool {
		return t.Effect == "NoExecute" && !slices.Contains(has, t)
	})
	// MCM's taints are one field, so those that the group lacks would go.
	admits := wanted.API == kinds.MCM &&
		slices.ContainsFunc(has, func(t fleet.Taint) bool { return !slices.Contains(wants, t) })
	switch {
	case pool.Cluster != wanted.Cluster:
		return fmt.Sprintf(cloud+"capi.clusterName: pool %s is of Cluster %s", pool.Name, pool.Cluster)
	case evicts || admits:
		return differs(taintsField, has, wants, "moves no pod")
	case count < wanted.Min:
		return differs(cloud+"minPerZone", count, wanted.Min, "changes no count")
	case count > wanted.Max:
		return differs(cloud+"maxPerZone", count, wanted.Max, "changes no count")
	case wanted.Unscaled && pool.Replicas.Min != nil:
		return fmt.Sprintf(cloud+"autoscaled: is false, and pool %s has bounds for the autoscaler", pool.Name)
	default:
		return ""
	}
}

// The claims of someone who still applies a pool are taken at most once in reclaimEvery, since that write may
// make it apply again. The group names it for appliedFor.
const reclaimEvery, appliedFor = time.Minute, time.Hour

// adopt returns the write that an adopted pool needs before any other, if there is one.
func (p Plan) adopt(group nodegroup.Group, zone Zone) []change.Write {
	live, adoption := *zone.Live, zone.Live.Provisioned.Adoption
	switch {
	case live.Deleting:
		return nil
	case adoption.Pending:
		unchanged := change.Premise{Ref: p.versioned(live.Ref), Holds: func(now *unstructured.Unstructured) bool {
			marks := fleet.ReadMarks(now)
			return string(now.GetUID()) == live.Provisioned.UID &&
				Mismatch(zone.Wanted, engine.Candidate(now)) == "" &&
				(!marks.Complete(live.Name) || marks.Group != group.Name)
		}}
		write := p.amending(live, func(now *unstructured.Unstructured) *unstructured.Unstructured {
			return deployment.TakeOver(now, zone.Wanted)
		}, p.unchanged(group), unchanged)
		return []change.Write{p.telling(write[0], group, "PoolAdopted", "is taken over as it is")}
	case adoption.Prunable,
		adoption.Claimed && !zone.takesStep() &&
			(adoption.Applier == "" || p.Now.Sub(adoption.AppliedAt) >= reclaimEvery):
		return p.amending(live, func(now *unstructured.Unstructured) *unstructured.Unstructured {
			return deployment.Reclaim(now, p.Now)
		}, p.stillOurs(live, false))
	default:
		return nil
	}
}

// releases reports whether an adopted pool becomes a plain one again. Another group that names it takes it directly.
func (p Plan) releases(pool fleet.Pool) bool {
	return p.Active() && p.PoolDoubt == nil && p.Orphans[pool.Ref] && pool.Provisioned.Adoption != nil &&
		!pool.Deleting && p.namedBy[pool.Ref] == nil
}

func (p Plan) amending(
	pool fleet.Pool, amendment func(*unstructured.Unstructured) *unstructured.Unstructured,
	premises ...change.Premise,
) []change.Write {
	write := decided(change.Amend, p.address(pool.Ref, pool.Provisioned.UID), premises...)
	write.Decided.Amendment = amendment
	return []change.Write{write}
}

// adoptionGaps says who still applies a group's adopted pools.
func (p Plan) adoptionGaps(group nodegroup.Group) (gaps []string) {
	for _, zone := range p.Moves[group.Name].Zones {
		if zone.Live == nil || zone.Live.Provisioned.Adoption == nil || zone.Live.Provisioned.Adoption.Pending {
			continue
		}
		if adoption := zone.Live.Provisioned.Adoption; adoption.Applier != "" ||
			p.Now.Sub(adoption.AppliedAt) < appliedFor {
			gaps = append(gaps, fmt.Sprintf("%s still applies pool %s, or has within the hour, and would undo a "+
				"rollout; take the pool out of its files",
				cmp.Or(adoption.Applier, adoption.AppliedBy), zone.Live.Name))
		}
		if zone.Live.Group == kinds.MCM && zone.Live.Provisioned.RepairsAtOnce {
			gaps = append(gaps, fmt.Sprintf("the machines of pool %[1]s lack the label name=%[1]s, so MCM may "+
				"replace all that are unhealthy at once; to add it replaces them", zone.Live.Name))
		}
	}
	return gaps
}

// adoptionWake is when one of those times ends.
func (p Plan) adoptionWake(zone Zone) time.Time {
	if zone.Live != nil && zone.Live.Provisioned.Adoption != nil {
		for _, after := range []time.Duration{reclaimEvery, appliedFor} {
			if at := zone.Live.Provisioned.Adoption.AppliedAt.Add(after); at.After(p.Now) {
				return at
			}
		}
	}
	return time.Time{}
}
