// Package rollout is the command that shows and steers the rollouts of NodeGroups.
package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// NewCommand returns the command with the subcommands that only read. NewVerbs has the others.
func NewCommand(verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Show how a change goes through a NodeGroup's zones",
		Long: `A change that replaces machines goes to a NodeGroup's zones one after another. Each zone must stay
Healthy for a while before the next starts, and one that fails goes back to its last good template.`,
		Example: `  node-manager rollout status workers --watch
  node-manager rollout history workers`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(append(verbs, newStatus(), newHistory())...)
	return cmd
}

// reader asks the operator's own rules about the groups in a cluster or in files.
type reader struct {
	cmd  *cobra.Command
	from *command.Source
	// settings are read once. infers is set if they do not say whether provisioning is on.
	settings *derive.Settings
	infers   bool
	// down is set if the operator was down at the last look.
	down error
}

func (r *reader) warnOfOutage() {
	if r.down != nil {
		command.Warn(r.cmd, r.down.Error())
	}
}

func newReader(cmd *cobra.Command) *reader {
	r := &reader{cmd: cmd, from: command.SourceFlags(cmd).WithInstallationFlag()}
	r.from.Lean, cmd.ValidArgsFunction = true, r.complete
	return r
}

// group is one with its rollout.
type group struct {
	nodegroup.Group
	provision.Moves
	pools []fleet.Pool
}

func (g group) status() fleet.RolloutStatus { return g.Rollout.Status }

func (g group) failed() bool {
	return g.status().Phase == fleet.PhaseFailed || g.status().Reason == rollout.FirstMachinesFailing
}

// creating reports whether a zone has yet to get its pool, or its first ready machine.
func (g group) creating() bool {
	return g.status().Reason == rollout.FirstMachinesPending || len(g.Rollout.Steps) < len(g.PoolZones())
}

// read returns the named group, or all that have rollouts.
func (r *reader) read(ctx context.Context, names ...string) (groups []group, client *apiserver.Client, err error) {
	plan, loaded, err := r.decide(ctx)
	if err != nil {
		return nil, nil, err
	}
	var all []string
	pools := map[string][]fleet.Pool{}
	for _, pool := range plan.Pools {
		if pool.Provisioned != nil {
			pools[pool.Provisioned.Group] = append(pools[pool.Provisioned.Group], pool)
		}
	}
	for _, each := range plan.Groups {
		all = append(all, each.Name)
		if moves := plan.Moves[each.Name]; moves.Rollout != nil && (len(names) == 0 || names[0] == each.Name) {
			groups = append(groups, group{each, moves, pools[each.Name]})
		}
	}
	if len(groups) == 0 {
		return nil, nil, whyNone(plan, names, all)
	}
	if r.down = nil; r.from.Live() {
		if outage := command.FindOutage(ctx, loaded.Client, *r.from.Installation, plan); outage != nil {
			r.down = fmt.Errorf("%s, and nothing starts, fails or reverts until it runs", outage)
		}
	}
	return groups, loaded.Client, nil
}

// noRollout is the error of a look that has worked, and so is not worth repeating.
type noRollout string

func (n noRollout) Error() string { return string(n) }

func whyNone(plan provision.Plan, names, all []string) noRollout {
	switch {
	case len(all) == 0:
		return "there is no NodeGroup"
	case len(names) > 0 && !slices.Contains(all, names[0]):
		return noRollout(fmt.Sprintf("no NodeGroup is named %q; the nearest is %s", names[0],
			text.Nearest(names[0], all)))
	case plan.Refusal != nil:
		return noRollout(plan.Refusal.Error())
	case !plan.Enabled:
		return "provisioning is off, so no NodeGroup has rollouts"
	default:
		return "only a CloudEphemeral group that is not being deleted has rollouts"
	}
}

func (r *reader) decide(ctx context.Context) (plan provision.Plan, loaded command.Loaded, err error) {
	if r.settings == nil {
		read, decided, err := r.from.InForce()
		if err != nil {
			return plan, loaded, err
		}
		r.settings, r.infers = &read, !decided
	}
	query := apiserver.Query{Feeds: r.settings.Feeds(), Whole: func(object.Ref) bool { return false }}
	if loaded, err = r.from.Load(ctx, query); err != nil {
		return plan, loaded, err
	}
	// A pool that is not seen must not pass for one that is Done.
	if err := loaded.Facts.Require(append(facts.Pools, kinds.NodeGroup)...); err != nil {
		return plan, loaded, err
	}
	inForce := *r.settings
	if r.infers {
		inForce = inForce.Inferring(loaded.Facts)
	}
	if !r.from.Live() {
		return derive.From(loaded.Facts, inForce, time.Now()).Provisioning, loaded, nil
	}
	read := func(needs []object.Ref) []fleet.Referent { return loaded.Client.Referents(ctx, needs) }
	return derive.Reading(loaded.Facts, inForce, time.Now(), read).Provisioning, loaded, nil
}

// complete offers the groups, and then the zones of the one that is named.
func (r *reader) complete(cmd *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
	feeds := []facts.Feed{{Kind: kinds.NodeGroup}}
	// A shell has no place for an error, and then gets no words.
	loaded, _ := r.from.Load(cmd.Context(), apiserver.Query{Feeds: feeds, Whole: func(object.Ref) bool {
		return false
	}})
	for _, each := range facts.All[nodegroup.Group](loaded.Facts) {
		if len(args) == 0 && each.Ephemeral() {
			words = append(words, each.Name)
		} else if len(args) == 1 && cmd.Name() == "skip" && each.Name == args[0] {
			words = each.Zones
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
