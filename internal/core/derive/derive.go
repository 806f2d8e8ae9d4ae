// Package derive is the one way from facts and settings to an outcome. The hooks
// and the commands all take it, and it alone decides what an unreadable kind
// means for each of their outputs. It is pure.
package derive

import (
	"fmt"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

// Outcome is the judgement of whatever was last seen. Its certainties mark what
// is stale or unknown.
type Outcome struct {
	Settings Settings

	Fleet          fleet.Fleet
	FleetCertainty facts.Certainty
	Classes        []class.Class
	ClassCertainty facts.Certainty

	Provisioning provision.Plan

	MCM MCM
	// NeedsCAPI is also set while its pools cannot be seen: they may well exist.
	NeedsCAPI bool

	// UnavailableKinds and MissingEvidence are sorted, and hold "Kind.group".
	UnavailableKinds []string
	MissingEvidence  []string
	// FailingEvidence is the part of MissingEvidence that was not refused.
	FailingEvidence []string

	facts        facts.Facts
	inventory    fleet.Inventory
	poolOmission func() string
}

// From derives the outcome.
func From(known facts.Facts, settings Settings) Outcome {
	inventory := fleet.Inventory{
		Pools:       facts.All[fleet.Pool](known),
		Sets:        facts.All[fleet.MachineSet](known),
		Machines:    facts.All[fleet.Machine](known),
		Controllers: controllers(facts.All[fleet.Controller](known), settings),
		Clusters:    facts.All[fleet.Cluster](known),
		Nodes:       facts.All[fleet.Node](known),
		Autoscalers: facts.All[fleet.Autoscaler](known),
	}
	groups := facts.All[nodegroup.Group](known)
	for _, group := range groups {
		inventory.Groups = append(inventory.Groups, group.Group)
	}
	for _, set := range inventory.Sets {
		if set.Bare != nil {
			inventory.Pools = append(inventory.Pools, *set.Bare)
		}
	}
	assessment := fleet.AssessPools(inventory, settings.MachineNamespace)
	provisioning := provision.Decide(provisioningInput(known, groups, inventory, assessment.Pools, settings))
	inventory.Groups = provisioning.WithEngines()
	outcome := Outcome{
		Settings:       settings,
		Provisioning:   provisioning,
		Fleet:          provisioning.Inform(assessment.Fleet(inventory, provisioning.Orphans)),
		FleetCertainty: known.Certainty(facts.Fleet...),
		Classes:        []class.Class{},
		ClassCertainty: known.Certainty(kinds.ClusterClass),
		MCM:            needOfMCM(known, inventory, settings.MachineNamespace),
		NeedsCAPI:      inventory.NeedsCAPI(),
		facts:          known,
		inventory:      inventory,
	}
	outcome.poolOmission = poolOmission(outcome.Fleet, settings)
	for _, summary := range facts.All[class.Summary](known) {
		outcome.Classes = append(outcome.Classes, summary.Class())
	}
	for _, feed := range known.Feeds() {
		switch status := known[feed].Status; {
		case status.State != facts.Unavailable:
		case !feed.IsEvidence():
			outcome.UnavailableKinds = append(outcome.UnavailableKinds, feed.Kind.String())
			outcome.NeedsCAPI = outcome.NeedsCAPI || feed.Kind.Group == kinds.CAPI && slices.Contains(facts.Pools, feed.Kind)
		case !status.Known:
			outcome.MissingEvidence = slices.Compact(append(outcome.MissingEvidence, feed.Kind.String()))
			if !status.Refused {
				outcome.FailingEvidence = slices.Compact(append(outcome.FailingEvidence, feed.Kind.String()))
			}
		}
	}
	return outcome
}

// Reading is From for a command, which reads the objects that provisioning needs at once. The operator
// reads them in the background instead.
func Reading(known facts.Facts, settings Settings, read func([]object.Ref) []fleet.Referent) Outcome {
	outcome := From(known, settings)
	if needs := outcome.Provisioning.Needs(); len(needs) > 0 {
		return From(known.WithReferents(read(needs)), settings)
	}
	return outcome
}

// controllers picks the engines' Deployments from those that have their names.
func controllers(deployments []fleet.Controller, settings Settings) (picked []fleet.Controller) {
	for _, controller := range deployments {
		switch capi := settings.CAPIController; {
		case controller.Namespace == capi.Namespace && controller.Name == capi.Name:
			controller.Engine = fleet.CAPI
		case controller.Name == module.MCM:
			controller.Engine = fleet.MCM
			ours := controller.Namespace == settings.MachineNamespace && settings.MCM.Mode != External
			if ours && settings.Brake && controller.State == fleet.ScaledToZero {
				controller.State = fleet.EmergencyBrake
			}
		default:
			continue
		}
		picked = append(picked, controller)
	}
	return picked
}

// Within is the outcome of facts that were read in one namespace only. Outside
// machineNamespace no pool belongs to a NodeGroup, and MCM's objects were not seen.
func (o Outcome) Within(namespace string) Outcome {
	if namespace == "" || namespace == o.Settings.MachineNamespace {
		return o
	}
	o.MCM.Doubt = fmt.Errorf("namespace %s was not read", o.Settings.MachineNamespace)
	if groups := kinds.NodeGroup.String(); o.facts.Kind(kinds.NodeGroup).Refused {
		o.UnavailableKinds = slices.DeleteFunc(slices.Clone(o.UnavailableKinds), func(kind string) bool { return kind == groups })
		o.MissingEvidence = slices.Sorted(slices.Values(append([]string{groups}, o.MissingEvidence...)))
	}
	return o
}

// Doubted returns the fleet for an output that is read once and has no last state
// to fall back on. No group or cluster may look well for lack of its sick pools.
func (o Outcome) Doubted() fleet.Fleet {
	doubted := o.Fleet
	if o.facts.Certainty(facts.Pools...) == facts.Current {
		return doubted
	}
	doubt := func(verdict *fleet.Verdict) {
		if verdict.Health != fleet.Failed && verdict.Health != fleet.Degraded {
			*verdict = fleet.Verdict{Health: fleet.Unknown, Reason: "KindUnavailable", Rule: "a kind of pool cannot be read, so it may have pools that are not shown"}
		}
	}
	doubted.NodeGroups, doubted.Clusters = slices.Clone(doubted.NodeGroups), slices.Clone(doubted.Clusters)
	for i := range doubted.NodeGroups {
		doubt(&doubted.NodeGroups[i].Verdict)
	}
	for i := range doubted.Clusters {
		doubt(&doubted.Clusters[i].Verdict)
	}
	return doubted
}

// Notes are about the objects that could not be read in full.
func (o Outcome) Notes() (notes []object.Note) {
	for _, fact := range facts.All[facts.Fact](o.facts) {
		for _, note := range fact.Head().Notes() {
			notes = append(notes, object.Note{Object: fact.Head().Ref, Message: note})
		}
	}
	return notes
}
