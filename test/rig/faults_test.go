package rig_test

import (
	"fmt"
	"slices"
	"testing"

	mcmv1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/test/rig"
)

func TestAVMThatCannotBeCreated(t *testing.T) {
	onBothEngines(t, "refused", func(s *story) {
		product.Cloud.Set(s.pool.Image, rig.Refuse)
		s.scale(3)
		s.expectNamed(`(Degraded|Failed) \w+ `+s.pool.Name+`-\S+`, s.pool.Name+`-\S+: Failing for .*vCPU quota`)
		s.Expect(s.status(s.name(), "--check").Code).To(Equal(1))

		product.Cloud.Set(s.pool.Image, rig.None)
		if s.pool.Cluster == "" {
			// MCM would try again only after 10 minutes.
			name := gjson.Get(s.status(s.name(), "-o", "json").Stdout, "pool.machines.0.name").Str
			s.Expect(product.Client.Delete(s.ctx, &mcmv1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: s.pool.Namespace, Name: name}})).To(Succeed())
		}
		s.awaitHealthy()
	})
}

func TestANodeThatDoesNotJoin(t *testing.T) {
	onBothEngines(t, "hung", func(s *story) {
		product.Cloud.Set(s.pool.Image, rig.Hang)
		s.scale(3)
		s.expectNamed("Progressing Provisioning", s.pool.Name+`-\S+( \(node \S+\))?: Booting for .*(?i:waiting for (a )?node)`)
		s.Expect(s.status(s.name(), "--check", "--stuck-after", "1h").Err()).To(Succeed())
		s.Eventually(func() string { return s.status(s.name(), "--check", "--stuck-after", "3s").Stderr }).Should(ContainSubstring("and has been for"))

		product.Cloud.Set(s.pool.Image, rig.None)
		s.awaitHealthy()
	})
}

func TestAHealthCheckBlamesTheNodeThatNeverJoined(t *testing.T) {
	s := newStory(t).withCluster("checked").withHealthyPool()
	product.Cloud.Set(s.pool.Image, rig.Hang)
	s.scale(3)
	s.apply(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {namespace: checked, name: workers}
spec:
  clusterName: checked
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: checked}}
  checks: {nodeStartupTimeoutSeconds: 30}`)
	s.expectNamed(`Degraded MachinesFailing checked-\S+`, `checked-\S+: (Failing|Deleting) for .*NodeStartupTimeout`)

	product.Cloud.Set(s.pool.Image, rig.None)
	s.awaitHealthy()
}

func TestAnOldNodeThatDiesDuringARollout(t *testing.T) {
	onBothEngines(t, "dying", func(s *story) {
		old := product.Cloud.VMs(s.roll(rig.Hang))[0]
		s.Eventually(s.published).Should(Equal("Progressing RollingOut"))
		s.Expect(product.Cloud.Kill(old)).To(Succeed())
		s.expectNamed("Degraded MachinesNotReady "+old, old+": Unhealthy for .*Kubelet stopped")
		s.Expect(s.status(s.name(), "--check").Code).To(Equal(1))

		s.Expect(product.Cloud.Revive(old)).To(Succeed())
		s.Eventually(s.published).Should(Equal("Progressing RollingOut"))
		product.Cloud.Set(s.pool.Image, rig.None)
		s.awaitHealthy()
	})
}

func TestADrainThatIsBlocked(t *testing.T) {
	onBothEngines(t, "blocked", func(s *story) {
		var unblock []func() error
		for _, node := range product.Cloud.VMs(s.pool.Image) {
			undo, err := product.BlockDrain(s.ctx, node)
			s.Expect(err).NotTo(HaveOccurred())
			unblock = append(unblock, undo)
		}
		s.scale(1)
		s.expectNamed("(Progressing ScalingDown|Failed MachineOperationFailed)", s.pool.Name+`-\S+: Deleting for .*disruption budget`)

		for _, undo := range unblock {
			s.Expect(undo()).To(Succeed())
		}
		s.awaitHealthy()
	})
}

func TestAGoodRolloutIsNeverDegraded(t *testing.T) {
	onBothEngines(t, "good", func(s *story) {
		old, seen := s.roll(rig.None), map[string]bool{}
		waited := make(chan rig.Result, 1)
		go func() { waited <- s.status(s.name(), "--wait", "3m") }()
		s.Eventually(func() int {
			seen[s.published()] = true
			return len(waited)
		}).WithPolling(rig.Patience / 5000).Should(Equal(1))

		result := <-waited
		s.Expect(result.Err()).To(Succeed())
		s.Expect(product.Cloud.VMs(old)).To(BeEmpty(), "the wait began at once, and has outlasted the old machines")
		s.Expect(result.Stderr).NotTo(MatchRegexp("Degraded|Failed|Unknown"))
		s.Expect(seen).To(And(HaveKey("Progressing RollingOut"), Not(HaveKey(MatchRegexp("Degraded|Failed|Unknown")))))
	})
}

func TestAControlPlaneWithoutQuorum(t *testing.T) {
	s := newStory(t).withCluster("quorum").withHealthyPool()
	s.Expect(s.status("--cluster", "quorum", "--wait", "1m", "--settle", "2s").Err()).To(Succeed())
	product.Cloud.Set("quorum-control-plane", rig.NoQuorum)
	s.expectNamed("Healthy Ready", `quorum/quorum .* 1/3 .*Failed +ControlPlaneUnavailable.*\n.*too few for a quorum`)
	s.Expect(s.status("--cluster", "quorum", "--check").Code).To(Equal(1))
	s.Eventually(func() string { return gjson.Get(product.Published(s.ctx), `clusters.#(name=="quorum").health`).Str }).Should(Equal("Failed"))

	product.Cloud.Set("quorum-control-plane", rig.None)
	s.Expect(s.status("--cluster", "quorum", "--wait", "1m", "--settle", "2s").Err()).To(Succeed())
}

