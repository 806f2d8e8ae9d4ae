package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const (
	misconfigured   = "ConfigurationError"
	kindUnavailable = "KindUnavailable"
	// clusterAbsent is also the state of a NodeGroup in a file that has no Cluster.
	clusterAbsent = "ClusterNotFound"
	groupAbsent   = "GroupNotFound"
	// poolsPending is the reason of a group whose pools are on their way to what it asks for.
	poolsPending = "PoolsPending"
	editedByHand = "EditedByHand"
	// NamespaceNotListed is the reason of a group whose pools the operator has no right to write.
	NamespaceNotListed = "NamespaceNotListed"
	// VersionSkew is the reason of a group that waits for its control plane.
	VersionSkew = "VersionSkew"
)

func holdFor(health fleet.Health, reason, format string, args ...any) fleet.Finding {
	return fleet.Finding{
		Verdict: fleet.Verdict{Health: health, Reason: reason, Rule: "provisioning leaves its pools as they are"},
		Cause:   object.Cause{Message: object.Clip(fmt.Sprintf(format, args...))},
	}
}

func doubtful(doubt error) fleet.Finding { return holdFor(fleet.Unknown, kindUnavailable, "%v", doubt) }

// hold says why a group changes nothing. It is empty if the group may go ahead.
func (s Input) hold(group nodegroup.Group, pools inventory) fleet.Finding {
	if doubt := cmp.Or(s.GroupDoubt, s.PoolDoubt); doubt != nil {
		return doubtful(doubt)
	}
	var holds []fleet.Finding
	// A group that is being deleted asks for nothing, so its spec does not matter.
	if !group.Deleting {
		holds = append(holds, s.holdOfSpec(group, pools))
	}
	for _, pool := range pools.ours[group.Name] {
		switch {
		case !s.serves(pool.Ref):
			holds = append(holds, s.holdOfNamespace(pool.Ref))
		case !pool.Readable():
			holds = append(holds,
				holdFor(fleet.Unknown, "Unreadable", "its pool %s cannot be read: %s", pool.Name, pool.Problem))
		default:
			holds = append(holds, s.holdOfCluster(pool.Provisioned.PoolSpec, pools))
		}
	}
	return cmp.Or(holds...)
}

func (s Input) holdOfSpec(group nodegroup.Group, pools inventory) fleet.Finding {
	switch {
	case !group.Readable():
		return holdFor(fleet.Unknown, "Unreadable", "%s", group.Problem)
	case !group.Ephemeral():
		return fleet.Finding{}
	case !group.Valid():
		return holdFor(fleet.Failed, misconfigured, "%s", group.Problems[0])
	}
	if conflict := Conflict(group, pools.ours[group.Name], s.Namespace); conflict != "" {
		return holdFor(fleet.Failed, misconfigured, "%s", conflict)
	}
	for i, name := range group.Spec.Rollout.After {
		if _, exists := pools.groups[name]; !exists {
			return holdFor(fleet.Failed, groupAbsent, "spec.rollout.after[%d]: there is no NodeGroup %s", i, name)
		}
	}
	if cycle := nodegroup.Cycle(group.Name, pools.groups); cycle != "" {
		return holdFor(fleet.Failed, misconfigured, "%s", cycle)
	}
	wanted := engine.Pools(group)[0]
	if s.Versions[wanted.API] == "" {
		return holdFor(fleet.Failed, "EngineNotInstalled",
			"its class needs the CRD machinedeployments.%s, which does not exist", wanted.API)
	}
	return cmp.Or(s.holdOfNamespace(wanted.Ref(s.Namespace)), s.holdOfCluster(wanted, pools))
}

// serves reports whether the operator may write that pool.
func (s Input) serves(pool object.Ref) bool { return s.Unserved(pool, s.Namespace) == "" }

// Unserved says why the operator may not write a pool, and opens with the field's path. It is empty if it may.
func (s Settings) Unserved(pool object.Ref, machineNamespace string) string {
	switch {
	case pool.Namespace == machineNamespace:
		return ""
	case pool.Group == kinds.MCM:
		return fmt.Sprintf(cloud+"namespace: pool %s is MCM's, and is not in machineNamespace, which is %s",
			pool.Path(), machineNamespace)
	case !slices.Contains(s.Namespaces, pool.Namespace):
		return fmt.Sprintf(cloud+"namespace: %s is not in the setting provisioning.namespaces, "+
			"and is not machineNamespace, which is %s", pool.Namespace, machineNamespace)
	default:
		return ""
	}
}

