package provisioning_test

import (
	"context"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

func TestAnUpgradeReplacesAndDeletesNothing(t *testing.T) {
	released, today := os.Getenv("NODE_MANAGER_RELEASED"), product.Program
	if released == "" {
		t.Skip("make test-upgrade builds the last release, and runs this")
	}
	s := newStory(t)
	s.allowTaints()
	s.clearAfterwards()
	t.Cleanup(func() { product.Program = today })
	install := func(program, policy string) {
		t.Helper()
		stop()
		var err error
		product.Program = program
		stop, err = product.Operate(context.Background(), "--set", "provisioning.enabled=true,provisioning.deletionPolicy="+policy,
			"--set", "autoscaler.enabled=true,autoscaler.engine=CAPI,autoscaler.image=ca,autoscaler.target.inCluster=true,autoscaler.clusterName="+cluster)
		s.Expect(err).NotTo(HaveOccurred())
	}

	install(released, "Delete")
	everything := "spec: {nodeDrainTimeoutSecond: 0, nodeTemplate: {labels: {a: b}, annotations: {a: b}, taints: [{key: a, effect: NoSchedule}]}}"
	groups := append(s.pair("old", everything), s.pair("old-zoneless", cloud("zones: null"))...)
	for _, g := range groups[:2] {
		g.scale(2)
	}
	// The release only warns of this key, and never calls the last group Ready.
	misspelled := s.pair("old-slip", cloud("zones: [a], zoneClass: {a: large}"))
	bare := s.newGroup("old-bare", "capi", cloud("zones: [a], capi: {version: null}"))
	s.Eventually(bare.read("status.ready")).Should(Equal("1"))
	sick := s.newGroup("old-sick", "capi", cloud("zones: [a]")).ready()
	for _, names := range sick.now() {
		s.Expect(product.Cloud.Kill(names[0])).To(Succeed())
	}
	machines := s.machines("old")
	deployments := func() string {
		return s.kubectl("get", "deployments", "-o", "jsonpath={.items[*].metadata.uid}")
	}
	s.Eventually(deployments).Should(HaveLen(2*36 + 1))
	controllers := deployments()
	expectSame := func() {
		t.Helper()
		for _, g := range groups {
			s.awaitTheOperator(g.name)
		}
		s.Consistently(func() map[string][]string { return s.machines("old") }, "8s").Should(Equal(machines))
		s.Expect(s.kubectl("get", "machines."+rig.CAPI.Group+",machines."+rig.MCM.Group, "-o", "jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}")).NotTo(ContainSubstring("old-"))
		s.Expect(deployments()).To(Equal(controllers))
	}

	t.Log("today's program, on the old rights")
	logged := len(product.OperatorLog())
	product.Program = today
	s.restart()
	expectSame()
	bare.ready()
	s.Expect(misspelled[0].read("status.error")()).To(ContainSubstring("zoneClasses"))
	s.Eventually(func() string { return s.kubectl("get", "deployment", "machine-controller-manager", "-o", "json") }).Should(ContainSubstring("resource-policy"))
	s.Expect(product.OperatorLog()[logged:]).To(And(ContainSubstring("for lack of rights"), Not(ContainSubstring("A write failed"))))

	t.Log("after install")
	install(today, "Delete")
	expectSame()
	s.Eventually(func() string {
		return s.kubectl("get", "role", "cluster-autoscaler-capi-pools", "--ignore-not-found", "-o", "json")
	}).Should(ContainSubstring("simmachinetemplates"))

	sick.names("MachinesNotReady", "nothing will replace it")
	s.Expect(s.kubectl("get", "machinehealthchecks", "-o", "name")).NotTo(ContainSubstring("old-"))

	t.Log("rolled back, and forward again")
	install(released, "Delete")
	expectSame()
	install(today, "Delete")
	expectSame()
	s.Expect(product.Run(s.ctx, "install", "--reuse-values", "--set", "autoscaler=null").Err()).To(Succeed())
}