func TestAPoolWaitsForItsControlPlanesUpgrade(t *testing.T) {
	s := newStory(t).withCluster("upgrade").withHealthyPool()
	product.Cloud.Set("upgrade-control-plane", rig.Hang)
	s.apply(rig.Cluster("upgrade", "upgrade", rig.NextVersion))
	s.expectNamed("Healthy Ready", `upgrade/upgrade .*Progressing +ControlPlaneUpdating`)
	s.Expect(s.status("--cluster", "upgrade", "--wait", "2s").Code).To(Equal(1))
	s.scale(3)
	s.expectNamed("Progressing WaitingForControlPlane", "is upgrading")
	s.Expect(s.status("--cluster", "upgrade", "--check").Err()).To(Succeed())

	product.Cloud.Set("upgrade-control-plane", rig.None)
	s.awaitHealthy()
	s.Expect(s.status("--cluster", "upgrade", "--wait", "1m", "--settle", "2s").Err()).To(Succeed())
}

func TestAMachinePoolsNodesSpeakForIt(t *testing.T) {
	s := newStory(t).withCluster("instances")
	s.apply(s.pool.MachinePool(rig.Version))
	s.awaitHealthy()
	node := product.Cloud.VMs(s.pool.Image)[0]
	s.Expect(product.Cloud.Kill(node)).To(Succeed())
	s.expectNamed("Degraded MachinesNotReady "+node, node+": Unhealthy for .*Kubelet stopped")
	s.Expect(product.Cloud.Revive(node)).To(Succeed())
	s.awaitHealthy()

	product.Cloud.Set(s.pool.Image, rig.Hang)
	s.apply(rig.Cluster("instances", "instances", rig.NextVersion) + s.pool.MachinePool(rig.NextVersion))
	s.expectNamed("Progressing RollingOut", "RollingOut .*"+rig.NextVersion)
	product.Cloud.Set(s.pool.Image, rig.None)
	s.awaitHealthy()
	s.Expect(slices.Contains(product.Cloud.VMs(s.pool.Image), node)).To(BeFalse())
}

// The autoscaler cannot be run here, so the test writes its status.
func TestAScaleUpThatTheAutoscalerHasGivenUp(t *testing.T) {
	onBothEngines(t, "backoff", func(s *story) {
		name := "MachineDeployment/" + s.pool.Namespace + "/" + s.pool.Name
		if s.pool.Cluster == "" {
			name = s.pool.Name
		}
		status := fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: cluster-autoscaler-status},
			data: {status: "nodeGroups: [{name: %s, scaleUp: {status: Backoff, backoffInfo: {errorMessage: no node in 15m}}}]"}}`, s.pool.Namespace, name)
		s.apply(status)
		s.expectNamed("Degraded ScaleUpBackoff", "no node in 15m")
		s.Expect(product.Delete(s.ctx, status)).To(Succeed())
		s.awaitHealthy()
	})
}

func TestAGroupBesideItsHealthyPool(t *testing.T) {
	s := newStory(t)
	s.pool = rig.Pool{Namespace: rig.MachineNamespace, Name: "master", Image: "master", Group: "master", Replicas: 1}
	s.withHealthyPool()
	group := func(spec string) string {
		return "{apiVersion: deckhouse.io/v1, kind: NodeGroup, metadata: {name: master}, spec: " + spec + "}"
	}
	s.apply(group("{nodeType: CloudEphemeral, cloudInstances: {minPerZone: 1, maxPerZone: 3, zones: [a, b], classReference: {kind: MachineClass, name: master}}}"))
	s.expectNamed("Healthy Ready", `master +CloudEphemeral NodeGroup .*Degraded +BelowMinimum`)

	byHand := func(ready string) string {
		return `{apiVersion: v1, kind: Node, metadata: {name: first, labels: {node.deckhouse.io/group: master}}, status: {conditions: [{type: Ready, status: "` + ready + `"}]}}`
	}
	s.apply(group("{nodeType: Static}") + "\n---\n" + byHand("Unknown"))
	s.expectNamed("Healthy Ready", `master +Static NodeGroup .*Degraded.*\n.*first: Unhealthy`)
	s.apply(byHand("True"))
	s.Expect(s.status("nodegroup/master", "--wait", "1m", "--settle", "2s").Err()).To(Succeed())
}

func TestATemplateThatDoesNotExist(t *testing.T) {
	onBothEngines(t, "typo", func(s *story) {
		mistyped := s.pool
		mistyped.Image = "absent"
		s.apply(mistyped.Deployment())
		s.expectNamed("(Failed TemplateMissing|Progressing RollingOut)", `(SimMachineTemplate|MachineClass) absent does not exist`)
	})
}

func TestAMachinePoolThatDoesNotGrowIsStuck(t *testing.T) {
	s := newStory(t).withCluster("stunted")
	s.apply(s.pool.MachinePool(rig.Version))
	s.awaitHealthy()
	product.Cloud.Set(s.pool.Image, rig.Hang)
	s.pool.Replicas++
	s.apply(s.pool.MachinePool(rig.Version))
	s.Eventually(func() string { return s.status(s.name(), "--stuck-after", "3s").Stderr }).Should(ContainSubstring("and has been for"))
	s.Expect(s.status(s.name(), "--stuck-after", "1m").Err()).To(Succeed())
}
