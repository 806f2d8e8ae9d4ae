// Package readers holds, in its subpackages, all that is particular to an API or
// a version.
package readers

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/readers/capi"
	"github.com/nodemanager/node-manager/internal/core/readers/mcm"
	"github.com/nodemanager/node-manager/internal/core/readers/nodegroup"
)

// Details reads what the values leave out. An error names a field that is left
// out of the details as well.
func Details(obj *unstructured.Unstructured) (fleet.Details, error) {
	switch obj.GroupVersionKind().Group {
	case kinds.Deckhouse:
		return nodegroup.Details(obj)
	case kinds.MCM:
		return mcm.Details(obj)
	default:
		return capi.Details(obj)
	}
}

// Referent reads an object that was asked for by name. obj is nil if it does not exist.
func Referent(ref object.Ref, obj *unstructured.Unstructured) fleet.Referent {
	referent := fleet.Referent{Record: object.Record{Ref: ref}, Presence: fleet.Missing}
	if obj == nil || obj.GetDeletionTimestamp() != nil {
		return referent
	}
	referent.Presence, referent.Owned = fleet.Present, len(obj.GetOwnerReferences()) > 0
	if capi.IsControlPlane(ref) {
		referent.Version = capi.ReadControlPlane(obj).Version()
	}
	return referent
}
