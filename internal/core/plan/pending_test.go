package plan_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/test/fixture"
)

func setOf(pool, name string, machines int) string {
	return fixture.With(pool, fmt.Sprintf("{kind: MachineSet, metadata: {name: %s, labels: {cluster.x-k8s.io/deployment-name: p}}, "+
		"spec: {replicas: %d}, status: {replicas: %[2]d}}", name, machines))
}

func TestOfTwoSetsWithThePoolsTemplateOneGoes(t *testing.T) {
	for second, want := range map[int]string{0: "update p 0", 1: "roll p 1"} {
		in := input(capiPool+setOf(capiPool, "first", 3)+setOf(capiPool, "second", second), machine(capiPool, "minReadySeconds: 1"), "")
		in.Live = true
		expectChanges(t, in, want)
	}
}

func TestARuleForDrainsLetsARolloutGoOn(t *testing.T) {
	rolling := capiPool + setOf(machine(capiPool, "version: v1.33.0"), "old", 2) + setOf(capiPool, "new", 1)
	for _, rule := range []string{
		drainRule,
		fixture.Object("policy/v1", "PodDisruptionBudget", "shop", "web", "spec: {maxUnavailable: 1}"),
	} {
		for live, want := range map[string]string{rolling: "roll p 2", rolling + rule: "", capiPool: ""} {
			in := input(live, rule, "")
			in.Live = true
			expectChanges(t, in, want)
		}
	}
}

func TestAPrunedRuleForDrainsLetsARolloutGoOn(t *testing.T) {
	const release = "meta.helm.sh/release-name: shop"
	pool := annotated(capiPool, release)
	rolling := pool + setOf(machine(capiPool, "version: v1.33.0"), "old", 2) + setOf(capiPool, "new", 1)
	budget := fixture.Object("policy/v1", "PodDisruptionBudget", "shop", "web", "spec: {maxUnavailable: 0}")
	for others, want := range map[string]string{annotated(drainRule, release): "roll p 2", annotated(budget, release): "roll p 2", budget: ""} {
		in := input(rolling+others, pool, "")
		in.Live, in.Prune = true, true
		expectChanges(t, in, want)
	}
}

var drainRule = fixture.Object(fixture.V1beta2, "MachineDrainRule", fixture.Namespace, "skip", "spec: {drain: {behavior: Skip}}")

func TestFilesDoNotShowTheRolloutsThatARuleForDrainsFrees(t *testing.T) {
	for _, test := range []struct{ before, after, want string }{
		{capiPool, capiPool + drainRule, "unknown skip 0"},
		{capiPool + drainRule, capiPool, "unknown skip 0"},
		{drainRule, spec(drainRule, "drain: {behavior: Drain}"), "unknown skip 0"},
		{capiPool + drainRule, capiPool + annotated(drainRule, "a: b"), ""},
		{"", capiPool + drainRule, "create p 3"},
	} {
		in := input(test.before, test.after, "")
		in.Prune = true
		expectChanges(t, in, test.want)
	}
}

func TestFilesDoNotShowTheRolloutsThatALowerBarForNewMachinesFrees(t *testing.T) {
	capi, mcm := fixture.With(capiPool, "status: null"), fixture.With(mcmPool, "status: null")
	waiting, gated := machine(capi, "minReadySeconds: 60"), machine(capi, "readinessGates: [{conditionType: A}]")
	class := func(setting string) string {
		return strings.Replace(kubeadmClass, "- class: worker", "- class: worker\n      "+setting, 1)
	}
	overridden := strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 2, minReadySeconds: 0", 1)
	for _, test := range []struct{ before, after, want string }{
		{waiting, capi, "unknown p 3"},
		{waiting, spec(capi, "paused: true"), "unknown p 3"},
		{capi, waiting, "update p 0"},
		{machine(capiPool, "minReadySeconds: 60"), capiPool, "update p 0"},
		{spec(mcm, "minReadySeconds: 60"), spec(mcm, "minReadySeconds: 30"), "unknown p 3"},
		{gated, capi, "unknown p 3"},
		{gated, machine(capi, "readinessGates: [{conditionType: A, polarity: Negative}]"), "unknown p 3"},
		{gated, machine(capi, "readinessGates: [{conditionType: B}, {conditionType: A, polarity: Positive}]"), "update p 0"},
		{mcm, spec(mcm, "paused: true"), "unknown p 3"},
		{capi, spec(capi, "paused: true"), "unknown p 3"},
		{capi, annotated(capi, "cluster.x-k8s.io/paused: ''"), "update p 0"},
		{kubeadmTemplates() + class("minReadySeconds: 60") + kubeadmCluster, kubeadmClass, "unknown shop-web 2"},
		{kubeadmTemplates() + class("minReadySeconds: 60") + kubeadmCluster, overridden, "unknown shop-web 2"},
		{kubeadmTemplates() + class("minReadySeconds: 60") + overridden, kubeadmClass, "update shop-web 0"},
		{kubeadmTemplates() + class("readinessGates: [{conditionType: A}]") + kubeadmCluster, kubeadmClass, "unknown shop-web 2"},
	} {
		expectPlan(t, test.before, test.after, "", test.want)
	}
}

