package provision_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/test/fixture"
)

const finalized = "metadata: {finalizers: [" + provision.Finalizer + "]}"

var (
	mcm, capi = fixture.With(fixture.MCMGroup("web"), finalized), fixture.With(fixture.CAPIGroup("web"), finalized)
	cluster   = fixture.MainCluster()
	crd       = fixture.CRDs(kinds.NodeGroup)
)

// built are a group's pools, each healthy with two machines, and then patched.
func built(group string, patches ...string) (pools string) {
	for i, pool := range engine.Pools(nodegroup.Read(fixture.Parse(group))) {
		encoded, _ := text.YAML(engine.Of(pool.API).Manifest(pool, fixture.Namespace, kinds.Kind{Group: pool.API}.Versions()[0]).Object)
		healthy := fixture.With(string(encoded), "{metadata: {annotations: {"+fleet.DeletedWithAnnotation+": web}}, spec: {replicas: 2}, status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, upToDateReplicas: 2, readyReplicas: 2, availableReplicas: 2}}")
		if i < len(patches) {
			healthy = fixture.With(healthy, patches[i])
		}
		pools += healthy
	}
	return pools
}

const unmarked = "metadata: {annotations: {" + fleet.DeletedWithAnnotation + ": null}}"

func outcome(policy, objects string, unavailable ...kinds.Kind) derive.Outcome {
	known, settings := read(policy, objects, unavailable...)
	return derive.From(known, settings, noon)
}

func read(policy, objects string, unavailable ...kinds.Kind) (facts.Facts, derive.Settings) {
	settings := derive.Settings{Home: "home", MachineNamespace: fixture.Namespace, Provisioning: provision.Settings{Enabled: policy != "", DeletionPolicy: policy}}
	known := facts.Of(fixture.ParseAll(objects), settings.Feeds())
	for feed, listing := range known {
		if slices.Contains(unavailable, feed.Kind) {
			listing.State, listing.Err = facts.Unavailable, errors.New("refused")
			known[feed] = listing
		}
	}
	return known, settings
}

// brief has each write's action and zone, and what it sets if that is not a whole pool.
func brief(writes []change.Write) string {
	var said []string
	for _, w := range writes {
		name := strings.TrimPrefix(w.Ref().Name, "web-")
		switch replicas, scales, _ := unstructured.NestedInt64(w.Object.Object, "spec", "replicas"); {
		case w.Blocked != nil:
			said = append(said, "blocked")
		case w.Ref().Kind == "NodeGroup":
			ours := slices.DeleteFunc(w.Object.GetFinalizers(), func(name string) bool { return name == "orphan" })
			said = append(said, fmt.Sprint("finalizers ", len(ours)))
		case w.Ref().Kind == "Secret":
			said = append(said, string(w.Action)+" dependent")
		case w.Action == change.Amend && w.Object.GetAnnotations()[fleet.RolloutAnnotation] != "":
			said = append(said, "record "+name[:1])
		case w.Action == change.Amend && w.Object.Object["spec"] == nil:
			said = append(said, map[bool]string{true: "unmark ", false: "mark "}[w.Object.GetAnnotations()[fleet.DeletedWithAnnotation] == ""]+name[:1])
		case scales && w.Action == change.Create:
			said = append(said, fmt.Sprint("restore ", name[:1], " ", replicas))
		case scales:
			said = append(said, fmt.Sprint("scale ", name[:1], " ", replicas))
		default:
			said = append(said, string(w.Action)+" "+name[:1])
		}
	}
	return strings.Join(said, ", ")
}

