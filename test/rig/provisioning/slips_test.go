package provisioning_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

func TestNoSlipInAGroupCostsAMachine(t *testing.T) {
	onEngines(t, "Delete", map[string]scenario{
		"a misspelled key":             {both, aMisspelledKeyHolds},
		"a zone that is exchanged":     {both, aRemovedZoneWaitsForItsSuccessor},
		"a missing class":              {both, aMissingClassHoldsTheBoundsToo},
		"a missing bootstrap template": {onlyCAPI, aMissingBootstrapTemplateHolds},
		"no version":                   {onlyCAPI, aGroupWithNoVersionIsReady},
		"a dropped version":            {onlyCAPI, aDroppedVersionHolds},
		"a version out of skew":        {onlyCAPI, aVersionWaitsForTheControlPlane},
		"a drain timeout of 0":         {both, podsAreEvictedFirst},
		"a strategy set by hand":       {both, theStrategyIsPutBack},
		"a selector set by hand":       {onlyMCM, theLabelNameIsPutBack},
		"a selector from the manual":   {both, theManualsLabelsSelectTheNodes},
		"a lost mark":                  {both, aLostMarkIsNamed},
	})
}

func aMisspelledKeyHolds(s story, engine string) {
	g := s.newGroup("key", engine, cloud("zoneClasses: {b: large}")).ready()
	machines := g.now()
	g.edit(cloud("zoneClasses: null, zoneClass: {b: large}"))
	g.Eventually(g.read("status.error")).Should(MatchRegexp(`spec\.cloudInstances\.zoneClass: .* zoneClasses`))
	g.keeps(machines)
}

func theManualsLabelsSelectTheNodes(s story, engine string) {
	g := s.newGroup("selected", engine).ready()
	for page, promise := range map[string]string{
		"provisioning.md":              "To select a group's Nodes, use the label `([^`]+)/GROUP`",
		"guides/mcm-to-cluster-api.md": `kubectl get nodes -l (\S+)/workers-v2`,
	} {
		text, err := os.ReadFile("../../../docs/" + page)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(text)).To(MatchRegexp(promise))
		label := regexp.MustCompile(promise).FindStringSubmatch(string(text))[1] + "/" + g.name
		g.Eventually(func() []string { return strings.Fields(g.kubectl("get", "nodes", "-l", label, "-o", "name")) }).Should(HaveLen(2))
	}
}

func aRemovedZoneWaitsForItsSuccessor(s story, engine string) {
	g := s.newGroup("zone", engine).ready()
	old, image := g.pool(g.name, "b"), g.image("slow", rig.Hang)
	g.edit(cloud("zones: [a, c], zoneClasses: {c: " + image + "}"))
	g.Eventually(g.now).Should(HaveLen(3))
	g.keeps(g.now())
	g.Expect(g.read("status.warnings")()).To(MatchRegexp(`-b-\w+ is deleted once pool \S+-c-\w+ is Healthy`))

	product.Cloud.Set(image, rig.None)
	g.ready()
	g.Expect(g.now()).To(HaveLen(2))
	g.Expect(product.Kubectl(g.ctx, "get", "-n", rig.MachineNamespace, old, "--ignore-not-found")).To(BeEmpty())
}

func aMissingClassHoldsTheBoundsToo(s story, engine string) {
	g := s.newGroup("class", engine, cloud("zones: [a]")).ready()
	g.scale(3)
	machines := g.now()
	g.edit(cloud("zones: [a, b], maxPerZone: 1, classReference: {name: " + g.name + "-late}"))
	g.Eventually(g.read("status.error")).Should(ContainSubstring(g.name + "-late does not exist"))
	g.keeps(machines)
	g.Expect(product.Run(g.ctx, "status", g.name).Stdout).To(ContainSubstring("Failed (TemplateMissing)"))

	g.image("late", rig.None)
	g.ready()
	g.Expect(g.now()).To(And(HaveLen(2), HaveEach(HaveLen(1))))
}

func aMissingBootstrapTemplateHolds(s story, engine string) {
	g := s.newGroup("boot", engine, cloud("capi: {bootstrap: {name: wrokers}}"))
	g.Eventually(g.read("status.error")).Should(MatchRegexp(`SimConfigTemplate\S* \S+wrokers does not exist`))
	g.Expect(g.pool(g.name, "a")).To(BeEmpty())
	g.edit(cloud("capi: {bootstrap: {name: workers}}"))
	g.ready()
}

