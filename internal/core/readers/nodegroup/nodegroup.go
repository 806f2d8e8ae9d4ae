// Package nodegroup reads Deckhouse's NodeGroup.
package nodegroup

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/blueprint"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type nodeGroup struct {
	Metadata object.Name `json:"metadata"`
	Spec     struct {
		NodeType       fleet.NodeType `json:"nodeType"`
		CloudInstances struct {
			MinPerZone *object.Count `json:"minPerZone"`
			MaxPerZone *object.Count `json:"maxPerZone"`
			Zones      []string      `json:"zones"`
		} `json:"cloudInstances"`
		StaticInstances *struct {
			Count *object.Count `json:"count"`
		} `json:"staticInstances"`
	} `json:"spec"`
	Status struct {
		Engine   fleet.Engine  `json:"engine"`
		Error    string        `json:"error"`
		Nodes    *object.Count `json:"nodes"`
		Ready    *object.Count `json:"ready"`
		UpToDate *object.Count `json:"upToDate"`
	} `json:"status"`
}

var nodeTypes = []fleet.NodeType{fleet.CloudEphemeral, fleet.CloudPermanent, fleet.CloudStatic, fleet.Static}

// alphaNodeTypes are the names before v1. Hybrid was also CloudPermanent, which is judged alike.
var alphaNodeTypes = map[fleet.NodeType]fleet.NodeType{"Cloud": fleet.CloudEphemeral, "Hybrid": fleet.CloudStatic}

// Read cuts a NodeGroup down to the model.
func Read(obj *unstructured.Unstructured) fleet.Group {
	var ng nodeGroup
	group := fleet.Group{Record: object.Read(obj, kinds.NodeGroup.Versions(), &ng)}
	group.UID, group.Generation, group.Finalizers = string(obj.GetUID()), obj.GetGeneration(), obj.GetFinalizers()
	group.Deleting, group.Reported = obj.GetDeletionTimestamp() != nil, reported(obj)
	if group.Reported.ManagedBy != "" {
		ng.Status = nodeGroup{}.Status
	}
	group.Engine = ng.Status.Engine
	if static := ng.Spec.StaticInstances; static != nil {
		group.StaticInstances, group.StaticCount = true, ptr.Deref(static.Count.Int(), 0)
	}
	group.Misconfigured = ng.Status.Error != ""
	if renamed := alphaNodeTypes[ng.Spec.NodeType]; renamed != "" && obj.GroupVersionKind().Version != "v1" {
		ng.Spec.NodeType = renamed
	}
	if slices.Contains(nodeTypes, ng.Spec.NodeType) {
		group.NodeType = ng.Spec.NodeType
	} else {
		group.Reject(fmt.Errorf("spec.nodeType: want one of %v, got %s", nodeTypes, object.Describe(string(ng.Spec.NodeType))))
	}
	// Bounds may linger in the spec after the type has changed.
	if cloud := ng.Spec.CloudInstances; group.NodeType == fleet.CloudEphemeral {
		group.PerZone = fleet.Bounds{Min: cloud.MinPerZone.Int(), Max: cloud.MaxPerZone.Int()}
		group.Zones, group.Blueprint = slices.Compact(slices.Sorted(slices.Values(cloud.Zones))), ptr.To(blueprint.ReadGroup(obj))
		if group.Reported.ManagedBy != "" {
			group = group.Provisioned()
		}
	} else if total := cmp.Or(ng.Status.Nodes, ng.Status.Ready); total != nil {
		group.Nodes = &fleet.NodeCounts{Total: *total.Int(), Ready: ptr.Deref(ng.Status.Ready.Int(), 0), UpToDate: ng.Status.UpToDate.Int()}
	}
	return group
}

// reported leaves out the fields of someone else's status.
func reported(obj *unstructured.Unstructured) (report fleet.GroupReport) {
	status, _ := obj.Object["status"].(map[string]any)
	// A field that does not fit stays empty, and so is written again.
	if _ = object.Decode(status, &report); report.ManagedBy != module.Name {
		return fleet.GroupReport{Health: report.Health, Reason: report.Reason}
	}
	return report
}

// ReadDefinition reads the CRD of NodeGroups.
func ReadDefinition(obj *unstructured.Unstructured) fleet.Definition {
	return fleet.Definition{Record: object.Record{Ref: object.RefOf(obj)}, OfDeckhouse: obj.GetLabels()["heritage"] == "deckhouse", Deleting: obj.GetDeletionTimestamp() != nil}
}

// Details reads what the values leave out.
func Details(obj *unstructured.Unstructured) (fleet.Details, error) {
	var ng struct {
		Spec struct {
			CloudInstances struct {
				ClassReference fleet.TemplateRef `json:"classReference"`
				Zones          []string          `json:"zones"`
			} `json:"cloudInstances"`
			NodeDrainTimeoutSecond *int64 `json:"nodeDrainTimeoutSecond"`
		} `json:"spec"`
		Status struct {
			Error               string                `json:"error"`
			KubernetesVersion   string                `json:"kubernetesVersion"`
			Conditions          object.Conditions     `json:"conditions"`
			LastMachineFailures []fleet.FailedMachine `json:"lastMachineFailures"`
		} `json:"status"`
	}
	err := object.Decode(obj.Object, &ng)
	return fleet.Details{
		FailureMessage:     ng.Status.Error,
		Conditions:         ng.Status.Conditions,
		FailedMachines:     ng.Status.LastMachineFailures,
		KubernetesVersion:  ng.Status.KubernetesVersion,
		Deletion:           fleet.Deletion{NodeDrainTimeoutSeconds: ng.Spec.NodeDrainTimeoutSecond},
		FailureDomains:     ng.Spec.CloudInstances.Zones,
		InfrastructureFrom: ng.Spec.CloudInstances.ClassReference,
	}, err
}
