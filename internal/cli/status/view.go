// Package status shows the fleet to people and to CI, by the same derivation as
// the hooks.
package status

import (
	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// View is the selected part of the fleet.
type View struct {
	fleet.Fleet
	Classes []class.Class `json:"clusterClasses"`
	// MCM is about the whole cluster, whatever is selected.
	MCM              MCM      `json:"machineControllerManager"`
	UnavailableKinds []string `json:"unavailableKinds,omitempty"`
	MissingEvidence  []string `json:"missingEvidence,omitempty"`
	// Operator is set while the one that should look after the NodeGroups is down.
	Operator *command.Outage `json:"operatorDown,omitempty"`

	// Notes are about the objects that could not be read in full.
	Notes []object.Note `json:"-"`
	state apiserver.State
	// context is empty unless there are several. failure says why it was not read.
	context string
	failure error
	// refusal says why groups are not provisioned, although the settings ask for it.
	refusal error
	// failingEvidence could not be read this time, although it may be.
	failingEvidence []string
	// missingTemplates are those of each class that were looked for, and not found.
	missingTemplates map[object.Ref][]string
}

// Build judges the whole state, then narrows it, so that a selection changes no verdict.
func Build(state apiserver.State, outcome derive.Outcome, selection Selection, context string) View {
	view := View{
		Fleet: outcome.Doubted(), Classes: outcome.Classes, MCM: showMCM(outcome), Notes: outcome.Notes(), state: state,
		refusal:          outcome.Provisioning.Refusal,
		UnavailableKinds: outcome.UnavailableKinds, MissingEvidence: outcome.MissingEvidence,
		failingEvidence: outcome.FailingEvidence,
	}
	view.narrow(selection, outcome.Settings.MachineNamespace)
	view.tag(context)
	return view
}

func (v *View) tag(context string) {
	for _, item := range v.Items() {
		*item.tags = fleet.Tags{Context: context, Labels: v.state.Labels[item.Ref]}
	}
}

// Unhealthy leaves out what is Healthy, but for an orphaned pool. The totals still count it.
func (v View) Unhealthy() View {
	v.keep(func(i Item) bool { return i.Verdict.Health != fleet.Healthy || i.Pool != nil && i.Pool.Orphaned })
	return v
}

func classRef(c class.Class) object.Ref {
	return object.Ref{
		Group: kinds.ClusterClass.Group, Kind: kinds.ClusterClass.Name, Namespace: c.Namespace, Name: c.Name,
	}
}
