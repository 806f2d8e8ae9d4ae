package provision_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/test/fixture"
)

var next = fixture.Cloud(mcm, "classReference: {name: next}, zoneClasses: null")

// recorded is a patch that gives the first pool of a group a record, with small as its last good class.
func recorded(group string, change func(*fleet.RolloutRecord)) string {
	pool := engine.Pools(nodegroup.Read(fixture.Parse(group)))[0]
	good := pool.PoolTemplate()
	good.Class.Name = "small"
	record := &fleet.RolloutRecord{
		Applied: pool.Digest(), Current: pool.PoolTemplate(), LastGood: &good, Phase: fleet.PhaseRolling, Since: noon.Add(-time.Hour), Clock: noon.Add(-time.Hour),
	}
	change(record)
	return fmt.Sprintf("metadata: {annotations: {%s: %q}}", fleet.RolloutAnnotation, record)
}

// midway has the first pool on the group's class, for an hour without progress, and the second on the old one.
func midway(group, old string, change func(*fleet.RolloutRecord)) string {
	split := func(pools string) []string { return strings.SplitAfter(strings.TrimPrefix(pools, "---\n"), "\n---\n") }
	return "---\n" + split(built(group, recorded(group, change)))[0] + split(built(old))[1]
}

func overdue(*fleet.RolloutRecord) {}

func TestWhatARolloutWrites(t *testing.T) {
	db := fixture.With(mcm, "metadata: {name: db, uid: web}")
	after := func(group, name string) string { return fixture.With(group, "spec: {rollout: {after: ["+name+"]}}") }
	nextCAPI, three := fixture.Cloud(capi, "classReference: {name: next}"), fixture.Cloud(mcm, "zones: [a, b, c]")
	for name, test := range map[string]struct{ objects, writes, says string }{
		"a new class":              {next + built(mcm), "apply a", ""},
		"all at once":              {fixture.With(next, "spec: {rollout: {zonesAtOnce: 100%}}") + built(mcm), "apply a, apply b", ""},
		"in the order of zones":    {fixture.Cloud(next, "zones: [b, a]") + built(mcm), "apply b", ""},
		"a label meanwhile":        {fixture.With(next, "spec: {nodeTemplate: {labels: {a: b}}, disruptions: {approvalMode: Manual}}") + built(mcm), "apply a, apply b", ""},
		"a revert":                 {next + midway(next, mcm, overdue), "apply a", ""},
		"a paused Cluster":         {nextCAPI + fixture.With(cluster, "spec: {paused: true}") + midway(nextCAPI, capi, overdue), "record a", "is paused"},
		"an invalid group":         {fixture.Cloud(next, "minPerZone: 9") + midway(next, mcm, overdue), "record a", "minPerZone"},
		"after one that is Done":   {after(next, "db") + built(mcm) + db + built(db), "apply a", ""},
		"after one that is not":    {after(next, "db") + built(mcm) + fixture.Cloud(db, "classReference: {name: next}") + built(db), "apply d", ""},
		"after one that is held":   {after(next, "db") + built(mcm) + fixture.Cloud(db, "minPerZone: 9") + built(db), "", "minPerZone"},
		"after none":               {after(next, "db") + built(mcm), "", "after[0]: there is no NodeGroup db"},
		"a cycle":                  {after(next, "db") + built(mcm) + after(db, "web") + built(db), "", "web after db after web"},
		"a skip of no zone":        {fixture.With(next, "metadata: {annotations: {node-manager/rollout-skip: x}}") + built(mcm), "", `"x" is not one of the zones`},
		"two zones that are gone":  {fixture.Cloud(mcm, "zones: [a], zoneClasses: null") + built(three), "delete b", ""},
		"a zone that must wait":    {fixture.With(mcm, "spec: {disruptions: {approvalMode: Manual}}") + built(three), "", ""},
		"a zone and a class":       {next + built(three), "apply a", "is deleted once"},
		"a zone of a failed class": {fixture.Cloud(next, "zones: [b]") + midway(next, mcm, failed), "", "is deleted once"},
	} {
		plan := answering("Delete", test.objects, func(object.Ref) fleet.Referent { return fleet.Referent{} }).Provisioning
		plan.Home = ""
		NewWithT(t).Expect(brief(plan.Writes())).To(Equal(test.writes), name)
		NewWithT(t).Expect(strings.Join(plan.Warnings(), "")).To(ContainSubstring(test.says), name)
	}
}

