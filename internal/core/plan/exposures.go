package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// exposures has a change for each of the planned pools and control planes through which a health check, that itself
// stays as it is, may come to act.
func (p *planner) exposures(planned []Change) (changes []Change) {
	for _, row := range planned {
		ref := row.ref()
		if !isCheckable(ref) || row.Action != Update && row.Action != Scale {
			continue
		}
		for _, check := range p.checks[clusterIn(ref.Namespace, row.Cluster)] {
			if why := p.exposure(row, check); why != "" && p.gone[object.RefOf(check)] == "" {
				exposed := about(ref)
				exposed.Cluster, exposed.NodeGroup = row.Cluster, row.NodeGroup
				changes = append(changes, exposed.with(Unknown, p.machinesIn(ref), "MachineHealthCheck %s %s",
					check.GetName(), why)...)
			}
		}
	}
	return changes
}

func isCheckable(ref object.Ref) bool {
	return isPool(ref) && ref.Group == kinds.CAPI || capi.IsControlPlane(ref)
}

// stoppedChecks has a change for each health check that its limit keeps from replacing machines, if those that it
// selects change. The limit may be a share of them, and the dead ones may leave.
func (p *planner) stoppedChecks(planned []Change) (changes []Change) {
	for _, row := range planned {
		ref := row.ref()
		if !isCheckable(ref) || isPool(ref) && p.edited(ref) && row.Action == Update && p.onlyDescribes(ref) {
			continue
		}
		for _, obj := range p.checks[clusterIn(ref.Namespace, row.Cluster)] {
			check := capi.ReadHealthCheck(obj)
			expected, counted, _ := unstructured.NestedInt64(obj.Object, "status", "expectedMachines")
			healthy, _, _ := unstructured.NestedInt64(obj.Object, "status", "currentHealthy")
			// One with a range has also stopped while it has nothing to replace.
			if !check.Stopped || p.gone[check.Ref] != "" || counted && healthy >= expected {
				continue
			}
			if was, is := p.coverage(row, check, obj); was || is {
				stopped := about(check.Ref)
				stopped.Cluster = row.Cluster
				changes = append(changes, stopped.with(Unknown, expected-healthy, "it has stopped at its limit, and "+
					"may go on to replace machines when %s %s changes", row.Kind, row.Name)...)
			}
		}
	}
	return changes
}

func (p *planner) exposure(row Change, obj *unstructured.Unstructured) string {
	ref, check := row.ref(), capi.ReadHealthCheck(obj)
	was, is := p.coverage(row, check, obj)
	switch ready := p.readiness(ref); {
	case was && !is && ready == unseenReadiness && hasLimit(check, obj):
		return "may have stopped at its limit, and go on once it no longer selects these machines"
	case !was && is && len(p.flagged(machinesOfCluster(ref.Namespace, check.Cluster), symptomsOf(obj))) > 0:
		return "may flag working machines, and may come to select these"
	case !was && is && ready != allReady:
		return "may come to select its machines " + ready.String()
	case was && !is && row.NodeGroup != "" && ready != allReady:
		return "may leave its machines to their group's repair " + ready.String()
	case row.keepsOutdated && (was || is) && slices.Contains(symptomsOf(obj), symptom{"UpToDate", "False", false}):
		return "replaces the machines that are not up to date"
	default:
		return ""
	}
}

func hasLimit(check fleet.HealthCheck, obj *unstructured.Unstructured) bool {
	return check.Limit != "" && check.Limit != "100%" || object.Text(obj, "spec", "unhealthyRange") != "" ||
		object.Text(obj, "spec", "remediation", "triggerIf", "unhealthyInRange") != ""
}

// coverage says whether a health check selects a row's machines before and after. Where their labels are not at
// hand, it gives the answer that puts them at risk.
func (p *planner) coverage(row Change, check fleet.HealthCheck, obj *unstructured.Unstructured) (was, is bool) {
	ref := row.ref()
	switch before, after := p.before[ref], p.after[ref]; {
	case p.labels[ref] != nil:
		return before != nil && covers(check, before), check.Selects(p.intendedLabels(ref, row.Cluster))
	case isPool(ref) && before != nil:
		was = covers(check, before)
		return was, covers(check, after) != p.relabels(row, check)
	case isPool(ref) && after != nil:
		return false, covers(check, after)
	case p.relabels(row, check):
		return false, true
	}
	// A check that a group or a topology makes, or one that names a pool, is for that alone.
	named, namesOne := check.Selector.MatchLabels[kinds.CAPI+"/deployment-name"]
	_, ofPlane := check.Selector.MatchLabels[kinds.CAPI+"/control-plane"]
	may := check.Pool == "" && !ofTopology(obj) && (!namesOne || named == ref.Name) && !ofPlane ||
		ofPlane && !isPool(ref)
	return may, may
}

// intendedLabels are those of the Machines of a group's pool, once the operator has changed it.
func (p *planner) intendedLabels(ref object.Ref, cluster string) labels.Set {
	pool := cmp.Or(p.after[ref], ref.In("").Object())
	_, has := selectorOf(pool)
	if provisioned := readPool(pool).Provisioned; provisioned != nil {
		maps.DeleteFunc(has, func(key, _ string) bool { return labels.Set(provisioned.Node.Labels).Has(key) })
	}
	own := labels.Merge(ownLabels(pool), labels.Set{kinds.CAPI + "/cluster-name": cluster})
	return labels.Merge(labels.Merge(has, own), p.labels[ref])
}

// relabels reports whether the files change a label by which a health check selects, where that is not in a pool's
// own object yet: in its topology, or in a control plane.
func (p *planner) relabels(row Change, check fleet.HealthCheck) bool {
	cluster := clusterIn(row.Namespace, row.Cluster)
	makers := []object.Ref{cluster, p.topologyState(p.after, cluster).cluster.ClassRef()}
	if !isPool(row.ref()) {
		makers = append(makers, row.ref())
	}
	isSelectedBy := func(d overlay.Difference) bool {
		return slices.ContainsFunc(keysOf(check.Selector), func(key string) bool {
			return strings.HasSuffix(d.Path, "labels."+key)
		})
	}
	return slices.ContainsFunc(makers, func(maker object.Ref) bool {
		return p.edited(maker) && slices.ContainsFunc(p.content(maker), isSelectedBy)
	})
}

func keysOf(selector metav1.LabelSelector) []string {
	keys := slices.Collect(maps.Keys(selector.MatchLabels))
	for _, expression := range selector.MatchExpressions {
		keys = append(keys, expression.Key)
	}
	return keys
}