func (s Input) holdOfNamespace(pool object.Ref) fleet.Finding {
	if why := s.Unserved(pool, s.Namespace); why != "" {
		return holdFor(fleet.Failed, NamespaceNotListed, "%s", why)
	}
	return fleet.Finding{}
}

// Conflict says why a valid group cannot be carried out on the pools that it has, and opens with the field's
// path. It is empty if it can.
func Conflict(group nodegroup.Group, ours []fleet.Pool, machineNamespace string) string {
	const cure = "; undo that, and add a new group instead"
	wanted := engine.Pools(group)[0]
	inZones := func(pool fleet.Pool) bool { return slices.Contains(group.PoolZones(), pool.Provisioned.Zone) }
	var zones []string
	for _, pool := range ours {
		zones = append(zones, pool.Provisioned.Zone)
		switch built := pool.Provisioned; {
		case built.API != wanted.API:
			return fmt.Sprintf("spec.cloudInstances.classReference.kind: would change the engine of pool %s, "+
				"which is %s"+cure, pool.Name, pool.Engine())
		case pool.Namespace != wanted.Ref(machineNamespace).Namespace:
			return fmt.Sprintf(cloud+"namespace: is %s, and its pool %s cannot move there"+cure,
				wanted.Ref(machineNamespace).Namespace, pool.Path())
		case misnamed(group, pool) != "":
			return misnamed(group, pool)
		case built.Cluster != wanted.Cluster:
			return fmt.Sprintf("spec.cloudInstances.capi.clusterName: would take pool %s from Cluster %s"+cure,
				pool.Name, built.Cluster)
		case built.Version != "" && wanted.Version == "" && (inZones(pool) || !slices.ContainsFunc(ours, inZones)):
			return versionDropped(pool.Name, built.Version)
		}
		// A list that has lost a comma, or has gained quotes, would exchange several zones for one.
		for _, zone := range group.Zones {
			parts := strings.FieldsFunc(zone, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
			if !inZones(pool) && slices.Contains(parts, pool.Provisioned.Zone) {
				return fmt.Sprintf("spec.cloudInstances.zones: %q is one name, and pool %s is in zone %s; "+
					"give each zone an item of its own", zone, pool.Name, pool.Provisioned.Zone)
			}
		}
	}
	return group.UnknownSkip(zones)
}

// misnamed says why spec.cloudInstances.pools does not fit a pool that the group has. To follow it would give a
// zone two pools, or delete one for a zone that has only been renamed.
func misnamed(group nodegroup.Group, pool fleet.Pool) string {
	built, named := pool.Provisioned, group.Spec.Cloud.Pools
	for _, zone := range group.Zones {
		switch {
		case zone == built.Zone && named[zone] == built.Adopted:
		case zone == built.Zone && built.Adopted == "":
			return fmt.Sprintf(cloud+"pools.%s: the zone has the group's own pool, %s; remove this line",
				zone, pool.Name)
		case zone == built.Zone:
			return fmt.Sprintf(cloud+"pools.%s: the zone has the adopted pool %s; name that again, "+
				"or remove the zone", zone, pool.Name)
		case named[zone] == pool.Name:
			return fmt.Sprintf(cloud+"pools.%s: pool %s is that of zone %s, which cannot be renamed",
				zone, pool.Name, built.Zone)
		}
	}
	return ""
}

func versionDropped(pool, version string) string {
	return fmt.Sprintf("spec.cloudInstances.capi.version: is missing, and pool %s has %s; "+
		"without it every machine would be replaced, so put it back", pool, version)
}

// clusterOf is the path of a pool's Cluster.
func (s Input) clusterOf(pool fleet.PoolSpec) string {
	return cmp.Or(pool.Namespace, s.Namespace) + "/" + pool.Cluster
}

// holdOfCluster lets a pool of MCM pass, which has none.
func (s Input) holdOfCluster(pool fleet.PoolSpec, pools inventory) fleet.Finding {
	path := s.clusterOf(pool)
	switch cluster, exists := pools.clusters[path]; {
	case pool.Cluster == "":
		return fleet.Finding{}
	case s.ClusterDoubt != nil:
		return doubtful(s.ClusterDoubt)
	case !exists:
		return holdFor(fleet.Failed, clusterAbsent, "Cluster %s does not exist", path)
	case !cluster.Readable():
		return holdFor(fleet.Unknown, "Unreadable", "Cluster %s cannot be read: %s", path, cluster.Problem)
	case cluster.Deleting:
		return holdFor(fleet.Deleting, "ClusterDeleting", "Cluster %s is being deleted", path)
	case cluster.Paused:
		return holdFor(fleet.Paused, "ClusterPaused", "Cluster %s is paused", path)
	default:
		return fleet.Finding{}
	}
}
