package mcm

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const (
	// boundsPrefix is ours, since MCM has no annotations for a pool's bounds.
	boundsPrefix = deployment.OwnBounds
	// shortestDrain is the pause between MCM's tries at an eviction, in seconds. With less time than
	// that it makes no try, and deletes the pod.
	shortestDrain = 20
	// forever is ten years, in seconds. Only MCM's latest versions can turn a timeout off.
	forever = 10 * 365 * 24 * 60 * 60
	// restartAnnotation is in the template's metadata, where any change replaces the machines.
	restartAnnotation = module.Name + "/restart"
)

// Pool builds the pool that a valid group asks for in a zone.
func Pool(group nodegroup.Group, zone string) fleet.PoolSpec {
	pool := group.Pool(zone)
	// MCM does nothing with this but compare it, so only a pool that has it already gets it.
	if pool.Adopted != "" {
		pool.Class.APIGroup = group.Class.APIGroup
	}
	// MCM's own defaults are those of a group.
	if group.Spec.Repair != nil {
		pool.Repair = group.Spec.Repair.Policy()
	}
	if pool.Drain != nil {
		pool.Drain = ptr.To(max(*pool.Drain, shortestDrain))
	}
	return pool
}

// WithTaints returns the pool with other taints.
func WithTaints(pool fleet.PoolSpec, taints []fleet.Taint) fleet.PoolSpec {
	pool.Node.Taints = taints
	return pool
}

// Gaps says which fields of a valid group MCM cannot carry out as they are written.
func Gaps(group nodegroup.Group) (gaps []string) {
	users, sharing := map[string]int{}, []string{}
	for _, zone := range group.Zones {
		users[group.Pool(zone).Class.Name]++
	}
	for _, zone := range group.Zones {
		if users[group.Pool(zone).Class.Name] > 1 {
			sharing = append(sharing, zone)
		}
	}
	if len(sharing) > 0 {
		gaps = append(gaps, "spec.cloudInstances.zones: in MCM the class decides the zone, and "+text.Some(sharing)+
			" have the same class; give each its own in zoneClasses")
	}
	if seconds := ptr.Deref(group.Spec.Drain.Int(), 0); 0 < seconds && seconds < shortestDrain {
		const format = "spec.nodeDrainTimeoutSecond: with %d, MCM would evict no pod, so it gets %d"
		gaps = append(gaps, fmt.Sprintf(format, seconds, shortestDrain))
	}
	if repair := group.Spec.Repair.Policy(); repair.On() && min(repair.After, repair.Join) < 60 {
		gaps = append(gaps, "spec.repair: MCM looks at a machine's timeouts only once a minute")
	}
	if !reflect.ValueOf(group.Spec.Cloud.CAPI).IsZero() {
		gaps = append(gaps, "spec.cloudInstances.capi: MCM does nothing with this")
	}
	return gaps
}

type machineSpec struct {
	Class           object.LocalRef `json:"class"`
	DrainTimeout    string          `json:"drainTimeout,omitempty"`
	HealthTimeout   string          `json:"healthTimeout,omitempty"`
	CreationTimeout string          `json:"creationTimeout,omitempty"`
	EvictionRetries *int64          `json:"maxEvictRetries,omitempty"`
	Node            struct {
		Metadata deployment.Metadata `json:"metadata"`
		Spec     struct {
			Taints []fleet.Taint `json:"taints,omitempty"`
		} `json:"spec,omitzero"`
	} `json:"nodeTemplate"`
}

// selector is the label by which MCM replaces only one unhealthy machine of a pool at a time, and by which
// its autoscaler finds the pool's machines.
func selector(pool fleet.PoolSpec) map[string]string { return map[string]string{"name": pool.Name()} }

