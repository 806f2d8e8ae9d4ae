package machines

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// NewScale returns the command scale.
func NewScale() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale GROUP|POOL --replicas N",
		Short: "Set the count of a pool, or of each pool of a NodeGroup",
		Long: `Sets the count through the scale subresource, with either engine. For a NodeGroup, N is the count in each
zone, or in the one that --zone names. It refuses a count outside the bounds.`,
		Example: `  node-manager scale workers --replicas 3 --zone eu-west-1a
  node-manager scale prod-md-0 -n shop --replicas 5`,
	}
	v := newVerb(cmd)
	replicas := cmd.Flags().Int64("replicas", 0, "how many machines each pool is to have")
	zone := cmd.Flags().String("zone", "", "the one zone of a NodeGroup to scale")
	cobra.CheckErr(cmd.MarkFlagRequired("replicas"))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *replicas < 0 || *replicas > math.MaxInt32 {
			return fmt.Errorf("--replicas: want a count of zero or more, got %d", *replicas)
		}
		// A variable that is not set must not stand for every zone.
		if *zone == "" && cmd.Flags().Changed("zone") {
			return errors.New("--zone: is empty")
		}
		return v.scale(cmd.Context(), args[0], *zone, *replicas)
	}
	cmd.ValidArgsFunction = v.completing(func(seen cluster) (names []string) {
		for _, ref := range scalable(seen) {
			names = append(names, ref.Name)
		}
		return names
	})
	return cmd
}

func scalable(seen cluster) (refs []object.Ref) {
	for _, group := range seen.Fleet.NodeGroups {
		refs = append(refs, group.Ref)
	}
	for _, pool := range seen.Fleet.Pools {
		refs = append(refs, pool.Ref)
	}
	return refs
}

func (v *verb) scale(ctx context.Context, name, zone string, replicas int64) error {
	seen, err := v.look(ctx, func(ref object.Ref) bool { return ref.Name == path.Base(name) })
	if err != nil {
		return err
	}
	target, err := command.Resolve(name, "NodeGroup or pool", scalable(seen))
	if err != nil {
		return seen.unread(err)
	}
	pools, err := poolsOf(seen, target, zone)
	if err != nil {
		return err
	}
	for _, pool := range pools {
		if why := outOfReach(seen, pool, replicas); why != "" {
			return command.Findings(fmt.Sprintf("nothing is scaled: pool %s %s", pool.Ref.Path(), why))
		}
	}
	for _, pool := range pools {
		if !v.dryRun {
			if err := v.applier(seen).Scale(ctx, pool.Ref.In(""), replicas); err != nil {
				return err
			}
		}
		if err := v.say("pool %s goes from %d to %d machines", pool.Ref.Path(), ptr.Deref(pool.Replicas.Desired, 0),
			replicas); err != nil {
			return err
		}
	}
	return nil
}

func poolsOf(seen cluster, target object.Ref, zone string) (pools []fleet.PoolStatus, err error) {
	isGroup := target.GroupKind() == kinds.NodeGroup.GroupKind()
	if !isGroup && zone != "" {
		return nil, fmt.Errorf("--zone: %s is a pool, and only a NodeGroup has zones", target.Name)
	}
	zoneOf, zones := map[object.Ref]string{}, []string{}
	for _, pool := range facts.All[fleet.Pool](seen.Facts) {
		if pool.Provisioned != nil {
			zoneOf[pool.Ref] = pool.Provisioned.Zone
		}
	}
	for _, pool := range seen.Fleet.Pools {
		if pool.Ref == target || isGroup && pool.NodeGroup == target.Name && !pool.Orphaned &&
			pool.Health != fleet.Deleting {
			if zones = append(zones, zoneOf[pool.Ref]); zone == "" || zone == zoneOf[pool.Ref] {
				pools = append(pools, pool)
			}
		}
	}
	switch slices.Sort(zones); {
	case len(zones) == 0:
		return nil, seen.unread(fmt.Errorf("NodeGroup %s has no pool", target.Name))
	case len(pools) == 0:
		return nil, fmt.Errorf("NodeGroup %s has no pool in zone %q; its zones are %s", target.Name, zone,
			strings.Join(zones, ", "))
	default:
		return pools, nil
	}
}

// outOfReach says why the count would be put back.
func outOfReach(seen cluster, pool fleet.PoolStatus, replicas int64) string {
	bounds := pool.Replicas.Bounds
	advice := func(field string) string {
		if pool.NodeGroup == "" || pool.Orphaned {
			return ""
		}
		return fmt.Sprintf("; first change spec.cloudInstances.%s of NodeGroup %s", field, pool.NodeGroup)
	}
	switch {
	case bounds.Min != nil && replicas < *bounds.Min:
		return fmt.Sprintf("has a minimum of %d%s", *bounds.Min, advice("minPerZone"))
	case bounds.Max != nil && replicas > *bounds.Max:
		return fmt.Sprintf("has a maximum of %d%s", *bounds.Max, advice("maxPerZone"))
	}
	for _, obj := range seen.Of(pool.Ref.GroupKind()) {
		// A topology leaves the count alone only where an autoscaler has it.
		if _, owned := obj.GetLabels()[capi.OwnedLabel]; owned && object.RefOf(obj) == pool.Ref && bounds.Max == nil {
			return "takes its count from spec.topology of Cluster " + pool.Cluster
		}
	}
	return ""
}
