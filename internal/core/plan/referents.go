package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// referents plans the edit or the pruning of each object that a pool, a control plane or a Cluster refers to.
func (p *planner) referents() (changes []Change) {
	all, told := newReferences(p.before, p.after), map[object.Ref]bool{}
	for user, obj := range p.after {
		if !isUser(user) || ownerOfSet(obj).Name != "" {
			continue
		}
		if p.before[user] != nil {
			for _, ref := range all.reached(p.before, all.named(p.before[user])) {
				p.used[ref] = true
			}
		}
		named, ofGroup := p.intended[user]
		if !ofGroup {
			named = all.named(obj)
		}
		for _, ref := range all.reached(p.after, named) {
			if p.used[ref] = true; p.gone[user] == "" {
				found := p.referent(user, ref)
				changes, told[ref] = append(changes, found...), told[ref] || len(found) > 0
			}
		}
	}
	return append(changes, p.immutableTemplates(told)...)
}

func (p *planner) referent(user, ref object.Ref) []Change {
	switch {
	case p.gone[ref] != "":
		return p.prunedReferent(user, ref)
	case p.unsure[ref] && !isUser(ref):
		return p.rowFor(user).with(Unknown, p.machinesIn(user), "it refers to %s %s; %s", ref.Kind, ref.Name, unmarked)
	case !p.changed[ref] || isUser(ref) || p.Unread[ref] != nil:
		return nil
	case p.before[ref] == nil:
		p.touched[user] = p.touched[user] || p.Live && (BearsOnMachines(ref) || ref.Kind == "Secret")
		if was := p.before[user]; !p.Live && was != nil && isPool(user) &&
			slices.Contains(readPool(was).Refs(user), ref) {
			return p.rowFor(user).with(Unknown, p.machinesIn(user), "it names %s %s already, which only the new files "+
				"have; if a rollout has waited for that, it now goes on", ref.Kind, ref.Name)
		}
		return nil
	}
	content := p.content(ref)
	// The topology's own rules work out what its class and its templates come to.
	if len(content) == 0 || isCluster(user) && (isClass(ref) || isTemplate(ref)) || p.before[user] == nil {
		return nil
	}
	p.touched[user] = true
	causes := effect.Causes{}
	for what, changes := range p.fieldsOf(user, ref).Sort(content) {
		causes.Add(what, fmt.Sprintf("in %s %s, %s", ref.Kind, ref.Name, text.Some(changes)))
	}
	changes := p.rowFor(user).besideReplacing(causes, p.machinesIn(user))
	if user.Kind == fleet.MachinePool {
		changes = append(changes, p.boundedByProvider(user, p.after[ref])...)
	}
	return changes
}

// content has an object's differences outside its metadata.
func (p *planner) content(ref object.Ref) []overlay.Difference {
	return slices.DeleteFunc(p.differences(ref), func(d overlay.Difference) bool { return d.Within("metadata") })
}

// providerBounds are where the providers of AWS, Azure and GCP keep the least and the most machines of a pool.
var providerBounds = [][2]string{
	{"spec.minSize", "spec.maxSize"}, {"spec.scaling.minSize", "spec.scaling.maxSize"},
	{"spec.scaling.minCount", "spec.scaling.maxCount"},
}

// fieldsOf is the closed list of an object that another refers to.
func (p *planner) fieldsOf(user, ref object.Ref) (list effect.List) {
	_, known := capi.PlaneRulesOf(user.Kind)
	switch {
	case user.Kind == fleet.MachinePool:
		list = effect.List{"spec": effect.Unknown, "data": effect.Unknown, "stringData": effect.Unknown}
		for _, bounds := range providerBounds {
			list = list.With(effect.InPlace, bounds[:]...)
		}
		return list
	case ref.Kind == "Secret" && (known || !capi.IsControlPlane(user)):
		return list.With(effect.NewMachines, "data", "stringData", "type", "immutable")
	// A topology puts a new template in the place of one of its own that has been edited.
	case !isTemplate(ref) || capi.IsControlPlane(user) && !known || ofTopology(p.before[ref]):
		return list.With(effect.Unknown, "spec")
	case ref.Group == kinds.MCM:
		return list.With(effect.NewMachines, "providerSpec", "nodeTemplate", "secretRef", "credentialsSecretRef")
	case p.before[ref].GetAPIVersion() != p.after[ref].GetAPIVersion() || open(p.content(ref)) != "":
		return list.With(effect.NewMachines, "spec")
	default:
		return capi.TemplateFields(ref.Kind)
	}
}

// boundedByProvider knows that a cloud deletes the machines above a pool's maximum.
func (p *planner) boundedByProvider(user object.Ref, provider *unstructured.Unstructured) []Change {
	for _, bounds := range providerBounds {
		path := strings.Split(bounds[1], ".")
		most, found, _ := unstructured.NestedInt64(provider.Object, path...)
		was, _, _ := unstructured.NestedInt64(p.before[object.RefOf(provider)].Object, path...)
		from, note := p.machinesIn(user), ", to be within its provider's "+bounds[1]
		if !p.Live {
			from, note = max(from, was), note+", if it is at its old maximum"
		}
		if found && most < was && most < from {
			return p.rowFor(user).scale(from, most, note)
		}
	}
	return nil
}

// immutableTemplates has a change for each refused edit of a template that no pool's change tells of.
// The changes that it would lead to stay in the plan, since a deploy tool may delete the template and make it anew.
func (p *planner) immutableTemplates(told map[object.Ref]bool) (changes []Change) {
	for ref := range p.changed {
		if isTemplate(ref) && p.edited(ref) && !told[ref] {
			refused := p.fieldsOf(object.Ref{}, ref).Sort(p.content(ref))[effect.Refused]
			changes = append(changes, about(ref).withAny(refused, Refused, 0,
				"%s, which its provider refuses; give the template a new name")...)
		}
	}
	return changes
}

// unusedTemplates has a change for each edited class or template that nothing in two sets of files uses. A Cluster
// or a group of Deckhouse that is in neither set would replace its machines.
func (p *planner) unusedTemplates() (changes []Change) {
	if p.Live {
		return nil
	}
	all := newReferences(p.after)
	for ref, obj := range p.after {
		if isGroup(ref) {
			for _, named := range all.named(obj) {
				p.used[named] = true
			}
		}
	}
	for ref := range p.changed {
		if (isClass(ref) || isInstanceClass(ref) || isTemplate(ref) && ofProvider(ref)) && !p.used[ref] &&
			p.edited(ref) && len(p.content(ref)) > 0 {
			changes = append(changes, about(ref).with(Unknown, 0, "%s, and the files have nothing that uses it; "+
				"add what does to both sides, or plan against the cluster", some(p.content(ref)))...)
		}
	}
	return changes
}

// machinesIn counts those that a pool or a control plane has now.
func (p *planner) machinesIn(ref object.Ref) int64 {
	switch obj := p.before[ref]; {
	case obj != nil && isPool(ref):
		return machinesOf(readPool(obj))
	case obj != nil && isMachine(ref):
		return 1
	case obj != nil && capi.IsControlPlane(ref):
		return replicasOf(obj)
	default:
		return 0
	}
}
