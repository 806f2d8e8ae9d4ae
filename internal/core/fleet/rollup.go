package fleet

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// GroupStatus is a NodeGroup as the values show it.
type GroupStatus struct {
	Name     string   `json:"name"`
	NodeType NodeType `json:"nodeType,omitempty"`
	// Zones are sorted. With ClassReference, they are set for a CloudEphemeral group only.
	Zones          []string        `json:"zones,omitempty"`
	ClassReference object.LocalRef `json:"classReference,omitzero"`
	// Engines are those of its pools.
	Engines []Engine `json:"engines"`
	Verdict
	Replicas Replicas `json:"replicas"`
	// Evidence has its Nodes, if it is not CloudEphemeral.
	Evidence
	Tags

	Ref object.Ref `json:"-"`
	// Namespace is that of its pools, and is empty for the machine namespace.
	Namespace string `json:"-"`
	// Conditions are for the metrics.
	Conditions Conditions `json:"-"`
	// Why is the cause of its verdict on one line, also where that is a pool's. It is empty for a Healthy one.
	Why string `json:"-"`
	// Version is the one that it asks for, and Running an older one that a machine still runs.
	Version, Running string `json:"-"`
	// Proved is the sum of that of its pools. It is nil for a group that is not CloudEphemeral.
	Proved *int64 `json:"-"`
	// FromPool is set if the verdict is a pool's, which tells of it itself.
	FromPool bool `json:"-"`
	// Rollout is set for a group whose pools the operator makes.
	Rollout *RolloutStatus `json:"-"`
	// Gaps are the fields that provisioning cannot carry out as written.
	Gaps []string `json:"-"`
}

// rollUp judges a group by its pools, which are sorted, and by its Nodes.
func rollUp(group Group, pools []PoolStatus, nodes members) GroupStatus {
	status := GroupStatus{
		Name: group.Name, NodeType: group.NodeType, Engines: []Engine{}, Ref: group.Ref, Conditions: combine(pools),
	}
	poolsByEngine := map[Engine]int{}
	for _, pool := range pools {
		poolsByEngine[pool.Engine]++
		status.Replicas = status.Replicas.plus(pool.Replicas)
		if pool.Proved != nil && group.Ephemeral() {
			status.Proved = ptr.To(ptr.Deref(status.Proved, 0) + *pool.Proved)
		}
		status.Running = OlderVersion(status.Running, cmp.Or(pool.Running, pool.Version))
	}
	status.Engines = append(status.Engines, slices.Sorted(maps.Keys(poolsByEngine))...)
	if verdict, unreadable := Lifecycle(group.Record, false, false); unreadable {
		status.Verdict = verdict
		return status
	}
	status.Zones, status.ClassReference, status.Namespace = group.Zones, group.Class, group.Namespace

	// While a group moves between engines, each zone has a pool of either.
	zones := cmp.Or(len(group.Zones), max(poolsByEngine[CAPI], poolsByEngine[MCM], 1))
	bounds := group.PerZone.Or(Bounds{}).times(int64(zones))
	var fromPool Verdict
	switch {
	case len(pools) > 0:
		finding := worst(pools)
		status.Verdict, status.Since, fromPool = finding.Verdict, finding.Since, finding.Verdict
	case group.NodeType != CloudEphemeral:
		status.Verdict = NotReconciled
	case ptr.Equal(bounds.Min, new(int64)):
		status.Verdict, status.Replicas = Verdict{Healthy, ready.Reason, "it has no pools, and its minimum is 0"},
			Report{Observed: true}.Replicas(0)
	default:
		status.Verdict = Verdict{Unknown, "NoPools", "it has no pools, and its minimum is not 0"}
	}
	if group.NodeType != CloudEphemeral {
		status.addNodes(group, nodes, len(pools) > 0)
	}
	if status.Health == Healthy && below(status.Replicas.Desired, bounds.Min) {
		status.Verdict = belowMinimum
	}
	if group.Misconfigured {
		status.Verdict = Verdict{Failed, "ConfigurationError", "its status.error is set"}
	}
	status.Replicas.Bounds, status.FromPool = bounds, status.Verdict == fromPool
	if status.Why = status.Summary(status.Evidence); status.FromPool {
		pool := worstPool(pools)
		status.Why = pool.Summary(pool.Evidence)
	}
	return status
}

