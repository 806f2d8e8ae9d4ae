package module

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// MCM is the name of MCM's Deployment, whoever runs it.
const MCM = "machine-controller-manager"

const rbac = "rbac.authorization.k8s.io"

// RemovalPrefix begins the name of the role by which the operator may delete a component. The rest is the
// component's name. The role is part of the module's release, so it outlasts a pruning of the operator's own rights.
const RemovalPrefix = Name + ":remove-"

// RemovalRole is that role of a component.
func RemovalRole(namespace, component string) object.VersionedRef {
	return object.V1(rbac, "Role", namespace, RemovalPrefix+component)
}

// MCMBinding is cluster-wide, and its subject says in which namespace MCM runs.
var MCMBinding = object.V1(rbac, "ClusterRoleBinding", "", Name+":"+MCM)

// MCMDeployment is MCM's Deployment in that namespace.
func MCMDeployment(namespace string) object.VersionedRef {
	return object.V1("apps", "Deployment", namespace, MCM)
}

// MCMObjects lists all that the chart can render to run MCM in that namespace.
// A test holds it equal to the chart.
func MCMObjects(namespace string) []object.VersionedRef {
	grant := func(kind, namespace, name string) []object.VersionedRef {
		return []object.VersionedRef{
			object.V1(rbac, kind, namespace, name), object.V1(rbac, kind+"Binding", namespace, name),
		}
	}
	return slices.Concat(
		[]object.VersionedRef{
			MCMDeployment(namespace), object.V1("", "ServiceAccount", namespace, MCM),
			object.V1("policy", "PodDisruptionBudget", namespace, MCM),
		},
		grant("Role", namespace, MCM),
		grant("Role", namespace, MCM+"-provider"),
		grant("Role", namespace, RemovalPrefix+MCM),
		grant("Role", "kube-system", MCM+"-bootstrap-tokens"),
		grant("ClusterRole", "", MCMBinding.Name),
		grant("ClusterRole", "", MCMBinding.Name+"-provider"),
	)
}

// IsMCM reports whether the object is one of MCMObjects, in any namespace.
func IsMCM(ref object.VersionedRef) bool { return slices.Contains(MCMObjects(ref.Namespace), ref) }
