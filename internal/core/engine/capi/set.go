package capi

import (
	"cmp"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// ReadSet reads a MachineSet. One that no MachineDeployment owns is a pool.
func ReadSet(obj *unstructured.Unstructured) fleet.MachineSet {
	var read struct {
		Metadata metadata `json:"metadata"`
	}
	record := object.Read(obj, kinds.CAPIMachineSet.Versions(), &read)
	// By the label too, because a restore drops owners for a while.
	set := fleet.MachineSet{
		Record: record, Owner: cmp.Or(read.Metadata.Owner(fleet.MachineDeployment), read.Metadata.Labels.Deployment),
		Created: read.Metadata.Created(),
	}
	pool := ReadPool(obj)
	if set.PoolLabel = read.Metadata.Labels.Deployment; !pool.Deleting {
		set.Replicas = ptr.Deref(pool.Replicas.Current, 0)
	}
	set.Template = pool.Template
	switch {
	case set.Owner == "":
		set.Record, set.Bare = pool.Record, &pool
	case pool.Preflight != "":
		set.Preflight, set.Message = pool.Preflight, pool.Message
	}
	return set
}

// All preflight checks share one reason, and only the message names them.
var failedCheck = regexp.MustCompile(`"(\w+)" preflight check failed`)

// preflight says whether the checks that hold a pool back will pass by themselves.
// With a class, the topology controller raises the pool's version in its turn.
func preflight(message string, hasClass bool) (state fleet.Preflight) {
	for _, match := range failedCheck.FindAllStringSubmatch(message, -1) {
		if check := match[1]; check != "ControlPlaneIsStable" && check != "ControlPlaneVersionSkew" &&
			(check != "KubeadmVersionSkew" || !hasClass) {
			return fleet.PreflightRefuses
		}
		state = fleet.PreflightWaits
	}
	return state
}
