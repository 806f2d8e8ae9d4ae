package provision

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// AutoscalerName is that of the cluster autoscaler's Deployment.
const AutoscalerName = "cluster-autoscaler"

// Autoscaler is what Go code reads of the settings below autoscaler.
type Autoscaler struct {
	Enabled bool         `json:"enabled"`
	Engine  fleet.Engine `json:"engine"`
	Image   string       `json:"image"`
	Cluster string       `json:"clusterName"`
	Target  struct {
		InCluster bool   `json:"inCluster"`
		Secret    string `json:"kubeconfigSecret"`
	} `json:"target"`
	MachineTemplates []string `json:"machineTemplates"`
}

// Validate has what the schema cannot say: these are needed only if it is enabled.
func (a Autoscaler) Validate() error {
	switch {
	case !a.Enabled:
		return nil
	case a.Engine == "":
		return errors.New("autoscaler.engine is required: CAPI or MCM")
	case a.Image == "":
		return errors.New("autoscaler.image is required, in the minor version of the cluster that it scales")
	case a.Target.InCluster == (a.Target.Secret != ""):
		return errors.New("autoscaler.target needs either inCluster: true or kubeconfigSecret, " +
			"for the cluster that the Nodes join")
	case a.Engine == fleet.CAPI && a.Cluster == "":
		return errors.New("autoscaler.clusterName is required with engine CAPI")
	default:
		return nil
	}
}

// Objects are those whose rights show that install has seen these settings. The roles'
// names follow the engine and the target, since their rules do.
func (a Autoscaler) Objects(namespace string) []object.VersionedRef {
	const rbac = "rbac.authorization.k8s.io"
	refs := []object.VersionedRef{
		object.V1(kinds.Apps, "Deployment", namespace, AutoscalerName),
		object.V1(rbac, "Role", namespace, AutoscalerName+"-"+strings.ToLower(string(a.Engine))),
	}
	if a.Target.InCluster {
		refs = append(refs, object.V1(rbac, "ClusterRole", "", module.Name+":"+AutoscalerName+"-target"))
	}
	return refs
}

// PoolsRole lets the autoscaler scale Cluster API's other kinds of pool, and read the templates that the pools use.
func PoolsRole(namespace string) object.VersionedRef {
	return object.V1("rbac.authorization.k8s.io", "Role", namespace, AutoscalerName+"-capi-pools")
}

// resourceOf guesses a kind's resource in the way that the autoscaler does.
func resourceOf(kind schema.GroupKind) schema.GroupResource {
	return schema.GroupResource{Group: kind.Group, Resource: strings.ToLower(kind.Kind) + "s"}
}

// lists reports whether the setting machineTemplates covers the kind.
func (a Autoscaler) lists(kind schema.GroupKind) bool {
	return kind.Group == "infrastructure."+kinds.CAPI && slices.Contains(a.MachineTemplates, resourceOf(kind).Resource)
}

// Sees returns those of the pools that the autoscaler finds in the machine namespace.
func (a Autoscaler) Sees(pools []fleet.Pool, namespace string) []fleet.Pool {
	return slices.DeleteFunc(slices.Clone(pools), func(pool fleet.Pool) bool {
		return pool.Namespace != namespace || !a.serves(pool.Group, pool.Cluster)
	})
}

// Templates lists what the autoscaler reads for the pools that it sees, beyond what the settings list.
func (a Autoscaler) Templates(seen []fleet.Pool) (resources []schema.GroupResource) {
	for _, pool := range seen {
		if kind := pool.Class.Within("").GroupKind(); pool.Group == kinds.CAPI && kind.Group != "" && !a.lists(kind) {
			resources = append(resources, resourceOf(kind))
		}
	}
	slices.SortFunc(resources, func(a, b schema.GroupResource) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(resources)
}

// unlistedClass returns the group's class if the autoscaler needs it, and the settings do not list its kind.
// The chart gives the operator the right to such a class together with the right that the autoscaler needs.
func (s Input) unlistedClass(group nodegroup.Group) (class object.Ref, unlisted bool) {
	if !group.Valid() || group.API() != kinds.CAPI || !s.autoscales(group) {
		return class, false
	}
	class = engine.Pools(group)[0].Templates(s.Namespace)[0]
	return class, !s.Autoscaler.lists(class.GroupKind())
}

func (a Autoscaler) serves(api, cluster string) bool {
	return a.Enabled && (a.Engine == fleet.MCM && api == kinds.MCM ||
		a.Engine == fleet.CAPI && api == kinds.CAPI && cluster == a.Cluster)
}

func (s Input) autoscales(group nodegroup.Group) bool {
	return s.Autoscaler.serves(group.API(), group.Spec.Cloud.CAPI.Cluster) &&
		cmp.Or(group.Namespace, s.Namespace) == s.Namespace
}

func (s Input) autoscalerGaps(group nodegroup.Group) (gaps []string) {
	a, spec := s.Autoscaler, group.Spec.Cloud
	if !a.Enabled || !group.Autoscaled() {
		return nil
	}
	if !s.autoscales(group) {
		if *spec.Min.Int() < *spec.Max.Int() {
			gaps = append(gaps, "spec.cloudInstances.maxPerZone: "+
				"the module's autoscaler serves another engine or Cluster, and does not scale this group")
		}
		return gaps
	}
	if spec.Priority != nil && !a.Target.InCluster {
		gaps = append(gaps, "spec.cloudInstances.priority: "+
			"the autoscaler reads priorities in the cluster that it scales, where the chart cannot put them")
	}
	if class, unlisted := s.unlistedClass(group); unlisted && s.Referents[class].Presence == fleet.Forbidden {
		gaps = append(gaps, fmt.Sprintf("spec.cloudInstances.classReference.kind: the autoscaler may not read %s, "+
			"and hangs once such a pool is empty; "+
			"run node-manager install, or under Helm, helm upgrade", resourceOf(class.GroupKind())))
	}
	return gaps
}

// ScaledPool is an item of internal.autoscaledPools.
type ScaledPool struct {
	Name     string `json:"name"`
	Min      int64  `json:"min"`
	Max      int64  `json:"max"`
	Priority int64  `json:"priority"`
}

// ScaledPools lists the MachineDeployments among the pools that the autoscaler sees. With MCM it stops at one
// that is listed and missing, and at one that exists and is not listed. So a pool with no bounds is listed too,
// and is held at its count.
func ScaledPools(seen []fleet.Pool, groups []nodegroup.Group) []ScaledPool {
	byName := map[string]nodegroup.Group{}
	for _, group := range groups {
		byName[group.Name] = group
	}
	scaled := []ScaledPool{}
	for _, pool := range seen {
		group := byName[pool.GroupLabel]
		bounds := pool.Replicas.Bounds
		if group.Readable() {
			bounds = bounds.Or(group.PerZone)
		}
		if bounds.Min == nil || bounds.Max == nil || !group.Autoscaled() {
			still := ptr.Deref(pool.Replicas.Desired, 0)
			bounds = fleet.Bounds{Min: &still, Max: &still}
		}
		if pool.Kind == fleet.MachineDeployment {
			priority := ptr.Deref(group.Spec.Cloud.Priority, 0)
			scaled = append(scaled, ScaledPool{pool.Name, *bounds.Min, *bounds.Max, priority})
		}
	}
	return scaled
}
