package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// MachineState is the one word for a machine of either engine, or for a Node.
type MachineState string

// The states.
const (
	// MachineFailing means that the VM cannot be made, or that its node never joined.
	MachineFailing MachineState = "Failing"
	// MachineUnhealthy means that it has had a working node.
	MachineUnhealthy MachineState = "Unhealthy"
	MachineDeleting  MachineState = "Deleting"
	MachineBooting   MachineState = "Booting"
	// MachineUnknown means that its cluster cannot be reached, or that it cannot be read.
	MachineUnknown MachineState = "Unknown"
	MachineReady   MachineState = "Ready"
)

// MachineStates lists them all, from the most telling.
var MachineStates = []MachineState{
	MachineFailing, MachineUnhealthy, MachineDeleting, MachineBooting, MachineUnknown, MachineReady,
}

// Diagnosis is a machine's state, and why. A Ready one has nothing else, so that
// its fact stays the same.
type Diagnosis struct {
	State  MachineState `json:"state"`
	Reason string       `json:"reason,omitempty"`
	object.Cause
	// Fault is Failing or Unhealthy, also for a machine that is being deleted for that.
	Fault MachineState `json:"-"`
}

// Diagnose gives a diagnosis whose fault follows from its state.
func Diagnose(state MachineState, reason string, cause object.Cause) Diagnosis {
	diagnosis := Diagnosis{State: state, Reason: object.Clip(reason), Cause: cause}
	if state == MachineFailing || state == MachineUnhealthy {
		diagnosis.Fault = state
	}
	return diagnosis
}

// Machine is a Machine of either engine.
type Machine struct {
	object.Record
	Diagnosis
	Node, ProviderID string

	// Owner names its MachineSet, if it has one.
	Owner   string
	Created time.Time
	// PoolLabel names the pool that its labels select it for, whether or not that pool exists.
	PoolLabel string
	// Phase is MCM's. It is empty until the provider first touches the machine.
	Phase       string
	Terminating bool
	// DeletionBegan is the deletion timestamp, in Unix seconds, or 0.
	DeletionBegan int64
	// Repair has an MCM Machine's own timeouts.
	Repair Repair
	// DrainTimeout is in seconds, and is set only while it is Draining. 0 means none.
	Draining     bool
	DrainTimeout int64
	// NodeIsReady is set for a Cluster API Machine that is at fault although its Node is Ready.
	NodeIsReady bool

	// Pool is a Cluster API Machine's pool, unless it is of the control plane.
	Pool         object.Ref
	Cluster      string
	ControlPlane bool
	Version      string
}

// Node is a Node, less its heartbeats.
type Node struct {
	object.Record
	Diagnosis
	ProviderID string
	Version    string
	// NodeGroup is its label node.deckhouse.io/group.
	NodeGroup string
}

// MachineStatus is a machine or a Node that is not Ready, as users are told of it.
type MachineStatus struct {
	Name string `json:"name"`
	Node string `json:"node,omitempty"`
	Diagnosis
	AtFault bool `json:"atFault"`
	Next
}

// Line words it without the time that has passed, which goes after its state.
func (m MachineStatus) Line(age string) string {
	line := m.Name
	if m.Node != "" && m.Node != m.Name {
		line += " (node " + m.Node + ")"
	}
	if line += ": " + string(m.State); age != "" {
		line += " for " + age
	}
	if m.Reason != "" && m.Reason != string(m.State) {
		line += ", " + m.Reason
	}
	if m.Message != "" {
		line += ": " + m.Message
	}
	return line
}

// Evidence is what lies behind a verdict. The values have none of it.
type Evidence struct {
	object.Cause
	// Machines are those that are not Ready: first those at fault, then the oldest.
	Machines []MachineStatus `json:"machines,omitempty"`
}

// AtFault returns the machines that are failing or unhealthy.
func (e Evidence) AtFault() []MachineStatus {
	if i := slices.IndexFunc(e.Machines, func(m MachineStatus) bool { return !m.AtFault }); i >= 0 {
		return e.Machines[:i]
	}
	return e.Machines
}

