// Package derive is the one way from facts and settings to an outcome. The hooks
// and the commands all take it, and it alone decides what an unreadable kind
// means for each of their outputs. It is pure.
package derive

import (
	"fmt"
	"maps"
	"slices"
	"time"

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

	Unread

	facts        facts.Facts
	inventory    fleet.Inventory
	poolOmission func() string
}

// From derives the outcome.
func From(known facts.Facts, settings Settings, now time.Time) Outcome {
	inventory := fleet.Inventory{
		Groups:       groupsOf(known, settings),
		Pools:        facts.All[fleet.Pool](known),
		Sets:         facts.All[fleet.MachineSet](known),
		Machines:     facts.All[fleet.Machine](known),
		Controllers:  controllers(facts.All[fleet.Controller](known), settings),
		Clusters:     facts.All[fleet.Cluster](known),
		Nodes:        facts.All[fleet.Node](known),
		Autoscalers:  facts.All[fleet.Autoscaler](known),
		HealthChecks: facts.All[fleet.HealthCheck](known),
	}
	// A kind has an API version only if it was read from a cluster. Files prove nothing by lacking health checks.
	checks := known.Kind(kinds.HealthCheck)
	inventory.Live = known.Kind(kinds.CAPIMachineDeployment).Version != ""
	inventory.ChecksKnown = checks.State == facts.Synced && (checks.Version != "" || len(checks.Items) > 0)
	if len(known[facts.Referents].Items) > 0 {
		inventory.Lost = provision.LostTemplates(facts.All[fleet.Referent](known), facts.All[nodegroup.Group](known),
			settings.MachineNamespace)
	}
	for _, set := range inventory.Sets {
		if set.Bare != nil {
			inventory.Pools = append(inventory.Pools, *set.Bare)
		}
	}
	assessment := fleet.AssessPools(inventory, settings.MachineNamespace)
	provisioning := provision.Decide(provisioningInput(known, inventory, assessment.Pools, settings, now))
	outcome := Outcome{
		Settings:       settings,
		Provisioning:   provisioning,
		Fleet:          provisioning.Inform(assessment.Fleet(inventory, provisioning.Orphans)),
		FleetCertainty: known.Certainty(facts.Fleet...),
		Classes:        classesOf(known),
		ClassCertainty: known.Certainty(kinds.ClusterClass),
		MCM:            NeedOfMCM(known, settings),
		NeedsCAPI: inventory.NeedsCAPI() || known.Kind(kinds.CAPIMachineDeployment).State == facts.Unavailable ||
			known.Kind(kinds.CAPIMachinePool).State == facts.Unavailable,
		Unread:    UnreadOf(known),
		facts:     known,
		inventory: inventory,
	}
	outcome.poolOmission = poolOmission(outcome.Fleet, settings)
	return outcome
}

func classesOf(known facts.Facts) []class.Class {
	classes := []class.Class{}
	for _, summary := range facts.All[class.Summary](known) {
		classes = append(classes, summary.Class())
	}
	return classes
}

// Reading is From for a command, which reads the objects that provisioning needs at once, and any more that it
// names. The operator reads them in the background instead.
func Reading(
	known facts.Facts, settings Settings, now time.Time, read func([]object.Ref) []fleet.Referent, more ...object.Ref,
) Outcome {
	outcome, answers := From(known, settings, now), map[object.Ref]fleet.Referent{}
	// A pool that is about to be adopted has templates of its own, which only its answer tells of.
	for range 2 {
		needs := slices.DeleteFunc(slices.Concat(outcome.Provisioning.Needs(), more), func(ref object.Ref) bool {
			_, answered := answers[ref]
			return answered
		})
		if slices.SortFunc(needs, object.Compare); len(needs) == 0 {
			break
		}
		for _, answer := range read(slices.Compact(needs)) {
			answers[answer.Ref] = answer
		}
		outcome = From(known.WithReferents(slices.Collect(maps.Values(answers))), settings, now)
	}
	return outcome
}

// Templates lists those that the pools make machines from. The operator reads only those of its groups' pools.
func Templates(known facts.Facts) (refs []object.Ref) {
	for _, pool := range facts.All[fleet.Pool](known) {
		if pool.Kind == fleet.MachineDeployment && !pool.Deleting {
			refs = append(refs, pool.Wants()...)
		}
	}
	return slices.DeleteFunc(refs, func(ref object.Ref) bool { return !fleet.IsTemplateKind(ref.GroupKind()) })
}

// groupsOf gives each group that the operator provisions the engine of its class.
func groupsOf(known facts.Facts, settings Settings) (groups []fleet.Group) {
	provisions := settings.Provisioning.Enabled && settings.Provisioning.Refusal(definitionOf(known)) == nil
	all := facts.All[nodegroup.Group](known)
	groups = slices.Grow(groups, len(all))
	for _, group := range all {
		if provisions {
			group.Group = group.Provisioned()
		}
		groups = append(groups, group.Group)
	}
	return groups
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
		o.UnavailableKinds = slices.DeleteFunc(slices.Clone(o.UnavailableKinds), func(kind string) bool {
			return kind == groups
		})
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
			*verdict = fleet.Verdict{
				Health: fleet.Unknown, Reason: "KindUnavailable",
				Rule: "a kind of pool cannot be read, so it may have pools that are not shown",
			}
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
