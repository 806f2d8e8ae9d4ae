package plan

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// covers reports whether a health check looks after the machines of a pool.
func covers(check fleet.HealthCheck, pool *unstructured.Unstructured) bool {
	_, has := selectorOf(pool)
	_, skips, _ := unstructured.NestedString(pool.Object, "spec", "template", "metadata", "annotations",
		skipRemediation)
	return !skips && !pausesMachines(pool) && check.Selects(labels.Merge(has, ownLabels(pool)))
}

const skipRemediation = kinds.CAPI + "/skip-remediation"

// marksForRemediation reports whether any health check would replace the machines of a pool, which may be nil.
func marksForRemediation(pool *unstructured.Unstructured) (marks bool) {
	if pool != nil {
		_, marks, _ = unstructured.NestedString(pool.Object, "spec", "template", "metadata", "annotations",
			remediateMachine)
	}
	return marks
}

// healthCheck plans a MachineHealthCheck that is new or changes.
func (p *planner) healthCheck(ref object.Ref) []Change {
	row, check := about(ref), capi.ReadHealthCheck(p.after[ref])
	cluster := clusterIn(ref.Namespace, check.Cluster)
	row.Cluster = check.Cluster
	owners := slices.Clone(p.members[cluster])
	if p.before[ref] == nil && p.coversNew(check) &&
		!slices.ContainsFunc(owners, func(pool object.Ref) bool { return covers(check, p.before[pool]) }) {
		return nil
	}
	if p.before[cluster] != nil {
		owners = append(owners, capi.ReadCluster(p.before[cluster]).ControlPlaneRef)
	}
	ready, machines := allReady, int64(0)
	if !p.Live && len(p.members[cluster]) == 0 {
		ready = unseenReadiness
	}
	for _, owner := range owners {
		if p.before[owner] != nil && p.readiness(owner) != allReady && p.maySelect(check, owner) {
			ready, machines = max(ready, p.readiness(owner)), machines+p.machinesIn(owner)
		}
	}
	what := effect.Repairs
	if p.before[ref] == nil || paused(p.before[ref]) && !paused(p.after[ref]) ||
		slices.ContainsFunc(p.content(ref), func(d overlay.Difference) bool { return !isTimeout.MatchString(d.Path) }) {
		what = effect.StartsRepair
	}
	causes := effect.Causes{what: {"it changes when machines are replaced"}}
	doubtRepairs(causes, ready)
	// Any change may bring a condition to bear that the check had before, such as one to its selector or its limit.
	causes.Add(effect.Unknown, p.flagged(machinesOfCheck(check), symptomsOf(p.after[ref]))...)
	changes := row.doubting(causes[effect.Unknown], machines)
	if p.before[ref] != nil {
		changes = append(changes, p.leftToGroups(ref)...)
	}
	return changes
}

// maySelect goes by the Machines too, since one may have labels that its pool or its control plane does not show.
func (p *planner) maySelect(check fleet.HealthCheck, owner object.Ref) bool {
	if p.Machines == nil || isPool(owner) && (owner.Kind != fleet.MachineDeployment || covers(check, p.after[owner])) {
		return true
	}
	all, err := p.Machines()
	return err != nil || slices.ContainsFunc(all, func(obj *unstructured.Unstructured) bool {
		if !machinesOfCheck(check)(obj) {
			return false
		}
		machine := capi.ReadMachine(obj)
		return machine.Pool == owner || machine.ControlPlane && !isPool(owner)
	})
}

var isTimeout = regexp.MustCompile(`(?i)timeout(Seconds)?$`)

// coversNew reports whether a health check comes with its Cluster, or selects a pool that the files create.
func (p *planner) coversNew(check fleet.HealthCheck) bool {
	for ref := range p.files {
		switch obj := p.after[ref]; {
		case p.before[ref] != nil || obj == nil:
		case ref == clusterIn(check.Namespace, check.Cluster),
			isPool(ref) && ref.Namespace == check.Namespace && covers(check, obj):
			return true
		case isGroup(ref):
			if group := nodegroup.Read(obj); group.Valid() && slices.ContainsFunc(engine.Pools(group),
				func(pool fleet.PoolSpec) bool { return check.Selects(capi.MachineLabels(pool)) }) {
				return true
			}
		}
	}
	return false
}

// leftToGroups knows that a group repairs a pool itself once no one else's health check selects it.
func (p *planner) leftToGroups(ref object.Ref) (changes []Change) {
	was, is := capi.ReadHealthCheck(p.before[ref]), capi.ReadHealthCheck(p.after[ref])
	for _, pool := range p.members[clusterOf(p.before[ref])] {
		leaves := covers(was, p.before[pool]) && (p.gone[ref] != "" || !covers(is, p.before[pool]))
		if ready := p.readiness(pool); leaves && ready != allReady && p.gone[pool] == "" &&
			readPool(p.before[pool]).Provisioned != nil {
			changes = append(changes, p.rowFor(pool).with(Unknown, p.machinesIn(pool),
				"its group's repair takes over from MachineHealthCheck %s %s", ref.Name, ready)...)
		}
	}
	return changes
}
