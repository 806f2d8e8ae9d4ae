// Package readers reads the objects that belong to no engine, and bear on its pools.
package readers

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Referent reads an object that was asked for by name. obj is nil if it does not exist.
func Referent(ref object.Ref, obj *unstructured.Unstructured) fleet.Referent {
	referent := fleet.Referent{Record: object.Record{Ref: ref}, Presence: fleet.Missing}
	if obj == nil {
		return referent
	}
	referent.Finalizers = obj.GetFinalizers()
	if referent.Terminating = obj.GetDeletionTimestamp() != nil; referent.Terminating {
		return referent
	}
	referent.Presence, referent.Owned = fleet.Present, len(obj.GetOwnerReferences()) > 0
	if obj.GetGeneration() > 1 && fleet.IsTemplateKind(ref.GroupKind()) {
		referent.Edited = object.ContentWritten(obj)
	}
	if ref.Kind == fleet.MachineDeployment {
		referent.Candidate = ptr.To(engine.Candidate(obj))
	}
	if capi.IsControlPlane(ref) {
		referent.Version = capi.ReadControlPlane(obj).Version()
	}
	return referent
}
