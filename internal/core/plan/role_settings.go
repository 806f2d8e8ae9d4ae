package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// effectiveStrategy takes the topology's rollout whole, if it has one, as Cluster API does.
func effectiveStrategy(role topology.Role) fleet.Strategy {
	strategy := role.OfClass.Strategy
	if role.Strategy != (class.Strategy{}) || role.Restart.After != "" {
		strategy = role.Strategy
	}
	return fleet.NewStrategy(strategy.Type, strategy.RollingUpdate)
}

func domainOf(role topology.Role) string {
	return cmp.Or(strings.Join(role.FailureDomains, ","), strings.Join(role.OfClass.FailureDomains, ","))
}

func annotationsOf(role topology.Role) labels.Set {
	return labels.Merge(role.OfClass.Metadata.Annotations, role.Metadata.Annotations)
}

// addSettings notes what else changes in the topology or the class.
func (p *planner) addSettings(causes effect.Causes, row Change, from, to topology.Role) {
	differences := func(of func(class.Role) any) []overlay.Difference {
		encode := func(role topology.Role) any {
			return object.Encode(map[string]any{"topology": of(role.Role), "class": of(role.OfClass)})
		}
		return slices.DeleteFunc(overlay.Diff(encode(from), encode(to)), overlay.Difference.Empty)
	}
	for _, setting := range []struct {
		name string
		of   func(class.Role) any
	}{
		{"metadata", func(r class.Role) any { return r.Metadata }},
		{"taints", func(r class.Role) any { return r.Taints }},
		{"minReadySeconds", func(r class.Role) any { return r.MinReadySeconds }},
		{"deletion", func(r class.Role) any { return r.Timeouts.Deletion(r.DeletionOrder) }},
		{"readinessGates", func(r class.Role) any { return r.ReadinessGates }},
		{"rollout strategy", func(r class.Role) any { return r.Strategy }},
	} {
		if len(differences(setting.of)) > 0 {
			causes.Add(effect.InPlace, "its "+setting.name+" setting changes")
		}
	}
	marks := capi.MetadataFields(capi.MetadataFields(nil, "topology"), "class")
	causes.Add(effect.Unknown, marks.Sort(differences(func(r class.Role) any { return r.Metadata }))[effect.Unknown]...)
	check := func(r class.Role) any { return []any{r.Checks, r.Remediation, r.MaxInFlight, r.CheckEnabled} }
	if len(differences(check)) > 0 {
		p.addHealthCheck(causes, machinesOfCluster(row.Namespace, row.Cluster), from, to)
	}
	annotations := func(role topology.Role) any {
		return object.Encode(map[string]any{"annotations": annotationsOf(role)})
	}
	causes.Add(effect.StartsRepair, releases(overlay.Diff(annotations(from), annotations(to)))...)
}

func (p *planner) addHealthCheck(causes effect.Causes, machines machineFilter, from, to topology.Role) {
	was, is, what := checkOfRole(from), checkOfRole(to), effect.Repairs
	had := timeoutsOf(was.Checks)
	if is.HasHealthCheck() && (!was.HasHealthCheck() || !reflect.DeepEqual(was.Remediation, is.Remediation)) {
		what, had = effect.StartsRepair, nil
	}
	var stricter []symptom
	for each, timeout := range timeoutsOf(is.Checks) {
		old, known := had[each]
		if !known {
			what = effect.StartsRepair
		}
		if !known || timeout < old {
			stricter = append(stricter, each)
		}
	}
	causes.Add(what, "its health check setting changes")
	causes.Add(effect.Unknown, p.flagged(machines, stricter)...)
}

// checkOfRole returns the topology's role if it has a health check, which then counts whole, and else the class's.
func checkOfRole(role topology.Role) class.Role {
	switch {
	case !ptr.Deref(role.CheckEnabled, true):
		return class.Role{}
	case role.HasHealthCheck():
		return role.Role
	default:
		return role.OfClass
	}
}
