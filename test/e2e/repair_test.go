package e2e

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

var (
	mcmRole        = fixture.Object(rbac, "Role", fixture.Namespace, mcmName, "")
	mcmClusterRole = fixture.Object(rbac, "ClusterRole", "", "node-manager:"+mcmName, "")
	leftOverMCM    = labels.Set{"action": "delete", "object": "Deployment.apps " + fixture.Namespace + "/" + mcmName}
)

func TestEditsByHandArePutRight(t *testing.T) {
	w := newWorld(t, machine+fixture.PrometheusCRDs())
	w.install()
	op := w.startInstalled()
	uid := w.deployedMCM()
	op.idle()
	rules, alerts, revision := w.read(mcmRole, "rules"), w.read(prometheusRule, "spec"), w.revision()
	wantRules, wantAlerts := rules(), alerts()

	w.edit(w.mcm(), "{metadata: {annotations: {mine: stays}}, spec: {replicas: 0}}")
	w.edit(mcmRole, "rules: []")
	w.edit(prometheusRule, "spec: {groups: []}")
	w.delete(mcmClusterRole)
	w.awaitMCMReplicas("1")
	w.Eventually(rules).Should(Equal(wantRules))
	w.Eventually(alerts).Should(Equal(wantAlerts))
	w.Eventually(w.exists).WithArguments(mcmClusterRole).Should(BeTrue())
	w.Expect(w.read(w.mcm(), "metadata.annotations.mine")()).To(Equal(`"stays"`))
	w.Expect(w.mcmUID()).To(Equal(uid))
	w.Expect(w.revision()).To(Equal(revision))
}

func TestARefusedDeleteIsTriedAgain(t *testing.T) {
	w := newWorld(t, machine)
	proxy := w.proxy(w.Kubeconfig)
	op := w.launch(proxy.Kubeconfig).ready()
	w.deployedMCM()

	proxy.Intercept(testenv.Refuse(http.StatusInternalServerError, func(request *http.Request) bool {
		return request.Method == http.MethodDelete && !strings.Contains(request.URL.Path, "/secrets/") && !strings.Contains(request.URL.Path, "/clusterroles/")
	}))
	w.delete(machine)
	w.Eventually(w.exists).WithArguments(mcmClusterRole).Should(BeFalse())
	op.idle()
	op.Kill()

	// Someone else has made a Role of the same name meanwhile.
	w.delete(mcmRole)
	w.apply(mcmRole)
	proxy.Intercept(nil)
	op = w.start()
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.Eventually(op.own("write_failing", nil)).Should(BeEmpty())
	op.idle()
	w.Expect(w.exists(mcmRole)).To(BeTrue())
}

func TestWhatCannotBeDeletedIsNamed(t *testing.T) {
	w := newWorld(t, machine)
	w.apply(w.cli("install", "--image", image, "--dry-run"))
	kubeconfig := w.operatorKubeconfig()
	op := w.launch(kubeconfig).ready()
	uid := w.deployedMCM()

	// Someone takes away even the right that the release has given the operator.
	w.delete(fixture.Object(rbac, "Role", fixture.Namespace, home, "") + fixture.Object(rbac, "Role", fixture.Namespace, module.RemovalPrefix+mcmName, ""))
	w.apply(w.cli("install", "--image", image, "--dry-run", "--set", "machineControllerManager.mode=External"))
	w.Eventually(op.own("write_failing", leftOverMCM)).Should(ConsistOf(1.0))
	op.Stop()
	op = w.launch(kubeconfig).ready()
	w.Eventually(op.own("write_failing", leftOverMCM)).Should(ConsistOf(1.0))
	w.Expect(op.Log()).To(MatchRegexp(`Deployment.apps .*forbidden.*node-manager install`))
	w.Expect(w.mcmUID()).To(Equal(uid))

	w.delete(w.mcm())
	w.Eventually(op.own("write_failing", leftOverMCM)).Should(BeEmpty())
	w.install()
	w.Eventually(op.own("write_failing", nil)).Should(BeEmpty())
	w.Expect(w.exists(mcmRole) || w.exists(mcmClusterRole)).To(BeFalse())
}

func TestACorruptReleaseSecretIsReplaced(t *testing.T) {
	w := newWorld(t, machine)
	op := w.start()
	uid := w.deployedMCM()
	op.idle()

	w.edit(fixture.Object("v1", "Secret", home, "sh.helm.release.v1.node-manager.v1", ""), "stringData: {release: garbage}")
	w.apply(settingsMap("machineControllerManager: {replicas: 2}"))
	w.awaitMCMReplicas("2")
	w.Eventually(w.releases().Last).WithArguments(home).Should(HaveField("Info.Status", release.StatusDeployed))
	w.Expect(w.mcmUID()).To(Equal(uid))
}

func TestDeletedReleaseSecretsDoNotOrphanMCM(t *testing.T) {
	w := newWorld(t, machine)
	op := w.start()
	uid := w.deployedMCM()
	op.idle()

	w.deleteSecrets("owner=helm")
	w.Eventually(w.revision).Should(Equal(1), "the release is made anew")
	w.Expect(w.mcmUID()).To(Equal(uid))

	op.Stop()
	w.deleteSecrets("")
	w.delete(machine)
	w.start()
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.Eventually(w.exists).WithArguments(mcmClusterRole).Should(BeFalse())
}

