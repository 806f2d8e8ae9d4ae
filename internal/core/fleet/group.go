package fleet

import (
	"cmp"

	"github.com/nodemanager/node-manager/internal/core/blueprint"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Engine is the controller that runs a pool.
type Engine string

// The engines.
const (
	CAPI Engine = "CAPI"
	MCM  Engine = "MCM"
)

// NodeType says where a NodeGroup's nodes come from.
type NodeType string

// The node types. Only CloudEphemeral nodes are made by a controller.
const (
	CloudEphemeral NodeType = "CloudEphemeral"
	CloudPermanent NodeType = "CloudPermanent"
	CloudStatic    NodeType = "CloudStatic"
	Static         NodeType = "Static"
)

// Group is what matters of a NodeGroup.
type Group struct {
	object.Record
	NodeType NodeType
	// Engine is status.engine, which older groups lack. In a provisioned group it is its class's.
	Engine          Engine
	StaticInstances bool
	// StaticCount is how many of those it wants.
	StaticCount int64
	// PerZone, Zones and Blueprint are set for a CloudEphemeral group only.
	PerZone   Bounds
	Zones     []string
	Blueprint *blueprint.Group
	// Misconfigured is set while someone else's status.error is.
	Misconfigured bool
	// Nodes is the group's own count, or nil if it has reported none.
	Nodes *NodeCounts

	UID        string
	Generation int64
	Deleting   bool
	Finalizers []string
	// Reported is what we last wrote into its status. It says only whether to write again.
	Reported GroupReport
}

// ClassEngine is the engine that the group's class picks, or empty if it picks none.
func (g Group) ClassEngine() Engine {
	if g.Blueprint == nil {
		return ""
	}
	return map[string]Engine{kinds.MCM: MCM, kinds.CAPI: CAPI}[g.Blueprint.API()]
}

// Provisioned is the group with the engine of its class, if that has one.
func (g Group) Provisioned() Group {
	g.Engine = cmp.Or(g.ClassEngine(), g.Engine)
	return g
}

// Identity tells the group from an earlier one of the same name. A group in a file has only its name.
func (g Group) Identity() string { return cmp.Or(g.UID, g.Name) }

// Definition is the CRD of NodeGroups.
type Definition struct {
	object.Record
	OfDeckhouse, Deleting bool
}

// NodeCounts are the counters in a NodeGroup's status.
type NodeCounts struct {
	Total    int64
	Ready    int64
	UpToDate *int64
}

// Bounds are the least and the most replicas. Either may be unknown.
type Bounds struct {
	Min *int64 `json:"min,omitempty"`
	Max *int64 `json:"max,omitempty"`
}

// NeedsMCM reports whether the group keeps MCM. One that cannot be read does:
// it may be all that stands between its VMs and a missing controller.
func (g Group) NeedsMCM() bool {
	return !g.Readable() || g.NodeType == CloudEphemeral && g.Engine != CAPI
}

// NeedsCAPI reports whether Cluster API runs the group.
func (g Group) NeedsCAPI() bool { return g.StaticInstances || g.Engine == CAPI }
