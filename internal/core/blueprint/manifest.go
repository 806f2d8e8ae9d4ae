package blueprint

import (
	"cmp"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const (
	machineClass = "MachineClass"

	rollingUpdate = "RollingUpdate"

	clusterLabel, deploymentLabel = kinds.CAPI + "/cluster-name", kinds.CAPI + "/deployment-name"
	capacityPrefix                = "capacity.cluster-autoscaler.kubernetes.io/"
)

// boundsPrefix begins the annotations for the bounds. MCM has none of its own.
var boundsPrefix = map[string]string{kinds.CAPI: kinds.CAPI + "/cluster-api-autoscaler-node-group-", kinds.MCM: module.Name + "/"}

// deployment is a MachineDeployment's spec in all three layouts. Each leaves the
// others' fields empty, since one that is not declared fails the whole apply.
type deployment struct {
	Cluster  string `json:"clusterName,omitempty"`
	Selector struct {
		Labels      map[string]string                 `json:"matchLabels"`
		Expressions []metav1.LabelSelectorRequirement `json:"matchExpressions,omitempty"`
	} `json:"selector"`
	Strategy strategy `json:"strategy,omitzero"`
	Rollout  struct {
		Strategy strategy `json:"strategy"`
	} `json:"rollout,omitzero"`
	Template struct {
		Metadata metadata `json:"metadata"`
		Spec     machine  `json:"spec"`
	} `json:"template"`
}

type metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

type strategy struct {
	Type string `json:"type"`
	Pace struct {
		Surge       intstr.IntOrString `json:"maxSurge"`
		Unavailable intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
}

type machine struct {
	Class        Reference `json:"class,omitzero"`
	DrainTimeout string    `json:"drainTimeout,omitempty"`
	Node         struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Taints []taint `json:"taints,omitempty"`
		} `json:"spec,omitzero"`
	} `json:"nodeTemplate,omitzero"`

	Cluster        string    `json:"clusterName,omitempty"`
	Version        string    `json:"version,omitempty"`
	FailureDomain  string    `json:"failureDomain,omitempty"`
	Infrastructure reference `json:"infrastructureRef,omitzero"`
	Bootstrap      struct {
		Config         reference `json:"configRef,omitzero"`
		DataSecretName string    `json:"dataSecretName,omitempty"`
	} `json:"bootstrap,omitzero"`
	Taints           []taint `json:"taints,omitempty"`
	NodeDrainTimeout string  `json:"nodeDrainTimeout,omitempty"`
	Deletion         struct {
		Drain        *int64 `json:"nodeDrainTimeoutSeconds"`
		VolumeDetach *int64 `json:"nodeVolumeDetachTimeoutSeconds,omitempty"`
		NodeDeletion *int64 `json:"nodeDeletionTimeoutSeconds,omitempty"`
	} `json:"deletion,omitzero"`
}

type taint struct {
	Taint       `json:",inline"`
	Propagation string `json:"propagation,omitempty"`
}

type reference struct {
	Reference  `json:",inline"`
	APIVersion string `json:"apiVersion,omitempty"`
}

// Manifest is the pool in one API version of its engine.
func (p Pool) Manifest(namespace, version string) *unstructured.Unstructured {
	var spec deployment
	spec.Strategy.Type, spec.Strategy.Pace.Surge, spec.Strategy.Pace.Unavailable = rollingUpdate, intstr.FromInt32(int32(p.Surge)), intstr.FromInt32(int32(p.Unavailable))
	if p.API == kinds.MCM {
		p.spellForMCM(&spec)
	} else {
		p.spellForCAPI(&spec, version)
	}
	annotations := map[string]string{
		zoneAnnotation: p.Zone, digestAnnotation: p.digest(),
		boundsPrefix[p.API] + "min-size": strconv.FormatInt(p.Min, 10), boundsPrefix[p.API] + "max-size": strconv.FormatInt(p.Max, 10),
	}
	for name, value := range p.Capacity {
		annotations[capacityPrefix+name] = value
	}
	obj := &unstructured.Unstructured{Object: map[string]any{"spec": object.Encode(spec)}}
	obj.SetGroupVersionKind(schema.GroupVersionKind{Group: p.API, Version: version, Kind: "MachineDeployment"})
	obj.SetNamespace(namespace)
	obj.SetName(p.Name())
	obj.SetLabels(map[string]string{groupLabel: p.Group, markLabel: module.Name})
	obj.SetAnnotations(annotations)
	return obj
}

