package nodegroup

import (
	"cmp"
	"maps"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// PoolZones has the zone of each pool that the group asks for. With no zones, that is one empty name.
func (g Group) PoolZones() []string {
	if len(g.Zones) == 0 {
		return []string{""}
	}
	return g.Zones
}

// Pool returns what a valid group asks of any engine for one zone, with the defaults filled in.
func (g Group) Pool(zone string) fleet.PoolSpec {
	cloud := g.Spec.Cloud
	pool := fleet.PoolSpec{
		API: g.API(), Group: g.Name, Zone: zone, Node: g.Spec.Node,
		Namespace: cloud.Namespace, Adopted: cloud.Pools[zone], Unscaled: !g.Autoscaled(),
		Min: *cloud.Min.Int(), Max: *cloud.Max.Int(), Surge: g.surge(), Unavailable: g.unavailable(),
	}
	pool.Class = object.LocalRef{Kind: cloud.Class.Kind, Name: cmp.Or(cloud.ZoneClasses[zone], cloud.Class.Name)}
	pool.Node.Labels = g.ownLabels()
	maps.Copy(pool.Node.Labels, g.Spec.Node.Labels)
	// A timeout of 0 counts as none, because MCM would evict no pod and Cluster API would wait for ever.
	if seconds := ptr.Deref(g.Spec.Drain.Int(), 0); seconds > 0 {
		pool.Drain = &seconds
	}
	return pool
}

// Autoscaled reports whether an autoscaler may move the counts within the bounds.
func (g Group) Autoscaled() bool { return ptr.Deref(g.Spec.Cloud.Autoscaled, true) }

// The pace of a group that names none.
var (
	DefaultSurge       = intstr.FromInt32(1)
	DefaultUnavailable = intstr.FromInt32(0)
)

func (g Group) surge() intstr.IntOrString { return ptr.Deref(g.Spec.Cloud.Surge.Value(), DefaultSurge) }

func (g Group) unavailable() intstr.IntOrString {
	return ptr.Deref(g.Spec.Cloud.Unavailable.Value(), DefaultUnavailable)
}

// ownLabels are those that Deckhouse gives a group's Nodes.
func (g Group) ownLabels() map[string]string {
	own := map[string]string{"node.deckhouse.io/group": g.Name, "node.deckhouse.io/type": string(fleet.CloudEphemeral)}
	// These two roles would draw the control plane's pods to a worker.
	if g.Name != "master" && g.Name != "control-plane" {
		own["node-role.kubernetes.io/"+g.Name] = ""
	}
	return own
}