func TestACountThatLeavesAFileMayHaveBeenRaised(t *testing.T) {
	one := fixture.With(capiPool, "{status: null, spec: {replicas: 1}}")
	free := spec(one, "replicas: null")
	bounded := func(pool string, most int) string {
		const size = "cluster.x-k8s.io/cluster-api-autoscaler-node-group"
		return annotated(pool, fmt.Sprintf("%s-min-size: '1', %[1]s-max-size: '%d'", size, most))
	}
	expectPlan(t, one, free, "", "unknown p 1")
	expectPlan(t, bounded(one, 5), free, "", "scale p 4")
	expectPlan(t, bounded(one, 5), bounded(free, 2), "", "scale p 3")
	expectPlan(t, bounded(one, 5), bounded(free, 5), "", "update p 0")
	expectPlan(t, one, bounded(free, 5), "", "update p 0")
	empty := fixture.With(mcmPool, "{status: null, spec: {replicas: 0}}")
	expectPlan(t, empty, spec(empty, "replicas: null"), "", "unknown p 0")
}

func TestFilesThatComeToSetACountThatTheyLeftToOthers(t *testing.T) {
	free := fixture.With(capiPool, "{status: null, spec: {replicas: null}}")
	expectPlan(t, free, spec(free, "replicas: 1"), "", "unknown p 1")
	in := input(free, free, "")
	in.Files[0].Object["spec"].(map[string]any)["replicas"] = nil
	expectChanges(t, in, "unknown p 1")
}

func TestAnIncompleteObjectMayBeTakenForTheWhole(t *testing.T) {
	in := input(mcmPool, fixture.Object(fixture.MCM, "MachineDeployment", fixture.Namespace, "p", "metadata: {labels: {a: b}}"), "")
	expectChanges(t, in, "update p 0")
	in.Live = true
	expectChanges(t, in, "unknown p 3")
}

func TestAGroupThatBecomesEphemeralMayTakePoolsBack(t *testing.T) {
	group := fixture.MCMGroup("web")
	expectPlan(t, spec(group, "nodeType: Static"), group, "", "unknown web 0, create web-a 1, create web-b 1")
}

func TestAPoolTakesOverMachinesThatHaveNoOwner(t *testing.T) {
	solo := fixture.Object(fixture.V1beta2, "Machine", fixture.Namespace, "solo", "{metadata: {labels: {a: b}}, spec: {clusterName: main}}")
	selecting := spec(capiPool, "selector: {matchLabels: {a: b, cluster.x-k8s.io/cluster-name: main}}, template: {metadata: {labels: {a: b, cluster.x-k8s.io/cluster-name: main}}}")
	set := fixture.With(selecting, "kind: MachineSet")
	expectPlan(t, solo, set, "", "unknown p 1")
	expectPlan(t, set, solo, "", "unknown p 3")

	in := input(solo, set, "")
	in.Live, in.Objects, in.Facts = true, nil, facts.Of(in.Objects, []facts.Feed{{Kind: kinds.CAPIMachine}})
	NewWithT(t).Expect(plan.Needs(in)).To(ContainElement(HaveField("Name", "solo")))
}

