package provision

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// refsOf returns a template's class, and its bootstrap template if it has one.
func refsOf(pool fleet.Pool, template fleet.PoolTemplate) []object.Ref {
	return template.Refs(object.Ref{Group: nodegroup.APIOf(template.Class), Namespace: pool.Namespace})
}

// templatesOf lists those that a pool uses, or may go back to.
func templatesOf(pool fleet.Pool) []object.Ref {
	refs := refsOf(pool, pool.Provisioned.PoolTemplate())
	if record := pool.Provisioned.Rollout; record != nil {
		for _, template := range []*fleet.PoolTemplate{&record.Current, record.LastGood, record.Previous} {
			if template != nil {
				refs = append(refs, refsOf(pool, *template)...)
			}
		}
	}
	return slices.DeleteFunc(refs, func(ref object.Ref) bool { return ref.Group == "" })
}

// templatesInUse has those of every pool of ours. An orphan is its owner's to look after.
func (p Plan) templatesInUse() map[object.Ref]bool {
	inUse := map[object.Ref]bool{}
	for _, pool := range p.Pools {
		if !p.Active() || pool.Provisioned == nil || p.Orphans[pool.Ref] {
			continue
		}
		for _, ref := range templatesOf(pool) {
			inUse[ref] = true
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
		if referent := p.Referents[ref]; inUse[ref] != referent.Kept() &&
			(referent.Kept() || referent.Presence == fleet.Present) {
			writes = append(writes, setTemplateFinalizer(referent, inUse[ref]))
		}
	}
	for _, group := range p.Groups {
		for _, zone := range p.Moves[group.Name].acting() {
			if zone.awaitsCopy && p.Referents[zone.classCopy].Gone() {
				writes = append(writes, p.copyClass(zone))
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
