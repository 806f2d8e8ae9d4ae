package fleet

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Inventory is everything that was read, in any order.
type Inventory struct {
	Groups      []Group
	Pools       []Pool
	Sets        []MachineSet
	Machines    []Machine
	Controllers []Controller
	Clusters    []Cluster
	Nodes       []Node
	Autoscalers []Autoscaler
	// HealthChecks are all there are only if ChecksKnown is set. A file may leave them out.
	HealthChecks []HealthCheck
	ChecksKnown  bool
	// Live is set for a cluster. In a file, a controller's word that a template is missing may be long out of date.
	Live bool
	// Lost has the classes and templates that are known to have been deleted, while they are still wanted.
	Lost map[object.Ref]bool
}

// Fleet has the verdicts on all pools, groups and clusters. Templates see it as the value internal.fleet.
type Fleet struct {
	Totals Totals `json:"totals"`
	// Pools is nil when the list is left out, and empty when there are none.
	Pools      []PoolStatus    `json:"pools,omitzero"`
	NodeGroups []GroupStatus   `json:"nodeGroups"`
	Clusters   []ClusterStatus `json:"clusters,omitempty"`
}

// WithEvidence returns a copy in which each verdict has what keep makes of its evidence.
func (f Fleet) WithEvidence(keep func(Evidence) Evidence) Fleet {
	f.Pools, f.NodeGroups, f.Clusters = slices.Clone(f.Pools), slices.Clone(f.NodeGroups), slices.Clone(f.Clusters)
	for i := range f.Pools {
		f.Pools[i].Evidence = keep(f.Pools[i].Evidence)
	}
	for i := range f.NodeGroups {
		f.NodeGroups[i].Evidence = keep(f.NodeGroups[i].Evidence)
	}
	for i := range f.Clusters {
		f.Clusters[i].Evidence = keep(f.Clusters[i].Evidence)
	}
	return f
}

