package capi

import (
	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/kinds"
)

// The closed lists of this file have the fields of v1beta1 and of v1beta2.

// The marks by which Cluster API treats an object differently.
const (
	PausedAnnotation = kinds.CAPI + "/paused"
	// UpgradeHookPrefix opens the annotations that keep a topology from starting an upgrade.
	UpgradeHookPrefix = "before-upgrade.hook.cluster." + kinds.CAPI + "/"
	// OwnedLabel is on whatever a Cluster's topology makes.
	OwnedLabel = "topology." + kinds.CAPI + "/owned"
	// ManagedByAnnotation says that an autoscaler in the cloud owns a MachinePool's count.
	ManagedByAnnotation = kinds.CAPI + "/replicas-managed-by"
)

// MetadataFields is the closed list of the labels and annotations at a path. Most only describe the object.
func MetadataFields(list effect.List, path string) effect.List {
	return list.With(effect.InPlace, path+".labels", path+".annotations").With(effect.Unknown,
		// Each Machine that has this is replaced by its health check.
		path+".annotations."+kinds.CAPI+"/remediate-machine",
		// A topology deletes what has its label and is not in it.
		path+".labels."+OwnedLabel,
		// This picks the controller that looks after the object.
		path+".labels."+kinds.CAPI+"/watch-filter")
}

// machineFields are those of a Machine that change in place, below a pool's or a control plane's template.
var machineFields = []string{
	"deletion", "nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout", "readinessGates", "taints",
}

// PoolFields is the closed list of a MachineDeployment, a MachinePool and a MachineSet. Replacing judges the
// separate fields of their template.
var PoolFields = MetadataFields(MetadataFields(nil, "metadata"), "spec.template.metadata").
	With(effect.InPlace, effect.Below("spec.template.spec", machineFields...)...).
	With(effect.InPlace, effect.Below("spec",
		"template.spec.minReadySeconds", "minReadySeconds", "paused", "rollout.strategy", "strategy", "deletion.order",
		"deletePolicy", "remediation.maxInFlight", "progressDeadlineSeconds", "revisionHistoryLimit")...).
	With(effect.NewMachines, "spec.machineNaming", "spec.machineNamingStrategy", "spec.template.spec.providerID").
	With(effect.Separate, "spec.replicas", "spec.rollout.after", "spec.rolloutAfter", "spec.failureDomains").
	With(effect.Separate, effect.Below("spec.template.spec",
		"version", "infrastructureRef", "bootstrap.configRef", "bootstrap.dataSecretName", "failureDomain")...).
	With(effect.Refused, "spec.clusterName", "spec.template.spec.clusterName").
	With(effect.InPlace, "spec.selector").
	// A Node that leaves this list is deleted.
	With(effect.Unknown, "spec.providerIDList")

// ClusterFields is the closed list of a Cluster. Its topology is worked out in full.
var ClusterFields = MetadataFields(nil, "metadata").
	With(effect.InPlace, "metadata.labels."+OwnedLabel, "spec.paused", "spec.availabilityGates").
	With(effect.NewMachines, "spec.clusterNetwork").
	With(effect.Separate, "spec.topology").
	With(effect.Unknown, "spec.controlPlaneRef", "spec.infrastructureRef", "spec.controlPlaneEndpoint").
	// Only v1beta1 has these, and its conversion drops them.
	With(effect.InPlace, effect.Below("spec.controlPlaneRef", "fieldPath", "namespace", "resourceVersion", "uid")...).
	With(effect.InPlace, effect.Below("spec.infrastructureRef", "fieldPath", "namespace", "resourceVersion", "uid")...)

// immutable has the templates whose providers' webhooks refuse an edit, each with the fields that are exempt.
var immutable = map[string][]string{
	"AWSMachineTemplate":       {"instanceMetadataOptions"},
	"AzureMachineTemplate":     {"sshPublicKey"},
	"GCPMachineTemplate":       {"providerID", "additionalLabels", "additionalNetworkTags"},
	"DockerMachineTemplate":    nil,
	"HCloudMachineTemplate":    nil,
	"KubevirtMachineTemplate":  nil,
	"OpenStackMachineTemplate": nil,
	"TalosConfigTemplate":      nil,
	"VSphereMachineTemplate":   nil,
}

// TemplateFields is the closed list of a template that is edited under its name. No controller replaces a
// machine for that.
func TemplateFields(kind string) effect.List {
	const content = "spec.template.spec"
	list := effect.List{"spec": effect.NewMachines}
	if exempt, is := immutable[kind]; is {
		return list.With(effect.Refused, content).With(effect.NewMachines, effect.Below(content, exempt...)...)
	}
	return list
}