// RestoringManifest is Manifest with a count, for a pool whose machines exist already. It has no digest,
// so the ordinary manifest is applied next, and the count is given up again.
func (p Pool) RestoringManifest(namespace, version string, replicas int64) *unstructured.Unstructured {
	obj := p.Manifest(namespace, version)
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", digestAnnotation)
	obj.Object["spec"].(map[string]any)["replicas"] = replicas
	return obj
}

// Removals returns the spec of a merge patch for the fields that the pool must lose, and that an apply
// cannot take away. It is nil if there are none.
func (b Built) Removals(wanted Pool, version string) map[string]any {
	machine := map[string]any{}
	// MCM shares the empty object around the taints, which an apply would then leave as an invalid null.
	if b.API == kinds.MCM && len(b.Node.Taints) > 0 && len(wanted.Node.Taints) == 0 && b.Digest != wanted.digest() {
		machine["nodeTemplate"] = map[string]any{"spec": map[string]any{"taints": nil}}
	}
	// An apply does not remove a timeout that was set by hand.
	switch {
	case b.Drain == nil || wanted.Drain != nil:
	case b.API == kinds.MCM:
		machine["drainTimeout"] = nil
	case version == "v1beta1":
		machine["nodeDrainTimeout"] = nil
	case b.OtherTimeouts:
		machine["deletion"] = map[string]any{"nodeDrainTimeoutSeconds": nil}
	default:
		machine["deletion"] = nil
	}
	if len(machine) == 0 {
		return nil
	}
	return map[string]any{"template": map[string]any{"spec": machine}}
}

// selector is the labels by which the pool finds its machines.
func (p Pool) selector() map[string]string {
	if p.API == kinds.MCM {
		// By this label MCM replaces one unhealthy machine at a time, and the autoscaler finds a pool's machines.
		return map[string]string{"name": p.Name()}
	}
	return map[string]string{clusterLabel: p.Cluster, deploymentLabel: p.Name()}
}

// spellForMCM puts nothing else into the template's metadata, where any change replaces the machines.
func (p Pool) spellForMCM(spec *deployment) {
	spec.Selector.Labels = p.selector()
	spec.Template.Metadata.Labels = spec.Selector.Labels
	machine := &spec.Template.Spec
	machine.Class, machine.DrainTimeout = p.Class, duration(p.Drain)
	machine.Node.Metadata, machine.Node.Spec.Taints = metadata{p.Node.Labels, p.Node.Annotations}, p.taints("")
}

func (p Pool) spellForCAPI(spec *deployment, version string) {
	spec.Cluster, spec.Selector.Labels = p.Cluster, p.selector()
	spec.Template.Metadata = metadata{labels.Merge(p.Node.Labels, spec.Selector.Labels), p.Node.Annotations}
	machine := &spec.Template.Spec
	machine.Cluster, machine.Version, machine.FailureDomain, machine.Taints = p.Cluster, p.Version, p.FailureDomain, p.taints("Always")
	machine.Infrastructure, machine.Bootstrap.Config = p.Class.in(version), p.Bootstrap.in(version)
	machine.Bootstrap.DataSecretName = p.Bootstrap.DataSecretName
	if version == "v1beta1" {
		machine.NodeDrainTimeout = duration(p.Drain)
	} else {
		machine.Deletion.Drain, spec.Rollout.Strategy, spec.Strategy = p.Drain, spec.Strategy, strategy{}
	}
}

// in gives a v1beta1 reference that version too. Cluster API corrects it to the provider's, which replaces nothing.
func (r Reference) in(version string) reference {
	if version != "v1beta1" || r.Name == "" {
		return reference{Reference: r}
	}
	return reference{Reference{Kind: r.Kind, Name: r.Name}, r.APIGroup + "/" + version}
}

func (r reference) plain() Reference {
	r.APIGroup = cmp.Or(r.APIGroup, schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).Group)
	return r.Reference
}

func (p Pool) taints(propagation string) (taints []taint) {
	for _, each := range p.Node.Taints {
		taints = append(taints, taint{each, propagation})
	}
	return taints
}

// duration is as Go prints it. MCM would respell any other form, and so take the field from us.
func duration(seconds *int64) string {
	if seconds == nil {
		return ""
	}
	return (time.Duration(*seconds) * time.Second).String()
}
