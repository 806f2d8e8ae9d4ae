package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Engine is the controller that runs the pool.
func (p Pool) Engine() Engine { return engineOf(p.Ref) }

// Engine is the controller that runs the machine.
func (m Machine) Engine() Engine { return engineOf(m.Ref) }

func engineOf(ref object.Ref) Engine {
	if ref.Group == kinds.MCM {
		return MCM
	}
	return CAPI
}

type namespacedName struct{ namespace, name string }

// Family ties machines, sets and Nodes to their pools, and pools to their clusters.
type Family struct {
	// poolOfSet has every MCM set, with an empty name for one that has no owner.
	poolOfSet     map[namespacedName]string
	sets          map[object.Ref][]MachineSet
	pools         map[object.Ref]*members
	controlPlanes map[namespacedName]*members
	groups        map[string]*members
	// nodes are by provider ID. A name proves nothing: they may be another cluster's.
	nodes    map[string]Node
	clusters map[namespacedName]Cluster
	backoffs map[object.Ref]object.Cause
	down     func(Engine, string) bool
}

// Family indexes the inventory.
func (i Inventory) Family() Family {
	f := Family{
		poolOfSet: map[namespacedName]string{}, sets: map[object.Ref][]MachineSet{}, pools: map[object.Ref]*members{},
		controlPlanes: map[namespacedName]*members{}, groups: map[string]*members{}, nodes: map[string]Node{},
		clusters: map[namespacedName]Cluster{}, backoffs: i.backoffs(), down: controllersDown(i.Controllers),
	}
	for _, set := range i.Sets {
		if engineOf(set.Ref) == MCM {
			f.poolOfSet[namespacedName{set.Namespace, set.Name}] = set.Owner
		}
		pool := object.Ref{Group: set.Group, Kind: MachineDeployment, Namespace: set.Namespace, Name: set.Owner}
		f.sets[pool] = append(f.sets[pool], set)
	}
	for _, node := range i.Nodes {
		if node.ProviderID != "" && node.Readable() {
			f.nodes[node.ProviderID] = node
		}
		if node.NodeGroup != "" {
			entry(f.groups, node.NodeGroup).add(node.Name, node.Name, node.Version, node.Record, node.Diagnosis)
		}
	}
	for _, machine := range i.Machines {
		f.addMachine(machine)
	}
	for _, cluster := range i.Clusters {
		f.clusters[namespacedName{cluster.Namespace, cluster.Name}] = cluster
	}
	return f
}

// backoffs finds the pools that the autoscalers name. Cluster API's writes KIND/NAMESPACE/NAME, and MCM's only
// the name. That is taken for the pool in the autoscaler's own namespace, or else for the only one of that name.
func (i Inventory) backoffs() map[object.Ref]object.Cause {
	backoffs := map[object.Ref]object.Cause{}
	for _, autoscaler := range i.Autoscalers {
		for name, cause := range autoscaler.Backoffs {
			var named []object.Ref
			for _, pool := range i.Pools {
				if pool.Engine() == MCM && pool.Name == name ||
					pool.Engine() == CAPI && pool.Kind+"/"+pool.Path() == name {
					named = append(named, pool.Ref)
				}
			}
			for _, pool := range named {
				if len(named) == 1 || pool.Namespace == autoscaler.Namespace {
					backoffs[pool] = cause
				}
			}
		}
	}
	return backoffs
}

func entry[K comparable](index map[K]*members, key K) *members {
	if index[key] == nil {
		index[key] = &members{}
	}
	return index[key]
}

func (f Family) addMachine(machine Machine) {
	node := f.nodes[machine.ProviderID]
	// A Machine copies its Node's health, but only some time later.
	if machine.State == MachineReady && node.State == MachineUnhealthy {
		machine.Diagnosis = node.Diagnosis
	}
	if machine.Engine() == MCM {
		name, _ := f.PoolOf(machine)
		machine.Pool = object.Ref{Group: kinds.MCM, Kind: MachineDeployment, Namespace: machine.Namespace, Name: name}
	}
	into := entry(f.pools, machine.Pool)
	if machine.ControlPlane {
		into = entry(f.controlPlanes, namespacedName{machine.Namespace, machine.Cluster})
	}
	into.add(machine.Name, cmp.Or(machine.Node, node.Name), cmp.Or(node.Version, machine.Version), machine.Record,
		machine.Diagnosis)
}

// PoolOf names an MCM machine's pool, if it has one. owned is false if the machine
// names no MachineSet that exists.
func (f Family) PoolOf(machine Machine) (pool string, owned bool) {
	pool, owned = f.poolOfSet[namespacedName{machine.Namespace, machine.Owner}]
	return pool, owned
}

// informed is a pool with what its own status does not show.
type informed struct {
	Pool
	members                     members
	controllerDown, unreachable bool
	backoff                     *object.Cause
	// newestSet is when its last rollout began.
	newestSet time.Time
}

// addInstances takes a missing Node for a sign only if another of the pool's is seen.
func (f Family) addInstances(into *members, providerIDs []string) {
	seen := slices.ContainsFunc(providerIDs, func(id string) bool { return f.nodes[id].Name != "" })
	for _, id := range providerIDs {
		if node, found := f.nodes[id]; found {
			into.add(node.Name, node.Name, node.Version, node.Record, node.Diagnosis)
		} else if seen {
			into.add(id, "", "", object.Record{}, Diagnose(MachineBooting, "NoNode", object.Cause{
				Message: "its Node has not joined, or has been deleted",
			}))
		}
	}
}

func (f Family) inform(pool Pool) informed {
	p := informed{Pool: pool, members: *entry(f.pools, pool.Ref), controllerDown: f.down(pool.Engine(), pool.Namespace)}
	// Many providers give a MachinePool no Machines.
	if len(p.members.byState) == 0 {
		f.addInstances(&p.members, pool.ProviderIDs)
	}
	var onTemplate int64
	for _, set := range f.sets[pool.Ref] {
		if set.Template == pool.Template {
			onTemplate += set.Replicas
		}
		p.Frozen = p.Frozen || set.Frozen
		if set.Created.After(p.newestSet) {
			p.newestSet = set.Created
		}
		if set.Preflight != "" && p.Preflight == "" {
			p.Preflight, p.Message = set.Preflight, set.Message
		}
	}
	if pool.CountedBySets && below(pool.Replicas.UpToDate, &onTemplate) {
		p.Replicas.UpToDate = &onTemplate
	}
	if cluster := f.clusters[namespacedName{pool.Namespace, pool.Cluster}]; pool.Engine() == CAPI &&
		cluster.Readable() {
		p.ReconciliationPaused, p.unreachable = p.ReconciliationPaused || cluster.PausesPools, cluster.Unreachable
	}
	p.unreachable = p.unreachable || p.members.has(func(m MachineStatus) bool { return m.Reason == ConnectionDown })
	p.OtherVersion = pool.Kind == MachinePool &&
		RunsOtherVersion(pool.Version, slices.Concat(pool.Versions, p.members.versions))
	if cause, found := f.backoffs[pool.Ref]; found {
		p.backoff = &cause
	}
	return p
}