func TestATopologysPoolKeepsWhatOthersHaveSetOnIt(t *testing.T) {
	strategy := func(name string) string {
		return strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 3, rollout: {strategy: {type: "+name+"}}", 1)
	}
	pool := fixture.With(machine(capiPool, "clusterName: shop, version: v1.31.0"), "{metadata: {namespace: a, labels: "+
		"{topology.cluster.x-k8s.io/owned: '', topology.cluster.x-k8s.io/deployment-name: web}}, spec: {clusterName: shop}}")
	for live, want := range map[string]string{
		pool:                              "update p 0",
		machine(pool, "failureDomain: a"): "roll p 3",
		spec(pool, "rollout: {after: '2026-01-01T00:00:00Z'}"): "roll p 3",
	} {
		in := input(kubeadmTemplates()+kubeadmClass+strategy("OnDelete")+live+setOf(pool, "s", 3), strategy("RollingUpdate"), "")
		in.Live = true
		expectChanges(t, in, want)
	}
}

func TestSettingsThatComeToServeAGroupCarryItOut(t *testing.T) {
	in := input(fixture.MCMGroup("web")+fixture.MachineClasses(fixture.Namespace, "small", "small-b"), template, "")
	in.Live = true
	expectChanges(t, in, "")
	in.Former = &derive.Settings{}
	expectChanges(t, in, "create web-a 1, create web-b 1")
}

func TestChangesToAPoolWhoseRolloutIsStuck(t *testing.T) {
	bad := fixture.With(machine(capiPool, "version: v1.35.0"), "status: {replicas: 4}")
	stuck := bad + setOf(capiPool, "old", 3) + setOf(bad, "new", 1)
	for file, want := range map[string]string{
		capiPool:                      "roll p 1",
		spec(capiPool, "replicas: 1"): "roll p 3",
		annotated(bad, "team: shop"):  "update p 0",
		annotated(bad, "machineset.cluster.x-k8s.io/skip-preflight-checks: All"): "roll p 3",
	} {
		in := input(stuck, file, "")
		in.Live = true
		expectChanges(t, in, want)
	}
}

func TestAMachineThatWasDeletedInAPauseGoesAtItsEnd(t *testing.T) {
	cluster := fixture.Object(fixture.V1beta2, "Cluster", fixture.Namespace, "main", "spec: {paused: false}")
	deleted := fixture.Object(fixture.V1beta2, "Machine", fixture.Namespace, "m",
		"{metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', labels: {cluster.x-k8s.io/cluster-name: main}}, spec: {clusterName: main}}")
	in := input(spec(cluster, "paused: true")+deleted, cluster, "")
	in.Live = true
	maps.Copy(in.Facts, facts.Of(in.Objects, []facts.Feed{{Kind: kinds.CAPIMachine}}))
	expectChanges(t, in, "delete m 1")
}

func TestAFileThatHasRolledBackDoesNotShowItsTemplate(t *testing.T) {
	back := spec(mcmPool, "rollbackTo: {revision: 1}")
	expectPlan(t, back, mcmPool, "", "unknown p 3")
	expectPlan(t, back, back, "", "unknown p 3")
}

func TestAPauseDoesNotHoldARolloutThatIsUnderWay(t *testing.T) {
	next := machine(capiPool, "version: v1.35.0")
	old := setOf(capiPool, "old", 3)
	for sets, want := range map[string]string{old + setOf(next, "new", 1): "unknown p 3", old: "update p 0"} {
		in := input(next+sets, spec(next, "paused: true"), "")
		in.Live = true
		expectChanges(t, in, want)
	}
}

func TestFilesShowTheEndOfSomeHolds(t *testing.T) {
	file := fixture.With(capiPool, "status: null")
	skipping := annotated(file, "machineset.cluster.x-k8s.io/skip-preflight-checks: All")
	expectPlan(t, file, skipping, "", "unknown p 3")
	expectPlan(t, skipping, file, "", "update p 0")

	cluster := spec(fixture.MainCluster(), "controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: AWSManagedControlPlane, name: cp}")
	on := func(version string) string { return plane("AWSManagedControlPlane", "version: "+version) }
	expectPlan(t, file+cluster+on("v1.33.0"), on("v1.34.0"), "", "update cp 0, unknown p 3")
	expectPlan(t, file+cluster+on("v1.34.0"), on("v1.35.0"), "", "update cp 0")

	group := fixture.MCMGroup("web")
	expectPlan(t, spec(group, "rollout: {after: [first]}"), fixture.MCMGroup("first"), "",
		"unknown web 0, create first-a 1, create first-b 1, create web-a 1, create web-b 1")
	expectPlan(t, group, annotated(group, "node-manager/rollout-skip: a"), "", "unknown web 0")
}

