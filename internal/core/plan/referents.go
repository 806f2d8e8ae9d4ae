package plan

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/readers"
)

// decide asks the operator's rules, and answers what they need to read from the plan's own objects.
func (p *planner) decide(known facts.Facts, read func(object.Ref) fleet.Referent) provision.Plan {
	return derive.Reading(known, p.Settings, func(needs []object.Ref) (referents []fleet.Referent) {
		for _, ref := range needs {
			referents = append(referents, read(ref))
		}
		return referents
	}).Provisioning
}

// presently is an object as it is just after the files are applied, when a control plane still runs its old version.
func (p *planner) presently(ref object.Ref) fleet.Referent {
	switch {
	case p.isPruned(ref):
		return readers.Referent(ref, nil)
	case p.before[ref] != nil:
		return readers.Referent(ref, p.before[ref])
	case p.after[ref] == nil && (!p.Live || p.Unread[ref] != nil):
		return fleet.Referent{Record: object.Record{Ref: ref}}
	default:
		return readers.Referent(ref, p.after[ref])
	}
}

// eventually is the object once a control plane has reached the version that it, or its Cluster's topology, asks for.
func (p *planner) eventually(ref object.Ref) fleet.Referent {
	referent := p.presently(ref)
	if !capi.IsControlPlane(ref) {
		return referent
	}
	if plane := p.after[ref]; plane != nil {
		referent.Version = cmp.Or(capi.ReadControlPlane(plane).Wanted, referent.Version)
	}
	for other, obj := range p.after {
		if other.GroupKind() == kinds.Cluster.GroupKind() && other.Namespace == ref.Namespace {
			if cluster := capi.ReadCluster(obj); cluster.ControlPlaneRef == ref {
				referent.Version = cmp.Or(cluster.Version, referent.Version)
			}
		}
	}
	return referent
}

// withMarks gives the pools the mark that an operator with these settings puts on them before the files are applied.
func (p *planner) withMarks(known facts.Facts) facts.Facts {
	if !p.Settings.Provisioning.Deletes() {
		return known
	}
	marks := derive.From(known, p.Settings).Provisioning.Marking()
	known = maps.Clone(known)
	for feed, listing := range known {
		listing.Items = slices.Clone(listing.Items)
		for i, item := range listing.Items {
			if pool, is := item.(fleet.Pool); is && marks[pool.Ref] != "" {
				pool.Provisioned = ptr.To(*pool.Provisioned)
				pool.Provisioned.DeletedWith = marks[pool.Ref]
				listing.Items[i] = pool
			}
		}
		known[feed] = listing
	}
	return known
}
