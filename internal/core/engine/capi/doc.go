// Package capi is all that node-manager knows of Cluster API: how to read its objects, how to build a pool,
// and which changes replace machines.
//
// Objects are read in v1beta1, with or without its
// v1beta2 preview, and in v1beta2. Only apiVersion tells them apart: every field
// that might seem to is optional. One object reads alike in either version.
package capi

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

func isV1beta1(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().Version == "v1beta1"
}