func TestMCMThatARepairMadeWithNoRevisionLeftIsRemovedLater(t *testing.T) {
	const unfit = `{{ if .Values.nodeManager.internal.fleet.pools }}{{ fail "unfit" }}{{ end }}`
	w := newWorld(t, machine)
	op := w.start("--templates", w.file("mine.yaml", "# Mine.\n"+unfit))
	w.deployedMCM()
	pool := fixture.CAPIPool("p", 1, 1)
	w.apply(pool)
	w.Eventually(op.failedModuleRuns).Should(BeNumerically(">", 0))
	w.deleteSecrets("owner=helm")

	w.apply(settingsMap("machineControllerManager: {mode: External}"))
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.Eventually(w.exists).WithArguments(mcmClusterRole).Should(BeFalse())
	w.apply(settingsMap("{}"))
	w.Eventually(w.mcmUID).ShouldNot(BeEmpty())

	w.delete(machine)
	w.delete(pool)
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.Eventually(w.exists).WithArguments(mcmClusterRole).Should(BeFalse())
}

func TestMCMComesBackWhileAnUpgradeFails(t *testing.T) {
	const unfit = `{{ if .Values.nodeManager.internal.fleet.pools }}{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, namespace: nowhere}}{{ end }}`
	w := newWorld(t, machine)
	op := w.start("--templates", w.file("mine.yaml", "# Mine.\n"+unfit))
	uid := w.deployedMCM()

	w.apply(fixture.CAPIPool("p", 1, 1))
	w.Eventually(op.failedModuleRuns).Should(BeNumerically(">", 0))
	w.delete(w.mcm())
	w.Expect(w.deployedMCM()).NotTo(Equal(uid))
}

func TestAFailedGetDoesNotDisownWhatAnUpgradeMade(t *testing.T) {
	w := newWorld(t, tallies)
	templates := w.file("tally.yaml", tallyTemplate)
	w.killDuring(w.start("--templates", templates), machine)
	w.delete(machine)

	proxy := w.proxy(w.Kubeconfig)
	proxy.Intercept(testenv.Refuse(http.StatusInternalServerError, func(request *http.Request) bool {
		return strings.HasSuffix(request.URL.Path, "/deployments/"+mcmName)
	}))
	w.launch(proxy.Kubeconfig, "--templates", templates).ready().idle()
	w.deployedMCM()
	proxy.Intercept(nil)
	w.Eventually(w.mcmUID).Should(BeEmpty())
}

func TestTheBrakeWorksAfterEtcdIsRestored(t *testing.T) {
	w := newWorld(t, machine+fixture.CAPIPool("p", 3, 3))
	op := w.start()
	uid := w.deployedMCM()
	op.idle()
	restore, err := w.BackUp()
	w.Expect(err).NotTo(HaveOccurred())

	// The operator comes to hold resource versions far past the backup's.
	w.Expect(w.Create(w.ctx, fixture.Copies(fixture.Object("v1", "ConfigMap", metav1.NamespaceDefault, "filler", ""), 500))).To(Succeed())
	w.apply(settingsMap("machineControllerManager: {replicas: 2}") + fixture.CAPIPool("p", 3, 1))
	w.awaitMCMReplicas("2")
	w.awaitPublished(readyOfFirstPool, "1")
	w.Expect(restore()).To(Succeed())

	w.apply(settingsMap("mcmEmergencyBrake: true") + fixture.CAPIPool("p", 3, 2))
	w.awaitMCMReplicas("0")
	w.awaitPublished(readyOfFirstPool, "2")
	w.Expect(w.mcmUID()).To(Equal(uid))
}

func TestTheBrakeWorksWhileHelmIsHeldBack(t *testing.T) {
	w := newWorld(t, machine)
	w.start().Stop()
	op := w.launch(w.user(allBut(kinds.MCMMachine)...))
	w.Eventually(op.failedModuleRuns).Should(BeNumerically(">", 0))

	w.apply(settingsMap("mcmEmergencyBrake: true"))
	w.awaitMCMReplicas("0")
	w.Eventually(op.series("mcm_emergency_brake", nil)).Should(ConsistOf(1.0))
	w.apply(settingsMap("mcmEmergencyBrake: false"))
	w.awaitMCMReplicas("1")
	w.apply(settingsMap("machineControllerManager: {mode: External}"))
	w.Eventually(w.mcmUID).Should(BeEmpty())
}

func TestAMissingMachineNamespaceNamesItsCure(t *testing.T) {
	w := newWorld(t, cloudGroup)
	w.install()
	kubeconfig, err := w.ServiceAccountKubeconfig(w.ctx, home, home)
	w.Expect(err).NotTo(HaveOccurred())
	// No namespace controller runs, so the test does its work.
	w.delete(fixture.Object(rbac, "Role", fixture.Namespace, home, "") + fixture.NamespaceObject(fixture.Namespace))
	namespace, err := w.Client.CoreV1().Namespaces().Get(w.ctx, fixture.Namespace, metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	namespace.Spec.Finalizers = nil
	w.Expect(w.Client.CoreV1().Namespaces().Finalize(w.ctx, namespace, metav1.UpdateOptions{})).NotTo(BeNil())

	op := w.launch(kubeconfig)
	w.Eventually(op.Log).Should(MatchRegexp(fixture.Namespace + " is missing.*Role.*node-manager install"))
	w.install()
	w.deployedMCM()
}

func TestTheDryRunWarnsOfItsNodeGroupCRD(t *testing.T) {
	w := newBareWorld(t)
	printed := w.cliAs(w.Kubeconfig, "install", "--image", image, "--dry-run", "--with-nodegroup-crd")
	w.Expect(printed.stderr).To(MatchRegexp(`^warning: .*replaces.*nodegroups.deckhouse.io`))
	w.apply(printed.stdout)
	crd := fixture.CRD(kinds.NodeGroup, "v1")
	w.Expect(w.read(crd, `metadata.annotations.kustomize\.toolkit\.fluxcd\.io/ssa`)()).To(Equal(`"IfNotPresent"`))
}
