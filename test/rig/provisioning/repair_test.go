package provisioning_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

const quickRepair = "spec: {repair: {after: 15s, joinTimeout: 5m}}"

// sized is a ready group with one zone of that many machines, on an image of its own.
func (s story) sized(prefix, engine string, machines int, patches ...string) *group {
	s.t.Helper()
	size := cloud(fmt.Sprintf("zones: [a], minPerZone: %d, maxPerZone: 4, zoneClasses: {b: null, c: null}", machines))
	g := s.staged(prefix, engine, append([]string{size}, patches...)...)
	g.Eventually(func() []string { return g.vms("old", "a") }).Should(HaveLen(machines))
	return g.ready()
}

func (g *group) status(args ...string) string {
	return product.Run(g.ctx, append([]string{"status"}, args...)...).Stdout
}

// names wants kubectl get, kubectl describe and status to give the same reason, with the same words.
func (g *group) names(reason, words string) {
	g.t.Helper()
	g.Eventually(func() []string {
		return []string{g.kubectl("get", "ng", g.name), g.kubectl("describe", "ng", g.name), g.status("nodegroup/" + g.name)}
	}).WithPolling(2 * time.Second).Should(HaveEach(And(ContainSubstring(reason), MatchRegexp(words))))
}

func repairOf(machines int) scenario {
	return scenario{both, func(s story, engine string) {
		g := s.sized(fmt.Sprint("dead", machines), engine, machines, quickRepair)
		before := g.vms("old", "a")
		g.Expect(product.Cloud.Kill(before[0])).To(Succeed())
		g.names("MachinesNotReady", before[0]+".*Kubelet stopped.*it is due to be replaced at")
		g.Eventually(func() []string { return g.vms("old", "a") }).Should(And(HaveLen(machines), Not(ContainElement(before[0]))))
		g.ready()
		g.Expect(append(g.vms("old", "a"), before[0])).To(ContainElements(before))
		g.Expect(g.now()).To(HaveEach(HaveLen(machines)))
	}}
}

func TestADeadMachineIsReplaced(t *testing.T) {
	badImage := func(machines int) scenario {
		return scenario{both, func(s story, engine string) {
			g := s.sized(fmt.Sprint("both", machines), engine, machines, "spec: {repair: {after: 50s}}")
			before := g.vms("old", "a")
			g.Expect(product.Cloud.Kill(before[0])).To(Succeed())
			g.image("new-a", rig.Refuse)
			g.edit(cloud("zoneClasses: {a: " + g.name + "-new-a}"))
			g.await("Failed")
			g.Eventually(g.readPool("a", "[status.replicas,status.readyReplicas]"), 2*rig.Patience).WithPolling(2 * time.Second).Should(Equal(fmt.Sprintf("[%[1]d,%[1]d]", machines)))
			g.Eventually(func() string { return g.status(strings.SplitN(g.pool(g.name, "a"), "/", 2)[1]) }).Should(ContainSubstring("Healthy (Ready)"))
			g.Expect(append(g.vms("old", "a"), before[0])).To(ContainElements(before))
			g.Eventually(g.readPool("a", "[spec.strategy,spec.rollout]")).Should(ContainSubstring(`"maxUnavailable": 0`))
		}}
	}
	onEngines(t, "Delete", map[string]scenario{
		"in a pool of one": repairOf(1), "in a pool of three": repairOf(3),
		"beside a bad image, in a pool of one": badImage(1), "beside a bad image, in a pool of three": badImage(3),
		"unless its Node returns": {both, func(s story, engine string) {
			g := s.sized("back", engine, 1, "spec: {repair: {after: 40s}}")
			before, vm := g.now(), g.vms("old", "a")[0]
			g.Expect(product.Cloud.Kill(vm)).To(Succeed())
			g.Eventually(g.field("status.reason")).Should(Equal("MachinesNotReady"))
			g.Expect(product.Cloud.Revive(vm)).To(Succeed())
			g.Consistently(g.now, "70s").Should(Equal(before))
			g.ready()
		}},
		"unless most of the pool is": {onlyCAPI, func(s story, engine string) {
			g := s.sized("most", engine, 3, quickRepair)
			before, vms := g.now(), g.vms("old", "a")
			g.Expect([]error{product.Cloud.Kill(vms[0]), product.Cloud.Kill(vms[1])}).To(HaveEach(Succeed()))
			g.names("MachinesNotReady", "too many machines are unhealthy")
			g.Consistently(g.now, "20s").Should(Equal(before))
			g.Expect(g.field("status.warnings")()).To(ContainSubstring("has stopped"))
		}},
	})
}

