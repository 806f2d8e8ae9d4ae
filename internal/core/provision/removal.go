package provision

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// mayDelete reports whether a pool that its group no longer wants goes with its machines.
func (s Input) mayDelete(group nodegroup.Group, pool fleet.Pool) bool {
	switch {
	case !s.Deletes() || s.Definition.Deleting || pool.Provisioned.DeletedWith != group.Identity():
		return false
	// It moves to another group.
	case s.namedBy[pool.Ref] != nil:
		return false
	case group.Deleting:
		return !s.deletedAlone(group)
	default:
		// A list of zones that was left out, or a nodeType that was changed, is no consent.
		return group.Ephemeral() && len(group.Zones) > 0
	}
}

// deletedAlone reports whether the group was deleted with --cascade=orphan. That leaves a finalizer on
// the group, but the garbage collector may remove it before we see it. The collector first takes the
// group off the owners of each dependent, and that lasts. So each group has an empty Secret as a dependent.
// The pools cannot serve for that: the collector would delete them along with the CRD.
func (s Input) deletedAlone(group nodegroup.Group) bool {
	dependent := s.Referents[s.dependentOf(group).Ref]
	return slices.Contains(group.Finalizers, metav1.FinalizerOrphanDependents) ||
		dependent.Presence == fleet.Present && !dependent.Owned
}

func (s Input) dependentOf(group nodegroup.Group) object.VersionedRef {
	return object.V1("", "Secret", s.Home, module.Name+"-group-"+group.UID)
}

// hasDependent is false outside the operator, and for a group in a file.
func (s Input) hasDependent(group nodegroup.Group) bool { return s.Home != "" && group.UID != "" }

// keepDependent makes the Secret before any pool is marked. The collector deletes it with the group, unless
// the group was deleted alone. Then it goes only once no pool is marked, so that its absence is never misread.
func (p Plan) keepDependent(group nodegroup.Group, wantsFinalizer bool) []change.Write {
	secret := p.dependentOf(group).Object()
	switch {
	case !p.hasDependent(group) || !p.Deletes():
		return nil
	case wantsFinalizer && !group.Deleting:
		owner := p.versioned(group.Ref).Object()
		secret.SetOwnerReferences([]metav1.OwnerReference{
			{APIVersion: owner.GetAPIVersion(), Kind: group.Kind, Name: group.Name, UID: types.UID(group.UID)},
		})
		marking := slices.ContainsFunc(p.Moves[group.Name].Zones, func(zone Zone) bool { return zone.Unmarked })
		return []change.Write{{Action: change.Create, Object: secret, Seldom: !marking}}
	case !wantsFinalizer && group.Deleting && !p.Definition.Deleting && slices.Contains(group.Finalizers, Finalizer):
		return []change.Write{{Action: change.Delete, Object: secret}}
	default:
		return nil
	}
}

// waitForZones says why the pools of removed zones must stay for now. Their pods need somewhere to go.
func (m Moves) waitForZones() string {
	if len(m.Removed) == 0 {
		return ""
	}
	first := "pool " + m.Removed[0].Name + " is deleted once "
	if m.Clash.Health != "" {
		return first + "each zone has its pool"
	}
	empty := len(m.Zones) > 0
	for _, zone := range m.Zones {
		if !zone.Settled() || !zone.healthy || zone.rollingOut {
			return fmt.Sprintf("%spool %s is Healthy", first, zone.Wanted.Name())
		}
		empty = empty && zone.Wanted.Max > 0 && *zone.Live.Replicas.Ready == 0
	}
	// An empty pool is Healthy too, even in a zone that does not exist.
	if empty && slices.ContainsFunc(m.Removed,
		func(pool fleet.Pool) bool { return !pool.Deleting && *pool.Replicas.Desired > 0 }) {
		return first + "it is empty, or another zone has a ready machine"
	}
	return ""
}

