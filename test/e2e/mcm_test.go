package e2e

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

var (
	cloudGroup = fixture.CloudGroup("workers", 1, 3)
	machine    = fixture.Machine("last", "", "Running")
)

func TestMCMFollowsTheFleetFromNoCRDsToTheLastMachine(t *testing.T) {
	w := newBareWorld(t)
	op := w.start()
	w.Expect(w.mcmUID()).To(BeEmpty())
	w.Expect(w.exists(fixture.NamespaceObject(fixture.Namespace))).To(BeFalse())

	w.apply(fixture.CRDs(facts.Watched...) + cloudGroup)
	uid := w.deployedMCM()

	w.apply(fixture.With(machine, "metadata: {finalizers: [example.com/hold]}"))
	w.delete(machine + cloudGroup)
	op.idle()
	w.Expect(w.mcmUID()).To(Equal(uid), "a terminating Machine keeps MCM")

	w.apply(fixture.With(machine, "status: null"))
	w.Eventually(w.mcmUID).Should(BeEmpty())
	namespace, err := w.Client.CoreV1().Namespaces().Get(w.ctx, fixture.Namespace, metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(namespace.DeletionTimestamp).To(BeNil())
	w.Expect(namespace.Annotations).NotTo(HaveKey("meta.helm.sh/release-name"))
	w.Expect(op.Stop()).To(BeZero())
}

func TestRestartsChangeNothing(t *testing.T) {
	w := newWorld(t, machine+fixture.CAPIPool("capi", 2, 2)+fixture.MCMPool("mcm", 2, 1))
	op := w.start()
	uid, revision := w.deployedMCM(), w.revision()
	for restart := range 10 {
		switch restart % 3 {
		case 0:
			w.Expect(op.Stop()).To(BeZero())
		case 1:
			op.Kill()
		default:
			op.Kill()
			early := w.launch(w.Kubeconfig)
			w.Eventually(early.Log).Should(ContainSubstring("Watching a kind"))
			early.Kill()
		}
		op = w.start()
	}
	op.idle()
	w.Expect(w.mcmUID()).To(Equal(uid))
	w.Expect(w.revision()).To(Equal(revision))
}

func TestARefusedListNeverRemovesMCM(t *testing.T) {
	w := newWorld(t, machine)
	kubeconfig := w.user(facts.Watched...)
	w.launch(kubeconfig).ready().Stop()
	uid, revision := w.deployedMCM(), w.revision()

	w.allow(allBut(kinds.MCMMachine)...)
	op := w.launch(kubeconfig)
	w.Eventually(op.Log).Should(MatchRegexp(`ModuleRun failed.*cannot read Machine.machine.sapcloud.io.*is forbidden`))
	w.Expect(w.mcmUID()).To(Equal(uid))
	w.Expect(op.probe("/readyz")).NotTo(Succeed())
	w.Expect(op.probe("/healthz")).To(Succeed())

	w.allow(facts.Watched...)
	op.ready()
	w.Expect(w.mcmUID()).To(Equal(uid))
	w.Expect(w.revision()).To(Equal(revision))
	w.delete(machine)
	w.Eventually(w.mcmUID).Should(BeEmpty())
}

func TestRenderPrintsWhatHelmApplied(t *testing.T) {
	const settings = "{machineControllerManager: {replicas: 2, provider: {image: example.com/provider}}}"
	w := newWorld(t, cloudGroup+fixture.InGroup(fixture.MCMPool("workers-a", 2, 1), "workers")+fixture.CAPIPool("capi", 2, 2)+settingsMap(settings))
	w.start()
	deployed, err := w.releases().Deployed(home)
	w.Expect(err).NotTo(HaveOccurred())

	applied, err := input.Documents([]byte(deployed.Manifest))
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(applied).To(ContainElement(HaveKeyWithValue("kind", "PodDisruptionBudget")))
	rendered := w.cli("render", "--settings", filepath.Join(w.file("settings.yaml", settings), "settings.yaml"))
	w.awaitPublished("totals.pools", "2")
	published := fixture.Parse(fixture.With(w.read(fleetObject, "@this")(), "metadata: {uid: null, resourceVersion: null, creationTimestamp: null, managedFields: null}"))
	w.Expect(input.Documents([]byte(rendered))).To(ConsistOf(append(applied, published.Object)...))
}

func TestStartTouchesNothingElse(t *testing.T) {
	w := newWorld(t, cloudGroup+fixture.NamespaceObject(home))
	w.Expect(w.releases().Create(&release.Release{
		Name: "neighbour", Namespace: home, Version: 1,
		Info:  &release.Info{Status: release.StatusDeployed},
		Chart: &chart.Chart{Metadata: &chart.Metadata{Name: "neighbour", Version: "1.0.0"}},
	})).To(Succeed())

	// Helm would follow each of these, were it left to.
	decoys := append([]string{"KUBECONFIG=/nonexistent", "HELM_KUBECONTEXT=other", "HELM_DRIVER=memory", "USE_NELM=true"}, raceOptions...)
	op := w.adopt(testenv.StartOperator(w.ctx, t.TempDir(), decoys, binary, w.Kubeconfig)).ready()
	w.deployedMCM()
	w.Eventually(op.Log).Should(ContainSubstring("DiscoverHelmReleases task"))
	op.idle()

	w.Expect(w.releases().Deployed("neighbour")).NotTo(BeNil())
	w.Expect(w.revision()).To(Equal(1))
	for _, route := range []string{"/debug/pprof/", "/debug/pprof/heap", "/discovery", "/queue/list.json"} {
		w.Expect(op.probe(route)).To(MatchError(ContainSubstring("404")))
	}
}

func TestSettingsSteerMCM(t *testing.T) {
	w := newWorld(t, cloudGroup)
	w.start()
	uid := w.deployedMCM()
	deployments := w.Client.AppsV1().Deployments(fixture.Namespace)

	w.apply(settingsMap("mcmEmergencyBrake: true"))
	w.Eventually(deployments.Get).WithArguments(w.ctx, mcmName, metav1.GetOptions{}).Should(HaveField("Spec.Replicas", HaveValue(BeZero())))
	w.Expect(w.mcmUID()).To(Equal(uid))

	w.Expect(deployments.Delete(w.ctx, mcmName, metav1.DeleteOptions{})).To(Succeed())
	w.Expect(w.deployedMCM()).NotTo(Equal(uid), "a deleted object comes back")

	w.apply(settingsMap("machineControllerManager: {mode: External}"))
	w.Eventually(w.mcmUID).Should(BeEmpty())
}

func TestAnotherAddonOperatorBuildLoadsTheExport(t *testing.T) {
	w := newWorld(t, fixture.NamespaceObject("addons")+fixture.Object("v1", "ConfigMap", "addons", "addon-operator", ""))
	program, err := testenv.Build(w.ctx, binDir, "examples/embed", buildFlags...)
	w.Expect(err).NotTo(HaveOccurred())
	dir := t.TempDir()
	w.cli("export", filepath.Join(dir, "modules"), "--templates", w.file("mine.yaml", "# Mine.\n"+poolTemplate))
	op := w.adopt(testenv.StartStock(w.ctx, dir, program, w.Kubeconfig, "modules", "addons")).ready()
	w.Expect(w.mcmUID()).To(BeEmpty())
	w.apply(cloudGroup)
	w.deployedMCM()
	published := fixture.With(fleetObject, "metadata: {namespace: addons}")
	w.Eventually(w.read(published, "data")).Should(ContainSubstring("workers"))
	w.delete(cloudGroup)
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.Eventually(w.read(published, "data")).Should(And(ContainSubstring("totals"), Not(ContainSubstring("workers"))))

	t.Log("its own Helm takes neither a pool nor MCM from their machines")
	configure := func(keys string) {
		w.apply(fixture.Object("v1", "ConfigMap", "addons", "addon-operator", "data: {"+keys+"}"))
	}
	w.apply(machine)
	uid := w.deployedMCM()
	configure(`nodeManager: "fleet: {detail: Summary}"`)
	w.expectOnlyThePoolToStay(op)
	configure(`nodeManager: "machineNamespace: other"`)
	w.Eventually(op.Log).Should(ContainSubstring("MCM may not be removed"))
	configure(`nodeManager: "{}", nodeManagerEnabled: "false"`)
	w.Eventually(op.Log).Should(ContainSubstring("MCM stays, although the module is disabled"))
	w.Expect([]any{w.mcmUID(), w.exists(mcmRole)}).To(HaveExactElements(uid, true))
}
