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
}

// Version is the one that workers must not be newer than.
func (c ControlPlane) Version() string { return cmp.Or(c.Running, c.Wanted) }

// ReadControlPlane leaves out a field that does not fit, since each provider has its own schema.
func ReadControlPlane(obj *unstructured.Unstructured) ControlPlane {
	type versioned struct {
		Version string `json:"version"`
	}
	var read struct {
		Spec   versioned `json:"spec"`
		Status struct {
			versioned `json:",inline"`
			Versions  []versioned `json:"versions"`
		} `json:"status"`
	}
	_ = object.Decode(obj.Object, &read)
	plane := ControlPlane{Wanted: read.Spec.Version, Running: read.Status.Version}
	for _, each := range read.Status.Versions {
		plane.Running = fleet.OlderVersion(plane.Running, each.Version)
	}
	// The first two are the contract's, in v1beta2 and v1beta1. The others are Talos's and RKE2's.
	for _, path := range []string{
		"spec.machineTemplate.spec.infrastructureRef", "spec.machineTemplate.infrastructureRef",
		"spec.infrastructureTemplate", "spec.infrastructureRef",
	} {
		if ref := object.ReadLocalRef(obj, strings.Split(path, ".")...); ref.Name != "" && plane.TemplatePath == "" {
			plane.Template, plane.TemplatePath = ref, path
		}
	}
	return plane
}
