package rig_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

// expectRoll asks plan about some manifests, applies them, and counts the machines that then go.
func (s *story) expectRoll(manifests string, machines int) {
	s.t.Helper()
	var rows []struct {
		Action   string
		Machines int
	}
	result := product.Run(s.ctx, "plan", "-o", "json", "--fail-on", "roll", "-f", s.file(manifests))
	s.Expect(json.Unmarshal([]byte(result.Stdout), &rows)).To(Succeed(), result.Stderr)
	s.Expect(rows).To(ConsistOf(And(HaveField("Action", "roll"), HaveField("Machines", machines))), result.Stdout)
	s.Expect(result.Code).To(Equal(1))
	before := s.machines()[s.pool.Name]
	s.apply(manifests)
	s.Eventually(func(g Gomega) {
		now := s.machines()[s.pool.Name]
		g.Expect(now).To(HaveLen(s.pool.Replicas))
		g.Expect(slices.DeleteFunc(slices.Clone(before), func(name string) bool { return slices.Contains(now, name) })).To(HaveLen(machines))
	}).Should(Succeed())
	s.awaitHealthy()
}

// withNextImage has the pool's manifests name another image, whose class exists.
func (s *story) withNextImage() {
	s.pool.Image += "-next"
	s.apply(map[bool]string{true: rig.MachineClass(s.pool.Image), false: rig.MachineTemplate(s.pool.Namespace, s.pool.Image)}[s.pool.Cluster == ""])
}

func TestPlanCountsWhatTheEndOfAPauseReplaces(t *testing.T) {
	onBothEngines(t, "resumed", func(s *story) {
		s.withNextImage()
		s.apply(rig.With(s.pool.Deployment(), "spec: {paused: true}"))
		s.expectRoll(s.pool.Deployment(), 2)
	})
}

func TestPlanCountsWhatTheEndOfAClustersPauseReplaces(t *testing.T) {
	s := newStory(t).withCluster("unpaused").withHealthyPool()
	s.Expect(product.Kubectl(s.ctx, "-n", "unpaused", "patch", "cluster", "unpaused", "--type=merge", "-p", `{"spec":{"paused":true}}`)).Error().NotTo(HaveOccurred())
	s.withNextImage()
	s.apply(s.pool.Deployment())
	s.expectRoll("---\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {namespace: unpaused, name: unpaused}, spec: {paused: false,"+
		" infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimCluster, name: unpaused},"+
		" controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SimControlPlane, name: unpaused}}}\n", 2)
}

func TestPlanCountsWhatLeavingOnDeleteReplaces(t *testing.T) {
	s := newStory(t).withCluster("on-delete").withHealthyPool()
	s.withNextImage()
	s.apply(rig.With(s.pool.Deployment(), "spec: {rollout: {strategy: {type: OnDelete}}}"))
	s.expectRoll(rig.With(s.pool.Deployment(), "spec: {rollout: {strategy: {type: RollingUpdate}}}"), 2)
}

func TestPlanCountsWhatRollbackToReplaces(t *testing.T) {
	s := newStory(t)
	s.pool = rig.Pool{Namespace: rig.MachineNamespace, Name: "rolled-back", Image: "rolled-back", Replicas: 2}
	// MCM keeps no old MachineSet without a limit.
	history := func(more string) string {
		return rig.With(s.pool.Deployment(), "spec: {revisionHistoryLimit: 3"+more+"}")
	}
	s.withHealthyPool().withNextImage()
	s.expectRoll(history(""), 2)
	back := history(", rollbackTo: {revision: 0}")
	s.pool.Image = "rolled-back"
	s.expectRoll(back, 2)
}

func TestPlanCountsOnlyTheNewMachinesOfARevert(t *testing.T) {
	onBothEngines(t, "reverted", func(s *story) {
		old := s.roll(rig.Hang)
		s.Eventually(func() []string {
			all, _ := product.Machines(s.ctx, s.pool.Namespace)
			return all[s.pool.Name]
		}).Should(HaveLen(s.pool.Replicas + 1))
		s.pool.Image = old
		s.expectRoll(s.pool.Deployment(), 1)
	})
}

