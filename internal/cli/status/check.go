package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// gate says what does not pass.
type gate struct {
	fails func(fleet.Health) bool
	// stuckAfter is 0 if work may take any time.
	stuckAfter time.Duration
}

var neverStuck = []string{fleet.AwaitingManualUpdate, fleet.RolloutWaiting, fleet.RolloutSoaking}

func (g gate) timed(item Item) bool {
	verdict := item.Verdict
	return g.stuckAfter > 0 && (verdict.Health == fleet.Deleting ||
		verdict.Health == fleet.Progressing && !slices.Contains(neverStuck, verdict.Reason))
}

// stuck goes by the objects' own timestamps.
func (g gate) stuck(item Item) bool {
	since := item.Evidence.Since
	return g.timed(item) && !since.IsZero() && time.Since(since) > g.stuckAfter
}

// untimed warns of the items that have no timestamp, and so are never stuck.
func (g gate) untimed(seen snapshot) (warnings []string) {
	for _, item := range seen.items {
		if g.timed(item) && item.Evidence.Since.IsZero() {
			warnings = append(warnings, fmt.Sprintf("%s is %s, and nothing tells since when, "+
				"so --stuck-after passes it", item, item.Verdict.Health))
		}
	}
	return warnings
}

// objection says why the items do not pass, or is empty if they do. No items do
// not pass, and none do while a kind could not be read.
func (g gate) objection(seen snapshot) string {
	var objections, failing []string
	for _, l := range seen.looks {
		if l.view.Operator != nil && restsOnOperator(seen) {
			objections = append(objections, inContext(l.view.context)+l.view.Operator.String())
		}
		if kinds := slices.Concat(l.view.UnavailableKinds, l.view.failingEvidence); len(kinds) > 0 {
			objections = append(objections, inContext(l.view.context)+"cannot read "+strings.Join(kinds, ", "))
		} else if l.view.failure != nil {
			objections = append(objections, inContext(l.view.context)+l.view.failure.Error())
		}
	}
	if len(seen.unmet) > 0 {
		objections = append(objections, text.Some(seen.unmet))
	} else if len(seen.items) == 0 {
		objections = append(objections, "no group, pool or class matches")
	}
	if absent := slices.Concat(seen.unclustered, seen.unnamed); len(absent) > 0 {
		objections = append(objections, "nothing is named "+text.Some(absent))
	}
	for _, item := range seen.items {
		verdict := fmt.Sprintf("%s is %s (%s)", item, item.Verdict.Health, item.Verdict.Reason)
		if g.stuck(item) {
			failing = append(failing, verdict+", and has been for "+age(item.Evidence.Since))
		} else if g.fails(item.Verdict.Health) {
			failing = append(failing, verdict)
		}
	}
	if len(failing) > 0 {
		objections = append(objections, text.Some(failing))
	}
	return strings.Join(objections, "; ")
}

func (g gate) anyStuck(seen snapshot) bool { return slices.ContainsFunc(seen.items, g.stuck) }

// rolloutFailed is false until the cluster has the expected files, since those may be the cure.
func rolloutFailed(seen snapshot) bool {
	return slices.ContainsFunc(seen.items, func(item Item) bool {
		return item.Verdict.Reason == fleet.RolloutFailed && !slices.ContainsFunc(seen.looks, func(l look) bool {
			return l.expectation.Unmet[item.Ref] != ""
		})
	})
}

func restsOnOperator(seen snapshot) bool {
	return slices.ContainsFunc(seen.items, func(item Item) bool { return item.Group != nil })
}

// needsPerson reports whether there is a fault that waiting will not end. The files that are expected may be its
// cure, and a rollout that is under way has a deadline of its own.
func needsPerson(seen snapshot) bool {
	// An operator that is being upgraded is away for a moment.
	const restart = time.Minute
	rolling := map[string]bool{}
	for _, l := range seen.looks {
		if down := l.view.Operator; down != nil && !down.Since.IsZero() && time.Since(down.Since) > restart &&
			restsOnOperator(seen) {
			return true
		}
		for _, group := range l.view.NodeGroups {
			rolling[group.Name] = group.Rollout != nil && group.Rollout.Phase.InProgress()
		}
	}
	return len(seen.unmet) == 0 && slices.ContainsFunc(seen.items, func(item Item) bool {
		switch {
		case rolling[item.group().Name] || item.Group != nil && rolling[item.Ref.Name]:
			return false
		// Cluster API's topology fails for as long as a MachinePool lists a Node that has just been replaced.
		case item.Verdict.Reason == capi.TopologyFailed:
			return !hasProgressingPool(seen, item.Ref)
		case item.Verdict.Health == fleet.Failed:
			return item.Verdict.Reason != provision.VersionSkew
		}
		machines := item.Evidence.Machines
		for _, l := range seen.looks {
			for _, pool := range l.view.Pools {
				if item.Group != nil && pool.NodeGroup == item.Ref.Name && !pool.Orphaned {
					machines = slices.Concat(machines, pool.Machines)
				}
			}
		}
		return item.Verdict.Reason == fleet.TemplateMissing || slices.ContainsFunc(machines,
			func(m fleet.MachineStatus) bool {
				return m.State == fleet.MachineFailing || m.Outlook == fleet.RepairNone
			})
	})
}

func hasProgressingPool(seen snapshot, cluster object.Ref) bool {
	return slices.ContainsFunc(seen.looks, func(l look) bool {
		return slices.ContainsFunc(l.view.Pools, func(pool fleet.PoolStatus) bool {
			return pool.Namespace == cluster.Namespace && pool.Cluster == cluster.Name &&
				pool.Health == fleet.Progressing
		})
	})
}