// combine makes a group Available and Ready if all its pools are, Paused
// likewise, and anything else if one of them is.
func combine(pools []PoolStatus) Conditions {
	fold := func(decisive, otherwise Tristate, of func(Conditions) Tristate) Tristate {
		has := func(status Tristate) bool {
			return slices.ContainsFunc(pools, func(pool PoolStatus) bool { return of(pool.Conditions) == status })
		}
		switch {
		case has(decisive):
			return decisive
		case has(Undecided) || len(pools) == 0:
			return Undecided
		default:
			return otherwise
		}
	}
	return Conditions{
		Available:   fold(False, True, func(c Conditions) Tristate { return c.Available }),
		Ready:       fold(False, True, func(c Conditions) Tristate { return c.Ready }),
		Paused:      fold(False, True, func(c Conditions) Tristate { return c.Paused }),
		RollingOut:  fold(True, False, func(c Conditions) Tristate { return c.RollingOut }),
		ScalingUp:   fold(True, False, func(c Conditions) Tristate { return c.ScalingUp }),
		ScalingDown: fold(True, False, func(c Conditions) Tristate { return c.ScalingDown }),
		Failed:      fold(True, False, func(c Conditions) Tristate { return c.Failed }),
	}
}

func compareHealth(a, b Health) int {
	return cmp.Compare(slices.Index(Healths, a), slices.Index(Healths, b))
}

// worstPool prefers one that is at work to one that waits for a person, which is never stuck.
func worstPool(pools []PoolStatus) PoolStatus {
	waits := func(pool PoolStatus) int { return map[string]int{AwaitingManualUpdate: 1}[pool.Reason] }
	return slices.MinFunc(pools, func(a, b PoolStatus) int {
		return cmp.Or(compareHealth(a.Health, b.Health), waits(a)-waits(b))
	})
}

func worst(pools []PoolStatus) Finding {
	pool := worstPool(pools)
	because := "it takes the worst health among its pools, that of " + pool.Name
	if pool.Health == Healthy {
		because = "none of its pools is at fault or changing"
	}
	return Finding{Verdict{pool.Health, pool.Reason, because}, pool.Cause}
}

// addNodes counts the nodes that no pool covers, such as one installed by hand. It
// goes by the Nodes that have the group's label, or else by the group's own status.
func (s *GroupStatus) addNodes(group Group, nodes members, hasPools bool) {
	counts := group.Nodes
	if total := nodes.count(MachineStates...); total > 0 {
		counts = &NodeCounts{
			Total: total, Ready: nodes.count(MachineReady), UpToDate: ptr.Deref(group.Nodes, NodeCounts{}).UpToDate,
		}
	}
	if counts == nil {
		return
	}
	readyNodes := ptr.To(min(counts.Ready, counts.Total))
	desired := max(counts.Total, group.StaticCount, ptr.Deref(s.Replicas.Desired, 0))
	s.Replicas = Replicas{
		Desired: &desired, Current: &counts.Total, Ready: readyNodes, Available: readyNodes, UpToDate: counts.UpToDate,
	}
	s.Machines = nodes.sorted()

	verdict, faulty := nodes.verdict()
	switch {
	case faulty:
	case nodes.count(MachineBooting, MachineDeleting) > 0:
		verdict = Verdict{Progressing, provisioning.Reason, "some of its Nodes are joining or leaving"}
	case *readyNodes < counts.Total:
		verdict = Verdict{Degraded, machinesNotReady.Reason, "not all of its nodes are ready"}
	case counts.Total < desired && hasPools:
		verdict = Verdict{Progressing, "ScalingUp", "it has fewer nodes than it wants"}
	case counts.Total < desired:
		verdict = Verdict{
			Degraded, belowMinimum.Reason,
			"it has fewer nodes than staticInstances.count, and no pool that would add them",
		}
	default:
		verdict = Verdict{Healthy, ready.Reason, "all its nodes are ready"}
	}
	if !hasPools || verdict.Health != Healthy && compareHealth(verdict.Health, s.Health) < 0 {
		s.Verdict, s.Cause = verdict, nodes.oldest()
	}
}

func (b Bounds) times(n int64) Bounds {
	multiply := func(bound *int64) *int64 {
		if bound == nil {
			return nil
		}
		return ptr.To(*bound * n)
	}
	return Bounds{Min: multiply(b.Min), Max: multiply(b.Max)}
}
