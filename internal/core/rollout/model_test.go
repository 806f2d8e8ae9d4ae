package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/test/fixture"
)

func isBad(class string) bool { return !strings.HasPrefix(class, "good") && class != "first" }

// model plays random events on a world, and checks each write.
type model struct {
	*world
	t      *rapid.T
	atOnce int
}

func TestAnySequenceOfEventsKeepsThePromises(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		count := rapid.Int64Range(0, 3)
		m := &model{t: t, atOnce: rapid.IntRange(1, 3).Draw(t, "zonesAtOnce")}
		m.world = newWorld(fmt.Sprintf("spec: {rollout: {zonesAtOnce: %d, onFailure: %s}, disruptions: {approvalMode: %s}}", m.atOnce,
			pick(t, "Revert", "Revert", "Halt"), pick(t, "Automatic", "Automatic", "Manual")), count.Draw(t, "a"), count.Draw(t, "b"), count.Draw(t, "c"))
		m.written = m.check
		for range rapid.IntRange(1, 30).Draw(t, "events") {
			m.event()
			m.pass(rapid.SampledFrom([]int{0, 1, 1, 2, 5, 12, 30}).Draw(t, "minutes"))
		}
		m.settle()
	})
}

func pick(t *rapid.T, words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }

func (m *model) event() {
	revision := m.decide().Status.Revision
	switch pick(m.t, "edit", "edit", "edit", "scale", "controller", "drains", "operator", "blind", "pause", "approve", "retry", "skip", "abort", "restart") {
	case "edit":
		m.ask(pick(m.t, "first", "good1", "good2", "refused", "hung", "dying"))
	case "scale":
		m.pools[rapid.IntRange(0, 2).Draw(m.t, "zone")].desired = rapid.Int64Range(0, 3).Draw(m.t, "count")
	case "controller":
		m.controllerDown = !m.controllerDown
	case "drains":
		m.drainsBlocked = !m.drainsBlocked
	case "operator":
		m.operatorDown, m.watched = !m.operatorDown, m.now
	case "blind":
		m.unseen = !m.unseen
	case "pause":
		m.annotate(nodegroup.PausedAnnotation, pick(m.t, "true", "false", "false"))
	case "approve":
		m.annotate(nodegroup.ApprovedAnnotation, revision)
	case "retry":
		m.retry()
	case "skip":
		m.annotate(nodegroup.SkipAnnotation, pick(m.t, "a", "b", "c"))
	case "abort":
		m.annotate(nodegroup.AbortAnnotation, revision)
	case "restart":
		m.annotate(nodegroup.RestartAnnotation, m.now.Format(time.RFC3339))
	}
}

func (m *model) retry() {
	m.annotate(nodegroup.RetryAnnotation, m.now.String())
	m.annotate(nodegroup.SkipAnnotation, "")
	m.annotate(nodegroup.AbortAnnotation, "")
}

func disturbed(p *pool) bool {
	record := fleet.ReadRolloutRecord(p.record)
	return record != nil && (record.Phase.InProgress() || record.Failure != nil && record.Failure.Halted)
}

func (m *model) check(p *pool, step rollout.Step, decision rollout.Decision) {
	moves, skipped := step.Spec.Class != p.spec.Class || step.Spec.Restart != p.spec.Restart, m.group.Requests.Skipped()
	others := slices.DeleteFunc(slices.Clone(m.pools), func(other *pool) bool {
		return other == p || !disturbed(other) || slices.Contains(skipped, other.spec.Zone)
	})
	forward, failure := moves && step.Record.Phase != fleet.PhaseReverting, step.Record.Failure
	switch {
	case moves && slices.Contains(skipped, p.spec.Zone):
		m.t.Fatalf("the skipped zone %s is changed", p.spec.Zone)
	case moves && !disturbed(p) && len(p.machines) > 0 && len(others) >= m.atOnce:
		m.t.Fatalf("zone %s is disturbed beside %d others", p.spec.Zone, len(others))
	case forward && rollout.HasFailed(decision.Status):
		m.t.Fatalf("zone %s gets a revision that has failed: %+v", p.spec.Zone, decision.Status)
	case forward && !disturbed(p) && (m.group.Requests.Paused() ||
		m.group.Spec.Disruptions.Manual() && m.group.Requests.Approved != decision.Status.Revision):
		m.t.Fatalf("zone %s starts past a pause, or with no approval", p.spec.Zone)
	case failure != nil && failure.Reason != rollout.Aborted && !isBad(p.spec.Class.Name) && !strings.Contains(p.record, `"failure"`):
		m.t.Fatalf("the good class %s has failed in zone %s: %s", p.spec.Class.Name, p.spec.Zone, failure.Message)
	case step.Record.LastGood != nil && slices.Contains([]string{"refused", "hung"}, step.Record.LastGood.Class.Name):
		m.t.Fatalf("a class that never ran is the last good one of zone %s", p.spec.Zone)
	}
}

// settle ends every fault. Any revision must then end, and a good one must reach every zone.
func (m *model) settle() {
	m.controllerDown, m.drainsBlocked, m.operatorDown, m.unseen = false, false, false, false
	m.annotate(nodegroup.PausedAnnotation, "false")
	run := func() fleet.Phase {
		m.annotate(nodegroup.ApprovedAnnotation, m.decide().Status.Revision)
		m.pass(130)
		m.written = func(p *pool, _ rollout.Step, _ rollout.Decision) {
			m.t.Fatalf("zone %s is still written: %s", p.spec.Zone, m)
		}
		m.pass(30)
		m.written = m.check
		return m.decide().Status.Phase
	}
	if phase := run(); phase != fleet.PhaseDone && phase != fleet.PhaseFailed {
		m.t.Fatalf("it has not ended: %s: %+v", m, m.decide().Status)
	}
	m.retry()
	m.ask("good3")
	if run(); m.String() != "Done: Done/good3 Done/good3 Done/good3" {
		m.t.Fatalf("a good class has not reached every zone: %s", m)
	}
}
