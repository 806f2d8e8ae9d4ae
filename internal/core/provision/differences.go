package provision

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const cloud, taintsField = "spec.cloudInstances.", "spec.nodeTemplate.taints"

// RepairField is that of a difference which may have dead machines replaced.
const RepairField = "spec.repair"

// Difference is a field of a group that a pool does not have yet.
type Difference struct {
	// Field is the path in the NodeGroup.
	Field    string
	From, To string
	// Rolls is set if the controller replaces every machine for it.
	Rolls bool
	// Disturbs is set for that, and for any other field that a rollout may carry.
	Disturbs bool
}

// Differences are those of one pool.
type Differences []Difference

// Rolls reports whether they have the controller replace the pool's machines.
func (all Differences) Rolls() bool {
	return slices.ContainsFunc(all, func(d Difference) bool { return d.Rolls })
}

// Disturb reports whether they need a rollout.
func (all Differences) Disturb() bool {
	return slices.ContainsFunc(all, func(d Difference) bool { return d.Disturbs })
}

func (all Differences) String() string {
	var said []string
	for _, d := range all {
		said = append(said, d.String())
	}
	return text.Some(said)
}

func (d Difference) String() string {
	if d.From == d.To {
		return d.Field + " changes"
	}
	return fleet.ChangesFrom(d.Field, d.From, d.To)
}

// differences is empty if applying the wanted pool would change nothing.
func differences(pool fleet.Pool, wanted fleet.PoolSpec) (differences Differences) {
	live := pool.Provisioned
	changed, replacing := !live.Records(wanted), engine.Of(wanted.API).Replacing(live.Template, wanted.Template)
	template := func(part fleet.TemplatePart, field string, from, to any) {
		if reflect.DeepEqual(from, to) {
			return
		}
		rolls := slices.ContainsFunc(replacing, func(c fleet.TemplateChange) bool { return c.Part == part })
		// An apply leaves a field as it is if the group never had it, and someone else has set it.
		if from, to := describe(from), describe(to); from != to && (changed || to != describe("")) {
			differences = append(differences, Difference{field, from, to, rolls, rolls || field == taintsField})
		}
	}
	value := func(field string, from, to any) { template(0, field, from, to) }
	entries := func(field string, from, to map[string]string) {
		held := maps.Clone(from)
		maps.DeleteFunc(held, func(key, _ string) bool { _, wanted := to[key]; return !wanted && !changed })
		if !maps.Equal(held, to) {
			differences = append(differences, Difference{Field: field})
		}
	}
	ref := func(part fleet.TemplatePart, field string, from, to object.LocalRef) {
		template(part, field+".name", from.Name, to.Name)
		template(part, field+".kind", from.Kind, to.Kind)
		template(part, field+".apiGroup", from.APIGroup, to.APIGroup)
	}
	ref(fleet.ClassPart, cloud+"classReference", live.Class, wanted.Class)
	template(fleet.VersionPart, cloud+"capi.version", live.Version, wanted.Version)
	ref(fleet.BootstrapPart, cloud+"capi.bootstrap", live.Bootstrap.LocalRef, wanted.Bootstrap.LocalRef)
	template(fleet.BootstrapPart, cloud+"capi.bootstrap.dataSecretName",
		live.Bootstrap.DataSecretName, wanted.Bootstrap.DataSecretName)
	template(fleet.FailureDomainPart, cloud+"capi.failureDomains", live.FailureDomain, wanted.FailureDomain)
	// With Cluster API, a restart that the group has never asked for is someone else's.
	if live.Restart != wanted.Restart &&
		(wanted.Restart != "" || live.API == kinds.MCM || changed && live.Rollout != nil &&
			live.Rollout.Current.Restart != "") {
		field := "the annotation " + nodegroup.RestartAnnotation
		differences = append(differences, Difference{field, live.Restart, wanted.Restart, true, true})
	}
	value(cloud+"minPerZone", live.Min, wanted.Min)
	value(cloud+"maxPerZone", live.Max, wanted.Max)
	value(cloud+"maxSurgePerZone", &live.Surge, &wanted.Surge)
	value(cloud+"maxUnavailablePerZone", &live.Unavailable, &wanted.Unavailable)
	if live.Repair != wanted.Repair {
		differences = append(differences,
			Difference{RepairField, describe(live.Repair), describe(wanted.Repair), false, false})
	} else if live.API == kinds.CAPI && wanted.Repair.On() && live.RepairsAtOnce {
		differences = append(differences, Difference{Field: "the pool's maxInFlight"})
	}
	value("the pool's strategy", pool.Strategy, fleet.RollingUpdate)
	if !live.Selects {
		differences = append(differences, Difference{Field: "the pool's selector"})
	}
	if live.SkipsEviction {
		differences = append(differences, Difference{Field: "the pool's eviction of pods"})
	}
	if from, to := describe(live.Drain), describe(wanted.Drain); from != to {
		differences = append(differences, Difference{"spec.nodeDrainTimeoutSecond", from, to, false, false})
	}
	entries("spec.nodeTemplate.labels", live.Node.Labels, wanted.Node.Labels)
	entries("spec.nodeTemplate.annotations", live.Node.Annotations, wanted.Node.Annotations)
	taints := live.Node.Taints
	// Cluster API's CRD merges taints one by one, so an apply leaves those of others.
	if live.API == kinds.CAPI && !changed {
		taints = slices.DeleteFunc(slices.Clone(wanted.Node.Taints), func(t fleet.Taint) bool {
			return !slices.Contains(live.Node.Taints, t)
		})
	}
	value(taintsField, taints, wanted.Node.Taints)
	if len(differences) == 0 {
		entries(cloud+"capi.capacity", live.Capacity, wanted.Capacity)
	}
	if len(differences) == 0 && changed {
		differences = append(differences, Difference{Field: "the pool's own record"})
	}
	return differences
}

func describe(value any) string {
	if optional, is := value.(*int64); is && optional != nil {
		value = *optional
	}
	if written := fmt.Sprint(value); !slices.Contains([]string{"", "<nil>", "[]"}, written) {
		return written
	}
	return "none"
}