func TestWhatIsWritten(t *testing.T) {
	const gone = `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`
	onlyA, rollingOut := fixture.Cloud(mcm, "zones: [a], zoneClasses: null"), "status: {updatedReplicas: 1}"
	swapped, empty := fixture.Cloud(onlyA, "zones: [a, c]"), "{spec: {replicas: 0}, status: {replicas: 0}}"
	fromZero, taint := fixture.Cloud(onlyA, "minPerZone: 0"), "spec: {nodeTemplate: {taints: [{key: a, effect: NoSchedule}]}}"
	survivors := func(n int) string {
		return fixture.Copies(fixture.With(fixture.Machine("m", "", "Running"), "metadata: {labels: {name: "+fleet.PoolSpec{Group: "web", Zone: "a"}.Name()+"}}"), n)
	}
	nameless := fixture.With(fixture.MachineSet("s", fleet.PoolSpec{Group: "web", Zone: "a"}.Name()), "") + fixture.Machine("m", "s", "Running")
	const relabelled = "spec: {selector: {matchLabels: {name: null, pool: a}}, template: {metadata: {labels: {name: null, pool: a}}}}"
	unselected := fixture.Object(fixture.MCM, "MachineSet", fixture.Namespace, "stray", "status: {replicas: 2}")
	unselected = fixture.With(unselected, "metadata: {ownerReferences: [{kind: MachineDeployment, name: "+fleet.PoolSpec{Group: "web", Zone: "a"}.Name()+"}]}")
	stranger := fixture.InGroup(fixture.MCMPool("theirs", 1, 1), "web")
	for name, test := range map[string]struct{ objects, writes, says string }{
		"a new group":                    {fixture.MCMGroup("web"), "finalizers 1, create a, create b", ""},
		"an unchanged group":             {mcm + built(mcm), "", ""},
		"a pool with no replicas":        {mcm + built(mcm, "spec: {replicas: null}"), "scale a 1", ""},
		"a pool that was scaled":         {mcm + built(mcm, "spec: {replicas: 3}", "spec: {replicas: 9}"), "scale b 3", ""},
		"a lower maximum":                {fixture.Cloud(mcm, "maxPerZone: 1") + built(mcm), "apply a, apply b", ""},
		"a lower maximum with a rollout": {fixture.Cloud(mcm, "maxPerZone: 1, classReference: {name: next}") + built(mcm), "scale a 1, apply b", ""},
		"too many during a rollout":      {fixture.Cloud(mcm, "maxPerZone: 1") + built(fixture.Cloud(mcm, "maxPerZone: 1"), rollingOut), "scale b 1", "brought within its bounds"},
		"an edit by hand":                {mcm + built(mcm, "spec: {template: {spec: {class: {name: other}}}}"), "apply a", ""},
		"a label of someone else's":      {mcm + built(mcm, "spec: {template: {spec: {nodeTemplate: {metadata: {labels: {theirs: x}}}}}}"), "", ""},
		"a label that was removed":       {mcm + built(fixture.With(mcm, "spec: {nodeTemplate: {labels: {old: x}}}")), "apply a, apply b", ""},
		"a pool that is being deleted":   {fixture.Cloud(mcm, "maxPerZone: 4") + built(mcm, gone), "apply b", ""},

		"a pool with no record":         {mcm + built(mcm, unmarked), "mark a", ""},
		"a strategy set by hand":        {mcm + built(mcm, "spec: {strategy: {type: Recreate}}"), "apply a", ""},
		"a timeout set by hand":         {mcm + built(mcm, "spec: {template: {spec: {drainTimeout: 0s}}}"), "amend a", ""},
		"a taint that was removed":      {mcm + built(fixture.With(mcm, taint)), "amend a, amend b", ""},
		"a taint of someone else's":     {mcm + built(mcm, "spec: {template: {spec: {nodeTemplate: {spec: {taints: [{key: a, effect: NoSchedule}]}}}}}"), "", ""},
		"a label added to the selector": {mcm + built(mcm, "spec: {selector: {matchLabels: {pool: a}}, template: {metadata: {labels: {pool: a}}}}"), "apply a", ""},
		"a selector set by hand":        {mcm + built(mcm, relabelled) + nameless + survivors(1), "amend a", ""},
		"a selector set long ago":       {mcm + built(mcm, relabelled) + nameless, "", "which replaces those machines"},
		"a rollout stopped by hand":     {capi + cluster + built(capi, "{spec: {rollout: {strategy: {type: OnDelete}}}, status: {upToDateReplicas: 1}}"), "", "which replaces those machines"},
		"a pool that was lost":          {onlyA + survivors(2), "restore a 2", ""},
		"a lost pool above its maximum": {onlyA + survivors(5), "restore a 3", ""},
		"a misspelled key":              {fixture.Cloud(mcm, "zoneClasses: null, zoneClass: {b: small-b}") + built(mcm), "", "the nearest is zoneClasses"},
		"a version that is dropped":     {fixture.Cloud(capi, "capi: {version: null}") + cluster + built(capi), "", "capi.version: is missing"},

		"a zone that is exchanged":           {swapped + built(mcm), "create c", "is deleted once pool web-c-"},
		"a zone beside a sick one":           {onlyA + built(mcm, "status: {readyReplicas: 1}"), "", "is deleted once pool web-a-"},
		"a zone beside an empty one":         {fromZero + built(fixture.Cloud(mcm, "minPerZone: 0"), empty), "", "another zone has a ready machine"},
		"a lost comma":                       {fixture.Cloud(onlyA, "zones: [a b]") + built(mcm), "", "give each zone an item of its own"},
		"machines that would not be drained": {fixture.Cloud(mcm, "classReference: {name: next}") + built(mcm, `spec: {template: {metadata: {labels: {force-deletion: "True"}}}}`), "", "no pod would be evicted"},
		"a set that is no longer selected":   {mcm + built(mcm) + unselected, "", "has 2 machines that pool web-a-"},
		"a zone that was orphaned":           {onlyA + built(mcm, "", unmarked), "", ""},
		"a zone of an earlier group":         {onlyA + built(mcm, "", "metadata: {annotations: {"+fleet.DeletedWithAnnotation+": other}}"), "unmark b", ""},
		"a group that is deleted alone":      {fixture.With(fixture.With(mcm, gone), "metadata: {finalizers: [orphan, "+provision.Finalizer+"]}") + built(mcm), "unmark a, unmark b", ""},
		"a zone that is gone":                {onlyA + built(mcm), "delete b", ""},
		"a group that is deleted":            {fixture.With(mcm, gone) + built(mcm), "delete a, delete b", ""},
		"its pools have gone":                {fixture.With(mcm, gone), "finalizers 0", ""},
		"a group that is absent":             {built(mcm), "unmark a, unmark b", ""},
		"the CRD is deleted":                 {fixture.With(crd, gone) + fixture.With(mcm, gone) + built(mcm), "finalizers 0, unmark a, unmark b", ""},
		"the zones are left out":             {fixture.Cloud(mcm, "zones: null, zoneClasses: null") + built(mcm), "create " + fleet.PoolSpec{Group: "web"}.Name()[4:5] + ", unmark a, unmark b", ""},
		"the group is now static":            {fixture.With(mcm, "spec: {nodeType: Static}") + built(mcm), "unmark a, unmark b", ""},
		"an invalid group":                   {fixture.Cloud(onlyA, "minPerZone: 9") + built(mcm), "", "minPerZone"},
		"an unreadable group":                {fixture.With(onlyA, "spec: {nodeType: 5}") + built(mcm), "", "spec.nodeType"},
		"another engine":                     {capi + cluster + built(mcm), "", "would change the engine"},
		"another Cluster":                    {fixture.Cloud(capi, "capi: {clusterName: other}") + cluster + built(capi), "", "from Cluster main"},
		"no Cluster":                         {capi, "", "does not exist"},
		"a paused Cluster":                   {fixture.With(capi, gone) + fixture.With(cluster, "spec: {paused: true}") + built(capi), "", "is paused"},
		"a Cluster that is deleted":          {capi + fixture.With(cluster, gone), "", "being deleted"},
		"pools in another namespace":         {mcm + built(mcm, "metadata: {namespace: old}", "metadata: {namespace: old}"), "", "cannot move there"},
		"a pool without the mark":            {fixture.Cloud(mcm, "maxPerZone: 4") + built(mcm, "metadata: {labels: {app.kubernetes.io/managed-by: null}}"), "apply b", "until you put back the label app.kubernetes.io/managed-by=node-manager"},
		"a stranger with the label":          {mcm + stranger, "", "no pool is added beside it"},
		"a zone swapped beside it":           {fixture.Cloud(onlyA, "zones: [a, c]") + built(mcm) + stranger, "", "no pool is added beside it"},
		"the CRD is Deckhouse's":             {fixture.With(crd, "metadata: {labels: {heritage: deckhouse}}") + mcm, "blocked", "heritage: deckhouse"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			plan := outcome("Delete", test.objects).Provisioning
			g.Expect(brief(plan.Writes())).To(Equal(test.writes))
			warnings := slices.DeleteFunc(plan.Warnings(), func(warning string) bool { return strings.Contains(warning, "have the same class") })
			if test.says == "" {
				g.Expect(warnings).To(BeEmpty())
			} else {
				g.Expect(warnings).To(ContainElement(ContainSubstring(test.says)))
			}
			g.Expect(brief(outcome("Orphan", test.objects).Provisioning.Writes())).NotTo(Or(ContainSubstring("delete"), ContainSubstring("finalizers 1")))
			g.Expect(brief(outcome("", test.objects).Provisioning.Writes())).To(BeElementOf("", "finalizers 0"))
			for _, kind := range append(facts.Pools, kinds.NodeGroup, kinds.Definition) {
				g.Expect(brief(outcome("Delete", test.objects, kind).Provisioning.Writes())).To(BeElementOf("", "blocked", "finalizers 0"), "without %s", kind)
			}
		})
	}
}

