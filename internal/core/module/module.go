// Package module names the module and the objects that it keeps, and says how
// they are marked as its own.
package module

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const (
	// Name is the name of the module, of its Helm release, settings and Lease, and
	// of the namespace that the operator runs in by default.
	Name = "node-manager"
	// ValuesKey is the key above all the module's values.
	ValuesKey = "nodeManager"
	// FleetConfigMap publishes the fleet, in the operator's namespace.
	FleetConfigMap = Name + "-fleet"
	// NameLabel says which component an object belongs to.
	NameLabel = "app.kubernetes.io/name"
)

const (
	releaseName      = "meta.helm.sh/release-name"
	releaseNamespace = "meta.helm.sh/release-namespace"
	resourcePolicy   = "helm.sh/resource-policy"
)

// Mark gives an object what Helm gives those of the release in that namespace.
// Helm adopts an object only if it has all of it.
func Mark(obj metav1.Object, namespace string) {
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{releaseName: Name, releaseNamespace: namespace}))
}

// Marked reports whether the object belongs to the release in that namespace.
// Deckhouse has a release of the same name, and an MCM of the same name.
func Marked(obj metav1.Object, namespace string) bool {
	return obj.GetAnnotations()[releaseName] == Name && obj.GetAnnotations()[releaseNamespace] == namespace
}

// Foreign reports whether the object belongs to any other release.
func Foreign(obj metav1.Object, namespace string) bool {
	return obj.GetAnnotations()[releaseName] != "" && !Marked(obj, namespace)
}

// Disowned reports whether an object that the chart rendered belongs to no release any more.
func Disowned(obj metav1.Object) bool {
	return obj.GetAnnotations()[releaseName] == "" && obj.GetLabels()["heritage"] == "addon-operator"
}

// Keep tells Helm not to delete the object when it leaves the chart.
func Keep(obj metav1.Object) {
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{resourcePolicy: "keep"}))
}

// Kept reports whether the object is to outlive the chart. The chart tells Helm to keep MCM's objects, so that no
// rollback or uninstall takes them. Those go on proof all the same, unless a user has given them our own annotation.
func Kept(obj metav1.Object) bool {
	annotations := obj.GetAnnotations()
	return annotations[Name+"/keep"] == "true" ||
		annotations[resourcePolicy] == "keep" && annotations[Name+"/removal"] != "on-proof"
}

// HoldsMachines reports whether deleting an object may delete machines, or leave them with nothing to be made from.
func HoldsMachines(ref object.Ref) bool {
	ofClusterAPI := strings.HasSuffix("."+ref.Group, "."+kinds.CAPI) && ref.Group != "addons."+kinds.CAPI
	harmless := ref.Kind == "MachineHealthCheck" || ref.Kind == "MachineDrainRule"
	return ref.Group == kinds.MCM || ref.GroupKind() == kinds.NodeGroup.GroupKind() || ofClusterAPI && !harmless
}
