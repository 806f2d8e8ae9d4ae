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
	} `json:"selector"`
	Strategy Strategy `json:"strategy,omitzero"`
	Template struct {
		Metadata Metadata `json:"metadata"`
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
}

// NewSpec has the pool's strategy, and selects its machines by those labels.
func NewSpec[Machine any](pool fleet.PoolSpec, selector map[string]string) (spec Spec[Machine]) {
	spec.Selector.Labels, spec.Template.Metadata.Labels = selector, selector
	spec.Strategy.Type = fleet.RollingUpdate
	spec.Strategy.Pace.Surge = intstr.FromInt32(int32(pool.Surge))
	spec.Strategy.Pace.Unavailable = intstr.FromInt32(int32(pool.Unavailable))
	return spec
}

// Selects reports whether the spec still finds its machines by just those labels.
func (s Spec[Machine]) Selects(selector map[string]string) bool {
	return maps.Equal(s.Selector.Labels, selector) && len(s.Selector.Expressions) == 0 &&
		labels.SelectorFromValidatedSet(selector).Matches(labels.Set(s.Template.Metadata.Labels))
}

// Manifest gives the spec its name, its marks, and its bounds in annotations with that prefix.
func Manifest(pool fleet.PoolSpec, namespace, version, boundsPrefix string, spec any) *unstructured.Unstructured {
	obj := pool.Ref(namespace).In(version).Object()
	obj.Object["spec"] = object.Encode(spec)
	obj.SetLabels(map[string]string{fleet.GroupLabel: pool.Group, fleet.ManagerLabel: module.Name})
	obj.SetAnnotations(map[string]string{
		fleet.ZoneAnnotation: pool.Zone, fleet.DigestAnnotation: pool.Digest(),
		boundsPrefix + "min-size": strconv.FormatInt(pool.Min, 10),
		boundsPrefix + "max-size": strconv.FormatInt(pool.Max, 10),
	})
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
	return &fleet.Provisioned{
		UID:     string(obj.GetUID()),
		Applied: annotations[fleet.DigestAnnotation], DeletedWith: annotations[fleet.DeletedWithAnnotation],
		Rollout: fleet.ReadRolloutRecord(annotations[fleet.RolloutAnnotation]),
		PoolSpec: fleet.PoolSpec{
			API: pool.Group, Group: pool.Marks.Group, Zone: pool.Marks.Zone, Cluster: pool.Cluster,
			Template: pool.Template,
			Min:      count(annotations[boundsPrefix+"min-size"]), Max: count(annotations[boundsPrefix+"max-size"]),
			Surge: count(strategy.Pace.Surge.String()), Unavailable: count(strategy.Pace.Unavailable.String()),
		},
	}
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
