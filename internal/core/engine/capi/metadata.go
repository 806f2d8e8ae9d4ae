package capi

import (
	"fmt"
	"strconv"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// The bounds of a pool for the cluster autoscaler.
const (
	MinSizeAnnotation = boundsPrefix + "min-size"
	MaxSizeAnnotation = boundsPrefix + "max-size"
)

type metadata struct {
	object.Metadata `json:",inline"`
	Labels          struct {
		NodeGroup  string `json:"node-group"`
		Deployment string `json:"cluster.x-k8s.io/deployment-name"`
		// These two count with any value.
		ControlPlane  any `json:"cluster.x-k8s.io/control-plane"`
		TopologyOwned any `json:"topology.cluster.x-k8s.io/owned"`
	} `json:"labels"`
	// Untyped, so that an annotation that is not ours cannot make an object unreadable.
	Annotations map[string]any `json:"annotations"`
}

// paused takes the annotation with any value, even "false", as Cluster API does.
func (m metadata) paused(conditions object.Conditions) bool {
	_, annotated := m.Annotations[PausedAnnotation]
	return annotated || conditions.Get("Paused").Status == "True"
}

// bounds reads the autoscaler's annotations. No webhook checks them while
// spec.replicas is set, so a live object can carry anything there.
func (m metadata) bounds() (bounds fleet.Bounds, warnings []string) {
	read := func(annotation string) *int64 {
		value, set := m.Annotations[annotation]
		if !set {
			return nil
		}
		count, err := strconv.ParseInt(fmt.Sprint(value), 10, 32)
		if err != nil || count < 0 {
			warnings = append(warnings, fmt.Sprintf("metadata.annotations[%s]: ignored %s, which is not a count",
				annotation, object.Describe(value)))
			return nil
		}
		return &count
	}
	bounds = fleet.Bounds{Min: read(MinSizeAnnotation), Max: read(MaxSizeAnnotation)}
	return bounds.Or(fleet.Bounds{}), warnings
}