func TestAnAdoptedPoolKeepsItsDeadMachineUntilItsGroupNamesRepair(t *testing.T) {
	onEngines(t, "Delete", map[string]scenario{"adopted": {onlyCAPI, func(s story, engine string) {
		g := &group{story: s, name: "sick-capi", engine: engine}
		g.apply(rig.With(rig.Pool{Namespace: rig.MachineNamespace, Cluster: cluster, Name: g.name, Image: g.image("old-a", rig.None), Replicas: 2}.Deployment(), "metadata: {labels: null}"))
		g.awaitPools(rig.MachineNamespace, g.name)
		before, vm := g.now(), g.vms("old", "a")[0]
		g.Expect(product.Cloud.Kill(vm)).To(Succeed())
		g.Eventually(func() string { return g.status(vm) }).Should(ContainSubstring("nothing will replace it"))
		g.manifest = g.adopt(rig.MachineNamespace, g.name)
		g.edit()
		g.names("MachinesNotReady", "nothing will replace it")
		g.Eventually(g.field("status.warnings")).Should(ContainSubstring("until the group has this field"))
		g.keeps(before)
		g.Expect(g.kubectl("get", "machinehealthchecks", "-o", "name")).NotTo(ContainSubstring(g.name))
		g.Expect(product.Run(g.ctx, "status", "nodegroup/"+g.name, "--wait", "10m", "--settle", "2s").Stderr).To(ContainSubstring("someone must act"))

		g.Expect(g.plan(rig.With(g.manifest, quickRepair))).To(HaveKey("unknown"))
		g.edit(quickRepair)
		g.Eventually(func() []string { return g.vms("old", "a") }).Should(HaveLen(2))
		g.ready()
	}}})
}

func TestScaleAndReplaceRefuseWhatWouldCostAMachine(t *testing.T) {
	onEngines(t, "Delete", map[string]scenario{"verbs": {both, func(s story, engine string) {
		g := s.sized("verbs", engine, 1, "spec: {repair: {enabled: false}}")
		refuses := func(says string, args ...string) {
			g.t.Helper()
			before, result := g.uids(), product.Run(g.ctx, args...)
			g.Expect([]any{result.Code, result.Stderr, g.uids()}).To(HaveExactElements(Not(BeZero()), ContainSubstring(says), before))
		}
		refuses("has a maximum of 4; first change spec.cloudInstances.maxPerZone", "scale", g.name, "--replicas", "5")
		refuses("has a minimum of 1", "scale", g.name, "--replicas", "0")
		refuses("its zones are a", "scale", g.name, "--replicas", "2", "--zone", "b")
		refuses("the nearest is "+g.name, "scale", g.name+"s", "--replicas", "2")
		refuses("no Machine is named", "replace", g.name)
		g.Expect(product.Run(g.ctx, "scale", g.name, "--replicas", "3", "--dry-run").Stdout).To(ContainSubstring("from 1 to 3 machines (dry run)"))
		g.Expect(product.Run(g.ctx, "scale", g.name, "--replicas", "2").Stdout).To(ContainSubstring("from 1 to 2"))
		g.Eventually(func() []string { return g.vms("old", "a") }).Should(HaveLen(2))
		vms := g.ready().vms("old", "a")
		g.Expect(product.Cloud.Kill(vms[0])).To(Succeed())
		g.names("MachinesNotReady", "nothing will replace it")
		refuses("has only 1 of its 2 machines ready", "replace", vms[1])
		g.Expect(product.Run(g.ctx, "replace", vms[0]).Err()).To(Succeed())
		g.Eventually(func() []string { return g.vms("old", "a") }).Should(And(HaveLen(2), ContainElement(vms[1])))
		g.ready()
		g.Expect(g.kubectl("describe", "ng", g.name)).To(ContainSubstring("PoolCreated"))

		g.Expect(product.Delete(g.ctx, g.oldClass("a"))).To(Succeed())
		g.names("TemplateMissing", g.name+"-old-a does not exist, or is being deleted")
		refuses("is Degraded (TemplateMissing)", "replace", slices.Max(g.vms("old", "a")))
	}}})
}
