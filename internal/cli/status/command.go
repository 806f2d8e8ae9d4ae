package status

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

type statusCommand struct {
	cmd                      *cobra.Command
	from                     *command.Source
	format                   *string
	contexts                 *[]string
	names, failOn, expects   []string
	selector                 string
	check                    bool
	unhealthy                bool
	wait, settle, stuckAfter time.Duration

	selection Selection
	origins   []*origin
	expected  []*unstructured.Unstructured
	written   plan.Written
	// holder has the machine that the one name stands for. several is set if it stands for a deleted group's pools.
	holder  object.Ref
	several bool
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show the fleet's health, and which machines are at fault",
		Long: `Shows clusters, NodeGroups, pools and ClusterClasses, from files or read-only from the current
cluster. With a name, it shows one of them in full, or the one that has a Machine or Node of that
name. Where names clash, write NAMESPACE/NAME, KIND/NAME or KIND.GROUP/NAME.`,
		Example: `  node-manager status
  node-manager status general-b -f examples/fleet
  node-manager status --unhealthy --check --stuck-after 2h
  node-manager status --cluster prod --wait 20m
  node-manager status --expect clusters/prod --wait 1h
  node-manager status --context east --context west -l env=prod --check`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	s := &statusCommand{
		cmd: cmd, from: command.SourceFlags(cmd).WithInstallationFlag(),
		format: command.OutputFlag(cmd, "table", "wide", "json", "yaml"),
	}
	cmd.Flags().StringVarP(&s.selection.Namespace, "namespace", "n", "",
		"read and show only this namespace (default all)")
	s.contexts, s.from.Lean = s.from.WithManyContexts(), true
	cmd.Flags().StringSliceVar(&s.selection.Clusters, "cluster", nil,
		"show only this Cluster API cluster and its pools, as NAME or NAMESPACE/NAME (repeatable)")
	cmd.Flags().StringVarP(&s.selector, "selector", "l", "",
		"show only what has these labels; a pool also has those of its Cluster and its NodeGroup")
	cmd.Flags().StringArrayVar(&s.expects, "expect", nil, "with --check or --wait, "+
		"pass only once the cluster has what this file or folder says, and all that it touches is Healthy (repeatable)")
	cmd.Flags().StringSliceVar(&s.failOn, "fail-on", nil,
		"as --check, and also exit 1 on these healths, such as Paused,Progressing")
	cmd.Flags().BoolVar(&s.unhealthy, "unhealthy", false, "leave out what is Healthy")
	cmd.Flags().BoolVar(&s.check, "check", false, "exit 1 if anything selected is Failed, Degraded or Unknown")
	cmd.Flags().DurationVar(&s.wait, "wait", 0, "wait this long for all that is shown to be Healthy, else exit 1")
	cmd.Flags().DurationVar(&s.settle, "settle", 0,
		"with --wait, how long all must stay Healthy, or a fault that needs a person may last "+
			"(default 10s, or half the wait if that is less)")
	cmd.Flags().DurationVar(&s.stuckAfter, "stuck-after", 0,
		"as --check, and also exit 1 if anything has been Progressing or Deleting for longer")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		s.names = args
		return s.run()
	}
	return cmd
}

func (s *statusCommand) readFlags() (err error) {
	given := s.cmd.Flags().Changed
	switch {
	case given("wait") && (!s.from.Live() || s.wait <= 0):
		return errors.New("--wait needs a live cluster, not -f, and a duration above zero")
	case given("settle") && (s.settle < 0 || s.settle >= s.wait):
		return errors.New("--settle needs --wait, and a duration from zero to below that of --wait")
	case given("stuck-after") && s.stuckAfter <= 0:
		return errors.New("--stuck-after needs a duration above zero")
	case given("expect") && (!s.from.Live() || len(s.names) > 0):
		return errors.New("--expect needs a live cluster, and takes no -f and no name")
	case given("expect") && !s.checks() && s.wait == 0:
		return errors.New("--expect needs --check or --wait")
	case len(*s.contexts) > 1 && !s.from.Live():
		return errors.New("several contexts need live clusters, not -f")
	case !given("settle"):
		s.settle = min(defaultSettle, s.wait/2)
	}
	for _, health := range s.failOn {
		if !slices.Contains(fleet.Healths, fleet.Health(health)) {
			return fmt.Errorf("--fail-on: want healths among %v, got %q", fleet.Healths, health)
		}
	}
	if s.selector != "" {
		if s.selection.Labels, err = labels.Parse(s.selector); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
	}
	// An empty name, as from a variable that is not set, selects everything.
	s.selection.Clusters = slices.DeleteFunc(s.selection.Clusters, func(name string) bool { return name == "" })
	s.findOrigins()
	return s.readExpected()
}