func TestAPoolIsOrphanedOnlyIfItsGroupIsKnownNotToWantIt(t *testing.T) {
	g := NewWithT(t)
	onlyA := fixture.Cloud(mcm, "zones: [a], zoneClasses: null")
	for group, orphans := range map[string]int{mcm: 0, onlyA: 1, cluster: 2, fixture.Cloud(onlyA, "minPerZone: 9"): 0, fixture.With(mcm, "spec: {nodeType: Static}"): 2} {
		g.Expect(outcome("Orphan", group+built(mcm)).Provisioning.Orphans).To(HaveLen(orphans), group)
	}
	g.Expect(outcome("Delete", onlyA+built(mcm)).Provisioning.Orphans).To(BeEmpty())
	g.Expect(outcome("Orphan", built(mcm), kinds.NodeGroup).Provisioning.Orphans).To(BeEmpty())
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func reportOf(o derive.Outcome, failing map[object.VersionedRef]error, now time.Time) string {
	o.Provisioning.Now = now
	writes := o.Provisioning.Reports(o.Doubted(), failing)
	if len(writes) == 0 {
		return ""
	}
	encoded, _ := text.YAML(map[string]any{"status": writes[0].Object.Object["status"]})
	return string(encoded)
}

func TestAGroupIsReadyOnlyWhenItsPoolsAreWhatItAsksFor(t *testing.T) {
	ready := func(report string) any {
		conditions, _, _ := unstructured.NestedSlice(fixture.Parse(report).Object, "status", "conditions")
		return conditions[0].(map[string]any)["status"]
	}
	g := NewWithT(t)
	g.Expect(ready(reportOf(outcome("Orphan", mcm+built(mcm)), nil, noon))).To(Equal("True"))
	edited := outcome("Orphan", fixture.Cloud(mcm, "classReference: {name: next}")+built(mcm))
	for reason, report := range map[string]string{
		"PoolsPending":       reportOf(edited, nil, noon),
		"WriteFailed":        reportOf(edited, map[object.VersionedRef]error{edited.Provisioning.Writes()[1].Ref(): errors.New("denied")}, noon),
		"MachinesNotReady":   reportOf(outcome("Orphan", mcm+built(mcm, "status: {readyReplicas: 1}")), nil, noon),
		"KindUnavailable":    reportOf(outcome("Orphan", capi+cluster+built(capi), kinds.Cluster), nil, noon),
		"ConfigurationError": reportOf(outcome("Orphan", fixture.Cloud(mcm, "minPerZone: 9")+built(mcm)), nil, noon),
	} {
		g.Expect(report).To(ContainSubstring("reason: " + reason))
		g.Expect(ready(report)).To(Equal("False"), reason)
	}
}

func TestOurStatusIsWrittenOnceIsNoFactAndIsTakenBack(t *testing.T) {
	g := NewWithT(t)
	invalid := fixture.Cloud(capi, "minPerZone: 9")
	reported := fixture.With(invalid, reportOf(outcome("Orphan", invalid), nil, noon))
	g.Expect(reported).To(And(ContainSubstring("engine: CAPI"), ContainSubstring("error: 'spec.cloudInstances.minPerZone")))
	g.Expect(reportOf(outcome("Orphan", reported), nil, noon.Add(time.Hour))).To(BeEmpty())

	mended := outcome("Orphan", fixture.Cloud(reported, "minPerZone: 1, classReference: {kind: MachineClass}"))
	g.Expect(mended.Fleet.NodeGroups[0].Reason).To(Equal("PoolsPending"))
	g.Expect(mended.MCM.Needed()).To(BeTrue())
	g.Expect(outcome("Orphan", capi+cluster).MCM.Needed()).To(BeFalse())

	g.Expect(fixture.Parse(fixture.With(reported, reportOf(outcome("", reported), nil, noon))).Object["status"]).To(BeEmpty())
	g.Expect(reportOf(outcome("", fixture.With(mcm, "status: {ready: 1, error: theirs}")), nil, noon)).To(BeEmpty())
	g.Expect(reportOf(outcome("Orphan", fixture.With(fixture.Group("g", "Static"), "status: {nodes: 1, ready: 1}")), nil, noon)).To(Equal("status:\n  health: Healthy\n  reason: Ready\n"))
}

// answering derives the outcome once the objects that it needs have been read.
func answering(policy, objects string, answer func(object.Ref) fleet.Referent) derive.Outcome {
	known, settings := read(policy, objects)
	var referents []fleet.Referent
	for _, ref := range derive.From(known, settings, noon).Provisioning.Needs() {
		referent := answer(ref)
		referent.Ref = ref
		referents = append(referents, referent)
	}
	return derive.From(known.WithReferents(referents), settings, noon)
}

func TestAChangeWaitsForItsTemplatesAndItsControlPlane(t *testing.T) {
	withPlane := fixture.With(cluster, "spec: {controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: Plane, name: main}}")
	objects := fixture.Cloud(capi, "maxPerZone: 1, classReference: {name: next}") + withPlane + built(capi)
	for name, test := range map[string]struct {
		kind         string
		answer       fleet.Referent
		writes, says string
	}{
		"all is there":            {"Plane", fleet.Referent{Version: "v1.34.0"}, "scale a 1, apply b", ""},
		"no class":                {"CloudMachineTemplate", fleet.Referent{Presence: fleet.Missing}, "", "next does not exist"},
		"no bootstrap template":   {"BootTemplate", fleet.Referent{Presence: fleet.Missing}, "", "workers does not exist"},
		"a read that fails":       {"BootTemplate", fleet.Referent{Record: object.Record{Problem: "timeout"}}, "", "timeout"},
		"a right that is lacking": {"BootTemplate", fleet.Referent{Presence: fleet.Forbidden}, "", "may not get BootTemplate"},
		"an older control plane":  {"Plane", fleet.Referent{Version: "v1.33.9"}, "", "newer than"},
		"one three minors ahead":  {"Plane", fleet.Referent{Version: "v1.37.0"}, "scale a 1, apply b", ""},
		"one four minors ahead":   {"Plane", fleet.Referent{Version: "v1.38.0"}, "", "more than 3"},
	} {
		plan := answering("Delete", objects, func(ref object.Ref) fleet.Referent {
			return map[string]fleet.Referent{test.kind: test.answer}[ref.Kind]
		}).Provisioning
		NewWithT(t).Expect(brief(plan.Writes())).To(Equal(test.writes), name)
		NewWithT(t).Expect(strings.Join(plan.Warnings(), "")).To(MatchRegexp(cmp.Or(test.says, "^$")), name)
	}
	known, settings := read("Delete", objects)
	NewWithT(t).Expect(derive.From(known.WithReferents(nil), settings, noon).Provisioning.Writes()).To(BeEmpty(), "before the answers have come")
	NewWithT(t).Expect(outcome("Delete", capi+withPlane+built(capi)).Provisioning.Needs()).To(HaveEach(HaveField("Kind", HaveSuffix("Template"))), "with nothing to change")
}

func TestAnUpgradeWaitsForAControlPlaneThatItCanCheck(t *testing.T) {
	withPlane := fixture.With(cluster, "spec: {controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: Plane, name: main}}")
	upgraded, relabelled := fixture.Cloud(capi, "capi: {version: v1.34.5}"), fixture.With(capi, "spec: {nodeTemplate: {labels: {a: b}}}")
	for _, test := range []struct {
		group string
		plane fleet.Referent
		held  string
	}{
		{upgraded, fleet.Referent{Version: "v1.34.5"}, ""},
		{upgraded, fleet.Referent{Version: "v1.34.0"}, ""},
		{upgraded, fleet.Referent{Version: "v1.34.4"}, "VersionSkew"},
		{upgraded, fleet.Referent{Presence: fleet.Forbidden}, "RightMissing"},
		{relabelled, fleet.Referent{Presence: fleet.Forbidden}, ""},
	} {
		plan := answering("Orphan", test.group+withPlane+built(capi), func(ref object.Ref) fleet.Referent {
			return map[string]fleet.Referent{"Plane": test.plane}[ref.Kind]
		}).Provisioning
		NewWithT(t).Expect(plan.Moves["web"].Hold.Reason).To(Equal(test.held), "%+v", test.plane)
	}
}

func TestADeletedGroupTakesItsPoolsUnlessItsDependentWasOrphaned(t *testing.T) {
	deleted := fixture.With(mcm, `metadata: {uid: web, deletionTimestamp: "2026-01-01T00:00:00Z"}`)
	writes := func(objects string, dependent fleet.Referent) string {
		return brief(answering("Delete", objects, func(object.Ref) fleet.Referent { return dependent }).Provisioning.Writes())
	}
	g, orphaned := NewWithT(t), fleet.Referent{Presence: fleet.Present}
	g.Expect(writes(fixture.With(mcm, "metadata: {uid: web}")+built(mcm, unmarked), fleet.Referent{})).To(Equal("create dependent, mark a"))
	g.Expect(writes(deleted+built(mcm), fleet.Referent{Presence: fleet.Present, Owned: true})).To(Equal("delete a, delete b"))
	g.Expect(writes(deleted+built(mcm), fleet.Referent{Presence: fleet.Missing})).To(Equal("delete a, delete b"), "in the foreground")
	g.Expect(writes(deleted+built(mcm), orphaned)).To(Equal("unmark a, unmark b"))
	g.Expect(writes(deleted+built(mcm, unmarked, unmarked), orphaned)).To(Equal("delete dependent, finalizers 0"))
}

func TestAnOrphanCountsForNothingInItsGroup(t *testing.T) {
	group := outcome("Orphan", fixture.Cloud(mcm, "zones: [a], zoneClasses: null")+built(mcm, "", "status: {readyReplicas: 0}")).Fleet.NodeGroups[0]
	NewWithT(t).Expect([]any{group.Health, *group.Replicas.Desired}).To(HaveExactElements(fleet.Healthy, int64(2)))
}
