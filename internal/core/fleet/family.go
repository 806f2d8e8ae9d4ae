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
	// checks are by the Machine that they select.
	checks            map[namespacedName][]HealthCheck
	checksKnown, live bool
	// outdated has the MachineSets that are not on their pool's template.
	outdated map[object.Ref]bool
	lost     map[object.Ref]bool
}

// Family indexes the inventory.
func (i Inventory) Family() Family {
	f := Family{
		poolOfSet: map[namespacedName]string{}, sets: map[object.Ref][]MachineSet{}, pools: map[object.Ref]*members{},
		controlPlanes: map[namespacedName]*members{}, groups: map[string]*members{}, nodes: map[string]Node{},
		clusters: map[namespacedName]Cluster{}, backoffs: i.backoffs(), down: controllersDown(i.Controllers),
		checks: map[namespacedName][]HealthCheck{}, checksKnown: i.ChecksKnown, outdated: map[object.Ref]bool{},
		lost: i.Lost, live: i.Live,
	}
	for _, set := range i.Sets {
		if engineOf(set.Ref) == MCM {
			f.poolOfSet[namespacedName{set.Namespace, set.Name}] = set.Owner
		}
		pool := object.Ref{Group: set.Group, Kind: MachineDeployment, Namespace: set.Namespace, Name: set.Owner}
		f.sets[pool] = append(f.sets[pool], set)
	}
	for _, pool := range i.Pools {
		for _, set := range f.sets[pool.Ref] {
			// A fact that has been cut down has no template.
			if set.Template != pool.Template && set.Template.Class.Name != "" && pool.Class.Name != "" {
				f.outdated[set.Ref] = true
			}
		}
	}
	for _, check := range i.HealthChecks {
		for _, name := range check.Targets {
			machine := namespacedName{check.Namespace, name}
			f.checks[machine] = append(f.checks[machine], check)
		}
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
	if !machine.ControlPlane {
		machine.Pool = f.Holder(machine)
	}
	into := entry(f.pools, machine.Pool)
	if machine.ControlPlane {
		into = entry(f.controlPlanes, namespacedName{machine.Namespace, machine.Cluster})
	}
	into.add(machine.Name, cmp.Or(machine.Node, node.Name), cmp.Or(node.Version, machine.Version), machine.Record,
		machine.Diagnosis)
	if machine.State == MachineReady || !machine.Readable() {
		return
	}
	set := object.Ref{Group: machine.Group, Kind: BareMachineSet, Namespace: machine.Namespace, Name: machine.Owner}
	if into.notReady[len(into.notReady)-1].Next = f.next(machine, f.outdated[set]); !f.outdated[set] &&
		machine.State != MachineDeleting {
		into.unready++
	}
}

// Holder is a machine's pool, or the Cluster of one that is of a control plane. Its name is empty if there is none.
func (f Family) Holder(machine Machine) object.Ref {
	switch {
	case machine.Engine() == MCM:
		name, _ := f.PoolOf(machine)
		return object.Ref{Group: kinds.MCM, Kind: MachineDeployment, Namespace: machine.Namespace, Name: name}
	case machine.ControlPlane:
		return object.Ref{
			Group: kinds.CAPI, Kind: kinds.Cluster.Name, Namespace: machine.Namespace, Name: machine.Cluster,
		}
	default:
		return machine.Pool
	}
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
	members                           members
	controllerDown, unreachable, live bool
	backoff                           *object.Cause
	// lost is a class or template of its own that has been deleted.
	lost object.Ref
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

func (p *informed) addSets(sets []MachineSet) {
	var onTemplate int64
	for _, set := range sets {
		if set.Template == p.Template {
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
	if p.CountedBySets && below(p.Replicas.UpToDate, &onTemplate) {
		p.Replicas.UpToDate = &onTemplate
	}
}

func (f Family) inform(pool Pool) informed {
	p := informed{Pool: pool, members: *entry(f.pools, pool.Ref), controllerDown: f.down(pool.Engine(), pool.Namespace)}
	p.live = f.live
	// Many providers give a MachinePool no Machines.
	if len(p.members.byState) == 0 {
		f.addInstances(&p.members, pool.ProviderIDs)
	}
	p.addSets(f.sets[pool.Ref])
	if cluster := f.clusters[namespacedName{pool.Namespace, pool.Cluster}]; pool.Engine() == CAPI &&
		cluster.Readable() {
		p.ReconciliationPaused, p.unreachable = p.ReconciliationPaused || cluster.PausesPools, cluster.Unreachable
	}
	p.unreachable = p.unreachable || p.members.has(func(m MachineStatus) bool { return m.Reason == ConnectionDown })
	p.OtherVersion = pool.Kind == MachinePool &&
		RunsOtherVersion(pool.Version, slices.Concat(pool.Versions, p.members.versions))
	if len(f.lost) > 0 && pool.Kind == MachineDeployment {
		for _, ref := range slices.Backward(pool.Wants()) {
			if f.lost[ref] {
				p.lost = ref
			}
		}
	}
	// Our finalizer still keeps the template of a group's pool.
	p.LacksTemplate = p.LacksTemplate || p.lost.Name != "" && pool.Provisioned == nil
	// The engines sum up a failing machine differently, so where the machines are seen, those decide.
	p.Failure.Machines = p.Failure.Machines && len(p.members.byState) == 0
	if pool.Engine() == CAPI && p.members.has(func(m MachineStatus) bool { return m.AtFault }) {
		p.Failure.Condition = false
	}
	if cause, found := f.backoffs[pool.Ref]; found {
		p.backoff = &cause
	}
	return p
}
