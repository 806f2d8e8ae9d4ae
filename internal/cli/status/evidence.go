package status

import (
	"strings"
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

// explain says below a row why it is not Healthy. Machines at fault say it best, and
// beside them those that merely boot would be noise.
func (p *page) explain(indent cell, verdict fleet.Verdict, evidence fleet.Evidence) {
	const shown = 3
	machines := evidence.AtFault()
	if len(machines) == 0 {
		machines = evidence.Machines
	}
	switch {
	case verdict.Health == fleet.Healthy:
		return
	case evidence.Message != "" && !verdict.RestsOnMachines(evidence):
		p.note(indent + plain(evidence.Message))
	case len(machines) == 0 || verdict.Health == fleet.Unknown || verdict.Health == fleet.Paused:
		p.note(indent + plain(strings.ToUpper(verdict.Rule[:1])+verdict.Rule[1:]+"."))
	}
	for _, machine := range machines[:min(len(machines), shown)] {
		p.note(indent + machineLine(machine))
	}
	if more := len(machines) - shown; more > 0 {
		p.note(indent + plainf("and %s", text.Count(more, "more machine", "more machines")))
	}
}

func machineLine(machine fleet.MachineStatus) cell {
	line := machine.Name
	if machine.Node != "" && machine.Node != machine.Name {
		line += " (node " + machine.Node + ")"
	}
	line += ": " + string(machine.State)
	if !machine.Since.IsZero() {
		line += " for " + age(machine.Since)
	}
	if machine.Reason != "" && machine.Reason != string(machine.State) {
		line += ", " + machine.Reason
	}
	if machine.Message != "" {
		line += ": " + machine.Message
	}
	return plain(line)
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
}
