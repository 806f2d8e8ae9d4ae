package e2e

import (
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestForgottenTemplatesTakeNoMachineWithThem(t *testing.T) {
	w := newBareWorld(t)
	crd, spare := fixture.CRD(kinds.MCMMachine, "v1alpha1"), fixture.NamespaceObject("spare")
	precious := []string{crd, fixture.NamespaceObject(otherNamespace), fixture.NamespaceObject("team")}
	w.apply(fixture.CRDs(allBut(kinds.MCMMachine)...))
	op := w.start("--templates", w.file("mine.yaml", "# Mine.\n"+precious[0]+precious[1]+precious[2]+spare))
	w.Eventually(op.series("kind_state", map[string]string{"state": string(facts.Synced)})).Should(HaveLen(len(facts.Watched)))
	w.apply(settingsMap("machineNamespace: machines") + fixture.With(fixture.CAPIPool("p", 1, 1), "metadata: {namespace: team}"))
	op.Stop()

	op = w.start()
	w.Eventually(w.read(spare, "metadata.deletionTimestamp")).ShouldNot(BeEmpty())
	op.idle()
	for _, document := range precious {
		w.Expect(w.exists(document)).To(BeTrue())
		w.Expect(w.read(document, "metadata.deletionTimestamp")()).To(BeEmpty(), document)
	}
	w.Expect(op.Log()).To(MatchRegexp(`is not deleted.*MachineDeployment/p is in it`))
}

// poolTemplate renders a pool and a ConfigMap for as long as the values list the pools.
const poolTemplate = `{{ if hasKey (.Values.nodeManager.internal.fleet | default dict) "pools" }}
{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: mine, namespace: default}, spec: {replicas: 3}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, namespace: default}}
{{ end }}`

// expectOnlyThePoolToStay waits until what poolTemplate renders has been swept.
func (w *world) expectOnlyThePoolToStay(op operator) {
	w.t.Helper()
	w.Eventually(w.exists).WithArguments(fixture.Object("v1", "ConfigMap", "default", "mine", "")).Should(BeFalse())
	op.idle()
	w.Expect(w.exists(fixture.Object(fixture.V1beta2, "MachineDeployment", "default", "mine", ""))).To(BeTrue())
}

func TestAPoolOfATemplateOutlivesAnAbsentValue(t *testing.T) {
	w := newWorld(t, "")
	op := w.start("--templates", w.file("mine.yaml", "# Mine.\n"+poolTemplate))
	w.awaitPublished("totals.pools", "1")
	w.apply(settingsMap("fleet: {detail: Summary}"))
	w.expectOnlyThePoolToStay(op)
}

func TestASettingThatTheAPIServerRefusesDoesNotEndTheRepairs(t *testing.T) {
	w := newWorld(t, machine)
	op := w.start()
	uid := w.deployedMCM()
	w.apply(settingsMap("machineControllerManager: {resources: {requests: {memory: 2Gi}}}"))
	w.Eventually(op.failedModuleRuns).Should(BeNumerically(">", 0))

	w.delete(w.mcm())
	w.Expect(w.deployedMCM()).NotTo(Equal(uid))
	w.apply(settingsMap("{mcmEmergencyBrake: true, machineControllerManager: {resources: {requests: {memory: 2Gi}}}}"))
	w.awaitMCMReplicas("0")
}

func TestNoHelmOperationTakesMCMFromItsMachines(t *testing.T) {
	w := newWorld(t, "")
	op := w.start()
	w.apply(machine)
	w.deployedMCM()
	op.idle()

	helm, flags := &action.Configuration{}, genericclioptions.NewConfigFlags(false)
	*flags.KubeConfig, *flags.Namespace, *flags.CacheDir = w.Kubeconfig, home, t.TempDir()
	w.Expect(helm.Init(flags, home, "secret", t.Logf)).To(Succeed())
	uid := w.mcmUID()
	w.Expect(action.NewRollback(helm).Run(home)).To(Succeed())
	w.Expect(w.mcmUID()).To(Equal(uid))
	w.Eventually(func() (*release.Release, error) { return w.releases().Deployed(home) }).Should(HaveField("Manifest", ContainSubstring("kind: Deployment")), "the rollback is undone")
	w.Eventually(op.own("mcm_removal_refused", nil)).Should(ConsistOf(0.0))

	op.Stop()
	w.Expect(action.NewUninstall(helm).Run(home)).NotTo(BeNil())
	w.Expect([]any{w.mcmUID(), w.exists(mcmRole), w.exists(mcmClusterRole)}).To(HaveExactElements(uid, true, true))

	t.Log("it still goes on proof, unless a user keeps it")
	op = w.start()
	w.edit(w.mcm(), `metadata: {annotations: {node-manager/keep: "true"}}`)
	w.delete(machine)
	w.Eventually(func() (*release.Release, error) { return w.releases().Deployed(home) }).ShouldNot(HaveField("Manifest", ContainSubstring("kind: Deployment")))
	op.idle()
	w.Expect([]any{w.mcmUID(), w.exists(mcmRole)}).To(HaveExactElements(uid, true))
	w.edit(w.mcm(), `metadata: {annotations: {node-manager/keep: null}}`)
	w.Eventually(w.mcmUID).Should(BeEmpty())
}

func TestAnMCMThatHasLostItsAnnotationsKeepsItsRights(t *testing.T) {
	w := newWorld(t, machine)
	op := w.start()
	uid := w.deployedMCM()
	op.idle()
	op.Stop()
	w.edit(w.mcm(), "metadata: {annotations: null}")
	w.apply(settingsMap("machineControllerManager: {mode: External}"))

	op = w.start()
	w.Eventually(op.own("write_failing", leftOverMCM)).Should(ConsistOf(1.0))
	op.idle()
	w.Expect(w.exists(mcmRole)).To(BeTrue())

	w.apply(settingsMap("machineControllerManager: {replicas: 2}"))
	w.awaitMCMReplicas("2")
	w.Eventually(op.own("write_failing", nil)).Should(BeEmpty())
	w.Expect(w.mcmUID()).To(Equal(uid))
}

func TestWhatCannotBeChangedBackIsMadeAnew(t *testing.T) {
	w := newWorld(t, machine+fixture.CAPIPool("p", 3, 3))
	op := w.start()
	w.deployedMCM()
	op.idle()
	op.Stop()
	binding := fixture.Object(rbac, "RoleBinding", fixture.Namespace, mcmName, "roleRef: {kind: Role, name: other}")
	w.delete(binding)
	w.apply(binding)
	w.edit(fixture.Object("v1", "ConfigMap", home, fleetName, ""), `{immutable: true, data: {fleet.json: "{}"}}`)

	w.start()
	w.Eventually(w.read(binding, "roleRef.name")).Should(Equal(`"` + mcmName + `"`))
	w.awaitPublished(readyOfFirstPool, "3")
}

func TestInstallSetsNothingThatTheOperatorWouldRefuse(t *testing.T) {
	w := newWorld(t, settingsKeys(`nodeManager: "{}", nodeManagerEnabled: nope`))
	refused := w.cliAs(w.Kubeconfig, "install", "--image", image, "--set", "fleet.detail=Summary")
	w.Expect(refused.code).To(Equal(2))
	w.Expect(refused.stderr).To(ContainSubstring("nodeManagerEnabled: want true or false"))
}
