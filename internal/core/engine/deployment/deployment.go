// Package deployment writes and reads the fields that the MachineDeployments of both engines share.
package deployment

import (
	"maps"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Spec is a MachineDeployment's, around the engine's own spec of a machine.
type Spec[Machine any] struct {
	Selector struct {
		Labels      map[string]string                 `json:"matchLabels"`
		Expressions []metav1.LabelSelectorRequirement `json:"matchExpressions,omitempty"`
	} `json:"selector,omitzero"`
	Strategy Strategy `json:"strategy,omitzero"`
	Template struct {
		Metadata Metadata `json:"metadata,omitzero"`
		Spec     Machine  `json:"spec"`
	} `json:"template"`
}

// Metadata is that of a machine or a Node.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Strategy is how a pool replaces its machines.
type Strategy struct {
	Type string `json:"type"`
	Pace struct {
		Surge       intstr.IntOrString `json:"maxSurge"`
		Unavailable intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
	// Only v1beta1 of Cluster API has this here.
	Remediation Remediation `json:"remediation,omitzero"`
}

// Remediation is how many machines of a pool Cluster API repairs at a time.
type Remediation struct {
	MaxInFlight intstr.IntOrString `json:"maxInFlight"`
}

// NewSpec has the pool's strategy, and selects its machines by those labels. An adopted pool keeps its own.
func NewSpec[Machine any](pool fleet.PoolSpec, selector map[string]string) (spec Spec[Machine]) {
	if pool.Adopted == "" {
		spec.Selector.Labels, spec.Template.Metadata.Labels = selector, selector
	}
	spec.Strategy.Type = fleet.RollingUpdate
	spec.Strategy.Pace.Surge, spec.Strategy.Pace.Unavailable = pool.Surge, pool.Unavailable
	return spec
}

// Selects reports whether the spec still finds its machines by just those labels.
func (s Spec[Machine]) Selects(selector map[string]string) bool {
	return maps.Equal(s.Selector.Labels, selector) && len(s.Selector.Expressions) == 0 &&
		labels.SelectorFromValidatedSet(selector).Matches(labels.Set(s.Template.Metadata.Labels))
}

// OwnBounds is the prefix of the annotations for bounds that no autoscaler is to read.
const OwnBounds = module.Name + "/"

// Manifest gives the spec its name, its marks, and its bounds in annotations with that prefix.
func Manifest(pool fleet.PoolSpec, namespace, version, boundsPrefix string, spec any) *unstructured.Unstructured {
	obj := pool.Ref(namespace).In(version).Object()
	obj.Object["spec"] = object.Encode(spec)
	if pool.Unscaled {
		boundsPrefix = OwnBounds
	}
	marks, annotations := map[string]string{fleet.GroupLabel: pool.Group}, map[string]string{
		fleet.ZoneAnnotation: pool.Zone, fleet.DigestAnnotation: pool.Digest(),
		boundsPrefix + "min-size": strconv.FormatInt(pool.Min, 10),
		boundsPrefix + "max-size": strconv.FormatInt(pool.Max, 10),
	}
	if pool.Repair != (fleet.Repair{}) {
		annotations[fleet.RepairAnnotation] = pool.Repair.Annotation()
	}
	if pool.Adopted != "" {
		annotations[fleet.AdoptedAnnotation] = pool.AdoptedMark()
	} else {
		marks[fleet.ManagerLabel] = module.Name
	}
	obj.SetLabels(marks)
	obj.SetAnnotations(annotations)
	return obj
}

// Decode reads the spec. A field that does not fit stays empty, and so counts as one to put right.
func Decode[T any](obj *unstructured.Unstructured) (spec T) {
	content, _ := obj.Object["spec"].(map[string]any)
	_ = object.Decode(content, &spec)
	return spec
}

// Read is the reverse of Manifest, for a pool whose marks are complete.
func Read(obj *unstructured.Unstructured, pool fleet.Pool, boundsPrefix string, strategy Strategy) *fleet.Provisioned {
	annotations := obj.GetAnnotations()
	if annotations[OwnBounds+"min-size"] != "" {
		boundsPrefix = OwnBounds
	}
	ours := &fleet.Provisioned{
		UID:     string(obj.GetUID()),
		Applied: annotations[fleet.DigestAnnotation], DeletedWith: annotations[fleet.DeletedWithAnnotation],
		Rollout: fleet.ReadRolloutRecord(annotations[fleet.RolloutAnnotation]),
		PoolSpec: fleet.PoolSpec{
			API: pool.Group, Group: pool.Marks.Group, Zone: pool.Marks.Zone, Cluster: pool.Cluster,
			Namespace: pool.Namespace, Template: pool.Template,
			Repair: fleet.ReadRepair(annotations[fleet.RepairAnnotation]),
			Min:    count(annotations[boundsPrefix+"min-size"]), Max: count(annotations[boundsPrefix+"max-size"]),
			Surge: strategy.Pace.Surge, Unavailable: strategy.Pace.Unavailable,
		},
	}
	if pool.Marks.Adopted {
		ours.Adopted, ours.Adoption = pool.Name, readAdoption(obj)
	}
	return ours
}

// count is -1 for a text that is no count, so that it differs from any that is wanted.
func count(written string) int64 {
	if n, err := strconv.ParseInt(written, 10, 32); err == nil {
		return n
	}
	return -1
}

// Duration spells a timeout as Go prints it. MCM would respell any other form, and so become the field's owner.
func Duration(seconds *int64) string {
	if seconds == nil {
		return ""
	}
	return (time.Duration(*seconds) * time.Second).String()
}

// Seconds is the reverse of Duration.
func Seconds(written string) *int64 {
	duration, err := time.ParseDuration(written)
	if err != nil {
		return nil
	}
	return ptr.To(int64(duration / time.Second))
}

// Patch is a merge patch of a MachineDeployment's spec.
type Patch map[string]any

// Set sets the field at a path, or removes it if the value is nil.
func (p Patch) Set(value any, path ...string) {
	// This fails only where the path leads through a field that has a value, which no caller's does.
	_ = unstructured.SetNestedField(p, value, path...)
}
