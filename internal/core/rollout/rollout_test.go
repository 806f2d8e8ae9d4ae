package rollout_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

const (
	allDone     = "Done: Done/next Done/next Done/next"
	allWaiting  = "Waiting: Waiting/first Waiting/first Waiting/first"
	firstRolls  = "Rolling: Rolling/next Waiting/first Waiting/first"
	firstFailed = "Failed: Failed/first Waiting/first Waiting/first"
)

func TestAGoodChangeGoesThroughTheZonesInOrder(t *testing.T) {
	w := newWorld("{}", 2, 2, 2)
	w.ask("next")
	NewWithT(t).Expect(w.story(60)).To(HaveExactElements(
		firstRolls, "Soaking: Soaking/next Waiting/first Waiting/first",
		"Rolling: Done/next Rolling/next Waiting/first", "Soaking: Done/next Soaking/next Waiting/first",
		"Rolling: Done/next Done/next Rolling/next", "Soaking: Done/next Done/next Soaking/next", allDone))
}

func TestABadChangeStopsInTheFirstZoneAndReverts(t *testing.T) {
	for class, cause := range map[string]string{"refused": "no such image", "hung": "was Booting", "dying": "the kubelet is silent"} {
		g, w := NewWithT(t), newWorld("{}", 1, 2, 2)
		w.ask(class)
		g.Expect(w.story(90)).To(And(HaveEach(HaveSuffix("Waiting/first Waiting/first")), ContainElement(HavePrefix("Reverting"))), class)
		g.Expect(w.String()).To(Equal(firstFailed))
		g.Expect(w.decide().Status.Message).To(MatchRegexp(`in zone a, .* machine m\d+ .*` + cause))
		g.Expect(w.decide().Wake).To(BeZero())
		w.ask("first")
		g.Expect(w.story(5)).To(HaveExactElements("Done: Done/first Done/first Done/first"))
	}
}

func TestAFailureHaltsIfThatIsAskedOrThereIsNoWayBack(t *testing.T) {
	for why, w := range map[string]*world{
		"onFailure is Halt":     newWorld("spec: {rollout: {onFailure: Halt}}", 2, 2, 2),
		"no last good template": newWorld("spec: {cloudInstances: {classReference: {name: hung}}}", 2, 2, 2),
		"no longer exists":      newWorld("{}", 2, 2, 2),
	} {
		if why == "no longer exists" {
			w.gone = []string{"first"}
		}
		w.ask("refused")
		w.pass(60)
		g := NewWithT(t)
		g.Expect(w.String()).To(HavePrefix("Failed: Failed/refused Waiting/"))
		g.Expect(w.decide().Status.Zones[0].Message).To(ContainSubstring(why))
		w.ask("next")
		g.Expect(w.story(90)).To(And(ContainElement(HavePrefix("Rolling: Rolling/next Waiting")), ContainElement(allDone)))
	}
}

func TestTheOrderOfZones(t *testing.T) {
	g, w := NewWithT(t), newWorld("{}", 0, 2, 2)
	w.pools[2].machines[0].Diagnosis = fleet.Diagnosis{State: fleet.MachineUnhealthy, Fault: fleet.MachineUnhealthy}
	w.ask("next")
	g.Expect(w.decide().Order).To(HaveExactElements("c", "b", "a"))
	w.pass(60)
	g.Expect(w.String()).To(Equal(allDone))
	g.Expect(fleet.ReadRolloutRecord(w.pools[0].record).LastGood).To(BeNil(), "no machine has run it")
}

func TestAZoneThatEmptiesProvesNothingAndGoesBackWithTheFailure(t *testing.T) {
	w := newWorld("{}", 1, 1, 1)
	w.ask("hung")
	w.pass(3)
	w.pools[0].desired = 0
	w.pass(60)
	NewWithT(t).Expect(w.String()).To(Equal("Failed: Waiting/first Failed/first Waiting/first"))
}

