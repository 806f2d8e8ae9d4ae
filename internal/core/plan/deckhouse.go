package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

const cloud = "spec.cloudInstances"

// deckhouseFields is the closed list of a group whose pools Deckhouse makes. It makes a new MachineClass from
// the group's InstanceClass and from one annotation.
var deckhouseFields = effect.List{"metadata.annotations.manual-rollout-id": effect.Replaces}.
	With(effect.Replaces, cloud+".classReference").
	With(effect.InPlace, "metadata.labels", "metadata.annotations", "spec.nodeTemplate", "spec.nodeDrainTimeoutSecond",
		"spec.update", "spec.disruptions").
	With(effect.InPlace, nodeSettings...).
	With(effect.InPlace, effect.Below(cloud, "minPerZone", "maxPerZone", "maxSurgePerZone", "maxUnavailablePerZone",
		"priority", "quickShutdown", "standby", "standbyHolder")...).
	With(effect.Separate, cloud+".zones").
	With(effect.Unknown, "spec.nodeType", "spec.chaos", "spec.fencing")

// nodeSettings are changed on the Node. Under the approval mode RollingUpdate, a disruptive change replaces it.
var nodeSettings = []string{"spec.kubelet", "spec.cri", "spec.operatingSystem", "spec.gpu"}

// ofDeckhouse reports whether a group has one of Deckhouse's own classes, before the files are applied or after.
func (p *planner) ofDeckhouse(ref object.Ref) bool {
	return slices.ContainsFunc([]objects{p.before, p.after}, func(state objects) bool {
		return state[ref] != nil && strings.HasSuffix(classOfGroup(state[ref]).Kind, "InstanceClass")
	})
}

func classOfGroup(group *unstructured.Unstructured) object.LocalRef {
	return object.ReadLocalRef(group, "spec", "cloudInstances", "classReference")
}

// deckhouseGroups has one change for each such group, since only Deckhouse knows the names of its pools.
func (p *planner) deckhouseGroups() (changes []Change) {
	all, pools := newReferences(p.before, p.after), map[string][]fleet.Pool{}
	for _, pool := range facts.All[fleet.Pool](p.Facts) {
		pools[pool.GroupLabel] = append(pools[pool.GroupLabel], pool)
	}
	for ref, obj := range p.after {
		if isGroup(ref) && p.Unread[ref] == nil && p.ofDeckhouse(ref) {
			changes = append(changes, p.deckhouseGroup(nodegroup.Read(obj), all.named(obj), pools[ref.Name])...)
		}
	}
	return changes
}

func (p *planner) deckhouseGroup(after nodegroup.Group, classes []object.Ref, pools []fleet.Pool) []Change {
	row := p.rowFor(after.Ref)
	if p.before[after.Ref] == nil {
		return row.with(Create, ptr.Deref(after.PerZone.Min, 0)*int64(len(after.PoolZones())), "it does not exist yet")
	}
	before := nodegroup.Read(p.before[after.Ref])
	machines, zones := int64(0), int64(len(before.PoolZones()))
	for _, pool := range pools {
		machines += machinesOf(pool)
	}
	if len(pools) == 0 {
		machines = ptr.Deref(before.PerZone.Min, 0) * zones
	}
	if why := p.gone[after.Ref]; why != "" {
		return row.with(Delete, machines, "%s", why)
	}
	list, differences := deckhouseFields, p.differences(after.Ref)
	if object.Text(p.after[after.Ref], "spec", "disruptions", "approvalMode") == "RollingUpdate" {
		list = list.With(effect.Unknown, append(nodeSettings, "spec.disruptions")...)
	}
	causes := list.Sort(differences)
	if why := cmp.Or(before.Problem, after.Problem, open(differences)); why != "" && len(differences) > 0 {
		return row.with(Unknown, machines, "%s", why)
	}
	for _, ref := range classes {
		if p.gone[ref] != "" {
			causes.Add(effect.Unknown, ref.Kind+" "+ref.Name+" is deleted")
		} else if p.edited(ref) {
			// The capacity is only for the autoscaler.
			edits := slices.DeleteFunc(p.content(ref), func(d overlay.Difference) bool {
				return d.Within("spec.capacity")
			})
			for _, d := range edits {
				causes.Add(effect.Replaces, fmt.Sprintf("in %s %s, %s", ref.Kind, ref.Name, d))
			}
		}
	}
	return slices.Concat(row.withAny(causes[effect.Replaces], Roll, machines, "%s"),
		row.besideReplacing(causes, machines),
		deckhouseZones(row, before, after, machines/zones), deckhouseBounds(row, before, after, pools))
}

func deckhouseZones(row Change, before, after nodegroup.Group, perZone int64) (changes []Change) {
	if len(before.Zones) == 0 != (len(after.Zones) == 0) {
		return row.with(Unknown, 0, "its list of zones comes or goes, and without one Deckhouse takes the cluster's")
	}
	without := func(zones, others []string) []string {
		return slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return slices.Contains(others, zone) })
	}
	lost, gained := without(before.Zones, after.Zones), without(after.Zones, before.Zones)
	return slices.Concat(row.withAny(lost, Delete, perZone*int64(len(lost)), "it no longer has zone %s"),
		row.withAny(gained, Create, ptr.Deref(after.PerZone.Min, 0)*int64(len(gained)), "it gains zone %s"))
}

func deckhouseBounds(row Change, before, after nodegroup.Group, pools []fleet.Pool) []Change {
	least, most := ptr.Deref(after.PerZone.Min, 0), ptr.Deref(after.PerZone.Max, 0)
	if reflect.DeepEqual(before.PerZone, after.PerZone) {
		return nil
	}
	if was, zones := ptr.Deref(before.PerZone.Max, 0), int64(len(before.PoolZones())); len(pools) == 0 {
		return row.scale(was*zones, min(was, most)*zones, ", if it is at its old maximum")
	}
	var from, to int64
	for _, pool := range pools {
		from, to = from+machinesOf(pool), to+min(max(machinesOf(pool), least), most)
	}
	return row.scale(from, to, fmt.Sprintf(", to be within %d..%d in each zone", least, most))
}
