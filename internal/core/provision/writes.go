package provision

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Finalizer keeps a group until its pools have gone, under the policy Delete.
const Finalizer = module.Name + "/pools"

var definition = object.V1(kinds.Definition.Group, kinds.Definition.Name, "", kinds.NodeGroup.CRDName())

// Writes has the next write for each pool and finalizer that needs one. Once that is
// among the facts, the next plan has the one after.
func (p Plan) Writes() (writes []change.Write) {
	if p.Refusal != nil {
		return []change.Write{
			{Action: change.Apply, Object: definition.Object(), Blocked: p.Refusal, Decided: &change.Decision{}},
		}
	}
	if p.GroupDoubt != nil || p.DefinitionDoubt != nil {
		return nil
	}
	var dependents, pools []change.Write
	for _, group := range p.Groups {
		wants, moves := p.wantsFinalizer(group), p.Moves[group.Name]
		if wants != slices.Contains(group.Finalizers, Finalizer) {
			writes = append(writes, p.setFinalizer(group, wants))
		}
		dependents = append(dependents, p.keepDependent(group, wants)...)
		for _, zone := range moves.acting() {
			for _, write := range p.advance(group, zone) {
				// Rollouts begin at the ordinary rate, which leaves the API server room for those that are under way.
				write.Urgent = zone.takesStep() && !moves.opens(zone)
				pools = append(pools, write)
			}
		}
		for _, pool := range moves.Removed {
			if moves.removesNow(pool) {
				pools = append(pools,
					p.telling(p.remove(group, pool), group, "PoolDeleted", "is deleted with its machines"))
			}
		}
	}
	for _, pool := range p.Pools {
		if p.releases(pool) {
			pools = append(pools, p.amending(pool, deployment.Release, p.stillOurs(pool, false))...)
		} else if p.unmarks(pool) {
			pools = append(pools, p.unmark(pool))
		}
	}
	return slices.Concat(dependents, writes, pools)
}

func (p Plan) wantsFinalizer(group nodegroup.Group) bool {
	moves, provisioned := p.Moves[group.Name]
	has := slices.Contains(group.Finalizers, Finalizer)
	switch {
	case !p.Deletes() || p.Definition.Deleting:
		return false
	case moves.Held() || p.PoolDoubt != nil:
		return has
	case group.Deleting:
		return has && slices.ContainsFunc(moves.Retired, func(pool fleet.Pool) bool {
			return pool.Provisioned.DeletedWith == group.Identity()
		})
	default:
		return provisioned
	}
}

// withFinalizer is never nil, so that a patch of it removes the last one.
func withFinalizer(finalizers []string, name string, present bool) []string {
	finalizers = slices.DeleteFunc(append([]string{}, finalizers...), func(other string) bool { return other == name })
	if present {
		return append(finalizers, name)
	}
	return finalizers
}

func (p Plan) setFinalizer(group nodegroup.Group, present bool) change.Write {
	obj := p.address(group.Ref, group.UID)
	obj.SetFinalizers(withFinalizer(group.Finalizers, Finalizer, present))
	return decided(change.Amend, obj,
		change.Premise{Ref: object.VersionedRefOf(obj), Holds: func(live *unstructured.Unstructured) bool {
			return p.unchanged(group).Holds(live) && slices.Equal(live.GetFinalizers(), group.Finalizers)
		}})
}

// advance never has a rollout and a scale-down meet: the controllers may then take the wrong machines.
func (p Plan) advance(group nodegroup.Group, zone Zone) []change.Write {
	live := zone.Live
	if live == nil {
		return []change.Write{p.telling(p.create(group, zone), group, "PoolCreated", "is created")}
	}
	if live.Provisioned.Adoption != nil {
		if writes := p.adopt(group, zone); writes != nil {
			return writes
		}
	}
	shrinks := zone.Replicas != nil && *zone.Replicas < ptr.Deref(live.SpecReplicas, 0)
	scales := zone.Replicas != nil && (!shrinks || !zone.rolling())
	removals := engine.Of(live.Group).Removals(*live.Provisioned, zone.Step.Spec, p.Versions[live.Group])
	switch {
	case live.Deleting || p.unmarks(*live) || zone.awaitsCopy:
		return nil
	case p.Moves[group.Name].Held() && zone.Due == nil:
		return []change.Write{p.record(group, zone)}
	// A change that the API server refuses must not keep a rollout from recording its progress.
	case zone.Step.Changed && !zone.changesTemplate() && !zone.Step.Starts:
		return []change.Write{p.record(group, zone)}
	// A count waits until new bounds are written, or the autoscaler would undo it. Only a pool that shrinks
	// and rolls is scaled first, since the engines may take the wrong machines during a rollout.
	case scales && (len(zone.Due) == 0 || shrinks && zone.Due.Rolls()):
		write := decided(change.Amend, p.scaled(live.Ref, live.Provisioned.UID, *zone.Replicas), p.unchanged(group),
			p.stillOurs(*live, true))
		if zone.Due.Rolls() {
			// If the rest of the edit would be refused, its bounds wait with it.
			write.Decided.Trial = p.manifest(zone)
		}
		// A new pool's first count corrects nothing, and so gets no Event.
		if live.SpecReplicas != nil {
			write = p.telling(write, group, "CountCorrected", "goes from %d to %d, to be within its bounds",
				*live.SpecReplicas, *zone.Replicas)
		}
		return []change.Write{write}
	case zone.Unmarked:
		return []change.Write{p.mark(group, *live)}
	case len(removals) > 0:
		obj := p.address(live.Ref, live.Provisioned.UID)
		obj.Object["spec"] = map[string]any(removals)
		return []change.Write{decided(change.Amend, obj, p.unchanged(group), p.stillOurs(*live, false))}
	case len(zone.Due) > 0:
		write := decided(change.Apply, p.manifest(zone), p.premises(group, zone)...)
		return []change.Write{p.telling(write, group, "PoolChanged", "is changed: %s", zone.Due)}
	case zone.Step.Changed:
		return []change.Write{p.record(group, zone)}
	default:
		return nil
	}
}

