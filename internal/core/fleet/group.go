package fleet

import (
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

// Group is what the health of a NodeGroup rests on, beside its pools. Package nodegroup has the rest.
type Group struct {
	object.Record
	NodeType NodeType
	// Engine is status.engine, which older groups lack. In a provisioned group it is its class's.
	Engine          Engine
	StaticInstances bool
	// StaticCount is how many of those it wants.
	StaticCount int64
	// PerZone, Zones and Class are set for a CloudEphemeral group only. The zones are sorted.
	PerZone Bounds
	Zones   []string
	Class   object.LocalRef
	// Namespace is that of its pools, and is empty for the machine namespace.
	Namespace string
	// Misconfigured is set while someone else's status.error is.
	Misconfigured bool
	// Nodes is the group's own count, or nil if it has reported none.
	Nodes *NodeCounts
}

// Ephemeral reports whether the group's machines are made on demand.
func (g Group) Ephemeral() bool { return g.NodeType == CloudEphemeral }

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
