package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// inventory sorts the pools by whose they are, and the machines by their pools.
type inventory struct {
	// ours are in any namespace, and theirs in one that is served. Both are by group.
	ours, theirs map[string][]fleet.Pool
	// taken has theirs by name.
	taken  map[object.Ref]fleet.Pool
	judged map[object.Ref]fleet.PoolStatus
	// adopted has an entry for each of ours.
	adopted map[object.Ref]bool
	// labelled has what each pool's selector would find, whether or not the pool exists.
	labelled map[object.Ref]machines
	// unselected has, for a pool, a MachineSet with machines that it owns and that lacks its label.
	unselected map[object.Ref]fleet.MachineSet
	// sets and machines are by the pool that their labels select them for.
	sets     map[object.Ref][]fleet.MachineSet
	machines map[object.Ref][]fleet.Machine
	groups   map[string]nodegroup.Group
	// clusters are by path.
	clusters map[string]fleet.Cluster
	// controlPlanes has the oldest version among each Cluster's control plane machines.
	controlPlanes map[string]string
}

type machines struct {
	// listed are the Machines that are seen, and inSets those that MachineSets report.
	listed, inSets int64
	version        string
}

func (m machines) count() int64 { return max(m.listed, m.inSets) }

func (s Input) index() inventory {
	i := inventory{
		ours: map[string][]fleet.Pool{}, theirs: map[string][]fleet.Pool{}, taken: map[object.Ref]fleet.Pool{},
		judged: map[object.Ref]fleet.PoolStatus{}, labelled: map[object.Ref]machines{},
		unselected: map[object.Ref]fleet.MachineSet{},
		clusters:   map[string]fleet.Cluster{}, controlPlanes: map[string]string{},
		sets: map[object.Ref][]fleet.MachineSet{}, machines: map[object.Ref][]fleet.Machine{},
		groups: map[string]nodegroup.Group{}, adopted: map[object.Ref]bool{},
	}
	for _, group := range s.Groups {
		i.groups[group.Name] = group
	}
	for _, pool := range s.Pools {
		if pool.Provisioned != nil {
			i.ours[pool.Provisioned.Group] = append(i.ours[pool.Provisioned.Group], pool)
			i.adopted[pool.Ref] = pool.Provisioned.Adoption != nil
		} else if s.Enabled && s.serves(pool.Ref) {
			i.theirs[pool.GroupLabel], i.taken[pool.Ref] = append(i.theirs[pool.GroupLabel], pool), pool
		}
	}
	if !s.Enabled {
		return i
	}
	for _, pool := range s.Judged {
		if _, ours := i.adopted[pool.Ref]; ours {
			i.judged[pool.Ref] = pool
		}
	}
	for _, cluster := range s.Clusters {
		i.clusters[cluster.Path()] = cluster
	}
	i.addMachines(s)
	return i
}

// poolBeside refers to the pool of that name in a machine's or a set's engine and namespace.
func poolBeside(member object.Ref, name string) object.Ref {
	return object.Ref{Group: member.Group, Kind: fleet.MachineDeployment, Namespace: member.Namespace, Name: name}
}

