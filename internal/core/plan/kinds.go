package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// BearsOnMachines reports whether an object's kind is a NodeGroup, an engine's, or a provider's.
func BearsOnMachines(ref object.Ref) bool {
	return isGroup(ref) || ref.Group == kinds.MCM || ref.Group == kinds.CAPI || ofProvider(ref) || isTemplate(ref)
}

// ofProvider goes by the API groups that the contract of Cluster API suggests.
func ofProvider(ref object.Ref) bool {
	role, _, _ := strings.Cut(ref.Group, ".")
	return slices.Contains([]string{"infrastructure", "bootstrap", "controlplane"}, role)
}

func isGroup(ref object.Ref) bool   { return ref.GroupKind() == kinds.NodeGroup.GroupKind() }
func isCluster(ref object.Ref) bool { return ref.GroupKind() == kinds.Cluster.GroupKind() }
func isCheck(ref object.Ref) bool   { return ref.GroupKind() == kinds.HealthCheck.GroupKind() }
func isClass(ref object.Ref) bool   { return ref.GroupKind() == kinds.ClusterClass.GroupKind() }

// isPool also holds for a MachineSet, which is a pool unless it has an owner.
func isPool(ref object.Ref) bool {
	return (ref.Group == kinds.CAPI || ref.Group == kinds.MCM) &&
		slices.Contains([]string{fleet.MachineDeployment, fleet.MachinePool, fleet.BareMachineSet}, ref.Kind)
}

func isMachine(ref object.Ref) bool {
	return (ref.Group == kinds.CAPI || ref.Group == kinds.MCM) && ref.Kind == kinds.CAPIMachine.Name
}

// isTemplate holds for all that machines are made from, and that does nothing by itself.
func isTemplate(ref object.Ref) bool {
	return strings.HasSuffix(ref.Kind, "Template") || ref.Group == kinds.MCM && ref.Kind == "MachineClass" ||
		isInstanceClass(ref)
}

func isInstanceClass(ref object.Ref) bool {
	return ref.Group == kinds.Deckhouse && strings.HasSuffix(ref.Kind, "InstanceClass")
}

func clusterIn(namespace, name string) object.Ref {
	return object.Ref{Group: kinds.CAPI, Kind: kinds.Cluster.Name, Namespace: namespace, Name: name}
}

// clusterOf is that of a pool, a machine or a health check. It has no name for one of MCM.
func clusterOf(obj *unstructured.Unstructured) object.Ref {
	return clusterIn(object.RefOf(obj).Namespace, object.Text(obj, "spec", "clusterName"))
}

func namespaceOf(ref object.Ref) object.Ref {
	return object.Ref{Kind: "Namespace", Name: ref.Namespace}
}

// ownerOfSet returns the MachineDeployment of a MachineSet. Its name is empty for any other object.
func ownerOfSet(obj *unstructured.Unstructured) object.Ref {
	ref := object.RefOf(obj)
	owner := object.Ref{Group: ref.Group, Kind: fleet.MachineDeployment, Namespace: ref.Namespace}
	if isPool(ref) && ref.Kind == fleet.BareMachineSet {
		owner.Name = engine.Of(ref.Group).ReadSet(obj).Owner
	}
	return owner
}

func ownersOf(obj *unstructured.Unstructured) (refs []object.Ref) {
	for _, owner := range obj.GetOwnerReferences() {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		refs = append(refs, object.Ref{
			Group: kind.Group, Kind: kind.Kind, Namespace: obj.GetNamespace(), Name: owner.Name,
		})
	}
	return refs
}

func dataSecretOf(pool *unstructured.Unstructured) object.Ref {
	name := object.Text(pool, "spec", "template", "spec", "bootstrap", "dataSecretName")
	return object.Ref{Kind: "Secret", Namespace: pool.GetNamespace(), Name: name}
}

// secretsOf are those without which a pool or a MachineClass can make no machine. One that it lacks has no name.
func secretsOf(obj *unstructured.Unstructured) []object.Ref {
	refs := []object.Ref{dataSecretOf(obj)}
	for _, field := range []string{"secretRef", "credentialsSecretRef"} {
		namespace := cmp.Or(object.Text(obj, field, "namespace"), obj.GetNamespace())
		refs = append(refs, object.Ref{Kind: "Secret", Namespace: namespace, Name: object.Text(obj, field, "name")})
	}
	return refs
}

// paused reports whether Cluster API leaves an object alone for its annotation. The object may be nil.
func paused(obj *unstructured.Unstructured) bool {
	if obj == nil || obj.GroupVersionKind().Group == kinds.MCM {
		return false
	}
	_, annotated := obj.GetAnnotations()[capi.PausedAnnotation]
	return annotated
}

// pausesAll reports whether a Cluster, which may be nil, has Cluster API leave all of its objects alone.
func pausesAll(cluster *unstructured.Unstructured) bool {
	return cluster != nil && capi.ReadCluster(cluster).PausesPools
}

// ofTopology reports whether a Cluster's topology has made the object.
func ofTopology(obj *unstructured.Unstructured) bool {
	_, owned := obj.GetLabels()[capi.OwnedLabel]
	return owned
}