func aGroupWithNoVersionIsReady(s story, engine string) {
	g := s.newGroup("bare", engine, cloud("zones: [a], capi: {version: null}")).ready()
	g.Eventually(g.readPool("a", `status.conditions.#(type=="RollingOut").status`)).Should(Equal("True"), "Cluster API never calls its machines up to date")
	g.Consistently(g.read("status.[health,upToDate]")).Should(Equal(`["Healthy",1]`))
	before := g.now()
	g.edit(cloud("classReference: {name: large}"))
	g.Expect(rig.Replaced(before, g.ready().now())).To(HaveLen(1))
}

func aDroppedVersionHolds(s story, engine string) {
	g := s.newGroup("dropped", engine).ready()
	machines := g.now()
	g.edit(cloud("capi: {version: null}"))
	g.Eventually(g.read("status.error")).Should(ContainSubstring("capi.version: is missing"))
	lint := product.Run(g.ctx, "lint", "-f", g.file(g.manifest), "--kubeconfig", product.Kubeconfig)
	g.Expect(lint.Stdout).To(ContainSubstring("error [group-spec]: is missing, and pool "))
	g.keeps(machines)
}

func aVersionWaitsForTheControlPlane(s story, engine string) {
	const name = "skew"
	s.apply("---\n" + rig.Cluster(rig.MachineNamespace, name, rig.Version))
	g := s.newGroup(name, engine, cloud("zones: [a], capi: {clusterName: "+name+"}")).ready()
	machines := g.now()
	for version, says := range map[string]string{"v1.29.0": "more than 3 minor versions older", rig.NextVersion: "is newer than the control plane"} {
		edited := rig.With(g.manifest, cloud("capi: {version: "+version+"}"))
		g.Expect(product.Run(g.ctx, "plan", "-f", g.file(edited)).Stdout).To(And(ContainSubstring(says), ContainSubstring("held")))
		g.apply(edited)
		g.Eventually(g.read("status.error")).Should(ContainSubstring(says))
		g.keeps(machines)
	}

	g.edit(cloud("capi: {version: " + rig.NextVersion + "}"))
	product.Cloud.Set(name+"-control-plane", rig.Hang)
	g.apply("---\n" + rig.Cluster(rig.MachineNamespace, name, rig.NextVersion))
	g.Consistently(g.readPool("a", "spec.template.spec.version")).Should(Equal(rig.Version), "the control plane has only begun")
	product.Cloud.Set(name+"-control-plane", rig.None)
	g.Expect(rig.Replaced(machines, g.ready().now())).To(HaveLen(1))
}

func podsAreEvictedFirst(s story, engine string) {
	g := s.newGroup("drain", engine, cloud("zones: [a]"), "spec: {nodeDrainTimeoutSecond: 0}").ready()
	g.Expect(g.readPool("a", "spec.template.spec")()).NotTo(MatchRegexp("(?i)drainTimeout"))
	old := slices.Collect(maps.Values(g.now()))[0][0]
	unblock, err := product.BlockDrain(g.ctx, old)
	g.Expect(err).NotTo(HaveOccurred())
	g.edit(cloud("classReference: {name: large}"))
	g.Eventually(func() string { return g.kubectl("get", "node", old, "-o", "jsonpath={.spec.unschedulable}") }).Should(Equal("true"))
	g.Consistently(func() string { return g.kubectl("get", "pod", "-n", "default", "db-"+old, "--ignore-not-found") }).Should(ContainSubstring("Running"))
	g.Expect(unblock()).To(Succeed())
	g.ready()
}

func theStrategyIsPutBack(s story, engine string) {
	g := s.newGroup("strategy", engine, cloud("zones: [a]")).ready()
	machines, before := g.now(), g.readPool("a", "spec")()
	for _, patch := range map[string][]string{
		"mcm": {
			`{"strategy": {"type": "Recreate"}}`, `{"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}`,
			`{"template": {"spec": {"drainTimeout": "0s"}}}`, `{"template": {"spec": {"maxEvictRetries": 0}}}`,
		},
		"capi": {
			`{"rollout": {"strategy": {"type": "OnDelete"}}}`, `{"rollout": {"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}}`,
			`{"template": {"spec": {"deletion": {"nodeDrainTimeoutSeconds": 1}}}}`,
			`{"template": {"metadata": {"annotations": {"machine.cluster.x-k8s.io/exclude-node-draining": "true"}}}}`,
		},
	}[engine] {
		g.patchPool(`{"spec": ` + patch + `}`)
		g.Eventually(g.readPool("a", "spec")).Should(MatchJSON(before), patch)
	}
	g.keeps(machines)
}

