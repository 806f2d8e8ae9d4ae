// Package engine lists the controllers that make machines. Each has a package below this one, which reads
// its objects, builds its pools, and knows which changes replace machines. It is pure.
package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// Engine is what the rules ask of one of them.
type Engine struct {
	// These read a pool, a MachineSet, and what only status shows of a pool.
	ReadPool func(*unstructured.Unstructured) fleet.Pool
	ReadSet  func(*unstructured.Unstructured) fleet.MachineSet
	Details  func(*unstructured.Unstructured) (fleet.Details, error)

	// Pool builds the pool that a valid group asks for in a zone.
	Pool func(group nodegroup.Group, zone string) fleet.PoolSpec
	// WithTaints returns such a pool with other taints.
	WithTaints func(fleet.PoolSpec, []fleet.Taint) fleet.PoolSpec
	// Gaps says which of that group's fields the engine cannot carry out as they are written.
	Gaps func(nodegroup.Group) []string
	// Manifest writes the pool as an object of one API version.
	Manifest func(pool fleet.PoolSpec, namespace, version string) *unstructured.Unstructured
	// Removals is a merge patch of the pool's spec, for the fields that an apply cannot take away.
	Removals func(live fleet.Provisioned, wanted fleet.PoolSpec, version string) deployment.Patch
	// PrepareAdoption fills in a plain pool's defaults, and says what no group can describe of it.
	PrepareAdoption func(*unstructured.Unstructured) (refusal string)

	// Replacing returns the changes between two templates for which the engine replaces machines.
	Replacing func(from, to fleet.Template) []fleet.TemplateChange
	// Runs reports whether a pool with that template keeps the machines of a set.
	Runs func(fleet.MachineSet, fleet.PoolTemplate) bool
	// Fields is the closed list of a pool's fields. Those of a fleet.Template are separate in it.
	Fields effect.List
	// IsDefault reports whether a difference in one of its objects is none to the engine.
	IsDefault func(object.VersionedRef, overlay.Difference) bool
	// DefaultReplicas is what a pool's count becomes when its field is removed.
	DefaultReplicas func(before int64, bounds fleet.Bounds) int64
}

var engines = map[string]Engine{
	kinds.CAPI: {
		ReadPool: capi.ReadPool, ReadSet: capi.ReadSet, Details: capi.Details,
		Pool: capi.Pool, WithTaints: capi.WithTaints, Gaps: capi.Gaps, Manifest: capi.Manifest, Removals: capi.Removals,
		Replacing: capi.Replacing, Runs: capi.Runs, Fields: capi.PoolFields, IsDefault: capi.IsDefault,
		DefaultReplicas: capi.DefaultReplicas, PrepareAdoption: capi.PrepareAdoption,
	},
	kinds.MCM: {
		ReadPool: mcm.ReadPool, ReadSet: mcm.ReadSet, Details: mcm.Details,
		Pool: mcm.Pool, WithTaints: mcm.WithTaints, Gaps: mcm.Gaps, Manifest: mcm.Manifest, Removals: mcm.Removals,
		Replacing: mcm.Replacing, Runs: mcm.Runs, Fields: mcm.PoolFields, IsDefault: mcm.IsDefault,
		DefaultReplicas: mcm.DefaultReplicas, PrepareAdoption: mcm.PrepareAdoption,
	},
}

// Of returns the engine of an API group. Any other group is taken for one of Cluster API's providers.
func Of(api string) Engine {
	if engine, listed := engines[api]; listed {
		return engine
	}
	return engines[kinds.CAPI]
}

// Pools returns those that a valid group asks for, one for each zone.
func Pools(group nodegroup.Group) (pools []fleet.PoolSpec) {
	zones := group.PoolZones()
	pools = slices.Grow(pools, len(zones))
	for _, zone := range zones {
		pools = append(pools, Of(group.API()).Pool(group, zone))
	}
	return pools
}

// Details reads what the values leave out of a pool, a class or a NodeGroup. An error names a field that is
// left out of the details as well.
func Details(obj *unstructured.Unstructured) (fleet.Details, error) {
	if api := obj.GroupVersionKind().Group; api != kinds.Deckhouse {
		return Of(api).Details(obj)
	}
	return nodegroup.Details(obj)
}