// create gives a pool whose machines exist its count in the same request. In the moment before a second
// one, the controller would take those machines and delete all above its default count.
func (p Plan) create(group nodegroup.Group, zone Zone) change.Write {
	wanted := zone.Wanted
	if zone.Survivors > 0 {
		restoring := p.manifest(zone)
		// Without a digest the ordinary manifest is applied next, which gives the count up again.
		unstructured.RemoveNestedField(restoring.Object, "metadata", "annotations", fleet.DigestAnnotation)
		restoring.Object["spec"].(map[string]any)["replicas"] = max(zone.Survivors, wanted.Min)
		return decided(change.Create, restoring, p.unchanged(group))
	}
	write := decided(change.Create, p.manifest(zone), p.unchanged(group))
	if wanted.Min > 0 {
		write.Decided.Initial = p.scaled(wanted.Ref(p.Namespace), "", wanted.Min)
	}
	return write
}

func (p Plan) scaled(pool object.Ref, uid string, replicas int64) *unstructured.Unstructured {
	obj := p.address(pool, uid)
	obj.Object["spec"] = map[string]any{"replicas": replicas}
	return obj
}

// rolling leaves out a rollout that waits for a person, and so would hold a scale-down for good.
func (z Zone) rolling() bool { return z.rollingOut && !z.Live.RolloutPaused }

func (p Plan) manifest(zone Zone) *unstructured.Unstructured {
	spec, record := zone.Step.Spec, zone.Step.Record
	obj := engine.Of(spec.API).Manifest(spec, p.Namespace, p.Versions[spec.API])
	if zone.Live != nil {
		record.Applied = spec.Digest()
		obj.SetUID(types.UID(zone.Live.Provisioned.UID))
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{fleet.RolloutAnnotation: record.String()}))
	}
	return obj
}

func decided(action change.Action, obj *unstructured.Unstructured, premises ...change.Premise) change.Write {
	return change.Write{Action: action, Object: obj, Decided: &change.Decision{Premises: premises}}
}

func (p Plan) versioned(ref object.Ref) object.VersionedRef {
	return ref.In(p.Versions[ref.Group])
}

func (p Plan) address(ref object.Ref, uid string) *unstructured.Unstructured {
	obj := p.versioned(ref).Object()
	obj.SetUID(types.UID(uid))
	return obj
}

// unchanged keeps a watch that lags from acting on what a group used to say.
func (p Plan) unchanged(group nodegroup.Group) change.Premise {
	return change.Premise{Ref: p.versioned(group.Ref), Holds: func(live *unstructured.Unstructured) bool {
		return string(live.GetUID()) == group.UID && live.GetGeneration() == group.Generation &&
			(live.GetDeletionTimestamp() != nil) == group.Deleting &&
			nodegroup.ReadRequests(live.GetAnnotations()) == group.Requests
	}}
}

func (p Plan) stillOurs(pool fleet.Pool, sameReplicas bool) change.Premise {
	return change.Premise{Ref: p.versioned(pool.Ref), Holds: func(live *unstructured.Unstructured) bool {
		now := engine.Of(pool.Group).ReadPool(live)
		return now.Provisioned != nil && now.Provisioned.UID == pool.Provisioned.UID && !now.Deleting &&
			now.Provisioned.Applied == pool.Provisioned.Applied &&
			now.Provisioned.Rollout.String() == pool.Provisioned.Rollout.String() &&
			(!sameReplicas || ptr.Equal(now.SpecReplicas, pool.SpecReplicas))
	}}
}