func TestTheClockStopsWhileTheTemplateCannotBeAtFault(t *testing.T) {
	for why, flag := range map[string]func(*world) *bool{
		"controller is down": func(w *world) *bool { return &w.controllerDown },
		"is being drained":   func(w *world) *bool { return &w.drainsBlocked },
		"cannot be read":     func(w *world) *bool { return &w.unseen },
	} {
		g, w := NewWithT(t), newWorld("{}", 2, 2, 2)
		w.ask("next")
		w.pass(1)
		*flag(w) = true
		g.Expect(w.story(120)).To(HaveExactElements(firstRolls), why)
		g.Expect(w.decide().Status.Message).To(ContainSubstring(why))
		*flag(w) = false
		g.Expect(w.story(60)).To(And(ContainElement(allDone), Not(ContainElement(ContainSubstring("Revert")))))
	}
}

func TestASoakCountsOnlyWhatWasSeenHealthy(t *testing.T) {
	for name, interrupt := range map[string]func(*world){
		"a restart": func(w *world) { w.watched = w.now },
		"blindness": func(w *world) { w.unseen = true; w.operate(); w.unseen = false },
		"a dead Node": func(w *world) {
			machine := &w.pools[0].machines[0]
			machine.Diagnosis = fleet.Diagnosis{State: fleet.MachineUnhealthy, Fault: fleet.MachineUnhealthy}
			w.operate()
			machine.Diagnosis = fleet.Diagnosis{State: fleet.MachineReady}
		},
	} {
		g, w := NewWithT(t), newWorld("spec: {rollout: {soak: 1h}}", 1, 1, 1)
		w.ask("next")
		w.pass(50)
		interrupt(w)
		w.pass(59)
		g.Expect(w.String()).To(HavePrefix("Soaking: Soaking"), name)
		g.Expect(w.decide().Wake).To(Equal(w.now.Add(time.Minute)))
		w.pass(1)
		g.Expect(w.String()).To(HavePrefix("Rolling: Done"), name)
	}
}

func TestABusyAutoscalerFailsNoSoak(t *testing.T) {
	w := newWorld("spec: {cloudInstances: {maxPerZone: 200}}", 1, 1, 1)
	w.ask("next")
	w.pass(5)
	for range 60 {
		w.pools[0].desired++
		w.pass(1)
	}
	NewWithT(t).Expect(w.story(60)).To(And(ContainElement(allDone), Not(ContainElement(ContainSubstring("Revert")))))
}

func TestWhatHoldsAZoneFromStartingHoldsNoRevert(t *testing.T) {
	for reason, test := range map[string]struct{ shut, open func(*world) }{
		rollout.Paused: {
			func(w *world) { w.annotate(nodegroup.PausedAnnotation, "true") }, func(w *world) { w.annotate(nodegroup.PausedAnnotation, "false") },
		},
		rollout.AwaitingApproval: {
			func(w *world) {
				w.edit("spec: {disruptions: {approvalMode: Manual}}")
				w.annotate(nodegroup.ApprovedAnnotation, "")
			},
			func(w *world) { w.annotate(nodegroup.ApprovedAnnotation, w.decide().Status.Revision) },
		},
		"AwaitingWindow": {
			func(w *world) {
				w.edit(`spec: {disruptions: {automatic: {windows: [{from: "22:00", to: "04:00", days: [Mon]}]}}}`)
			},
			func(w *world) { w.now = w.decide().Wake.Add(4*time.Hour - time.Minute) },
		},
		"AwaitingGroup": {func(w *world) { w.awaited = []string{"db"} }, func(w *world) { w.awaited = nil }},
	} {
		g, w := NewWithT(t), newWorld("{}", 2, 2, 2)
		test.shut(w)
		w.ask("hung")
		g.Expect(w.story(30)).To(HaveExactElements(allWaiting), reason)
		g.Expect(w.decide().Status.Reason).To(Equal(reason))
		test.open(w)
		w.pass(1)
		test.shut(w)
		g.Expect(w.story(40)).To(ContainElement(firstFailed), reason)
	}
}

func TestAnApprovalIsForOneRevision(t *testing.T) {
	w := newWorld("spec: {disruptions: {approvalMode: Manual}}", 1, 1, 1)
	w.ask("other")
	w.annotate(nodegroup.ApprovedAnnotation, w.decide().Status.Revision)
	w.ask("next")
	NewWithT(t).Expect(w.story(10)).To(HaveExactElements(allWaiting))
}

