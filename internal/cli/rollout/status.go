package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/internal/core/text"
)

type statusCommand struct {
	*reader
	format  *string
	watch   bool
	timeout time.Duration
}

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [GROUP]",
		Short: "Show each zone of a rollout, its machines, and what comes next",
		Example: `  node-manager rollout status
  node-manager rollout status workers --watch --timeout 2h`,
		Args: cobra.MaximumNArgs(1),
	}
	s := &statusCommand{reader: newReader(cmd), format: command.OutputFlag(cmd, "table", "json", "yaml")}
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "follow the rollout, and exit 0 on Done and 1 on Failed")
	cmd.Flags().DurationVar(&s.timeout, "timeout", 0, "with --watch, exit 1 after this long (default never)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return s.run(cmd.Context(), args) }
	return cmd
}

func (s *statusCommand) run(ctx context.Context, names []string) error {
	switch {
	case s.watch && (!s.from.Live() || *s.format != "table"):
		return errors.New("--watch needs a live cluster, and takes no -f and no -o")
	case s.timeout < 0 || s.timeout > 0 && !s.watch:
		return errors.New("--timeout needs --watch, and a duration above zero")
	}
	groups, _, err := s.read(ctx, names...)
	switch {
	case err != nil:
		return err
	case s.watch:
		return s.follow(ctx, names, groups)
	}
	if s.warnOfOutage(); *s.format != "table" {
		return command.PrintEncoded(s.cmd, *s.format, reportsOf(groups))
	}
	_, err = io.WriteString(s.cmd.OutOrStdout(), page(groups, command.WantsColour(s.cmd.OutOrStdout())))
	return err
}

// follow looks again until every rollout has ended. An API server that goes away is one more thing to wait for.
func (s *statusCommand) follow(ctx context.Context, names []string, groups []group) error {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	show := newLog(s.cmd.OutOrStdout()).show
	if width, _ := command.TerminalSize(s.cmd.OutOrStdout()); width > 0 {
		show = (&screen{out: s.cmd.OutOrStdout()}).show
	}
	var failure error
	for pause := time.Second; ; {
		show(groups, cmp.Or(failure, s.down))
		unfinished := slices.DeleteFunc(slices.Clone(groups), func(g group) bool {
			return g.status().Phase == fleet.PhaseDone && !g.failed() && !g.creating()
		})
		if i := slices.IndexFunc(unfinished, group.failed); i >= 0 {
			return command.Findings(fmt.Sprintf("the rollout of %s has failed: %s", unfinished[i].Name,
				unfinished[i].status().Message))
		} else if len(unfinished) == 0 {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return command.Findings(fmt.Sprintf("timed out after %s: the rollout of %s is %s",
				s.timeout, unfinished[0].Name, object.Message(string(unfinished[0].status().Phase),
					unfinished[0].status().Message)))
		}
		began := time.Now()
		next, _, err := s.read(ctx, names...)
		// Each look lists everything, so it leaves a large cluster time for other work.
		if pause, failure = max(time.Second, 2*time.Since(began)), err; err == nil {
			groups = next
		} else if errors.As(err, new(noRollout)) {
			return err
		} else if ctx.Err() != nil {
			failure = nil
		}
	}
}

// report is a group's rollout for a program.
type report struct {
	Name                string `json:"name"`
	fleet.RolloutStatus `json:",inline"`
	Zones               []zoneReport `json:"zones"`
}

// zoneReport adds the counts of machines. New ones are on the template that the pool should have now.
type zoneReport struct {
	fleet.ZoneStatus `json:",inline"`
	Pool             string `json:"pool"`
	Class            string `json:"class"`
	Version          string `json:"version,omitempty"`
	Desired          int64  `json:"desired"`
	Ready            int64  `json:"ready"`
	Old              int64  `json:"old"`
}

func reportsOf(groups []group) (reports []report) {
	for _, g := range groups {
		each := report{Name: g.Name, RolloutStatus: g.status(), Zones: []zoneReport{}}
		for i, zone := range g.status().Zones {
			row := zoneReport{ZoneStatus: zone}
			pool := g.pools[slices.IndexFunc(g.pools, func(p fleet.Pool) bool {
				return p.Provisioned.Zone == zone.Zone
			})]
			row.Pool, row.Class, row.Version = pool.Name, pool.Class.Name, pool.Version
			row.Desired, row.Ready = ptr.Deref(pool.Replicas.Desired, 0), ptr.Deref(pool.Replicas.Ready, 0)
			// The zones that are to be deleted come last, and have no step.
			if i < len(g.Rollout.Steps) {
				row.Ready, row.Old = g.Rollout.Steps[i].Ready, g.Rollout.Steps[i].Old
			}
			each.Zones = append(each.Zones, row)
		}
		reports = append(reports, each)
	}
	return reports
}

func (r report) headline() string {
	line := fmt.Sprintf("%s: revision %s is %s", r.Name, r.Revision, r.Phase)
	// An invalid group has no revision.
	if r.Revision == "" {
		line = fmt.Sprintf("%s: its rollout is %s", r.Name, r.Phase)
	}
	// The other messages repeat that of a zone.
	if r.Message != "" && (r.Phase == fleet.PhaseWaiting || r.Phase == fleet.PhaseDone || r.Reason == rollout.Aborted) {
		line += "; " + r.Message
	}
	return text.Line(line)
}

func (z zoneReport) template() string { return strings.TrimSpace(z.Class + " " + z.Version) }
