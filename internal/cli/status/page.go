package status

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Style is how a page is laid out.
type Style struct {
	Wide   bool
	Colour bool
}

// page aligns columns as kubectl does. All text passes through its cells, which
// are the one place where it is made safe for a terminal.
type page struct {
	Style
	out     bytes.Buffer
	columns *tabwriter.Writer
	rows    int
	// lead, if set, opens each row.
	lead cell
	// notes follow the row of each index. They join it last, so as to widen no column.
	notes map[int][]cell
}

func newPage(style Style) *page {
	p := &page{Style: style, notes: map[int][]cell{}}
	p.columns = tabwriter.NewWriter(&p.out, 0, 0, 3, ' ', 0)
	return p
}

// cell is text that is safe to print.
type cell string

func plain(s string) cell { return cell(text.Line(s)) }

func plainf(format string, args ...any) cell { return plain(fmt.Sprintf(format, args...)) }

// orDash marks what is not known.
func orDash(s string) cell {
	if s == "" {
		return "-"
	}
	return plain(s)
}

func count(n *int64) cell {
	if n == nil {
		return "-"
	}
	return cell(strconv.FormatInt(*n, 10))
}

var colours = map[fleet.Health]int{
	fleet.Healthy: 32, fleet.Progressing: 36, fleet.Degraded: 33, fleet.Failed: 31, fleet.Unknown: 35,
}

// coloured gives every cell of a column a code of one length, the heading too,
// because the aligner counts the codes as text.
func (p *page) coloured(health fleet.Health) cell {
	if !p.Colour {
		return cell(health)
	}
	code, ok := colours[health]
	if !ok {
		code = 39
	}
	return cell(fmt.Sprintf("\x1b[%dm%s\x1b[0m", code, health))
}

func (p *page) row(cells ...cell) {
	if p.lead != "" {
		fmt.Fprint(p.columns, p.lead, "\t")
	}
	for i, c := range cells {
		if i > 0 {
			fmt.Fprint(p.columns, "\t")
		}
		fmt.Fprint(p.columns, c)
	}
	fmt.Fprintln(p.columns)
	p.rows++
}

// note adds a line below the last row.
func (p *page) note(line cell) { p.notes[p.rows-1] = append(p.notes[p.rows-1], line) }

func (p *page) String() string {
	// It writes to memory.
	_ = p.columns.Flush()
	var trimmed strings.Builder
	for i, line := range slices.Collect(strings.Lines(p.out.String())) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
		for _, note := range p.notes[i] {
			trimmed.WriteString(string(note) + "\n")
		}
	}
	return trimmed.String()
}