func (p Plan) findOrphans(pools inventory) {
	for name, ours := range pools.ours {
		group, exists := pools.groups[name]
		for _, pool := range ours {
			if (!exists || !mayWant(group, pool) && !p.mayDelete(group, pool)) && p.serves(pool.Ref) {
				p.Orphans[pool.Ref] = true
			}
		}
	}
}

// mayWant reports whether a group may still want a pool of its own. What cannot be understood is not known to be gone.
func mayWant(group nodegroup.Group, pool fleet.Pool) bool {
	return !group.Readable() || group.Ephemeral() && (!group.Valid() ||
		slices.Contains(group.PoolZones(), pool.Provisioned.Zone) ||
		slices.Contains(slices.Collect(maps.Values(group.Spec.Cloud.Pools)), pool.Name))
}

// unmarks reports whether a pool must lose its mark, so that no later change of the policy or the group deletes it.
func (p Plan) unmarks(pool fleet.Pool) bool {
	if !p.Active() || p.PoolDoubt != nil || pool.Provisioned == nil || pool.Provisioned.DeletedWith == "" ||
		!p.serves(pool.Ref) {
		return false
	}
	moves := p.Moves[pool.Provisioned.Group]
	retired := slices.ContainsFunc(moves.Retired, func(other fleet.Pool) bool { return other.Ref == pool.Ref })
	return !p.Deletes() || p.Orphans[pool.Ref] || retired && !moves.Removes(pool)
}

func (p Plan) mark(group nodegroup.Group, pool fleet.Pool) change.Write {
	premises := []change.Premise{p.unchanged(group), p.stillOurs(pool, false)}
	if p.hasDependent(group) {
		premises = append(premises, change.Premise{
			Ref: p.dependentOf(group), Holds: func(*unstructured.Unstructured) bool { return true },
		})
	}
	return decided(change.Amend, p.marked(pool, group.Identity()), premises...)
}

func (p Plan) unmark(pool fleet.Pool) change.Write {
	return decided(change.Amend, p.marked(pool, nil),
		change.Premise{Ref: p.versioned(pool.Ref), Holds: func(live *unstructured.Unstructured) bool {
			return string(live.GetUID()) == pool.Provisioned.UID
		}})
}

func (p Plan) marked(pool fleet.Pool, value any) *unstructured.Unstructured {
	obj := p.address(pool.Ref, pool.Provisioned.UID)
	obj.Object["metadata"].(map[string]any)["annotations"] = map[string]any{fleet.DeletedWithAnnotation: value}
	return obj
}

// remove reads the CRD after the group: deleting the CRD deletes every group, and that is no consent.
func (p Plan) remove(group nodegroup.Group, pool fleet.Pool) change.Write {
	cascades := change.Premise{Ref: p.versioned(group.Ref), Holds: func(live *unstructured.Unstructured) bool {
		return p.unchanged(group).Holds(live) &&
			!slices.Contains(live.GetFinalizers(), metav1.FinalizerOrphanDependents)
	}}
	lasts := change.Premise{Ref: definition, Holds: func(live *unstructured.Unstructured) bool {
		return live.GetDeletionTimestamp() == nil
	}}
	marked := change.Premise{Ref: p.versioned(pool.Ref), Holds: func(live *unstructured.Unstructured) bool {
		return p.stillOurs(pool, false).Holds(live) &&
			live.GetAnnotations()[fleet.DeletedWithAnnotation] == group.Identity()
	}}
	return decided(change.Delete, p.address(pool.Ref, pool.Provisioned.UID), cascades, lasts, marked)
}

// Marking has the mark that each pool is about to get.
func (p Plan) Marking() (marked map[object.Ref]string) {
	marked = map[object.Ref]string{}
	for _, group := range p.Groups {
		for _, zone := range p.Moves[group.Name].Zones {
			if zone.Unmarked {
				marked[zone.Live.Ref] = group.Identity()
			}
		}
	}
	return marked
}
