package order

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Rank is a kind's place in the apply order: lower goes first.
type Rank int

// What an object depends on comes before it. Webhook configurations come last,
// so that they cannot refuse the objects that their own servers need.
const (
	Namespaces Rank = iota
	Definitions
	Policies
	ServiceAccounts
	RBAC
	Configuration
	Storage
	Services
	Workloads
	Jobs
	Classes
	Unknown
	Webhooks
)

// Resource says how the API server addresses a kind.
type Resource struct {
	Plural     string
	Namespaced bool
}

type entry struct {
	Resource
	rank Rank
}

func namespaced(plural string, rank Rank) entry    { return entry{Resource{plural, true}, rank} }
func clusterScoped(plural string, rank Rank) entry { return entry{Resource{plural, false}, rank} }

// table is keyed by "Kind.group", never by version.
var table = map[string]entry{
	"Namespace": clusterScoped("namespaces", Namespaces),

	"CustomResourceDefinition.apiextensions.k8s.io": clusterScoped("customresourcedefinitions", Definitions),

	"PriorityClass.scheduling.k8s.io": clusterScoped("priorityclasses", Policies),
	"ResourceQuota":                   namespaced("resourcequotas", Policies),
	"LimitRange":                      namespaced("limitranges", Policies),

	"ServiceAccount": namespaced("serviceaccounts", ServiceAccounts),

	"ClusterRole.rbac.authorization.k8s.io":        clusterScoped("clusterroles", RBAC),
	"ClusterRoleBinding.rbac.authorization.k8s.io": clusterScoped("clusterrolebindings", RBAC),
	"Role.rbac.authorization.k8s.io":               namespaced("roles", RBAC),
	"RoleBinding.rbac.authorization.k8s.io":        namespaced("rolebindings", RBAC),

	"ConfigMap": namespaced("configmaps", Configuration),
	"Secret":    namespaced("secrets", Configuration),

	"StorageClass.storage.k8s.io": clusterScoped("storageclasses", Storage),
	"PersistentVolume":            clusterScoped("persistentvolumes", Storage),
	"PersistentVolumeClaim":       namespaced("persistentvolumeclaims", Storage),

	"Service": namespaced("services", Services),

	"Deployment.apps":  namespaced("deployments", Workloads),
	"StatefulSet.apps": namespaced("statefulsets", Workloads),
	"DaemonSet.apps":   namespaced("daemonsets", Workloads),

	"Job.batch":     namespaced("jobs", Jobs),
	"CronJob.batch": namespaced("cronjobs", Jobs),
	"Pod":           namespaced("pods", Jobs),

	"ClusterClass.cluster.x-k8s.io":    namespaced("clusterclasses", Classes),
	"MachineClass.machine.sapcloud.io": namespaced("machineclasses", Classes),

	// These go with the unknown kinds. They are listed for their plural and scope.
	"Node":                                  clusterScoped("nodes", Unknown),
	"MachineDeployment.cluster.x-k8s.io":    namespaced("machinedeployments", Unknown),
	"MachineDeployment.machine.sapcloud.io": namespaced("machinedeployments", Unknown),
	"NodeGroup.deckhouse.io":                clusterScoped("nodegroups", Unknown),
	"PodDisruptionBudget.policy":            namespaced("poddisruptionbudgets", Unknown),
	"PodMonitor.monitoring.coreos.com":      namespaced("podmonitors", Unknown),
	"PrometheusRule.monitoring.coreos.com":  namespaced("prometheusrules", Unknown),

	"MutatingWebhookConfiguration.admissionregistration.k8s.io": clusterScoped("mutatingwebhookconfigurations",
		Webhooks),
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": clusterScoped("validatingwebhookconfigurations",
		Webhooks),
}

// RankOf returns the object's place in the apply order.
func RankOf(ref object.Ref) Rank {
	if known, ok := table[ref.GroupKind().String()]; ok {
		return known.rank
	}
	return Unknown
}

// Lookup returns the resource of a kind in the table. Others need discovery.
func Lookup(kind schema.GroupKind) (Resource, bool) {
	known, ok := table[kind.String()]
	return known.Resource, ok
}
