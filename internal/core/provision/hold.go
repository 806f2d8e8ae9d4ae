package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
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
		case pool.Namespace != s.Namespace:
			holds = append(holds, holdFor(fleet.Failed, misconfigured,
				"its pool %s is not in machineNamespace, which is %s", pool.Path(), s.Namespace))
		case !pool.Readable():
			holds = append(holds,
				holdFor(fleet.Unknown, "Unreadable", "its pool %s cannot be read: %s", pool.Name, pool.Problem))
		default:
			holds = append(holds, s.holdOfCluster(pool.Provisioned.Cluster, pools))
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
	if conflict := Conflict(group, pools.ours[group.Name]); conflict != "" {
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
	return s.holdOfCluster(wanted.Cluster, pools)
}

// Conflict says why a valid group cannot be carried out on the pools that it has, and opens with the field's
// path. It is empty if it can.
func Conflict(group nodegroup.Group, ours []fleet.Pool) string {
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

func versionDropped(pool, version string) string {
	return fmt.Sprintf("spec.cloudInstances.capi.version: is missing, and pool %s has %s; "+
		"without it every machine would be replaced, so put it back", pool, version)
}

// holdOfCluster lets a pool of MCM pass, which has none.
func (s Input) holdOfCluster(name string, pools inventory) fleet.Finding {
	path := s.Namespace + "/" + name
	switch cluster, exists := pools.clusters[name]; {
	case name == "":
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