func (s *statusCommand) checks() bool { return s.check || s.stuckAfter > 0 || len(s.failOn) > 0 }

func (s *statusCommand) findOrigins() {
	contexts := slices.Compact(slices.Sorted(slices.Values(*s.contexts)))
	if len(contexts) <= 1 {
		s.origins = []*origin{{Source: s.from.In(strings.Join(contexts, ""))}}
		return
	}
	for _, context := range contexts {
		s.origins = append(s.origins, &origin{Source: s.from.In(context), context: context})
	}
}

func (s *statusCommand) readExpected() error {
	if len(s.expects) == 0 {
		return nil
	}
	set, err := input.ReadBuilding(s.expects, s.cmd.InOrStdin())
	if err != nil {
		return fmt.Errorf("--expect: %w", err)
	}
	command.Warn(s.cmd, slices.Concat(set.Warnings, set.Overrides)...)
	if gaps := set.Gaps(); len(gaps) > 0 {
		return fmt.Errorf("--expect: the files cannot be waited for in full: %s", gaps[0])
	}
	if s.expected = command.AboutMachines(set.Objects); len(s.expected) == 0 {
		return errors.New("--expect: the files hold no NodeGroup, pool, Cluster, ClusterClass or template")
	}
	// Files that cannot be read as they are written cannot be applied so either.
	s.written, _ = set.AsWritten()
	return nil
}

func (s *statusCommand) fails(health fleet.Health) bool {
	return health.Alarming() || slices.Contains(s.failOn, string(health)) ||
		s.expected != nil && health != fleet.Healthy
}

func (s *statusCommand) run() error {
	if err := s.readFlags(); err != nil {
		return err
	}
	if !s.from.Live() {
		// A large file is most of the live heap, and costs the collector nothing to scan.
		defer command.LimitGarbage(15)()
	}
	waits := s.wait > 0
	deadline := time.Now().Add(s.wait)
	seen, err := s.look(s.cmd.Context())
	if err != nil {
		return err
	}
	var objection string
	if waits {
		seen, objection = s.await(deadline, seen)
	} else if s.checks() {
		if objection = (gate{s.fails, s.stuckAfter}).objection(seen); objection != "" {
			objection = "check failed: " + objection
		}
	}
	command.Warn(s.cmd, append(seen.warnings, gate{stuckAfter: s.stuckAfter}.untimed(seen)...)...)
	switch {
	// A name that never came is what the wait ran out on, not wrong usage.
	case waits && s.describes() && len(seen.items) == 0:
		return command.Findings(objection)
	case !waits && len(seen.unnamed) > 0 && (s.describes() || objection == ""):
		return fmt.Errorf("no group, pool, class, Machine or Node is named %q%s",
			seen.unnamed[0], unreadKinds(seen.looks[0].view))
	case objection == "" && len(seen.unclustered) > 0:
		return fmt.Errorf("no cluster is named %q%s", seen.unclustered[0], unreadKinds(seen.looks[0].view))
	}
	if err := s.print(seen); err != nil || objection == "" {
		return err
	}
	return command.Findings(objection)
}

func (s *statusCommand) print(seen snapshot) error {
	var report Report
	for _, l := range seen.looks {
		if l.view.failure != nil {
			command.Warn(s.cmd, inContext(l.view.context)+l.view.failure.Error())
		} else {
			l.WarnAll(s.cmd, l.view.Notes, l.view.MissingEvidence...)
		}
		if s.unhealthy {
			l.view = l.view.Unhealthy()
		}
		report = append(report, l.view)
	}
	result, page := report.Encodable(), report.Table
	if s.describes() {
		description := seen.looks[0].view.Describe(seen.items[0])
		result, page = description, description.Text
	}
	if *s.format == "json" || *s.format == "yaml" {
		return command.PrintEncoded(s.cmd, *s.format, result)
	}
	out := s.cmd.OutOrStdout()
	_, err := io.WriteString(out, page(Style{Wide: *s.format == "wide", Colour: command.WantsColour(out)}))
	return err
}

func unreadKinds(view View) string {
	if len(view.UnavailableKinds) == 0 {
		return ""
	}
	return ", but these kinds cannot be read: " + strings.Join(view.UnavailableKinds, ", ")
}
