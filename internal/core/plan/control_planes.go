package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// planeEdit is a change to one control plane, whether a file or a topology makes it.
type planeEdit struct {
	row           Change
	before, after *unstructured.Unstructured
	causes        effect.Causes
	paused        bool
	rounds        int64
	readiness     readiness
}

// replicasOf is 0 for a control plane that has no machines of its own.
func replicasOf(plane *unstructured.Unstructured) int64 {
	read := capi.ReadControlPlane(plane)
	rules, known := capi.PlaneRulesOf(plane.GetKind())
	if rules.Managed || !known && read.Template.Name == "" && read.Replicas == nil {
		return 0
	}
	return ptr.Deref(read.Replicas, 1)
}

func (e planeEdit) judge() []Change {
	from, to := replicasOf(e.before), replicasOf(e.after)
	doubtRepairs(e.causes, e.readiness)
	changes := slices.Concat(e.row.scale(from, to, ""), e.row.besideReplacing(e.causes, from))
	why, machines := text.Some(e.causes[effect.Replaces]), from
	if why == "" {
		return changes
	}
	if !slices.ContainsFunc(e.causes[effect.Replaces],
		func(cause string) bool { return !strings.Contains(cause, ".initConfiguration.") }) {
		why, machines = why+", which replaces the cluster's first machine if that is still there", 1
	}
	if e.paused {
		why += "; it begins when the pause ends"
	}
	return append(changes, e.row.rollInRounds(machines, e.rounds, why)...)
}

// controlPlanes plans those that the files change, and those whose pause they end.
func (p *planner) controlPlanes() (changes []Change) {
	for ref, after := range p.after {
		if !capi.IsControlPlane(ref) || p.Unread[ref] != nil || p.gone[ref] != "" {
			continue
		}
		row, before, cluster := p.rowFor(ref), p.before[ref], p.clusterOf[ref]
		if before == nil {
			changes = append(changes, row.with(Create, replicasOf(after), "it does not exist yet")...)
			continue
		}
		isPaused := paused(after) || pausesAll(p.after[cluster])
		resumes := !isPaused && (paused(before) || pausesAll(p.before[cluster]))
		if rules, _ := capi.PlaneRulesOf(ref.Kind); resumes && !rules.Managed &&
			!capi.ReadControlPlane(before).Settled {
			changes = append(changes, row.with(Unknown, replicasOf(before), pauseEnds)...)
		}
		if p.changed[ref] {
			changes = append(changes,
				p.controlPlane(planeEdit{row: row, before: before, after: after, paused: isPaused})...)
		}
	}
	return changes
}

const pauseEnds = "its pause ends, which carries out whatever has changed meanwhile"

func (p *planner) controlPlane(edit planeEdit) []Change {
	differences := p.differences(object.RefOf(edit.after))
	doubt := open(differences)
	if _, ofTopology := edit.before.GetLabels()[capi.OwnedLabel]; ofTopology {
		doubt = "its Cluster's topology makes it, and would undo the change; change the Cluster or its class"
	} else if edit.before.GetAPIVersion() != edit.after.GetAPIVersion() {
		doubt = "its apiVersion changes, and only its provider can convert it"
	}
	if doubt != "" {
		return edit.row.with(Unknown, replicasOf(edit.before), "%s", doubt)
	}
	edit.causes = capi.PlaneCauses(edit.before, edit.after, differences)
	edit.readiness = p.readiness(object.RefOf(edit.after))
	edit.causes.Add(effect.StartsRepair, releases(p.content(object.RefOf(edit.after)))...)
	if changes := edit.judge(); len(changes) > 0 {
		return changes
	}
	return edit.row.with(Update, 0, "%s", some(differences))
}