func TestANullCountIsResetToTheNewBounds(t *testing.T) {
	bounded := func(least, most int) string {
		const size = "cluster.x-k8s.io/cluster-api-autoscaler-node-group"
		return annotated(fixture.With(capiPool, "{status: null, spec: {replicas: null}}"),
			fmt.Sprintf("%s-min-size: '%d', %[1]s-max-size: '%[3]d'", size, least, most))
	}
	for after, want := range map[string]string{bounded(1, 1): "scale p 4", bounded(2, 9): "update p 0"} {
		in := input(bounded(2, 5), after, "")
		in.Objects[0].Object["spec"].(map[string]any)["replicas"] = nil
		in.Files[0].Object["spec"].(map[string]any)["replicas"] = nil
		expectChanges(t, in, want)
	}
}

func TestAnEnginesAnnotationMayEndAHoldUnlessItIsKnownNotTo(t *testing.T) {
	file, sick := fixture.With(capiPool, "status: null"), fixture.With(capiPool, "status: {readyReplicas: 2}")
	onMachines := func(pool, annotation string) string {
		return spec(pool, "template: {metadata: {annotations: {"+annotation+"}}}")
	}
	const pause, novel = "cluster.x-k8s.io/paused: ''", "machineset.cluster.x-k8s.io/novelty: 'true'"
	topology := kubeadmTemplates() + kubeadmClass
	worker := func(annotation string) string {
		return strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 2, metadata: {annotations: {"+annotation+"}}", 1)
	}
	for _, test := range []struct{ before, after, want string }{
		{onMachines(file, pause), file, "unknown p 3"},
		{onMachines(sick, pause), file, "unknown p 3"},
		{onMachines(capiPool, pause), file, "update p 0"},
		{onMachines(capiPool, pause) + healthCheck(notReady), file, "unknown p 3"},
		{file, onMachines(file, pause), "update p 0"},
		{sick, annotated(file, novel), "unknown p 3"},
		{capiPool, annotated(file, novel), "update p 0"},
		{file, annotated(file, "example.com/paused: ''"), "update p 0"},
		{topology + worker(pause), kubeadmCluster, "unknown shop-web 2"},
		{topology + kubeadmCluster, worker(pause), "update shop-web 0"},
		{topology + kubeadmCluster, annotated(kubeadmCluster, "topology.cluster.x-k8s.io/upgrade-concurrency: '2'"), "unknown shop 0"},
		{topology + kubeadmCluster, annotated(kubeadmCluster, "before-upgrade.hook.cluster.cluster.x-k8s.io/x: ''"), ""},
	} {
		expectPlan(t, test.before, test.after, "", test.want)
	}
}

func TestATopologysPoolIsScaledWhenItsPauseEnds(t *testing.T) {
	paused := strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 2, metadata: {annotations: {cluster.x-k8s.io/paused: ''}}", 1)
	pool := fixture.With(machine(capiPool, "clusterName: shop, version: v1.31.0"), "{metadata: {namespace: a, labels: "+
		"{topology.cluster.x-k8s.io/owned: '', topology.cluster.x-k8s.io/deployment-name: web}}, spec: {clusterName: shop, replicas: 2}}")
	in := input(kubeadmTemplates()+kubeadmClass+paused+pool+setOf(pool, "s", 3), kubeadmCluster, "")
	in.Live = true
	expectChanges(t, in, "scale p 1")
}

func TestMCMCatchesUpWithAPoolThatBecomesValid(t *testing.T) {
	valid := spec(mcmPool, "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}")
	for _, mistake := range []string{
		"strategy: null", "strategy: {type: rollingUpdate}", "strategy: {rollingUpdate: {maxSurge: null}}", "template: {spec: {class: {kind: null}}}",
	} {
		file := fixture.With(valid, "status: null")
		expectPlan(t, spec(file, mistake), file, "", "unknown p 3")
		expectPlan(t, spec(valid, mistake+", replicas: 1"), spec(file, "replicas: 1"), "", "scale p 2")
	}
}
