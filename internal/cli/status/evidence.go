package status

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// age is empty for a time that is not known.
func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(time.Since(since), 0))
}

// explain says below a row why it is not Healthy.
func (p *page) explain(indent cell, verdict fleet.Verdict, evidence fleet.Evidence) {
	const shown = 3
	sentence, machines := verdict.Explain(evidence)
	if sentence != "" {
		p.note(indent + plain(sentence))
	}
	for _, machine := range machines[:min(len(machines), shown)] {
		p.note(indent + plain(machine.Line(age(machine.Since))))
		if machine.Text != "" {
			p.note(indent + "  " + plain(text.Capitalized(machine.Text)))
		}
	}
	if more := len(machines) - shown; more > 0 {
		p.note(indent + plainf("and %s", text.Count(more, "more machine", "more machines")))
	}
}

func (p *page) machineTable(machines []fleet.MachineStatus) {
	if len(machines) > 0 {
		p.row()
		p.row("MACHINE", "NODE", "STATE", "FOR", "REASON", "MESSAGE")
	}
	for _, m := range machines {
		p.row(plain(m.Name), orDash(m.Node), plain(string(m.State)), orDash(age(m.Since)), orDash(m.Reason),
			plain(m.Message))
	}
	for _, m := range machines {
		if m.Text != "" {
			p.row(plain(m.Name + ": " + m.Text))
		}
	}
}