func (i inventory) addMachines(s Input) {
	add := func(from object.Ref, name string, more machines) {
		pool := poolBeside(from, name)
		had := i.labelled[pool]
		i.labelled[pool] = machines{had.listed + more.listed, had.inSets + more.inSets, max(had.version, more.version)}
	}
	// An adopted pool has a selector of its own, so only its sets' owners tell what belongs to it.
	adopters := map[object.Ref]string{}
	for _, set := range s.Sets {
		if i.adopted[poolBeside(set.Ref, set.Owner)] {
			set.PoolLabel, adopters[poolBeside(set.Ref, set.Name)] = set.Owner, set.Owner
		}
		add(set.Ref, set.PoolLabel, machines{inSets: set.Replicas})
		pool := poolBeside(set.Ref, set.PoolLabel)
		i.sets[pool] = append(i.sets[pool], set)
		if set.Replicas > 0 && set.Owner != set.PoolLabel {
			i.unselected[poolBeside(set.Ref, set.Owner)] = set
		}
	}
	for _, machine := range s.Machines {
		machine.PoolLabel = cmp.Or(adopters[poolBeside(machine.Ref, machine.Owner)], machine.PoolLabel)
		if pool := poolBeside(machine.Ref, machine.PoolLabel); i.judged[pool].Name != "" {
			i.machines[pool] = append(i.machines[pool], machine)
		}
		switch {
		case machine.Namespace != s.Namespace && !slices.Contains(s.Namespaces, machine.Namespace):
		case machine.ControlPlane:
			cluster := machine.Namespace + "/" + machine.Cluster
			i.controlPlanes[cluster] = fleet.OlderVersion(i.controlPlanes[cluster], machine.Version)
		case machine.State != fleet.MachineDeleting:
			add(machine.Ref, machine.PoolLabel, machines{listed: 1, version: machine.Version})
		}
	}
}

// clash says which other pool keeps one of the wanted ones from being made.
func (s Input) clash(pool fleet.PoolSpec, wanted []fleet.PoolSpec, pools inventory) fleet.Finding {
	if taken, is := pools.taken[pool.Ref(s.Namespace)]; is && taken.Marks != nil {
		return markMissing(taken, pool)
	} else if is {
		return foreign("%s was made by someone else, and is left alone; "+
			"for the group to have its own pool of that name, "+
			"you must delete that one, which deletes its machines", taken.Ref)
	}
	// The zone of such a pool is not known, so any pool that we add might be its twin.
	for _, theirs := range pools.theirs[pool.Group] {
		if theirs.Namespace != pool.Ref(s.Namespace).Namespace || slices.ContainsFunc(wanted,
			func(other fleet.PoolSpec) bool { return other.Ref(s.Namespace) == theirs.Ref }) {
			continue
		}
		if theirs.Marks != nil {
			if earlier := (fleet.PoolSpec{Group: pool.Group, Zone: theirs.Marks.Zone}); earlier.Name() == theirs.Name {
				return markMissing(theirs, earlier)
			}
		}
		return foreign("%s has this group's label but was made by someone else, so no pool is added beside it; "+
			"name it in spec.cloudInstances.pools, or remove its label node-group", theirs.Ref)
	}
	return fleet.Finding{}
}

// leftBehind names the machines that a selector which was changed by hand has left outside a pool's counts.
func (i inventory) leftBehind(pool fleet.Pool) fleet.Finding {
	set, is := i.unselected[pool.Ref]
	if !is || !pool.Provisioned.Selects || pool.Group != kinds.MCM {
		return fleet.Finding{}
	}
	return fleet.Finding{
		Verdict: fleet.Verdict{
			Health: fleet.Failed, Reason: editedByHand, Rule: "one of its pools has machines that it does not select",
		},
		Cause: object.Cause{Message: fmt.Sprintf("%s has %d machines that pool %s no longer selects; "+
			"delete that set, which deletes those machines", set.Ref, set.Replicas, pool.Name)},
	}
}

func foreign(format string, pool object.Ref) fleet.Finding {
	return fleet.Finding{
		Verdict: fleet.Verdict{
			Health: fleet.Failed, Reason: "ForeignPool", Rule: "someone else's pool is in the way of one of its own",
		},
		Cause: object.Cause{Message: fmt.Sprintf(format, pool)},
	}
}

func markMissing(live fleet.Pool, wanted fleet.PoolSpec) fleet.Finding {
	lacking := strings.Join(live.Marks.Lacking(wanted), " and ")
	return fleet.Finding{
		Verdict: fleet.Verdict{
			Health: fleet.Failed, Reason: "MarkMissing", Rule: "one of its pools has lost a label or an annotation",
		},
		Cause: object.Cause{
			Message: object.Clip(fmt.Sprintf("%s is left alone until you put back %s", live.Ref, lacking)),
		},
	}
}