func theLabelNameIsPutBack(s story, engine string) {
	g := s.newGroup("label", engine, cloud("zones: [a]")).ready()
	machines, before := g.now(), g.readPool("a", "spec.[selector,template.metadata.labels]")()
	g.patchPool(`{"spec": {"template": {"metadata": {"labels": {"name": null}}}}}`)
	g.Eventually(g.readPool("a", "spec.[selector,template.metadata.labels]")).Should(MatchJSON(before))
	g.keeps(machines)

	// MCM may make a set for the other selector before that is put back. The group then names that set.
	const other = `{"name": null, "x": "y"}`
	g.patchPool(`{"spec": {"selector": {"matchLabels": ` + other + `}, "template": {"metadata": {"labels": ` + other + `}}}}`)
	g.Eventually(g.readPool("a", "spec.[selector,template.metadata.labels]")).Should(MatchJSON(before))
	sets := "machinesets." + rig.MCM.Group
	g.Consistently(g.now).Should(HaveKeyWithValue(ContainSubstring(g.name), ContainElements(slices.Collect(maps.Values(machines))[0])))
	if strings.ContainsAny(g.kubectl("get", sets, "-l", "x=y", "-o", "jsonpath={.items[*].spec.replicas}"), "123") {
		g.Eventually(g.read("status.error")).Should(ContainSubstring("no longer selects"))
	}
	g.kubectl("delete", sets, "-l", "x=y")
	g.ready().keeps(machines)
}

func aLostMarkIsNamed(s story, engine string) {
	g := s.newGroup("mark", engine, cloud("zones: [a]")).ready()
	machines, pool := g.now(), g.pool(g.name, "a")
	for _, mark := range [][]string{
		{"label", "app.kubernetes.io/managed-by", "node-manager"}, {"label", "node-group", g.name}, {"annotate", "node-manager/zone", "a"},
	} {
		g.kubectl(mark[0], pool, mark[1]+"-")
		g.Eventually(g.read("status.error")).Should(And(MatchRegexp("put back the \\w+ "+mark[1]+"="+mark[2]), Not(ContainSubstring("delete"))))
		g.kubectl(mark[0], pool, mark[1]+"="+mark[2])
		g.Eventually(g.read("status.health")).Should(Equal("Healthy"))
	}
	g.keeps(machines)
}

func TestNoMachineIsReplacedOnAChangeThatCannotBeChecked(t *testing.T) {
	s := newStory(t)
	s.operate("Orphan")
	s.clearAfterwards()
	g := s.newGroup("blind", "capi", cloud("zones: [a], maxUnavailablePerZone: 1")).ready()
	machines := g.now()
	role := s.kubectl("get", "role", rig.Home, "-o", "json")
	s.kubectl("replace", "-f", s.file(strings.ReplaceAll(role, "simmachinetemplates", "others")))
	g.edit(cloud("classReference: {name: large}"))
	g.Eventually(g.read("status.error")).Should(ContainSubstring("may not get SimMachineTemplate"))
	g.Expect(product.Run(s.ctx, "status", g.name).Stdout).To(ContainSubstring("Failed (RightMissing)"))
	g.keeps(machines)

	s.Expect(product.Run(s.ctx, "install", "--reuse-values").Err()).To(Succeed())
	g.Expect(rig.Replaced(machines, g.ready().now())).To(HaveLen(1))
}

func TestAGroupIsHeldWhileClusterAPIRefusesItsTaints(t *testing.T) {
	s := newStory(t)
	s.operate("Orphan")
	s.clearAfterwards()
	running := s.newGroup("tainted", "capi", cloud("zones: [a]")).ready()
	running.scale(2)
	machines := running.now()

	const taint = "spec: {nodeTemplate: {taints: [{key: dedicated, effect: NoSchedule}]}}"
	fresh := s.newGroup("dedicated", "capi", taint)
	running.edit(taint, cloud("maxPerZone: 1, classReference: {name: large}"))
	for _, g := range []*group{fresh, running} {
		s.Eventually(g.read("status.error")).Should(ContainSubstring("MachineTaintPropagation"))
		s.Expect(product.Run(s.ctx, "status", g.name).Stdout).To(ContainSubstring("Failed (TaintsRefused)"))
	}
	running.keeps(machines)
	s.Expect(s.pool(fresh.name, "a")).To(BeEmpty())

	s.allowTaints()
	for _, g := range []*group{fresh, running} {
		s.Expect(g.ready().readPool("a", "spec.template.spec.taints.0.key")()).To(Equal("dedicated"))
	}
}
