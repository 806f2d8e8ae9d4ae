package blueprint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const capiNodeDomain = "node." + kinds.CAPI

const zoneLabel = "topology.kubernetes.io/zone"

// labelIsOnNode holds for the labels that Cluster API passes on, and for those that the kubelet or the cloud sets anyway.
func labelIsOnNode(key string) bool {
	wellKnown := []string{"kubernetes.io/arch", "kubernetes.io/os", "node.kubernetes.io/instance-type", "topology.kubernetes.io/region", zoneLabel}
	return strings.HasPrefix(key, "node-role.kubernetes.io/") || under(key, "node-restriction.kubernetes.io") ||
		under(key, capiNodeDomain) || slices.Contains(wellKnown, key)
}

// Gaps says which fields of a valid group do not have the effect that one would expect.
func (g Group) Gaps() (gaps []string) {
	gap := func(about []string, format string) {
		if len(about) > 0 {
			gaps = append(gaps, fmt.Sprintf(format, text.Some(about)))
		}
	}
	gap(g.Unread, "%s: node-manager does nothing with this")
	if node := g.Spec.Node; g.API() == kinds.CAPI {
		gap(slices.DeleteFunc(slices.Sorted(maps.Keys(node.Labels)), labelIsOnNode),
			"spec.nodeTemplate.labels: Cluster API puts %s on the Machine and not on the Node, unless it runs with --additional-sync-machine-labels")
		gap(slices.DeleteFunc(slices.Sorted(maps.Keys(node.Annotations)), func(key string) bool { return under(key, capiNodeDomain) }),
			"spec.nodeTemplate.annotations: Cluster API puts %s on the Machine and not on the Node, unless it runs with --additional-sync-machine-annotations")
		return gaps
	}
	gap(g.zonesThatShareAClass(), cloud+"zones: in MCM the class decides the zone, and %s have the same class; give each its own in zoneClasses")
	if seconds := ptr.Deref(g.Spec.Drain.Int(), 0); 0 < seconds && seconds < shortestMCMDrain {
		gaps = append(gaps, fmt.Sprintf("spec.nodeDrainTimeoutSecond: with %d, MCM would evict no pod, so it gets %d", seconds, shortestMCMDrain))
	}
	if capi := g.Spec.CAPI; capi.Cluster != "" || capi.Version != "" || capi.Bootstrap != (Bootstrap{}) || len(capi.Capacity) > 0 {
		gaps = append(gaps, cloud+"capi: MCM does nothing with this")
	}
	return gaps
}

func (g Group) zonesThatShareAClass() (zones []string) {
	pools, users := g.Pools(), map[Reference]int{}
	for _, pool := range pools {
		users[pool.Class]++
	}
	for _, pool := range pools {
		if users[pool.Class] > 1 {
			zones = append(zones, pool.Zone)
		}
	}
	return zones
}
