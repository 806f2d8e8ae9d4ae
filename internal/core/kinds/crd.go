package kinds

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// CRDs is the resource of CustomResourceDefinitions.
var CRDs = schema.GroupVersionResource{
	Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
}

// CRD is the part of a CustomResourceDefinition that says how it is served.
type CRD struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`
			Schema  struct {
				OpenAPIV3Schema any `json:"openAPIV3Schema"`
			} `json:"schema"`
		} `json:"versions"`
	} `json:"spec"`
	Status struct {
		Conditions []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
		} `json:"conditions"`
	} `json:"status"`
}

// ReadCRD decodes a CustomResourceDefinition.
func ReadCRD(obj *unstructured.Unstructured) (CRD, error) {
	var crd CRD
	err := object.Decode(obj.Object, &crd)
	return crd, err
}

// Established reports whether the API server has begun to serve the kind.
func (c CRD) Established() bool {
	for _, condition := range c.Status.Conditions {
		if condition.Type == "Established" {
			return condition.Status == "True"
		}
	}
	return false
}

// VersionToRead picks the storage version, which needs no conversion webhook,
// else the newest readable one that is served. It returns "" for a CRD that is
// not established yet, and so has no objects.
func (k Kind) VersionToRead(obj *unstructured.Unstructured) (string, error) {
	crd, err := ReadCRD(obj)
	if err != nil || !crd.Established() {
		return "", err
	}
	var served []string
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		if version.Storage && k.Reads(version.Name) {
			return version.Name, nil
		}
		served = append(served, version.Name)
	}
	for _, version := range k.Versions() {
		if slices.Contains(served, version) {
			return version, nil
		}
	}
	return "", fmt.Errorf("CRD %s serves none of the versions that node-manager reads (%s)",
		k.CRDName(), strings.Join(k.Versions(), ", "))
}