// Tags are set by the command status only. The values have neither.
type Tags struct {
	// Context is the kubeconfig's, where several are read.
	Context string            `json:"context,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
}

// Totals are the sums over the pools.
type Totals struct {
	Pools    int            `json:"pools"`
	Desired  int64          `json:"desired"`
	Ready    int64          `json:"ready"`
	ByHealth map[Health]int `json:"byHealth"`
}

// PoolStatus is a pool as the values show it.
type PoolStatus struct {
	Engine     Engine     `json:"engine"`
	Kind       string     `json:"kind"`
	Namespace  string     `json:"namespace"`
	Name       string     `json:"name"`
	Cluster    string     `json:"cluster,omitempty"`
	NodeGroup  string     `json:"nodeGroup,omitempty"`
	Version    string     `json:"version,omitempty"`
	Replicas   Replicas   `json:"replicas"`
	Conditions Conditions `json:"conditions"`
	Verdict
	Initialization *Initialization `json:"initialization,omitempty"`
	FailureReason  string          `json:"failureReason,omitempty"`
	// Orphaned is set if we provisioned it, and its group or its zone is gone.
	Orphaned bool `json:"orphaned,omitempty"`
	Evidence
	Tags

	Ref object.Ref `json:"-"`
	// Class is what its machines are made from.
	Class object.LocalRef `json:"-"`
	// Obstacle says why its controller can carry out no change just now, or why nothing would show that it has.
	Obstacle string `json:"-"`
	// Proved counts its machines that are both ready and on its template.
	Proved *int64 `json:"-"`
	// Running is the oldest version that one of its machines runs, if that is not Version.
	Running string `json:"-"`
	// MachinesByState is for the metrics.
	MachinesByState map[MachineState]int64 `json:"-"`
}

// Assessment is a fleet of which only the pools have been judged so far.
type Assessment struct {
	Pools []PoolStatus

	family Family
}

// AssessPools judges every pool. A label ties a pool to a group only in machineNamespace, or in the group's own.
func AssessPools(inventory Inventory, machineNamespace string) Assessment {
	groups := map[string]Group{}
	for _, group := range inventory.Groups {
		if group.Readable() {
			groups[group.Name] = group
		}
	}
	family := inventory.Family()
	pools := make([]PoolStatus, 0, len(inventory.Pools))
	for _, pool := range inventory.Pools {
		if pool.Provisioned == nil && pool.Namespace != cmp.Or(groups[pool.GroupLabel].Namespace, machineNamespace) {
			pool.GroupLabel = ""
		}
		pool.Replicas.Bounds = pool.Replicas.Or(groups[pool.GroupLabel].PerZone)
		pools = append(pools, family.inform(pool).status())
	}
	slices.SortFunc(pools, func(a, b PoolStatus) int { return object.Compare(a.Ref, b.Ref) })
	return Assessment{pools, family}
}

// Fleet judges the groups and the clusters by their pools. An orphan, which is a pool that its group has
// given up, counts for nothing in that group.
func (a Assessment) Fleet(inventory Inventory, orphans map[object.Ref]bool) Fleet {
	family, fleet := a.family, Fleet{Totals: Total(a.Pools), Pools: a.Pools, NodeGroups: []GroupStatus{}}
	for i, pool := range fleet.Pools {
		fleet.Pools[i].Orphaned = orphans[pool.Ref] && pool.Health != Deleting
	}
	poolsByGroup := fleet.PoolsByGroup()
	fleet.NodeGroups = slices.Grow(fleet.NodeGroups, len(inventory.Groups))
	for _, group := range inventory.Groups {
		own := slices.DeleteFunc(poolsByGroup[group.Name], func(pool PoolStatus) bool { return orphans[pool.Ref] })
		fleet.NodeGroups = append(fleet.NodeGroups, rollUp(group, own, *entry(family.groups, group.Name)))
	}
	slices.SortFunc(fleet.NodeGroups, func(a, b GroupStatus) int { return cmp.Compare(a.Name, b.Name) })

	poolsByCluster := poolsBy(fleet.Pools, func(pool *PoolStatus) (namespacedName, bool) {
		key := namespacedName{pool.Namespace, pool.Cluster}
		_, exists := family.clusters[key]
		return key, exists
	})
	for _, cluster := range inventory.Clusters {
		fleet.Clusters = append(fleet.Clusters,
			family.judge(cluster, poolsByCluster[namespacedName{cluster.Namespace, cluster.Name}]))
	}
	slices.SortFunc(fleet.Clusters, func(a, b ClusterStatus) int { return object.Compare(a.Ref, b.Ref) })
	return fleet
}

// PoolsByGroup returns the pools that name each group, whether or not it exists.
func (f Fleet) PoolsByGroup() map[string][]PoolStatus {
	return poolsBy(f.Pools, func(pool *PoolStatus) (string, bool) { return pool.NodeGroup, pool.NodeGroup != "" })
}

// poolsBy sorts the pools that have a key into lists. A pool is large, so each list is made at its full length.
func poolsBy[K comparable](pools []PoolStatus, keyOf func(*PoolStatus) (K, bool)) map[K][]PoolStatus {
	counts, lists := map[K]int{}, map[K][]PoolStatus{}
	for i := range pools {
		key, _ := keyOf(&pools[i])
		counts[key]++
	}
	for i := range pools {
		if key, has := keyOf(&pools[i]); has {
			lists[key] = append(slices.Grow(lists[key], counts[key]-len(lists[key])), pools[i])
		}
	}
	return lists
}

// Total sums the pools. A count that is not known adds nothing.
func Total(pools []PoolStatus) Totals {
	totals := Totals{Pools: len(pools), ByHealth: map[Health]int{}}
	for _, pool := range pools {
		totals.Desired += ptr.Deref(pool.Replicas.Desired, 0)
		totals.Ready += ptr.Deref(pool.Replicas.Ready, 0)
		totals.ByHealth[pool.Health]++
	}
	return totals
}

// NeedsCAPI reports whether anything is run by Cluster API.
func (i Inventory) NeedsCAPI() bool {
	return slices.ContainsFunc(i.Groups, Group.NeedsCAPI) ||
		slices.ContainsFunc(i.Pools, func(pool Pool) bool { return pool.Engine() == CAPI })
}

func (p informed) status() PoolStatus {
	status := PoolStatus{
		Engine: p.Engine(), Kind: p.Kind, Namespace: p.Namespace, Name: p.Name, Ref: p.Ref,
		Class: p.Class, Cluster: p.Cluster, NodeGroup: p.GroupLabel,
		Conditions: p.Conditions(), Verdict: p.verdict(), Obstacle: p.obstacle(),
	}
	if p.Readable() {
		status.Replicas = p.Replicas
		status.Evidence, status.MachinesByState = p.evidence(status.Verdict), p.members.byState
		// MCM's pools name no version, but their Nodes do.
		status.Version = cmp.Or(p.Version, newestVersion(p.members.versions))
		if oldest := oldestVersion(p.members.versions); oldest != "" &&
			RunsOtherVersion(status.Version, []string{oldest}) {
			status.Running = oldest
		}
		if r := p.Replicas; r.UpToDate != nil && r.Ready != nil {
			status.Proved = ptr.To(max(min(*r.UpToDate-p.members.unready, *r.Ready), 0))
		}
		status.Initialization, status.FailureReason = p.Initialization, p.Failure.Reason
	}
	return status
}
