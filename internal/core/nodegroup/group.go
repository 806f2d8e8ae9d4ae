// Package nodegroup is Deckhouse's NodeGroup: its fields, their defaults and their validation. A pool
// depends on its group alone, since whatever else went into it could replace machines when the group has
// not changed. It is pure.
package nodegroup

import (
	"cmp"
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Group is all that is kept of a NodeGroup.
type Group struct {
	fleet.Group
	Spec     Spec
	Requests Requests
	// Edited is when its spec was last written, as far as is known.
	Edited time.Time
	// Status is what the operator last wrote.
	Status Status

	UID        string
	Generation int64
	Deleting   bool
	Finalizers []string

	// Problems say why no pool can be made from it. Each opens with the field's path and a colon.
	Problems []string
	// Unknown has the keys that nobody knows. Each is among the problems too.
	Unknown []UnknownKey
	// Unread has the paths of Deckhouse's fields that have no effect on its pools.
	Unread []string
}

// Spec has the fields that node-manager reads.
type Spec struct {
	NodeType fleet.NodeType     `json:"nodeType"`
	Cloud    CloudInstances     `json:"cloudInstances"`
	Static   *StaticInstances   `json:"staticInstances,omitzero"`
	Drain    *object.Count      `json:"nodeDrainTimeoutSecond,omitzero"`
	Node     fleet.NodeTemplate `json:"nodeTemplate,omitzero"`
	Rollout  Rollout            `json:"rollout,omitzero"`
	// Repair is nil if the group does not name it.
	Repair      *Repair     `json:"repair,omitzero"`
	Disruptions Disruptions `json:"disruptions,omitzero"`
}

// CloudInstances describes the machines of a CloudEphemeral group.
type CloudInstances struct {
	Namespace   string               `json:"namespace,omitzero"`
	Min         *object.Count        `json:"minPerZone"`
	Max         *object.Count        `json:"maxPerZone"`
	Autoscaled  *bool                `json:"autoscaled,omitzero"`
	Surge       *object.IntOrPercent `json:"maxSurgePerZone,omitzero"`
	Unavailable *object.IntOrPercent `json:"maxUnavailablePerZone,omitzero"`
	Priority    *int64               `json:"priority,omitzero"`
	Zones       []string             `json:"zones"`
	// Pools names, by zone, the existing pools that the group takes over.
	Pools       map[string]string `json:"pools,omitempty"`
	Class       object.LocalRef   `json:"classReference"`
	ZoneClasses map[string]string `json:"zoneClasses,omitempty"`
	CAPI        ClusterAPI        `json:"capi,omitzero"`
}

// ClusterAPI is what only that engine needs.
type ClusterAPI struct {
	Cluster   string          `json:"clusterName"`
	Version   string          `json:"version,omitzero"`
	Bootstrap fleet.Bootstrap `json:"bootstrap"`
	// ZoneBootstraps has, for some zones, another name of the bootstrap template or the Secret.
	ZoneBootstraps map[string]string `json:"zoneBootstraps,omitempty"`
	// FailureDomains has the zones whose failure domain is not their name. An empty one is none.
	FailureDomains map[string]string `json:"failureDomains,omitempty"`
	// Capacity tells the autoscaler what a Node of an empty pool would have.
	Capacity map[string]string `json:"capacity,omitempty"`
}

// StaticInstances describes machines that exist already.
type StaticInstances struct {
	Count *object.Count `json:"count"`
	// Selector is Deckhouse's to read.
	Selector any `json:"labelSelector"`
}

// Valid reports whether pools can be made from the group.
func (g Group) Valid() bool { return g.Ephemeral() && len(g.Problems) == 0 }

// Identity tells the group from an earlier one of the same name. A group in a file has only its name.
func (g Group) Identity() string { return cmp.Or(g.UID, g.Name) }

// OfDeckhouse reports whether the class is one from which only Deckhouse makes pools.
func (g Group) OfDeckhouse() bool { return strings.HasSuffix(g.Spec.Cloud.Class.Kind, "InstanceClass") }

// API is the API group of the engine that its class picks, or empty if it picks none.
func (g Group) API() string { return APIOf(g.Spec.Cloud.Class) }

// APIOf is the same for any class.
func APIOf(class object.LocalRef) string {
	switch kind := class.Kind; {
	case kind == "MachineClass":
		return kinds.MCM
	case strings.HasSuffix(kind, "MachineTemplate"):
		return kinds.CAPI
	default:
		return ""
	}
}

// ClassEngine is the engine that would make the group's machines, or empty if there is none.
func (g Group) ClassEngine() fleet.Engine {
	if !g.Ephemeral() {
		return ""
	}
	return map[string]fleet.Engine{kinds.MCM: fleet.MCM, kinds.CAPI: fleet.CAPI}[g.API()]
}

// Provisioned is the group as its health sees it once the operator makes its pools.
func (g Group) Provisioned() fleet.Group {
	g.Engine = cmp.Or(g.ClassEngine(), g.Engine)
	return g.Group
}
