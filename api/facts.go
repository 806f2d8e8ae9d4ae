// Package api has the Go types of node-manager's values, and of the hooks that
// you can add to it with package app. docs/values.md describes each field.
package api

import (
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Facts is what node-manager knows of the cluster. It has the form of the values
// below nodeManager.internal, and can be decoded from them.
type Facts struct {
	// Fleet is nil until every kind that it rests on has been listed once. That is
	// not an empty fleet: leave your values as they are.
	Fleet *Fleet `json:"fleet,omitempty"`
	// ClusterClasses and their totals are nil until they have been listed once.
	ClusterClasses     []ClusterClass      `json:"clusterClasses,omitzero"`
	ClusterClassTotals *ClusterClassTotals `json:"clusterClassTotals,omitempty"`

	MachineControllerManagerEnabled bool `json:"machineControllerManagerEnabled,omitempty"`
	CAPIControllerManagerEnabled    bool `json:"capiControllerManagerEnabled,omitempty"`

	// UnavailableKinds cannot be read just now. Their objects are as last seen.
	UnavailableKinds []string `json:"unavailableKinds,omitempty"`
	// MissingEvidence names the kinds that pools are judged without.
	MissingEvidence []string `json:"missingEvidence,omitempty"`
}

type (
	// Fleet is the pools, the NodeGroups, the clusters and the totals.
	Fleet = fleet.Fleet
	// Totals are the sums over the pools.
	Totals = fleet.Totals
	// Pool is a MachineDeployment or a MachinePool, of either engine.
	Pool = fleet.PoolStatus
	// NodeGroup is a group with the sums of its pools.
	NodeGroup = fleet.GroupStatus
	// ClassReference names the class or template of a group's machines.
	ClassReference = object.LocalRef
	// Cluster is a Cluster API cluster, with the worst health among its parts.
	Cluster = fleet.ClusterStatus
	// Replicas are counts of machines. One that is not known is nil.
	Replicas = fleet.Replicas
	// Conditions are a pool's seven, each "True", "False" or "Unknown".
	Conditions = fleet.Conditions
	// Health is the one word for the state of a pool, a group or a class.
	Health = fleet.Health
	// Engine is the controller that runs a pool.
	Engine = fleet.Engine
	// ClusterClass is a class in one form for every API version.
	ClusterClass = class.Class
	// ClusterClassTotals counts the classes.
	ClusterClassTotals = class.Totals
)

// The health values.
const (
	Healthy     = fleet.Healthy
	Progressing = fleet.Progressing
	Degraded    = fleet.Degraded
	Failed      = fleet.Failed
	Paused      = fleet.Paused
	Deleting    = fleet.Deleting
	Unknown     = fleet.Unknown
)

// The engines.
const (
	CAPI = fleet.CAPI
	MCM  = fleet.MCM
)
