package rollout

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/internal/core/text"
)

var colours = map[fleet.Phase]int{
	fleet.PhaseDone: 32, fleet.PhaseRolling: 36, fleet.PhaseSoaking: 36, fleet.PhaseReverting: 33,
	fleet.PhaseFailed: 31,
}

// messageWidth and its indent fit a terminal of 100 columns.
const messageWidth = 96

var timestamp = regexp.MustCompile(`\bat (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)`)

// relative turns the times in a message that are yet to come into the time that is left.
func relative(message string) string {
	return timestamp.ReplaceAllStringFunc(message, func(written string) string {
		if at, err := time.Parse("at "+time.RFC3339, written); err == nil && time.Until(at) > 0 {
			return "in " + duration.HumanDuration(time.Until(at))
		}
		return written
	})
}

// page has a table for each group. Each message is on a line of its own, so that it widens no column.
func page(groups []group, colour bool) string {
	// Every cell of the column gets a code of one length, because the aligner counts the codes as text.
	paint := func(phase fleet.Phase) string {
		if colour {
			return fmt.Sprintf("\x1b[%dm%s\x1b[0m", cmp.Or(colours[phase], 39), phase)
		}
		return string(phase)
	}
	var pages []string
	for _, r := range reportsOf(groups) {
		var table strings.Builder
		columns := tabwriter.NewWriter(&table, 0, 0, 3, ' ', 0)
		fmt.Fprintf(columns, "ZONE\t%s\tTEMPLATE\tREADY\tOLD\tFOR\n", paint("PHASE"))
		for _, z := range r.Zones {
			age := "-"
			if !z.Since.IsZero() {
				age = duration.HumanDuration(max(time.Since(z.Since), 0))
			}
			fmt.Fprintf(columns, "%s\t%s\t%s\t%d/%d\t%d\t%s\n",
				text.Line(cmp.Or(z.Zone, "-")), paint(z.Phase), text.Line(z.template()), z.Ready, z.Desired, z.Old, age)
		}
		// It writes to memory.
		_ = columns.Flush()
		rows := strings.SplitAfter(table.String(), "\n")
		for i, z := range r.Zones {
			for line := range strings.Lines(wordwrap.WrapString(text.Line(relative(z.Message)), messageWidth)) {
				rows[i+1] += "    " + strings.TrimSpace(line) + "\n"
			}
		}
		pages = append(pages, relative(r.headline())+"\n"+strings.Join(rows, ""))
	}
	return strings.Join(pages, "\n")
}

// screen draws each page over the one before.
type screen struct {
	out io.Writer
	// drawn counts the terminal's lines that the last page took.
	drawn int
}

func (s *screen) show(groups []group, failure error) {
	var note string
	if failure != nil {
		note = "This may be out of date: " + text.Line(failure.Error()) + "\n"
	}
	width, height := command.TerminalSize(s.out)
	switch {
	// The cursor cannot go back past the top.
	case s.drawn >= height:
		fmt.Fprint(s.out, "\x1b[H\x1b[J")
	case s.drawn > 0:
		fmt.Fprintf(s.out, "\x1b[%dA\x1b[J", s.drawn)
	}
	drawn := page(groups, command.WantsColour(s.out)) + note
	fmt.Fprint(s.out, drawn)
	s.drawn = 0
	for line := range strings.Lines(colourCode.ReplaceAllString(drawn, "")) {
		s.drawn += max(len([]rune(line))-2, 0)/max(width, 1) + 1
	}
}

var colourCode = regexp.MustCompile("\x1b\\[\\d+m")

// log prints a line for each thing that has changed.
type log struct {
	out io.Writer
	// last has the latest line about each group and zone.
	last map[[2]string]string
}

func newLog(out io.Writer) log { return log{out, map[[2]string]string{}} }

func (l log) show(groups []group, failure error) {
	say := func(key [2]string, line string) {
		if line != l.last[key] && line != "" {
			fmt.Fprintln(l.out, time.Now().UTC().Format(time.TimeOnly), text.Line(line))
		}
		l.last[key] = line
	}
	var note string
	if failure != nil {
		note = "this may be out of date: " + failure.Error()
	}
	say([2]string{}, note)
	for _, r := range reportsOf(groups) {
		for _, z := range r.Zones {
			line := fmt.Sprintf("%s: zone %s is %s on %s", r.Name, cmp.Or(z.Zone, "-"), z.Phase, z.template())
			say([2]string{r.Name, z.Pool}, strings.TrimSuffix(line+"; "+z.Message, "; "))
		}
		// While a zone is in progress, the group's phase is only that zone's.
		if !r.Phase.InProgress() && r.Reason != rollout.Starting {
			say([2]string{r.Name}, r.headline())
		}
	}
}
