// Package plan is the command plan.
package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

type planCommand struct {
	cmd                 *cobra.Command
	from                *command.Source
	format              *string
	namespace, deployer string
	against, failOn     []string
	prune, replace      bool
	contexts            *[]string
	// gaps are the warnings about the files that leave the plan incomplete.
	gaps []string
	// unplaced are the files' objects that name no namespace.
	unplaced []*unstructured.Unstructured
	// infers is set if no setting says whether provisioning is on.
	infers bool
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan -f PATH",
		Short: "Show which machines applying the files would replace",
		Long: `Compares NodeGroups, pools, Clusters, ClusterClasses and their templates with the current cluster,
or with other files, and writes nothing. What the files leave out stays as it is. Each pool or
control plane that changes gets one action: create, update, scale, roll, orphan, delete, unknown
or refused.`,
		Example: `  node-manager plan -f nodegroups/
  node-manager plan -k overlays/prod --fail-on roll,delete -o markdown
  node-manager plan -f new/ --against old/ --prune`,
		Args: cobra.NoArgs,
	}
	p := &planCommand{
		cmd: cmd, from: command.SourceFlags(cmd).WithInstallationFlag(),
		format: command.OutputFlag(cmd, "table", "json", "yaml", "markdown"),
	}
	cmd.Flags().Lookup("filename").Usage = "file, folder, or - for standard input, " +
		"with what is to be applied (repeatable)"
	cmd.Flags().StringArrayVar(&p.against, "against", nil,
		"compare with this file or folder, and not with the cluster (repeatable)")
	cmd.Flags().BoolVar(&p.prune, "prune", false, "take what the files no longer have to be deleted")
	cmd.Flags().StringVar(&p.deployer, "deployer", "",
		"the name of the Helm release, Kustomization or Application that applies the files")
	cmd.Flags().BoolVar(&p.replace, "replace", false,
		"take each file to replace its whole object, as with kubectl replace or helm --force-replace")
	cmd.Flags().StringSliceVar(&p.failOn, "fail-on", nil,
		"exit 1 on these effects, on unknown and refused, and on files that were not read in full")
	p.contexts = p.from.WithManyContexts()
	cmd.Flags().Lookup("context").Usage = "kubeconfig context, as for kubectl"
	cmd.Flags().StringVarP(&p.namespace, "namespace", "n", "",
		"read only this namespace of the cluster, which is also that of objects that name none (default all)")
	cmd.RunE = func(*cobra.Command, []string) error { return p.run(cmd.Context()) }
	return cmd
}

func (p *planCommand) checkFlags() error {
	switch {
	case p.from.Live():
		return errors.New("plan needs the files that are to be applied: -f or -k")
	case p.replace && len(p.against) > 0:
		return errors.New("--replace: only the cluster shows what others have set in an object; leave out --against")
	case p.deployer != "" && len(p.against) > 0:
		return errors.New("--deployer: only the cluster shows who has applied an object; leave out --against")
	case len(*p.contexts) > 1:
		return errors.New("--context: plan compares with one cluster; run it once for each")
	case len(*p.contexts) == 1:
		p.from = p.from.In((*p.contexts)[0])
	}
	for _, action := range p.failOn {
		if !slices.Contains(plan.Actions, plan.Action(action)) {
			return fmt.Errorf("--fail-on: want actions among %v, got %q", plan.Actions, action)
		}
	}
	return nil
}

func (p *planCommand) run(ctx context.Context) error {
	if err := p.checkFlags(); err != nil {
		return err
	}
	in, err := p.read(ctx)
	if err != nil {
		return err
	}
	changes, warnings := plan.Make(in)
	command.Warn(p.cmd, warnings...)
	if err := p.print(changes, slices.Concat(p.gaps, warnings)); err != nil {
		return err
	}
	var failing []string
	for _, change := range changes {
		if i := slices.IndexFunc(change.Effects, p.failsOn); i >= 0 {
			failing = append(failing, fmt.Sprintf("%s %s", change.Effects[i], path(change)))
		}
	}
	if len(failing) > 0 {
		return command.Findings("the plan has " + text.Some(failing))
	}
	if len(p.failOn) > 0 && len(p.gaps) > 0 {
		return command.Findings("the plan is incomplete: " + p.gaps[0])
	}
	return nil
}