// failed is the record that the operator writes for a pool that is overdue, and may not revert.
func failed(record *fleet.RolloutRecord) {
	halting := fixture.With(next, "spec: {rollout: {onFailure: Halt}}")
	*record = outcome("Orphan", halting+midway(next, mcm, overdue)).Provisioning.Moves["web"].Zones[0].Step.Record
}

func TestARevertGoesOnWhileTheWantedClassIsMissing(t *testing.T) {
	for _, group := range []string{next, fixture.Cloud(next, "classReference: {name: later}")} {
		plan := answering("Delete", group+midway(next, mcm, overdue), func(ref object.Ref) fleet.Referent {
			return fleet.Referent{Presence: map[bool]fleet.Presence{true: fleet.Present, false: fleet.Missing}[strings.HasPrefix(ref.Name, "small")]}
		}).Provisioning
		writes := plan.Writes()
		NewWithT(t).Expect(brief(writes)).To(ContainSubstring("apply a"))
		NewWithT(t).Expect(object.Text(writes[0].Object, "spec", "template", "spec", "class", "name")).To(Equal("small"))
	}
}

func TestOnlyTheFirstStepOfARolloutWaitsForTheOrdinaryRate(t *testing.T) {
	done := func(record *fleet.RolloutRecord) { record.Phase, record.LastGood = fleet.PhaseDone, &record.Current }
	later := fixture.Cloud(next, "classReference: {name: later}")
	for name, objects := range map[string]string{
		"the first zone": next + built(mcm), "the second zone": next + midway(next, mcm, done),
		"a revert": next + midway(next, mcm, overdue), "a correction": later + midway(next, mcm, failed),
	} {
		var urgent []bool
		for _, write := range outcome("Delete", objects).Provisioning.Writes() {
			if write.Action == change.Apply {
				urgent = append(urgent, write.Urgent)
			}
		}
		NewWithT(t).Expect(urgent).To(Equal([]bool{name != "the first zone"}), name)
	}
}

func TestAStartRestsOnTheOtherZonesNotHavingStarted(t *testing.T) {
	start := outcome("Delete", next+built(mcm)).Provisioning.Writes()[0]
	sibling := start.Decided.Premises[2]
	NewWithT(t).Expect(sibling.Ref.Name).To(HavePrefix("web-b"))
	NewWithT(t).Expect(sibling.Holds(fixture.ParseAll(built(mcm))[1])).To(BeTrue())
	NewWithT(t).Expect(sibling.Holds(fixture.ParseAll(built(next, "{}", recorded(next, overdue)))[1])).To(BeFalse())
}

func TestKstatusWaitsForARolloutAndFailsWithIt(t *testing.T) {
	soaking := func(record *fleet.RolloutRecord) { record.Phase, record.HealthySince = fleet.PhaseSoaking, noon }
	manual := fixture.With(next, "spec: {disruptions: {approvalMode: Manual}}")
	for _, test := range []struct {
		group, pools, reason string
		want                 status.Status
	}{
		{mcm, built(mcm), "Ready", status.CurrentStatus},
		{next, built(mcm), "PoolsPending", status.InProgressStatus},
		{manual, built(mcm), "RolloutWaiting", status.InProgressStatus},
		{next, midway(next, mcm, soaking), "RolloutSoaking", status.InProgressStatus},
		{next, midway(next, mcm, failed), "RolloutFailed", status.FailedStatus},
		{fixture.With(next, "spec: {rollout: {soak: long}}"), built(mcm), "ConfigurationError", status.FailedStatus},
	} {
		g, group := NewWithT(t), fixture.With(test.group, "metadata: {generation: 2}")
		reported := fixture.With(group, reportOf(outcome("Delete", group+test.pools), nil, noon))
		g.Expect(object.Text(fixture.Parse(reported), "status", "reason")).To(Equal(test.reason))
		g.Expect(status.Compute(fixture.Parse(reported))).To(HaveField("Status", test.want), test.reason)
		g.Expect(status.Compute(fixture.Parse(fixture.With(reported, "metadata: {generation: 3}")))).To(HaveField("Status", status.InProgressStatus))
		g.Expect(reportOf(outcome("Delete", reported+test.pools), nil, noon.Add(time.Minute))).To(BeEmpty(), "it is written once")
	}
}

