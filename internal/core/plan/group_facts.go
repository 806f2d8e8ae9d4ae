package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/readers"
)

// including returns the facts with those of the objects put in.
func including(known facts.Facts, objects []*unstructured.Unstructured) facts.Facts {
	known, given := maps.Clone(known), map[object.Ref]bool{}
	for _, obj := range objects {
		given[object.RefOf(obj)] = true
	}
	for feed, added := range facts.Of(objects, known.Feeds()) {
		listing := known[feed]
		kept := slices.DeleteFunc(slices.Clone(listing.Items), func(old facts.Fact) bool {
			return given[old.Head().Ref]
		})
		listing.Items = append(kept, added.Items...)
		known[feed] = listing
	}
	return known
}

// rewritten returns the facts with each of one type changed.
func rewritten[T facts.Fact](known facts.Facts, change func(T) T) facts.Facts {
	known = maps.Clone(known)
	for feed, listing := range known {
		listing.Items = slices.Clone(listing.Items)
		for i, item := range listing.Items {
			if fact, is := item.(T); is {
				listing.Items[i] = change(fact)
			}
		}
		known[feed] = listing
	}
	return known
}

// imagine adds what files leave out: the groups' Clusters, and the pools that the operator has made.
func (p *planner) imagine() {
	if p.Live {
		return
	}
	clusters := objects{}
	for _, state := range []objects{p.before, p.after} {
		for ref, obj := range state {
			namespace := cmp.Or(object.Text(obj, "spec", "cloudInstances", "namespace"), p.Settings.MachineNamespace)
			cluster := clusterIn(namespace, object.Text(obj, "spec", "cloudInstances", "capi", "clusterName"))
			if isGroup(ref) && cluster.Name != "" && p.before[cluster] == nil {
				clusters[cluster] = cluster.In(kinds.Cluster.Versions()[0]).Object()
			}
		}
	}
	p.Facts = including(p.Facts, slices.Collect(maps.Values(clusters)))
	p.imaginePools(p.adoptedPools())
	p.imaginePools(derive.From(unpaused(p.Facts), p.Settings, p.Now).Provisioning.Manifests())
}

// adoptedPools are those that the old files' groups name, as they are once they have been taken over.
func (p *planner) adoptedPools() (pools []*unstructured.Unstructured) {
	for _, group := range facts.All[nodegroup.Group](p.Facts) {
		if !group.Valid() || !p.Settings.Provisioning.Enabled {
			continue
		}
		for _, wanted := range engine.Pools(group) {
			ref := wanted.Ref(p.Settings.MachineNamespace)
			given := p.before[ref]
			if wanted.Adopted == "" || given != nil &&
				(readPool(given).Provisioned != nil || provision.Mismatch(wanted, engine.Candidate(given)) != "") {
				continue
			}
			wanted.Restart = group.Requests.RestartTime()
			pool := engine.Of(wanted.API).Manifest(wanted, ref.Namespace, kinds.Kind{Group: wanted.API}.Versions()[0])
			if pools, p.adopted[ref] = append(pools, pool), group.Name; given != nil {
				pool.Object["spec"].(map[string]any)["replicas"] = *readPool(given).Replicas.Desired
				p.Facts = including(p.Facts, pools[len(pools)-1:])
			}
		}
	}
	return pools
}

func (p *planner) imaginePools(manifests []*unstructured.Unstructured) {
	var pools []*unstructured.Unstructured
	for _, pool := range manifests {
		if ref := object.RefOf(pool); p.after[ref] == nil {
			// The manifest has a spec, so this cannot fail.
			_ = unstructured.SetNestedField(pool.Object, readPool(pool).Provisioned.Min, "spec", "replicas")
			pools, p.before[ref], p.after[ref], p.imagined[ref] = append(pools, pool), pool, pool, true
			p.index(ref, pool)
		} else if p.before[ref] == nil {
			p.adopted[ref] = readPool(pool).Provisioned.Group
		}
	}
	p.Facts = including(p.Facts, pools)
}

