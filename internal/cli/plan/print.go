package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/core/text"
)

func path(change plan.Change) string {
	return object.Ref{Namespace: change.Namespace, Name: change.Name}.Path()
}

func (p *planCommand) print(changes []plan.Change, warnings []string) error {
	out := p.cmd.OutOrStdout()
	switch *p.format {
	case "json", "yaml":
		return command.PrintEncoded(p.cmd, *p.format, changes)
	case "markdown":
		_, err := fmt.Fprint(out, markdown(changes, warnings))
		return err
	}
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	if len(changes) > 0 {
		fmt.Fprintln(columns, "ACTION\tKIND\tNAME\tOF\tMACHINES\tWHY")
		for _, change := range changes {
			fmt.Fprintln(columns, strings.Join(cells(change), "\t"))
		}
		fmt.Fprintln(columns)
	}
	fmt.Fprintln(columns, totals(changes))
	return columns.Flush()
}

func cells(c plan.Change) []string {
	row := []string{
		string(c.Action), c.Kind, path(c), cmp.Or(c.NodeGroup, c.Cluster, "-"), fmt.Sprint(c.Machines), c.Why,
	}
	for i := range row {
		row[i] = text.Line(row[i])
	}
	return row
}

// markup is what could open a tag, a link, a mention or a cell.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$@#!]")

// markdown repeats the warnings, since whoever reads a pull request does not see standard error.
func markdown(changes []plan.Change, warnings []string) string {
	var page strings.Builder
	if len(changes) > 0 {
		page.WriteString("| Action | Kind | Name | Of | Machines | Why |\n|---|---|---|---|--:|---|\n")
		for _, change := range changes {
			row := cells(change)
			for i := range row {
				row[i] = markup.ReplaceAllString(row[i], `\$0`)
			}
			if slices.ContainsFunc(change.Effects, isGrave) {
				row[0] = "**" + row[0] + "**"
			}
			page.WriteString("| " + strings.Join(row, " | ") + " |\n")
		}
		page.WriteString("\n")
	}
	for _, warning := range warnings {
		page.WriteString("> **Warning:** " + markup.ReplaceAllString(text.Line(warning), `\$0`) + "\n\n")
	}
	return page.String() + totals(changes) + "\n"
}

func isGrave(action plan.Action) bool {
	return action == plan.Roll || action == plan.Delete || action == plan.Unknown || action == plan.Refused
}

func totals(changes []plan.Change) string {
	if len(changes) == 0 {
		return "Plan: no pool changes."
	}
	pools, machines := map[plan.Action]int{}, map[plan.Action]int{}
	for _, change := range changes {
		pools[change.Action]++
		machines[plan.Roll] += int(change.Replaced)
		machines[plan.Delete] += int(change.Deleted)
	}
	var counts []string
	for _, action := range plan.Actions {
		if n := pools[action]; n > 0 && (action == plan.Unknown || action == plan.Refused) {
			counts = append(counts, fmt.Sprintf("%d %s", n, action))
		} else if n > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", n, action))
		}
	}
	fate := text.Count(machines[plan.Roll], "machine is", "machines are") + " replaced"
	if machines[plan.Delete] > 0 {
		fate += fmt.Sprintf(", and %d deleted", machines[plan.Delete])
	}
	if slices.ContainsFunc(changes, func(c plan.Change) bool {
		return c.AtLeast || slices.Contains(c.Effects, plan.Unknown)
	}) {
		fate += ", as far as is known"
	}
	return fmt.Sprintf("Plan: %s; %s.", strings.Join(counts, ", "), fate)
}
