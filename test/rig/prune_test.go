package rig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

func TestPlanSeesTheLastOfAKindLeaveTheFiles(t *testing.T) {
	s := newStory(t).withCluster("last")
	namespace, template := rig.Namespace("last"), rig.MachineTemplate("last", "last")
	rest := strings.TrimPrefix(rig.Cluster("last", "last", rig.Version), namespace) + s.pool.Manifests()
	s.sync(namespace + rest)
	gate := func(files string) rig.Result {
		return product.Run(s.ctx, "plan", "-n", "last", "--prune", "--fail-on", "delete", "-f", s.file(files))
	}
	s.Expect(gate(namespace + rest).Err()).To(Succeed())
	for lost, says := range map[string]string{
		namespace: `unknown +Namespace +last`, template: `it refers to SimMachineTemplate last`, s.pool.Manifests(): `unknown +MachineDeployment`,
	} {
		s.Expect(gate(strings.Replace(namespace+rest, lost, "", 1))).To(And(HaveField("Code", 1), HaveField("Stdout", MatchRegexp(says))), says)
	}

	s.Expect(product.Kubectl(s.ctx, "annotate", "-f", s.file(namespace+rest), "meta.helm.sh/release-name=last")).Error().NotTo(HaveOccurred())
	s.Expect(gate(rest)).To(And(HaveField("Code", 1), HaveField("Stdout", MatchRegexp(`delete +MachineDeployment .* its Namespace is no longer`))))
}

func TestPlanLeavesAScriptItsOwnVariables(t *testing.T) {
	s := newStory(t).withCluster("script").withHealthyPool()
	script := func(text string) string {
		return rig.With(rig.MachineTemplate("script", s.pool.Image), "spec: {template: {spec: {script: 'run "+text+"'}}}")
	}
	s.sync(script("${X:=y}"))
	s.Expect(s.planned(script("${X:=y}"))).To(BeEmpty())
	s.Expect(s.planned(script("y"))).To(HaveKey("update"))
	s.sync(script("y"))
	s.Expect(product.Run(s.ctx, "plan", "-f", s.file(script("${X:=y}"))).Stdout).To(ContainSubstring("may not be its default"))
}

func TestPlanCountsTheRolloutThatAPrunedDrainRuleMayFree(t *testing.T) {
	s := newStory(t).withCluster("drained").withHealthyPool()
	s.roll(rig.Hang)
	rule := "---\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDrainRule, metadata: {namespace: drained, name: wait}," +
		" spec: {drain: {behavior: WaitCompleted}}}\n---\n"
	s.apply(rule)
	s.Expect(product.Kubectl(s.ctx, "annotate", "-f", s.file(rule+s.pool.Deployment()), "meta.helm.sh/release-name=drained")).Error().NotTo(HaveOccurred())
	gate := func(files string) rig.Result {
		return product.Run(s.ctx, "plan", "-n", "drained", "--prune", "--fail-on", "roll", "-f", s.file(files))
	}
	s.Eventually(func() string { return gate(s.pool.Deployment()).Stdout }).Should(ContainSubstring("whose rollout goes on"))
	s.Expect(gate(rule + s.pool.Deployment()).Err()).To(Succeed())
}

func TestPlanSeesWhatHelmPrunesWithoutItsMarksAndInAnotherNamespace(t *testing.T) {
	s, chart := newStory(t).withCluster("unmarked"), t.TempDir()
	s.pool.Replicas = 1
	s.apply(rig.MachineTemplate("unmarked", s.pool.Image))
	kept := rig.MachineTemplate("default", "kept")
	helm := func(files string) {
		s.Expect(os.MkdirAll(filepath.Join(chart, "templates"), 0o700)).To(Succeed())
		s.Expect(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: pools, version: 1.0.0}"), 0o600)).To(Succeed())
		s.Expect(os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), []byte(files), 0o600)).To(Succeed())
		s.Expect(product.Tool(s.ctx, "helm", "upgrade", "--install", "-n", "default", "unmarked", chart)).To(ContainSubstring("deployed"))
	}
	helm(kept + s.pool.Deployment())
	s.awaitHealthy()
	s.Expect(product.Kubectl(s.ctx, "annotate", "-f", s.file(s.pool.Deployment()), "meta.helm.sh/release-name-")).Error().NotTo(HaveOccurred())

	gate := product.Run(s.ctx, "plan", "-n", "default", "--prune", "--fail-on", "delete", "-f", s.file(kept))
	s.Expect(gate).To(And(HaveField("Code", 1), HaveField("Stdout", MatchRegexp(`delete +MachineDeployment +unmarked/`))))
	helm(kept)
	s.Eventually(func() []string { return s.machines()[s.pool.Name] }).Should(BeEmpty())
}