func TestEachStepHasOneEvent(t *testing.T) {
	reported := fixture.With(next, reportOf(outcome("Delete", next+built(mcm)), nil, noon))
	o := outcome("Delete", reported+midway(next, mcm, failed))
	var told []string
	for _, event := range o.Provisioning.Reports(o.Fleet, nil)[0].Decided.Events {
		told = append(told, object.Text(event, "type")+" "+object.Text(event, "reason"))
	}
	NewWithT(t).Expect(told).To(HaveExactElements("Warning ZoneFailed", "Warning RolloutFailed"))
}

func TestATemplateIsKeptWhileAPoolUsesItOrMayRevertToIt(t *testing.T) {
	g := NewWithT(t)
	class := func(name string, finalizers ...string) fleet.Referent {
		ref := object.Ref{Group: kinds.MCM, Kind: "MachineClass", Namespace: fixture.Namespace, Name: name}
		return fleet.Referent{Record: object.Record{Ref: ref}, Presence: fleet.Present, Finalizers: finalizers, APIVersion: "v1alpha1"}
	}
	decide := func(policy, objects string, classes ...fleet.Referent) (derive.Outcome, string) {
		known, settings := read(policy, objects)
		o, said := derive.From(known.WithReferents(classes), settings, noon), ""
		for _, w := range o.Provisioning.TemplateWrites() {
			said += fmt.Sprint(w.Action, " ", w.Object.GetName(), " ", w.Object.GetFinalizers(), ";")
		}
		return o, said
	}
	const ours = fleet.TemplateFinalizer
	classes := []fleet.Referent{class("next", "theirs"), class("small", ours), class("small-b", ours), class("unused", ours, "theirs")}
	o, writes := decide("Orphan", next+midway(next, mcm, failed), classes...)
	g.Expect(writes).To(Equal("amend next [theirs " + ours + "];amend unused [theirs];"))
	refused := map[object.VersionedRef]error{class("small-b").In("v1alpha1"): errors.New("forbidden")}
	g.Expect(reportOf(o, refused, noon)).To(ContainSubstring("cannot put its finalizer on MachineClass small-b"))
	_, writes = decide("", next+built(mcm), classes...)
	g.Expect(writes).To(Equal("amend small [];amend small-b [];amend unused [theirs];"))

	pruned := class("small", ours)
	pruned.Presence, pruned.Terminating = fleet.Missing, true
	waiting := fixture.With(next, "spec: {disruptions: {approvalMode: Manual}}") + built(mcm)
	o, _ = decide("Orphan", waiting, pruned, class("next"), class("small-b", ours))
	spare := o.Provisioning.Needs()[len(o.Provisioning.Needs())-1]
	_, writes = decide("Orphan", waiting, pruned, class("next"), class("small-b", ours), fleet.Referent{Record: object.Record{Ref: spare}, Presence: fleet.Missing})
	g.Expect(writes).To(MatchRegexp(`^create small-copy-\w+ \[\];$`))
	o, _ = decide("Delete", waiting, pruned, class("next"), class("small-b"), class(spare.Name))
	g.Expect(object.Text(o.Provisioning.Writes()[0].Object, "spec", "template", "spec", "class", "name")).To(Equal(spare.Name))
}

func TestTimeInWhichTheControllerWasDownDoesNotCountAfterALaterPause(t *testing.T) {
	stoppedLate := func(record *fleet.RolloutRecord) { record.Stopped = noon.Add(-30 * time.Minute) }
	known, settings := read("Orphan", next+midway(next, mcm, stoppedLate))
	for back, phase := range map[time.Duration]fleet.Phase{31 * time.Minute: fleet.PhaseRolling, 2 * time.Hour: fleet.PhaseReverting} {
		settings.Watched = noon.Add(-back)
		NewWithT(t).Expect(derive.From(known, settings, noon).Provisioning.Moves["web"].Zones[0].Step.Record.Phase).To(Equal(phase))
	}
}

func TestAFailedRolloutDoesNotHideAMachineThatDiesLater(t *testing.T) {
	pools := midway(next, mcm, failed)
	second := fleet.PoolSpec{Group: "web", Zone: "b"}.Name()
	dead := fixture.MachineSet("set", second) + fixture.With(fixture.Machine("m", "set", "Unknown"), "status: {lastOperation: {type: HealthCheck}}")
	reported := fixture.Parse(fixture.With(next, reportOf(outcome("Delete", next+pools+dead), nil, noon)))
	NewWithT(t).Expect(object.Text(reported, "status", "conditionSummary", "statusMessage")).To(MatchRegexp(`^RolloutFailed: .*machine m.*; before that, in zone a`))
}