func unpaused(known facts.Facts) facts.Facts {
	return rewritten(known, func(cluster fleet.Cluster) fleet.Cluster {
		cluster.Paused, cluster.PausesPools = false, false
		return cluster
	})
}

// factsAfter are those that the operator sees once the files are applied.
func (p *planner) factsAfter() facts.Facts {
	known := p.Facts
	if p.Settings.Provisioning.Deletes() {
		// An operator with these settings has marked the pools before then.
		marks := derive.From(unpaused(known), p.Settings, p.Now).Provisioning.Marking()
		known = rewritten(known, func(pool fleet.Pool) fleet.Pool {
			if marks[pool.Ref] != "" {
				pool.Provisioned = ptr.To(*pool.Provisioned)
				pool.Provisioned.DeletedWith = marks[pool.Ref]
			}
			return pool
		})
	}
	var given []*unstructured.Unstructured
	for ref, obj := range p.after {
		if isGroup(ref) && p.gone[ref] != "" {
			obj = obj.DeepCopy()
			obj.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1, 0)})
			given = append(given, obj)
		} else if (isGroup(ref) || isCluster(ref) || isCheck(ref) || isPool(ref) && p.before[ref] == nil) &&
			p.changed[ref] && p.Unread[ref] == nil {
			given = append(given, obj)
		}
	}
	// A Cluster's status still says that it is paused.
	return rewritten(including(known, given), func(cluster fleet.Cluster) fleet.Cluster {
		if p.changed[cluster.Ref] {
			cluster.Paused = cluster.PausesPools || paused(p.after[cluster.Ref])
		}
		return cluster
	})
}

// decide asks the operator's rules, and answers what they need to read from the plan's own objects.
func (p *planner) decide(known facts.Facts, read func(object.Ref) fleet.Referent) provision.Plan {
	return derive.Reading(known, p.Settings, p.Now, func(needs []object.Ref) (referents []fleet.Referent) {
		for _, ref := range needs {
			referents = append(referents, read(ref))
		}
		return referents
	}).Provisioning
}

// groupsNeed lists what the operator reads before it carries out the groups, also those that wait behind a pause.
func (p *planner) groupsNeed() []object.Ref {
	return derive.From(unpaused(p.factsAfter()), p.Settings, p.Now).Provisioning.Needs()
}

// within reads an object of one state. Of what files do not have, nothing is known.
func (p *planner) within(state objects, ref object.Ref) fleet.Referent {
	if state[ref] == nil && (!p.Live || p.Unread[ref] != nil) {
		return fleet.Referent{Record: object.Record{Ref: ref}}
	}
	return readers.Referent(ref, state[ref])
}

// formerly is an object as it is before the files are applied.
func (p *planner) formerly(ref object.Ref) fleet.Referent {
	return p.onWantedVersion(p.before, p.within(p.before, ref))
}

// presently is an object as it is just after the files are applied, when a control plane still runs its old version.
func (p *planner) presently(ref object.Ref) fleet.Referent {
	switch {
	// That the files drop a pool too early has a row of its own.
	case isPool(ref):
		return p.within(p.after, ref)
	case p.gone[ref] != "":
		return readers.Referent(ref, nil)
	case p.before[ref] != nil:
		return readers.Referent(ref, p.before[ref])
	default:
		return p.within(p.after, ref)
	}
}

// eventually is the object once a control plane has caught up with the files.
func (p *planner) eventually(ref object.Ref) fleet.Referent {
	return p.onWantedVersion(p.after, p.presently(ref))
}

// onWantedVersion gives a control plane the version that it, or its Cluster's topology, asks for.
func (p *planner) onWantedVersion(state objects, referent fleet.Referent) fleet.Referent {
	if plane := state[referent.Ref]; plane != nil && capi.IsControlPlane(referent.Ref) {
		referent.Version = cmp.Or(capi.ReadControlPlane(plane).Wanted, referent.Version)
	}
	if cluster := state[p.clusterOf[referent.Ref]]; cluster != nil {
		referent.Version = cmp.Or(capi.ReadCluster(cluster).Version, referent.Version)
	}
	return referent
}