// Explain picks what says best why a verdict is not Healthy. Machines at fault do, and beside them those that merely
// boot would be noise. The sentence is empty if the machines tell it all.
func (v Verdict) Explain(evidence Evidence) (sentence string, machines []MachineStatus) {
	if machines = evidence.AtFault(); len(machines) == 0 {
		machines = evidence.Machines
	}
	switch {
	case v.Health == Healthy:
		return "", nil
	case evidence.Message != "" && !v.RestsOnMachines(evidence):
		return evidence.Message, machines
	case len(machines) == 0 || v.Health == Unknown || v.Health == Paused:
		return text.Capitalized(v.Rule) + ".", machines
	default:
		return "", machines
	}
}

// Summary is that explanation on one line, with only its first machine.
func (v Verdict) Summary(evidence Evidence) string {
	sentence, machines := v.Explain(evidence)
	if sentence != "" || len(machines) == 0 {
		return sentence
	}
	return object.Message("machine "+strings.TrimSuffix(machines[0].Line(""), "."), machines[0].Text)
}

// RestsOnMachines reports whether the machines in the evidence tell all that lies
// behind the verdict. A controller's summary then only repeats them, or counts them.
func (v Verdict) RestsOnMachines(evidence Evidence) bool {
	about := []string{
		machinesFailing, machinesNotReady.Reason, ControlPlaneDegraded, "RollingOut", "ScalingUp", "ScalingDown",
		provisioning.Reason, "Replacing",
	}
	repeated := func(m MachineStatus) bool { return strings.Contains(m.Message, evidence.Message) }
	return len(evidence.Machines) > 0 && slices.Contains(about, v.Reason) ||
		slices.ContainsFunc(evidence.Machines, repeated)
}

const machinesFailing = "MachinesFailing"

// members are the machines, or the Nodes, of a pool, a group or a control plane.
type members struct {
	notReady []MachineStatus
	byState  map[MachineState]int64
	versions []string
	// unready counts those that are on the pool's template, and are neither ready nor being deleted.
	unready int64
}

func (m *members) add(name, node, version string, record object.Record, diagnosis Diagnosis) {
	if !record.Readable() {
		diagnosis = Diagnosis{State: MachineUnknown, Reason: "Unreadable", Cause: object.Cause{Message: record.Problem}}
	}
	if m.byState == nil {
		m.byState = map[MachineState]int64{}
	}
	if m.byState[diagnosis.State]++; diagnosis.State != MachineReady {
		m.notReady = append(m.notReady, MachineStatus{
			Name: name, Node: node, Diagnosis: diagnosis, AtFault: diagnosis.Fault != "",
		})
	}
	if version != "" && !slices.Contains(m.versions, version) {
		m.versions = append(m.versions, version)
	}
}

func (m members) count(states ...MachineState) (n int64) {
	for _, state := range states {
		n += m.byState[state]
	}
	return n
}

func (m members) sorted() []MachineStatus {
	rank := func(m MachineStatus) int { return slices.Index(MachineStates, cmp.Or(m.Fault, m.State)) }
	return slices.SortedFunc(slices.Values(m.notReady), func(a, b MachineStatus) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name))
	})
}

func (m members) has(matches func(MachineStatus) bool) bool {
	return slices.ContainsFunc(m.notReady, matches)
}

// verdict is Degraded if any of them is at fault.
func (m members) verdict() (Verdict, bool) {
	switch {
	case m.has(func(m MachineStatus) bool { return m.Fault == MachineFailing }):
		return Verdict{Degraded, machinesFailing, "a machine cannot be created, or its node never joined"}, true
	case m.has(func(m MachineStatus) bool { return m.AtFault }):
		return Verdict{Degraded, machinesNotReady.Reason, "a machine or a Node that was working is unhealthy"}, true
	default:
		return Verdict{}, false
	}
}

// oldest is when the first of them stopped being Ready.
func (m members) oldest() (cause object.Cause) {
	for _, machine := range m.notReady {
		cause.Since = object.Earliest(cause.Since, machine.Since)
	}
	return cause
}
