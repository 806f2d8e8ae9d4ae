package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/internal/core/text"
)

func newHistory() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history GROUP",
		Short:   "Show a group's last ten revisions: what changed, when, and how each ended",
		Example: "  node-manager rollout history workers",
		Args:    cobra.ExactArgs(1),
	}
	r, format := newReader(cmd), command.OutputFlag(cmd, "table", "json", "yaml")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		groups, _, err := r.read(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		history := rollout.History(groups[0].pools, groups[0].status())
		if *format != "table" {
			return command.PrintEncoded(cmd, *format, history)
		}
		if len(history) == 0 {
			cmd.PrintErrf("NodeGroup %s has had no rollout yet.\n", groups[0].Name)
			return nil
		}
		columns := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
		fmt.Fprintln(columns, "REVISION\tBEGAN\tTOOK\tOUTCOME\tZONES\tCHANGE")
		for _, each := range history {
			took := "-"
			if !each.Ended.IsZero() {
				took = duration.HumanDuration(each.Ended.Sub(each.Began))
			}
			fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\t%s\n", text.Line(each.Revision), each.Began.Format(time.RFC3339),
				took,
				text.Line(cmp.Or(each.Outcome, "-")), text.Line(cmp.Or(strings.Join(each.Zones, ","), "-")),
				text.Line(strings.TrimSuffix(each.Change+"; "+each.Message, "; ")))
		}
		return columns.Flush()
	}
	return cmd
}
