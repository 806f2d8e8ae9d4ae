package capi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const (
	// nodeDomain has the labels and annotations that Cluster API always passes on to a Node.
	nodeDomain = "node." + kinds.CAPI
	zoneLabel  = "topology.kubernetes.io/zone"
)

// Pool builds the pool that a valid group asks for in a zone.
func Pool(group nodegroup.Group, zone string) fleet.PoolSpec {
	pool, own := group.Pool(zone), group.Spec.Cloud.CAPI
	pool.Cluster, pool.FailureDomain, pool.Bootstrap = own.Cluster, zone, own.Bootstrap
	pool.Class.APIGroup = cmp.Or(group.Class.APIGroup, "infrastructure."+kinds.CAPI)
	if own.Bootstrap.Name != "" {
		pool.Bootstrap.APIGroup = cmp.Or(own.Bootstrap.APIGroup, "bootstrap."+kinds.CAPI)
	}
	if domain, differs := own.FailureDomains[zone]; differs {
		pool.FailureDomain = domain
	}
	if name := own.ZoneBootstraps[zone]; name != "" && own.Bootstrap.Name != "" {
		pool.Bootstrap.Name = name
	} else if name != "" {
		pool.Bootstrap.DataSecretName = name
	}
	if pool.Repair = group.Spec.Repair.Policy(); pool.Repair.On() {
		pool.Repair.Join = max(pool.Repair.Join, shortestJoin)
	}
	pool.Version, pool.Capacity = withV(own.Version), capacity(pool, own.Capacity)
	return pool
}

// WithTaints returns the pool with other taints, of which it also tells the autoscaler.
func WithTaints(pool fleet.PoolSpec, taints []fleet.Taint) fleet.PoolSpec {
	given := maps.Clone(pool.Capacity)
	delete(given, "taints")
	pool.Node.Taints = taints
	pool.Capacity = capacity(pool, given)
	return pool
}

// withV spells a version as Cluster API's webhook stores it.
func withV(version string) string {
	if version == "" {
		return ""
	}
	return "v" + strings.TrimPrefix(version, "v")
}

// capacity tells the autoscaler what a Node of the pool looks like. It has only the labels that Nodes really get.
func capacity(pool fleet.PoolSpec, given map[string]string) map[string]string {
	// The Nodes of an adopted pool may get labels and taints from elsewhere, of which its own annotations tell.
	if pool.Adopted != "" {
		return given
	}
	known := maps.Clone(pool.Node.Labels)
	// Azure's failure domain is a number, to which its Nodes' label adds the region.
	if pool.FailureDomain != "" && len(validation.IsValidLabelValue(pool.FailureDomain)) == 0 &&
		!strings.HasPrefix(pool.Class.Kind, "Azure") {
		known[zoneLabel] = pool.FailureDomain
	}
	var labels, taints []string
	for _, key := range slices.Sorted(maps.Keys(known)) {
		if labelIsOnNode(key) {
			labels = append(labels, key+"="+known[key])
		}
	}
	for _, taint := range pool.Node.Taints {
		taints = append(taints, taint.String())
	}
	capacity := map[string]string{"labels": strings.Join(labels, ","), "taints": strings.Join(taints, ",")}
	maps.Copy(capacity, given)
	maps.DeleteFunc(capacity, func(_, value string) bool { return value == "" })
	return capacity
}

// labelIsOnNode holds for the labels that Cluster API passes on, and for those that the kubelet or the cloud sets.
func labelIsOnNode(key string) bool {
	wellKnown := []string{
		"kubernetes.io/arch", "kubernetes.io/os", "node.kubernetes.io/instance-type",
		"topology.kubernetes.io/region", zoneLabel,
	}
	return strings.HasPrefix(key, "node-role.kubernetes.io/") || slices.Contains(wellKnown, key) ||
		object.UnderDomain(key, "node-restriction.kubernetes.io") || object.UnderDomain(key, nodeDomain)
}

// Gaps says which fields of a valid group Cluster API cannot carry out as they are written.
func Gaps(group nodegroup.Group) (gaps []string) {
	gap := func(field string, entries map[string]string, reaches func(key string) bool) {
		if lost := slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), reaches); len(lost) > 0 {
			gaps = append(gaps, "spec.nodeTemplate."+field+": Cluster API puts "+text.Some(lost)+
				" on the Machine and not on the Node, unless it runs with --additional-sync-machine-"+field)
		}
	}
	if repair := group.Spec.Repair.Policy(); repair.On() && repair.Join < shortestJoin {
		gaps = append(gaps, fmt.Sprintf("spec.repair.joinTimeout: Cluster API takes no less than %ds, and gets that",
			shortestJoin))
	}
	gap("labels", group.Spec.Node.Labels, labelIsOnNode)
	gap("annotations", group.Spec.Node.Annotations, func(key string) bool {
		return object.UnderDomain(key, nodeDomain)
	})
	return gaps
}