func TestAnotherFailureDomainIsAnotherRevision(t *testing.T) {
	const onClusterAPI = `spec: {cloudInstances: {classReference: {kind: CloudMachineTemplate},
  capi: {clusterName: main, version: v1.34.1, bootstrap: {kind: BootTemplate, name: workers}}}}`
	for _, domain := range []string{"other", "''"} {
		g, w := NewWithT(t), newWorld(onClusterAPI, 1, 1, 1)
		w.edit("spec: {disruptions: {approvalMode: Manual}}")
		w.ask("refused")
		w.annotate(nodegroup.ApprovedAnnotation, w.decide().Status.Revision)
		w.pass(60)
		g.Expect(w.String()).To(Equal(firstFailed))

		// Neither the failure nor the approval is that of the new revision.
		w.edit("spec: {cloudInstances: {capi: {failureDomains: {a: " + domain + "}}}}")
		g.Expect(w.story(10)).To(HaveExactElements(allWaiting))
		g.Expect(w.decide().Status.Reason).To(Equal(rollout.AwaitingApproval))
		w.annotate(nodegroup.ApprovedAnnotation, w.decide().Status.Revision)
		g.Expect(w.story(2)).To(HaveExactElements("Rolling: Rolling/refused Waiting/first Waiting/first"))
	}
}

func TestARevertNamesTheMachineThatItWaitsFor(t *testing.T) {
	w := newWorld("{}", 1, 1, 1)
	w.ask("refused")
	w.drainsBlocked = true
	w.pass(60)
	NewWithT(t).Expect(w.decide().Status.Zones[0].Message).To(MatchRegexp(`going back .* \(node-manager status m\d+ says`))
}

func TestASecondEditStartsAtTheZoneInProgress(t *testing.T) {
	g, w := NewWithT(t), newWorld("{}", 1, 1, 1)
	w.ask("next")
	w.pass(10)
	g.Expect(w.String()).To(Equal("Rolling: Done/next Rolling/next Waiting/first"))
	w.ask("hung")
	w.pass(60)
	g.Expect(w.String()).To(Equal("Failed: Waiting/next Failed/first Waiting/first"))
	untouched := w.pools[2].machines[0].Name
	w.ask("first")
	w.pass(30)
	g.Expect(w.String()).To(Equal("Done: Done/first Done/first Done/first"))
	g.Expect(w.pools[2].machines).To(ConsistOf(HaveField("Name", untouched)))

	g.Expect(w.history()).To(HaveExactElements(
		outcome("Superseded", "from first to next", "a", "b"), outcome("Failed", "to hung", "b"), outcome("Done", "to first", "a")))
}

func TestAbortRetryAndSkip(t *testing.T) {
	g, w := NewWithT(t), newWorld("{}", 1, 1, 1)
	w.ask("next")
	w.pass(18)
	g.Expect(w.String()).To(HaveSuffix("Done/next Done/next Rolling/next"))
	w.annotate(nodegroup.AbortAnnotation, w.decide().Status.Revision)
	g.Expect(w.story(30)).To(HaveExactElements("Reverting: Done/next Done/next Reverting/first", "Reverting: Done/next Reverting/first Failed/first",
		"Reverting: Reverting/first Failed/first Failed/first", "Failed: Failed/first Failed/first Failed/first"))

	w.annotate(nodegroup.AbortAnnotation, "")
	g.Expect(w.story(5)).To(HaveEach(HavePrefix("Failed")))
	w.annotate(nodegroup.RetryAnnotation, "1")
	w.annotate(nodegroup.SkipAnnotation, "b")
	w.pass(60)
	g.Expect(w.String()).To(Equal("Done: Done/next Waiting/first Done/next"))
	g.Expect(w.decide().Status.Message).To(ContainSubstring("zone b is skipped"))
	w.annotate(nodegroup.SkipAnnotation, "")
	g.Expect(w.story(30)).To(ContainElement(allDone))
}

