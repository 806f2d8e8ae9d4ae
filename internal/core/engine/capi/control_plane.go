package capi

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// IsControlPlane goes by the kind too, because AKS's and GKE's are in the group of infrastructure.
func IsControlPlane(ref object.Ref) bool {
	return ref.Group == "controlplane."+kinds.CAPI && !strings.HasSuffix(ref.Kind, "Template") ||
		strings.HasSuffix(ref.Group, "."+kinds.CAPI) && strings.HasSuffix(ref.Kind, "ControlPlane")
}

// ControlPlane has the fields that the providers' control planes share.
type ControlPlane struct {
	// Wanted is the version in its spec, and Running the oldest that it reports.
	Wanted, Running string
	// Template is what its machines are made from, and TemplatePath the field that says so.
	Template     object.LocalRef
	TemplatePath string
	// Replicas is nil if its spec has no count, which each provider takes for 1.
	Replicas *int64
	// Settled is set if its status shows that it has carried out its spec.
	Settled bool
}

// Version is the one that workers must not be newer than.
func (c ControlPlane) Version() string { return cmp.Or(c.Running, c.Wanted) }

// ReadControlPlane leaves out a field that does not fit, since each provider has its own schema.
func ReadControlPlane(obj *unstructured.Unstructured) ControlPlane {
	type versioned struct {
		Version string `json:"version"`
	}
	var read struct {
		Spec struct {
			versioned `json:",inline"`
			Replicas  *int64 `json:"replicas"`
		} `json:"spec"`
		Status struct {
			versioned `json:",inline"`
			Versions  []versioned `json:"versions"`
			Observed  int64       `json:"observedGeneration"`
			Replicas  int64       `json:"replicas"`
			UpToDate  int64       `json:"upToDateReplicas"`
			Updated   int64       `json:"updatedReplicas"`
		} `json:"status"`
	}
	_ = object.Decode(obj.Object, &read)
	plane := ControlPlane{Wanted: read.Spec.Version, Running: read.Status.Version, Replicas: read.Spec.Replicas}
	current := read.Status.Observed > 0 && read.Status.Observed == obj.GetGeneration()
	plane.Settled = current && max(read.Status.UpToDate, read.Status.Updated) == read.Status.Replicas
	for _, each := range read.Status.Versions {
		plane.Running = fleet.OlderVersion(plane.Running, each.Version)
	}
	for _, path := range templatePaths {
		if ref := object.ReadLocalRef(obj, strings.Split(path, ".")...); ref.Name != "" && plane.TemplatePath == "" {
			plane.Template, plane.TemplatePath = ref, path
		}
	}
	return plane
}
