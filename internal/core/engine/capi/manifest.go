package capi

import (
	"cmp"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const (
	clusterLabel, deploymentLabel = kinds.CAPI + "/cluster-name", kinds.CAPI + "/deployment-name"

	boundsPrefix   = kinds.CAPI + "/cluster-api-autoscaler-node-group-"
	capacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/"

	skipDrainAnnotation = "machine." + kinds.CAPI + "/exclude-node-draining"
)

// deploymentSpec has the fields of both API versions. Each version leaves the other's empty, since a field
// that is not declared fails the whole apply.
type deploymentSpec struct {
	deployment.Spec[machineSpec] `json:",inline"`
	Cluster                      string `json:"clusterName"`
	Rollout                      struct {
		Strategy deployment.Strategy `json:"strategy"`
		After    string              `json:"after,omitempty"`
	} `json:"rollout,omitzero"`
	RolloutAfter string                 `json:"rolloutAfter,omitempty"`
	Remediation  deployment.Remediation `json:"remediation,omitzero"`
}

type machineSpec struct {
	Cluster        string     `json:"clusterName"`
	Version        string     `json:"version,omitempty"`
	FailureDomain  string     `json:"failureDomain,omitempty"`
	Infrastructure writtenRef `json:"infrastructureRef"`
	Bootstrap      struct {
		Config         writtenRef `json:"configRef,omitzero"`
		DataSecretName string     `json:"dataSecretName,omitempty"`
	} `json:"bootstrap"`
	Taints           []taint `json:"taints,omitempty"`
	NodeDrainTimeout string  `json:"nodeDrainTimeout,omitempty"`
	Deletion         struct {
		Drain        *int64 `json:"nodeDrainTimeoutSeconds"`
		VolumeDetach *int64 `json:"nodeVolumeDetachTimeoutSeconds,omitempty"`
		NodeDeletion *int64 `json:"nodeDeletionTimeoutSeconds,omitempty"`
	} `json:"deletion,omitzero"`
}

type taint struct {
	fleet.Taint `json:",inline"`
	Propagation string `json:"propagation"`
}

// writtenRef has an API group in v1beta2, and an apiVersion in v1beta1.
type writtenRef struct {
	object.LocalRef `json:",inline"`
	APIVersion      string `json:"apiVersion,omitempty"`
}

// refIn guesses that a provider serves v1beta1 too. Cluster API corrects the version, which replaces nothing.
func refIn(ref object.LocalRef, version string) writtenRef {
	if version != "v1beta1" || ref.Name == "" {
		return writtenRef{LocalRef: ref}
	}
	return writtenRef{object.LocalRef{Kind: ref.Kind, Name: ref.Name}, ref.APIGroup + "/" + version}
}

func selector(pool fleet.PoolSpec) map[string]string {
	return map[string]string{clusterLabel: pool.Cluster, deploymentLabel: pool.Name()}
}

var oneAtATime = deployment.Remediation{MaxInFlight: intstr.FromInt32(1)}

// Manifest writes the pool as an object of one API version.
func Manifest(pool fleet.PoolSpec, namespace, version string) *unstructured.Unstructured {
	spec := deploymentSpec{Spec: deployment.NewSpec[machineSpec](pool, selector(pool)), Cluster: pool.Cluster}
	spec.Template.Metadata.Labels = labels.Merge(pool.Node.Labels, spec.Selector.Labels)
	spec.Template.Metadata.Annotations = pool.Node.Annotations
	machine := &spec.Template.Spec
	machine.Cluster, machine.Version, machine.FailureDomain = pool.Cluster, pool.Version, pool.FailureDomain
	machine.Infrastructure = refIn(pool.Class, version)
	machine.Bootstrap.Config = refIn(pool.Bootstrap.LocalRef, version)
	machine.Bootstrap.DataSecretName = pool.Bootstrap.DataSecretName
	for _, each := range pool.Node.Taints {
		machine.Taints = append(machine.Taints, taint{each, "Always"})
	}
	if pool.Repair.On() {
		spec.Remediation = oneAtATime
	}
	if version == "v1beta1" {
		spec.Strategy.Remediation, spec.Remediation = spec.Remediation, deployment.Remediation{}
		machine.NodeDrainTimeout, spec.RolloutAfter = deployment.Duration(pool.Drain), pool.Restart
	} else {
		spec.Rollout.After = pool.Restart
		machine.Deletion.Drain, spec.Rollout.Strategy, spec.Strategy = pool.Drain, spec.Strategy, deployment.Strategy{}
	}
	obj := deployment.Manifest(pool, namespace, version, boundsPrefix, spec)
	annotations := obj.GetAnnotations()
	for name, value := range pool.Capacity {
		annotations[capacityPrefix+name] = value
	}
	obj.SetAnnotations(annotations)
	return obj
}

// readProvisioned is the reverse of Manifest.
func readProvisioned(obj *unstructured.Unstructured, pool fleet.Pool) *fleet.Provisioned {
	spec := deployment.Decode[deploymentSpec](obj)
	ours := deployment.Read(obj, pool, boundsPrefix, cmp.Or(spec.Strategy, spec.Rollout.Strategy))
	machine, metadata := spec.Template.Spec, spec.Template.Metadata
	ours.Selects, ours.Restart = ours.Adopted != "" || spec.Selects(selector(ours.PoolSpec)), RestartOf(obj)
	ours.Drain = cmp.Or(deployment.Seconds(machine.NodeDrainTimeout), machine.Deletion.Drain)
	ours.RepairsAtOnce = cmp.Or(spec.Remediation, spec.Strategy.Remediation) != oneAtATime
	ours.OtherTimeouts = machine.Deletion.VolumeDetach != nil || machine.Deletion.NodeDeletion != nil
	_, ours.SkipsEviction = metadata.Annotations[skipDrainAnnotation]
	ours.Node.Labels, ours.Node.Annotations = metadata.Labels, metadata.Annotations
	maps.DeleteFunc(ours.Node.Labels, func(key, _ string) bool { return key == clusterLabel || key == deploymentLabel })
	for _, each := range machine.Taints {
		ours.Node.Taints = append(ours.Node.Taints, each.Taint)
	}
	ours.Capacity = map[string]string{}
	for key, value := range obj.GetAnnotations() {
		if name, is := strings.CutPrefix(key, capacityPrefix); is {
			ours.Capacity[name] = value
		}
	}
	return ours
}

// Removals is a merge patch for the fields that an apply cannot take away, since others own them.
func Removals(live fleet.Provisioned, wanted fleet.PoolSpec, version string) deployment.Patch {
	patch := deployment.Patch{}
	switch {
	case live.Drain == nil || wanted.Drain != nil:
	case version == "v1beta1":
		patch.Set(nil, "template", "spec", "nodeDrainTimeout")
	case live.OtherTimeouts:
		patch.Set(nil, "template", "spec", "deletion", "nodeDrainTimeoutSeconds")
	default:
		// The CRD refuses an empty object here.
		patch.Set(nil, "template", "spec", "deletion")
	}
	if live.SkipsEviction && len(live.Node.Annotations) == 1 {
		patch.Set(nil, "template", "metadata", "annotations")
	} else if live.SkipsEviction {
		patch.Set(nil, "template", "metadata", "annotations", skipDrainAnnotation)
	}
	return patch
}