func TestARestartReplacesEachMachineOnceAlsoIfItsAnnotationIsLost(t *testing.T) {
	g, w := NewWithT(t), newWorld("{}", 1, 2, 3)
	w.annotate(nodegroup.RestartAnnotation, w.now.Add(time.Hour).Format(time.RFC3339))
	g.Expect(w.story(60)).To(HaveExactElements(allWaiting))
	w.pass(60)
	w.annotate(nodegroup.RestartAnnotation, "")
	g.Expect(w.story(30)).To(HaveExactElements("Done: Done/first Done/first Done/first"))
	g.Expect(w.made).To(Equal(12))
}

func TestOnlyATaintThatEvictsWaitsForItsTurn(t *testing.T) {
	g, w := NewWithT(t), newWorld("spec: {nodeTemplate: {taints: [{key: team, effect: NoSchedule}]}}", 1, 1, 1)
	w.edit("spec: {nodeTemplate: {labels: {a: b}, taints: [{key: team, effect: NoExecute}, {key: other, effect: NoSchedule}]}}")
	w.pass(2)
	soft := func(key string) fleet.Taint { return fleet.Taint{Key: key, Effect: "NoSchedule"} }
	g.Expect(w.pools[0].spec.Node.Taints).To(Equal(w.group.Spec.Node.Taints))
	g.Expect(w.pools[2].spec.Node).To(And(HaveField("Labels", HaveKey("a")), HaveField("Taints", ConsistOf(soft("team"), soft("other")))))
	w.pass(30)
	g.Expect(w.pools[2].spec.Node.Taints).To(Equal(w.group.Spec.Node.Taints))
	g.Expect(w.made).To(Equal(3))
}

func TestARecordThatAnOlderReleaseHasOutdatedIsNotFollowed(t *testing.T) {
	w := newWorld("{}", 2, 2, 2)
	w.ask("next")
	w.operatorDown = true
	for _, p := range w.pools {
		p.spec.Class.Name = "next"
	}
	w.pass(2)
	w.operatorDown = false
	NewWithT(t).Expect(w.story(30)).To(HaveExactElements(
		"Rolling: Rolling/next Rolling/next Rolling/next", "Soaking: Soaking/next Soaking/next Soaking/next", allDone))
}

func TestANewZoneDoesNotGetATemplateThatHasFailed(t *testing.T) {
	w := newWorld("{}", 1, 1, 1)
	w.ask("refused")
	w.pass(40)
	wanted := w.decide().Steps[0].Final
	wanted.Zone = "d"
	NewWithT(t).Expect(w.decide().Create(wanted, nil).Class.Name).To(Equal("first"))
}

func TestAZoneThatEmptiesWhileItIsFailingStopsTheRollout(t *testing.T) {
	g, w := NewWithT(t), newWorld("{}", 1, 1, 1)
	w.ask("refused")
	w.pass(5)
	w.pools[0].desired = 0
	g.Expect(w.story(60)).To(HaveEach(HaveSuffix("Waiting/first Waiting/first")))
	g.Expect(w.String()).To(Equal(firstFailed))
	g.Expect(w.decide().Status.Message).To(MatchRegexp("scaled to zero while it was failing: .*no such image"))
}

func TestANewGroupSaysWhatBecomesOfItsFirstMachines(t *testing.T) {
	for class, reason := range map[string]string{"first": "Done", "hung": rollout.FirstMachinesPending, "refused": rollout.FirstMachinesFailing} {
		w := newWorld("spec: {cloudInstances: {classReference: {name: "+class+"}}}", 1, 1, 0)
		NewWithT(t).Expect(w.decide().Status.Reason).To(Equal(reason), class)
	}
}

func TestAZoneThatWasAddedWithABadChangeGoesBackWithTheOthers(t *testing.T) {
	w := newWorld("spec: {cloudInstances: {zones: [a, b]}}", 1, 1)
	w.edit("spec: {cloudInstances: {zones: [a, b, c], classReference: {name: refused}}}")
	w.pools = append(w.pools, &pool{spec: engine.Pools(w.group)[2], desired: 1, sets: map[string]fleet.PoolTemplate{}})
	w.pass(60)
	NewWithT(t).Expect(w.String()).To(Equal(firstFailed))
	w.ask("next")
	NewWithT(t).Expect(w.story(90)).To(ContainElement(allDone))
}