// Manifest puts nothing but the selector and a restart into the template's metadata.
func Manifest(pool fleet.PoolSpec, namespace, version string) *unstructured.Unstructured {
	spec := deployment.NewSpec[machineSpec](pool, selector(pool))
	machine := &spec.Template.Spec
	machine.Class, machine.DrainTimeout = pool.Class, deployment.Duration(pool.Drain)
	machine.Node.Metadata = deployment.Metadata{Labels: pool.Node.Labels, Annotations: pool.Node.Annotations}
	if repair := pool.Repair; repair != (fleet.Repair{}) {
		machine.HealthTimeout = deployment.Duration(ptr.To(cmp.Or(repair.After, forever)))
		machine.CreationTimeout = deployment.Duration(ptr.To(cmp.Or(repair.Join, forever)))
	}
	if len(pool.Node.Taints) > 0 {
		machine.Node.Spec.Taints = pool.Node.Taints
	}
	if pool.Restart != "" {
		spec.Template.Metadata.Annotations = map[string]string{restartAnnotation: pool.Restart}
	}
	return deployment.Manifest(pool, namespace, version, boundsPrefix, spec)
}

// readProvisioned is the reverse of Manifest.
func readProvisioned(obj *unstructured.Unstructured, pool fleet.Pool) *fleet.Provisioned {
	spec := deployment.Decode[deployment.Spec[machineSpec]](obj)
	ours, node := deployment.Read(obj, pool, boundsPrefix, spec.Strategy), spec.Template.Spec.Node
	ours.Selects = ours.Adopted != "" || spec.Selects(selector(ours.PoolSpec))
	ours.Restart = spec.Template.Metadata.Annotations[restartAnnotation]
	ours.Drain = deployment.Seconds(spec.Template.Spec.DrainTimeout)
	ours.Node = fleet.NodeTemplate{
		Labels: node.Metadata.Labels, Annotations: node.Metadata.Annotations, Taints: node.Spec.Taints,
	}
	if machine := spec.Template.Spec; ours.Repair != (fleet.Repair{}) {
		ours.Repair.After = timeout(machine.HealthTimeout, defaultHealth)
		ours.Repair.Join = timeout(machine.CreationTimeout, defaultCreation)
	}
	ours.SkipsEviction = ptr.Deref(spec.Template.Spec.EvictionRetries, 1) <= 0
	ours.ForcesDeletion, _ = strconv.ParseBool(spec.Template.Metadata.Labels["force-deletion"])
	ours.RepairsAtOnce = spec.Template.Metadata.Labels["name"] != pool.Name
	if !ours.Selects && spec.Template.Metadata.Labels["name"] == "" && spec.Selector.Labels["name"] == "" {
		ours.SelectsInstead = slices.Sorted(maps.Keys(spec.Selector.Labels))
	}
	return ours
}

// Removals is a merge patch for the fields that an apply cannot take away, since others own them.
func Removals(live fleet.Provisioned, wanted fleet.PoolSpec, _ string) deployment.Patch {
	patch := deployment.Patch{}
	// MCM co-owns the object around the taints, which an apply would then leave as an invalid null.
	if len(live.Node.Taints) > 0 && len(wanted.Node.Taints) == 0 && !live.Records(wanted) {
		patch.Set(nil, "template", "spec", "nodeTemplate", "spec", "taints")
	}
	if live.Drain != nil && wanted.Drain == nil {
		patch.Set(nil, "template", "spec", "drainTimeout")
	}
	if live.SkipsEviction {
		patch.Set(nil, "template", "spec", "maxEvictRetries")
	}
	// With such a label left in the template, the machines that the pool had would count as outdated.
	for _, key := range live.SelectsInstead {
		for _, labels := range [][]string{{"selector", "matchLabels"}, {"template", "metadata", "labels"}} {
			patch.Set(nil, append(labels, key)...)
			patch.Set(wanted.Name(), append(labels, "name")...)
		}
	}
	return patch
}

// PrepareAdoption says what no group can describe of a pool. MCM has no defaults.
func PrepareAdoption(pool *unstructured.Unstructured) (refusal string) {
	if _, asked := RollbackTo(pool, nil); asked {
		return "spec.rollbackTo: MCM is about to give it another template"
	}
	return ""
}