func (p *planCommand) failsOn(action plan.Action) bool {
	doubtful := action == plan.Unknown || action == plan.Refused
	return slices.Contains(p.failOn, string(action)) || doubtful && len(p.failOn) > 0
}

func (p *planCommand) read(ctx context.Context) (in plan.Input, err error) {
	files, err := p.from.Load(ctx, apiserver.Query{})
	if err != nil {
		return in, err
	}
	files.WarnAll(p.cmd, nil)
	// A wrong path must not pass for "no change".
	if in.Files = files.Objects; len(command.AboutMachines(in.Files)) == 0 && (!p.prune || len(p.against) > 0) {
		return in, errors.New("the files hold no NodeGroup, pool, Cluster, ClusterClass or template")
	}
	in.Live, in.Prune, in.Replace, p.gaps = len(p.against) == 0, p.prune, p.replace, files.Input.Gaps()
	in.Deployer, in.Written = p.deployer, plan.Written{}
	p.noteWritten(in.Written, files.Input)
	for _, earlier := range command.AboutMachines(files.Input.Shadowed) {
		p.gaps = append(p.gaps, fmt.Sprintf("%s stands twice, and kubectl would apply one copy after the other",
			object.RefOf(earlier)))
	}
	p.place(files.Input)
	p.from.BesideCluster, in.Now = in.Live, time.Now()
	if !in.Live {
		err = p.readAgainst(&in)
		return in, err
	}
	if err = p.readSettings(&in); err == nil {
		err = p.readCluster(ctx, &in)
	}
	return in, err
}

func (p *planCommand) readAgainst(in *plan.Input) error {
	set, err := input.ReadBuilding(p.against, p.cmd.InOrStdin())
	if err != nil {
		return fmt.Errorf("--against: %w", err)
	}
	command.Warn(p.cmd, slices.Concat(set.Warnings, set.Overrides)...)
	p.gaps = append(p.gaps, set.Gaps()...)
	p.noteWritten(in.Written, set)
	p.place(set)
	in.Objects = set.Objects
	p.checkMoves(slices.Concat(in.Objects, in.Files))
	if err := p.readSettings(in); err != nil {
		return err
	}
	if in.Facts = facts.Of(set.Objects, in.Settings.Feeds()); p.infers {
		inferFromFiles(in)
	}
	return nil
}

// place puts the objects that name no namespace in that of -n.
func (p *planCommand) place(set *input.Set) {
	if p.unplaced = append(p.unplaced, set.Unplaced...); p.namespace != "" {
		for _, obj := range set.Unplaced {
			obj.SetNamespace(p.namespace)
		}
	}
}

// checkMoves keeps an object whose namespace only one side names from passing for a new one.
func (p *planCommand) checkMoves(all []*unstructured.Unstructured) {
	copies := map[object.Ref]int{}
	for _, obj := range all {
		copies[object.RefOf(obj)]++
	}
	for _, obj := range command.AboutMachines(p.unplaced) {
		ref := object.RefOf(obj)
		isElsewhere := func(candidate *unstructured.Unstructured) bool {
			other := object.RefOf(candidate)
			return other.Name == ref.Name && other.GroupKind() == ref.GroupKind() && other != ref && copies[other] == 1
		}
		if p.namespace == "" && copies[ref] == 1 && slices.ContainsFunc(all, isElsewhere) {
			p.warnOfGap("%s %s names its namespace on one side only; give it with -n", ref.Kind, ref.Name)
		}
	}
}

func (p *planCommand) noteWritten(all plan.Written, set *input.Set) {
	written, err := set.AsWritten()
	if maps.Copy(all, written); err != nil {
		p.warnOfGap("a ${VARIABLE} stands for more than a value; substitute it first: %v", err)
	}
}

func (p *planCommand) warnOfGap(format string, args ...any) {
	gap := fmt.Sprintf(format, args...)
	p.gaps = append(p.gaps, gap)
	command.Warn(p.cmd, gap)
}
