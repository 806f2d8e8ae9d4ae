package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// NewReplace returns the command replace.
func NewReplace() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replace NODE|MACHINE",
		Short: "Have the engine drain one machine, and make another",
		Long: `Deletes the Machine of that name, or the one that has that Node. Its engine drains it and makes another.
It refuses a machine of a control plane, and a ready one while its pool is short of ready machines.`,
		Example: "  node-manager replace ip-10-0-1-17.ec2.internal --dry-run",
	}
	v := newVerb(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return v.replace(cmd.Context(), args[0]) }
	cmd.ValidArgsFunction = v.completing(func(seen cluster) (names []string) {
		for _, machine := range facts.All[fleet.Machine](seen.Facts) {
			names = append(names, cmp.Or(machine.Node, machine.Name))
		}
		return names
	})
	return cmd
}

func (v *verb) replace(ctx context.Context, name string) error {
	seen, err := v.look(ctx, func(object.Ref) bool { return false })
	if err != nil {
		return err
	}
	machine, err := findMachine(seen, name)
	if err != nil {
		return err
	}
	holder := fleet.Inventory{Sets: facts.All[fleet.MachineSet](seen.Facts)}.Family().Holder(machine)
	var pool fleet.PoolStatus
	if i := slices.IndexFunc(seen.Fleet.Pools, func(p fleet.PoolStatus) bool { return p.Ref == holder }); i >= 0 {
		pool = seen.Fleet.Pools[i]
	}
	if machine.State == fleet.MachineDeleting {
		return v.say("Machine %s is already being deleted; node-manager status %s says what it waits for",
			machine.Path(), machine.Name)
	}
	if why := refusal(machine, pool); why != "" {
		return command.Findings(fmt.Sprintf("Machine %s is not replaced: %s", machine.Path(), why))
	}
	if !v.dryRun {
		write := change.Write{Action: change.Delete, Object: machine.In("").Object()}
		if err := v.applier(seen).Sync(ctx, "", write).Err(); err != nil {
			return err
		}
	}
	return v.say("Machine %s is drained and deleted, and pool %s makes another", machine.Path(), pool.Name)
}

func findMachine(seen cluster, name string) (fleet.Machine, error) {
	named := command.MachinesNamed(seen.Facts, name)
	switch len(named) {
	case 0:
		return fleet.Machine{}, errors.Join(seen.unread(fmt.Errorf("no Machine is named %q, or has such a Node", name)),
			seen.Facts.Require(kinds.CAPIMachine))
	case 1:
		return named[0], nil
	}
	var ways []string
	for _, machine := range named {
		ways = append(ways, command.Arguments(machine.Ref))
	}
	return fleet.Machine{}, fmt.Errorf("%q is ambiguous; use one of: %s", name, strings.Join(ways, ", "))
}

// refusal says why deleting the machine could cost its pool a working one for good, or for too long.
func refusal(machine fleet.Machine, pool fleet.PoolStatus) string {
	dead := slices.ContainsFunc(pool.Machines, func(m fleet.MachineStatus) bool { return m.Name == machine.Name })
	ready, desired := pool.MachinesByState[fleet.MachineReady], ptr.Deref(pool.Replicas.Desired, 0)
	switch {
	case machine.ControlPlane:
		return "it is of a control plane, whose own provider must keep its quorum"
	case pool.Name == "" || pool.Health == fleet.Deleting:
		return "no pool would make another"
	case pool.Kind == fleet.MachinePool:
		return "it is of a MachinePool, whose machines the cloud replaces"
	case machine.State == fleet.MachineUnknown:
		return "its cluster cannot be reached, so it may well be working"
	case dead:
		return ""
	case ready < desired:
		return fmt.Sprintf("it is ready, and pool %s has only %d of its %d machines ready", pool.Name, ready, desired)
	case pool.Obstacle != "":
		return "it is ready, and " + pool.Obstacle
	case pool.Health.Alarming():
		return fmt.Sprintf("it is ready, and pool %s is %s (%s)", pool.Name, pool.Health, pool.Reason)
	default:
		return ""
	}
}
