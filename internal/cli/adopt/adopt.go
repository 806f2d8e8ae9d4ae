// Package adopt is the command adopt.
package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/adopt"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

type adoptCommand struct {
	cmd              *cobra.Command
	from             *command.Source
	namespace, group string
	least, most      int64
	// groups are the NodeGroups that exist.
	groups []nodegroup.Group
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt [POOL... --group NAME]",
		Short: "Print the NodeGroup that takes existing pools over",
		Long: `Prints the NodeGroup that describes some MachineDeployments as they are, one zone each, and writes
nothing. Applying that group takes them over, which replaces no machine and changes no count. With no
pool, it lists those that can be taken over, and says why the others cannot.`,
		Example: `  node-manager adopt -n shop
  node-manager adopt -n shop prod-md-0 prod-md-1 --group workers > workers.yaml
  node-manager adopt -f cluster.yaml prod-md-0 --group workers`,
	}
	a := &adoptCommand{cmd: cmd, from: command.SourceFlags(cmd).WithInstallationFlag()}
	cmd.Flags().StringVarP(&a.namespace, "namespace", "n", "", "read only this namespace (default all)")
	cmd.Flags().StringVar(&a.group, "group", "", "the name of the NodeGroup")
	cmd.Flags().Int64Var(&a.least, "min", 0, "with --max, the fewest machines that an autoscaler may leave in a pool")
	cmd.Flags().Int64Var(&a.most, "max", 0, "with --min, the most machines that an autoscaler may give a pool")
	cmd.MarkFlagsRequiredTogether("min", "max")
	cmd.RunE = func(_ *cobra.Command, names []string) error { return a.run(cmd.Context(), names) }
	cmd.ValidArgsFunction = a.complete
	return cmd
}

func (a *adoptCommand) run(ctx context.Context, names []string) error {
	if (len(names) == 0) != (a.group == "") {
		return errors.New("pools and --group go together; with neither, adopt lists the pools")
	}
	settings, decided, err := a.from.InForce()
	if err != nil {
		return err
	}
	candidates, err := a.read(ctx, settings.MachineNamespace)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return a.list(candidates)
	}
	pools, err := pick(candidates, names)
	if err != nil {
		return err
	}
	if err := adopt.CheckName(a.group, pools, a.groups); err != nil {
		return command.Findings(err.Error())
	}
	var bounds fleet.Bounds
	if a.cmd.Flags().Changed("max") {
		bounds = fleet.Bounds{Min: &a.least, Max: &a.most}
	}
	group, err := adopt.Group(a.group, pools, bounds)
	if err != nil {
		return command.Findings(err.Error())
	}
	if decided || a.from.Live() {
		a.warnOfSettings(settings, pools[0].Pool)
	}
	if read := nodegroup.Read(group); !read.Autoscaled() {
		command.Warn(a.cmd, fmt.Sprintf("the pools have no bounds, so the group keeps each count within %d..%d; "+
			"if an autoscaler scales them, give --min and --max", *read.PerZone.Min, *read.PerZone.Max))
	}
	return command.PrintEncoded(a.cmd, "yaml", group.Object)
}

func (a *adoptCommand) warnOfSettings(settings derive.Settings, pool fleet.Pool) {
	if !settings.Provisioning.Enabled {
		command.Warn(a.cmd, "provisioning is off, so nothing takes the pools over until you set provisioning.enabled")
	}
	if why := settings.Provisioning.Unserved(pool.Ref, settings.MachineNamespace); why != "" {
		command.Warn(a.cmd, "the group is held until the operator's settings change: "+why)
	}
	if settings.Provisioning.Deletes() {
		command.Warn(a.cmd, "the deletionPolicy is Delete, so deleting the group deletes these pools and their "+
			"machines, unless you give --cascade=orphan")
	}
}

func (a *adoptCommand) read(ctx context.Context, machineNamespace string) (candidates []fleet.Candidate, err error) {
	engines := []kinds.Kind{kinds.CAPIMachineDeployment, kinds.MCMMachineDeployment}
	loaded, err := a.from.Load(ctx, apiserver.Query{
		Feeds:     []facts.Feed{{Kind: kinds.NodeGroup}, {Kind: engines[0]}, {Kind: engines[1]}},
		Namespace: a.namespace, Whole: func(ref object.Ref) bool { return ref.Kind == fleet.MachineDeployment },
	})
	if err != nil {
		return nil, err
	}
	loaded.WarnAll(a.cmd, nil)
	a.groups = facts.All[nodegroup.Group](loaded.Facts)
	for _, kind := range engines {
		for _, obj := range loaded.Of(kind.GroupKind()) {
			if a.namespace != "" && obj.GetNamespace() != a.namespace {
				continue
			}
			candidate, pool := engine.Candidate(obj), engine.Of(kind.Group).ReadPool(obj)
			if rival := provision.Rival(a.group, pool, a.groups, machineNamespace); rival != "" {
				candidate.Refusal = rival
			}
			candidates = append(candidates, candidate)
		}
	}
	if len(candidates) == 0 {
		return nil, cmp.Or(loaded.Facts.Require(engines...), errors.New("there is no MachineDeployment"+
			map[bool]string{true: " in namespace " + a.namespace}[a.namespace != ""]))
	}
	slices.SortFunc(candidates, func(a, b fleet.Candidate) int { return object.Compare(a.Pool.Ref, b.Pool.Ref) })
	return candidates, nil
}

func pick(candidates []fleet.Candidate, names []string) (pools []fleet.Candidate, err error) {
	var refs []object.Ref
	for _, each := range candidates {
		refs = append(refs, each.Pool.Ref)
	}
	for _, name := range names {
		ref, err := command.Resolve(name, "MachineDeployment", refs)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(pools, func(each fleet.Candidate) bool { return each.Pool.Ref == ref }) {
			return nil, fmt.Errorf("pool %s is named twice", name)
		}
		pools = append(pools, candidates[slices.Index(refs, ref)])
	}
	return pools, nil
}

func (a *adoptCommand) list(candidates []fleet.Candidate) error {
	proposals, refusals := adopt.Propose(candidates, a.groups)
	var paragraphs []string
	for _, proposal := range proposals {
		var names []string
		var machines int64
		for _, each := range proposal.Pools {
			names, machines = append(names, each.Pool.Name), machines+*each.Pool.SpecReplicas
		}
		first := proposal.Pools[0].Pool
		paragraphs = append(paragraphs, fmt.Sprintf("# %s of %s, in %s %s\n%s -n %s %s --group %s\n",
			text.Count(int(machines), "machine", "machines"), text.Line(first.Class.Name),
			map[bool]string{false: "zone", true: "zones"}[len(names) > 1],
			text.Line(strings.Join(proposal.Zones, ", ")),
			a.cmd.CommandPath(), first.Namespace, strings.Join(names, " "), proposal.Name))
	}
	for _, refusal := range refusals {
		paragraphs = append(paragraphs, "# "+text.Line(refusal.Error())+"\n")
	}
	_, err := io.WriteString(a.cmd.OutOrStdout(), strings.Join(paragraphs, "\n"))
	return err
}

func (a *adoptCommand) complete(cmd *cobra.Command, _ []string, _ string) (words []string, _ cobra.ShellCompDirective) {
	// A shell has no place for an error, and then gets no words.
	candidates, _ := a.read(cmd.Context(), "")
	for _, each := range candidates {
		words = append(words, each.Pool.Name)
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
