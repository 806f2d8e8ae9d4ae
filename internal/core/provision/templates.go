package provision

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

// refsOf returns a template's class, and its bootstrap template if it has one.
func (s Input) refsOf(template fleet.PoolTemplate) []object.Ref {
	return template.Refs(object.Ref{Group: nodegroup.APIOf(template.Class), Namespace: s.Namespace})
}

// templatesOf lists those that a pool uses, or may go back to.
func (s Input) templatesOf(pool fleet.Pool) []object.Ref {
	refs := s.refsOf(pool.Provisioned.PoolTemplate())
	if record := pool.Provisioned.Rollout; record != nil {
		for _, template := range []*fleet.PoolTemplate{&record.Current, record.LastGood, record.Previous} {
			if template != nil {
				refs = append(refs, s.refsOf(*template)...)
			}
		}
	}
	return slices.DeleteFunc(refs, func(ref object.Ref) bool { return ref.Group == "" })
}

// templatesInUse has those of every pool of ours, with the pool. An orphan is its owner's to look after.
func (p Plan) templatesInUse() map[object.Ref][]fleet.Pool {
	inUse := map[object.Ref][]fleet.Pool{}
	for _, pool := range p.Pools {
		if !p.Active() || pool.Provisioned == nil || pool.Namespace != p.Namespace || p.Orphans[pool.Ref] {
			continue
		}
		for _, ref := range p.templatesOf(pool) {
			if inUse[ref] = append(inUse[ref], pool); mcm.Unusable(p.Referents[ref]) {
				inUse[copyOf(ref, pool)] = append(inUse[copyOf(ref, pool)], pool)
			}
		}
	}
	return inUse
}

// TemplateWrites put our finalizer on each template that is in use, so that Git may prune it at any time, and
// take it off any other.
func (p Plan) TemplateWrites() (writes []change.Write) {
	if p.Active() && (p.GroupDoubt != nil || p.PoolDoubt != nil) {
		return nil
	}
	inUse := p.templatesInUse()
	for _, ref := range slices.SortedFunc(maps.Keys(p.Referents), object.Compare) {
		switch referent, used := p.Referents[ref], len(inUse[ref]) > 0; {
		case used && referent.Presence == fleet.Present && !referent.Kept(), !used && referent.Kept():
			writes = append(writes, setTemplateFinalizer(referent, used))
		case mcm.Unusable(referent):
			for _, pool := range inUse[ref] {
				write := p.copyClass(referent, pool)
				made := func(other change.Write) bool { return other.Ref() == write.Ref() }
				if pool.Class.Name == ref.Name && p.Referents[write.Ref().Ref].Gone() &&
					!slices.ContainsFunc(writes, made) {
					writes = append(writes, write)
				}
			}
		}
	}
	return writes
}

func setTemplateFinalizer(template fleet.Referent, present bool) change.Write {
	obj := template.In(template.APIVersion).Object()
	obj.SetFinalizers(withFinalizer(template.Finalizers, fleet.TemplateFinalizer, present))
	write := decided(change.Amend, obj, change.Premise{
		Ref: object.VersionedRefOf(obj), Holds: func(live *unstructured.Unstructured) bool {
			return slices.Equal(live.GetFinalizers(), template.Finalizers) &&
				(live.GetDeletionTimestamp() == nil || !present)
		},
	})
	write.Optional = true
	return write
}

// copyOf names the class that takes the place of an unusable one in a pool.
func copyOf(class object.Ref, pool fleet.Pool) object.Ref {
	const longest = 200
	stem := strings.TrimRight(class.Name[:min(len(class.Name), longest)], ".-")
	class.Name = fmt.Sprintf("%s-copy-%.3x", stem, sha256.Sum256([]byte(pool.Provisioned.UID+class.Name)))
	return class
}

// copyClass makes the pool the copy's owner, so that the copy goes with it.
func (p Plan) copyClass(class fleet.Referent, pool fleet.Pool) change.Write {
	obj, owner := copyOf(class.Ref, pool).In(class.APIVersion).Object(), p.versioned(pool.Ref).Object()
	obj.SetOwnerReferences([]metav1.OwnerReference{
		{APIVersion: owner.GetAPIVersion(), Kind: pool.Kind, Name: pool.Name, UID: types.UID(pool.Provisioned.UID)},
	})
	write := decided(change.Create, obj)
	write.Decided.ContentOf, write.Optional = class.In(class.APIVersion), true
	return write
}

// onCopy moves a pool from an unusable class to its copy. That replaces no working machine, since MCM gives up
// only a class that has none.
func (s Input) onCopy(step rollout.Step, pool fleet.Pool) rollout.Step {
	class := step.Spec.Templates(s.Namespace)
	if len(class) == 0 || !mcm.Unusable(s.Referents[class[0]]) || step.Spec.Class == step.Final.Class {
		return step
	}
	if kept := copyOf(class[0], pool); s.Referents[kept].Presence == fleet.Present {
		for _, template := range []**fleet.PoolTemplate{&step.Record.LastGood, &step.Record.Previous} {
			if *template != nil && (*template).Class == step.Spec.Class {
				renamed := **template
				renamed.Class.Name, *template = kept.Name, &renamed
			}
		}
		step.Spec.Class.Name, step.Record.Current.Class.Name, step.Changed = kept.Name, kept.Name, true
	}
	return step
}

// templateGaps says what a group's owner should know of the templates that its pools use.
func (p Plan) templateGaps(group nodegroup.Group) (gaps []string) {
	for _, zone := range p.Moves[group.Name].Zones {
		for _, ref := range zone.Wanted.Templates(p.Namespace) {
			switch referent := p.Referents[ref]; {
			case zone.Live == nil || len(zone.Differences) > 0:
			case referent.Terminating:
				gaps = append(gaps, fmt.Sprintf("%s %s has been deleted, and stays only because a pool uses it; %s",
					ref.Kind, ref.Name, howToRestore))
			case !zone.oldest.IsZero() && zone.oldest.Before(referent.Edited):
				gaps = append(gaps, fmt.Sprintf("%s %s was edited at %s, and some machines are older than that; "+
					"node-manager rollout restart %s replaces them", ref.Kind, ref.Name,
					referent.Edited.Format(time.RFC3339), group.Name))
			}
		}
	}
	slices.Sort(gaps)
	return slices.Compact(gaps)
}

const howToRestore = "to have it back, remove its finalizers and apply it again"

// unprotected says which of a group's templates the operator has failed to put its finalizer on.
func (p Plan) unprotected(group nodegroup.Group, failing map[object.VersionedRef]error) []string {
	for _, zone := range p.Moves[group.Name].Zones {
		for _, ref := range zone.Step.Spec.Templates(p.Namespace) {
			if referent := p.Referents[ref]; referent.Presence == fleet.Forbidden ||
				failing[ref.In(referent.APIVersion)] != nil {
				return []string{fmt.Sprintf("the operator cannot put its finalizer on %s %s, "+
					"so pruning that would leave "+
					"nothing to revert to; run node-manager install or helm upgrade", ref.Kind, ref.Name)}
			}
		}
	}
	return nil
}