func TestPlanReadsWhatHelmRendersAsHelmAppliesIt(t *testing.T) {
	s, chart := newStory(t), t.TempDir()
	pool := rig.Pool{Namespace: rig.MachineNamespace, Name: "charted", Image: "charted", Replicas: 1}
	s.apply(rig.MachineClass(pool.Image))
	machines := func() []string {
		all, _ := product.Machines(s.ctx, pool.Namespace)
		return all[pool.Name]
	}
	file := filepath.Join(chart, "templates", "pool.yaml")
	s.Expect(errors.Join(os.Mkdir(filepath.Dir(file), 0o700),
		os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: pools, version: 1.0.0}"), 0o600))).To(Succeed())
	write := func(patch string) {
		s.Expect(os.WriteFile(file, []byte(rig.With(pool.Deployment(), patch)), 0o600)).To(Succeed())
	}
	helm := func(verb string) {
		s.Expect(product.Tool(s.ctx, "helm", verb, "--server-side=false", "-n", pool.Namespace, pool.Name, chart)).To(ContainSubstring("deployed"))
	}
	write("metadata: {namespace: null}")
	helm("install")
	s.Expect(product.Kubectl(s.ctx, "-n", pool.Namespace, "scale", "machinedeployments.machine.sapcloud.io", pool.Name, "--replicas=2")).Error().NotTo(HaveOccurred())
	s.Eventually(machines).Should(HaveLen(2))

	write("{metadata: {namespace: null}, spec: {replicas: null}}")
	unplaced := product.Run(s.ctx, "plan", "--fail-on", "delete", "-f", file)
	s.Expect(unplaced).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("give its own with -n"))))
	s.Expect(product.Run(s.ctx, "plan", "-n", pool.Namespace, "-f", file).Stdout).To(ContainSubstring("from 2 to 0"))
	helm("upgrade")
	s.Eventually(machines).Should(BeEmpty())
}

func TestPlanAllowsForEachWayInWhichAPoolHasBeenApplied(t *testing.T) {
	s := newStory(t).withCluster("two-ways").withHealthyPool()
	plain := s.pool.Deployment()
	placed := rig.With(plain, "spec: {template: {spec: {failureDomain: a}}}")
	s.Expect(product.Kubectl(s.ctx, "apply", "-f", s.file(placed))).Error().NotTo(HaveOccurred())
	s.awaitHealthy()
	s.Expect(s.planned(placed)).To(BeEmpty())
	gate := product.Run(s.ctx, "plan", "--fail-on", "roll", "-f", s.file(plain))
	s.Expect(gate).To(And(HaveField("Code", 1), HaveField("Stdout", ContainSubstring("failureDomain"))))
}

func TestPlanCountsTheOldMachineThatOnDeleteTakesFromAStuckRollout(t *testing.T) {
	s := newStory(t).withCluster("surplus").withHealthyPool()
	old := s.machines()[s.pool.Name]
	s.roll(rig.Hang)
	stopped := rig.With(s.pool.Deployment(), "spec: {rollout: {strategy: {type: OnDelete}}}")
	s.Eventually(func() map[string][]string { return s.planned(stopped) }).Should(HaveKey("delete"))
	s.apply(stopped)
	s.Eventually(func() []string { return s.machines()[s.pool.Name] }).ShouldNot(ContainElements(old))
}

func TestPlanDoubtsAPauseThatARolloutOutruns(t *testing.T) {
	s := newStory(t).withCluster("outrun")
	s.pool.Replicas = 1
	old := s.withHealthyPool().machines()[s.pool.Name]
	s.withNextImage()
	s.apply(rig.With(s.pool.Deployment(), "spec: {template: {spec: {minReadySeconds: 3000}}}"))
	s.Eventually(func() []string { return s.machines()[s.pool.Name] }).Should(HaveLen(2))
	paused := rig.With(s.pool.Deployment(), "spec: {paused: true}")
	s.Expect(s.planned(paused)).To(HaveKey("unknown"))
	s.apply(paused)
	s.Eventually(func() []string { return s.machines()[s.pool.Name] }).ShouldNot(ContainElements(old))
}
