package provisioning_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/rig"
)

// pair makes a ready group on each engine.
func (s story) pair(prefix string, patches ...string) []*group {
	s.t.Helper()
	groups := []*group{s.newGroup(prefix, "capi", patches...), s.newGroup(prefix, "mcm", patches...)}
	s.awaitReady(groups[0].name, groups[1].name)
	return groups
}

func TestAnOrphanCountsForNothingAndIsNeverDeleted(t *testing.T) {
	s := newStory(t)
	s.operate("Delete")
	s.clearAfterwards()
	groups := s.pair("orphan")
	s.operate("Orphan")
	for _, g := range groups {
		g.edit(cloud("zones: [a]"))
		for pool, machines := range g.now() {
			if strings.Contains(pool, "-b-") {
				s.Expect(product.Cloud.Kill(machines[0])).To(Succeed())
			}
		}
	}
	for _, g := range groups {
		s.Eventually(func() string {
			return gjson.Get(product.Published(s.ctx), `pools.#(name%"`+g.name+`-b-*").[orphaned,health]`).Raw
		}).Should(Equal(`[true,"Degraded"]`))
		s.Eventually(g.read("status.[health,desired,ready,instances,lastMachineFailures]")).Should(Equal(`["Healthy",1,1,1]`))
	}

	s.operate("Delete")
	for _, g := range groups {
		machines := g.now()
		s.awaitTheOperator(g.name)
		g.keeps(machines)
		s.kubectl("delete", "ng", g.name)
		s.Eventually(g.now).Should(HaveLen(1))
		s.Expect(g.readPool("b", "metadata.deletionTimestamp")()).To(BeEmpty())
	}
}

// The rig has no garbage collector, so this plays its part of --cascade=orphan.
func TestAGroupThatIsDeletedAloneLeavesItsPools(t *testing.T) {
	s := newStory(t)
	s.operate("Delete")
	s.clearAfterwards()
	seen, unseen := s.pair("alone", cloud("zones: [a]")), s.pair("unseen", cloud("zones: [a]"))
	collect := func(g *group) {
		uid := g.read("metadata.uid")()
		_, _ = product.Kubectl(s.ctx, "patch", "-n", rig.Home, "secret", "node-manager-group-"+uid, "--type=merge", "-p", `{"metadata": {"ownerReferences": null}}`)
		index := map[bool]string{true: "0", false: "1"}[g.read("metadata.finalizers.0")() == "orphan"]
		s.kubectl("patch", "ng", g.name, "--type=json", "-p", `[{"op": "remove", "path": "/metadata/finalizers/`+index+`"}]`)
	}
	for _, g := range seen {
		machines := g.now()
		s.kubectl("delete", "ng", g.name, "--cascade=orphan", "--wait=false")
		s.Eventually(g.read("metadata.finalizers")).Should(MatchJSON(`["orphan"]`))
		collect(g)
		g.keeps(machines)
	}

	t.Log("a dependent that is deleted comes back")
	dependent := "node-manager-group-" + unseen[0].read("metadata.uid")()
	s.kubectl("delete", "-n", rig.Home, "secret", dependent)
	s.Eventually(func() string { return s.kubectl("get", "-n", rig.Home, "secrets", "-o", "name") }).Should(ContainSubstring(dependent))

	t.Log("the collector is done before the operator looks")
	stop()
	for _, g := range unseen {
		s.kubectl("delete", "ng", g.name, "--cascade=orphan", "--wait=false")
		collect(g)
	}
	machines := s.machines("unseen")
	s.restart()
	s.Eventually(func() string { return s.kubectl("get", "ng", "-o", "name") }).ShouldNot(ContainSubstring("unseen"))
	s.Consistently(func() map[string][]string { return s.machines("unseen") }).Should(Equal(machines))
	s.Expect(s.kubectl("get", "secrets", "-n", rig.Home, "-o", "json")).NotTo(Or(ContainSubstring("alone-"), ContainSubstring("unseen-")))
	for _, g := range unseen {
		s.Expect(g.readPool("a", "metadata.[deletionTimestamp,annotations.node-manager/deleted-with]")()).To(Equal("[]"))
	}
}

func TestAPoolThatWasLostComesBackWithItsMachines(t *testing.T) {
	s := newStory(t)
	s.operate("Orphan")
	s.clearAfterwards()
	groups := s.pair("lost", cloud("zones: [a]"))
	for _, g := range groups {
		g.scale(3)
	}
	machines := s.machines("lost")
	stop()
	for _, g := range groups {
		// Each controller is made to look away, so that it does not delete the machines with the pool.
		pool := g.pool(g.name, "a")
		g.patchPool(map[string]string{"capi": `{"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}`, "mcm": `{"spec": {"strategy": null}}`}[g.engine])
		// Cluster API puts its finalizer back even on a paused pool, unless that is being deleted.
		s.kubectl("delete", pool, "--wait=false")
		g.patchPool(`{"metadata": {"finalizers": null}}`)
		sets := strings.Replace(pool[:strings.Index(pool, "/")], "machinedeployment", "machineset", 1)
		for set := range strings.FieldsSeq(s.kubectl("get", sets, "-o", "name")) {
			if strings.Contains(set, "/"+g.name) {
				s.kubectl("patch", set, "--type=merge", "-p", `{"metadata": {"ownerReferences": null}}`)
			}
		}
	}
	s.restart()
	for _, g := range groups {
		s.Eventually(func() string { return s.pool(g.name, "a") }).ShouldNot(BeEmpty())
		// An apply that leaves the count out must not remove it.
		g.edit("spec: {nodeTemplate: {labels: {later: edit}}}")
		s.Expect(g.ready().readPool("a", "spec.replicas")()).To(Equal("3"))
	}
	s.Consistently(func() map[string][]string { return s.machines("lost") }).Should(Equal(machines))
}
