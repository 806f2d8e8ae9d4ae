package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/test/fixture"
)

const chartDir, operatorRelease = "../../deploy/chart", "node-manager-operator"

// helm runs the real one as an administrator. Its error has all that it printed.
func (w *world) helm(args ...string) error {
	cmd := exec.CommandContext(w.ctx, "helm", args...)
	cmd.Env = []string{"HOME=" + w.t.TempDir(), "KUBECONFIG=" + w.Kubeconfig}
	if out, err := cmd.CombinedOutput(); err != nil {
		return helmError(err.Error() + ": " + string(out))
	}
	return nil
}

type helmError string

func (e helmError) Error() string { return string(e) }

func (w *world) values(text string) string {
	return filepath.Join(w.file("values.yaml", text), "values.yaml")
}

func TestHelmInstallsUpgradesAndUninstallsInAnyNamespace(t *testing.T) {
	const (
		ops  = "platform"
		base = "image: " + image + `
nodeGroupCRD: true
templates: {"teams/a b.yaml": "{apiVersion: v1, kind: LimitRange, metadata: {name: mine, namespace: default}}"}
extraRules: [{namespace: default, apiGroups: [""], resources: [limitranges], verbs: [create, get, patch, delete]}]
`
		provisioned = "settings: {machineNamespace: machines, " + provisioningOn + "}"
	)
	w := newBareWorld(t)
	w.machineNamespace = "machines"
	w.apply(fixture.CRDs(allBut(kinds.NodeGroup)...) + fixture.PrometheusCRDs() +
		fixture.With(fixture.NamespaceObject(ops), "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}"))
	deploy := func(verb, values string) error {
		return w.helm(verb, operatorRelease, chartDir, "--namespace", ops, "--values", w.values(base+values))
	}
	w.Expect(w.helm("install", home, chartDir, "--namespace", ops, "--set", "image=i")).To(MatchError(ContainSubstring("may not be named node-manager")))
	w.Expect(deploy("install", "settings: {machinenamespace: machines}")).To(MatchError(ContainSubstring("machinenamespace")))
	w.Expect(deploy("install", provisioned)).To(Succeed())
	deployment, err := w.Client.AppsV1().Deployments(ops).Get(w.ctx, home, metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	w.expectRestricted(ops, deployment.Spec.Template.Spec)

	w.apply(fixture.MachineClassCRD() + fixture.MachineClasses("machines", "small", "small-b"))
	op := w.launchDeployment(ops)
	w.Eventually(w.Apply).WithArguments(w.ctx, webGroup).Should(Succeed())
	uid := w.deployedMCM()
	pool := fixture.With(webPool("a"), "metadata: {namespace: machines}")
	w.Eventually(w.read(pool, "spec.replicas")).Should(Equal("1"))
	w.Eventually(w.read(webGroup, "[metadata.finalizers,status.desired]")).Should(Equal(`[["node-manager/pools"],2]`))
	w.Expect(w.exists(fixture.Object("v1", "LimitRange", "default", "mine", ""))).To(BeTrue())
	w.Expect(w.read(fixture.With(prometheusRule, "metadata: {namespace: platform}"), "spec")()).To(ContainSubstring("kubectl -n platform logs"))
	w.Expect(regexp.MustCompile(`(?i).*forbidden.*`).FindString(op.Log())).To(BeEmpty())
	for _, args := range [][]string{{"install", "--image", image, "--namespace", ops}, {"uninstall"}} {
		w.Expect(w.cliAs(w.Kubeconfig, args...).stderr).To(ContainSubstring("belongs to Helm release node-manager-operator in namespace platform"))
	}

	t.Log("an upgrade takes nothing away by omission")
	w.Expect(deploy("upgrade", "")).To(MatchError(ContainSubstring("would take MCM from its machines")))
	w.Expect(deploy("upgrade", "settings: {machineControllerManager: {mode: External}}")).To(MatchError(ContainSubstring("while provisioned pool machines/web-")))
	w.edit(fixture.With(settingsObject, "metadata: {namespace: platform}"), `data: {nodeManager: "{machineNamespace: machines, mcmEmergencyBrake: true, `+provisioningOn+`}"}`)
	w.awaitMCMReplicas("0")
	w.Expect(deploy("upgrade", provisioned)).To(MatchError(ContainSubstring("emergency brake is on")))
	w.delete(fixture.With(settingsObject, "metadata: {namespace: platform}"))
	w.Expect(deploy("upgrade", provisioned)).To(MatchError(ContainSubstring("emergency brake is on")), "the last valid settings are in force")

	t.Log("what an upgrade ends, the operator keeps the rights to take back")
	w.Expect(w.helm("upgrade", operatorRelease, chartDir, "--namespace", ops,
		"--values", w.values(base+"settings: {machineNamespace: machines, mcmEmergencyBrake: false, machineControllerManager: {mode: External}}"))).To(Succeed())
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.Eventually(w.exists).WithArguments(mcmClusterRole).Should(BeFalse())
	w.Eventually(w.read(webGroup, "[metadata.finalizers.0,status.desired]")).Should(Equal("[]"))
	w.Eventually(op.own("write_failing", nil)).Should(BeEmpty())
	w.Expect(deploy("upgrade", provisioned)).To(MatchError(ContainSubstring("leave out settings.machineControllerManager.mode")))
	w.Expect(deploy("upgrade", "settings: {machineNamespace: machines, machineControllerManager: {mode: OnDemand}, "+provisioningOn+"}")).To(Succeed())
	w.Expect(deploy("upgrade", provisioned)).To(Succeed())
	w.Eventually(w.mcmUID).ShouldNot(BeElementOf(uid, uid[:0]))
	w.Eventually(w.read(webGroup, "[metadata.finalizers,status.desired]")).Should(Equal(`[["node-manager/pools"],2]`))
	uid = w.mcmUID()

	t.Log("uninstall")
	op.Kill()
	uninstalled := make(chan error)
	go func() { uninstalled <- w.helm("uninstall", operatorRelease, "--namespace", ops) }()
	w.runJob(ops, "node-manager-clean-up")
	w.Expect(<-uninstalled).To(Succeed())
	w.Expect(w.read(webGroup, "[metadata.name,metadata.finalizers.0,status.health]")()).To(Equal(`["web"]`))
	w.Expect(w.mcmUID()).To(Equal(uid))
	for _, kept := range []string{pool, groupCRD, fixture.NamespaceObject("machines"), fixture.With(settingsObject, "metadata: {namespace: platform}")} {
		w.Expect(w.read(kept, "[metadata.deletionTimestamp]")()).To(Equal("[]"), kept)
	}
	for _, gone := range []string{home, "node-manager-clean-up"} {
		w.Expect(w.exists(fixture.Object(rbac, "ClusterRole", "", gone, ""))).To(BeFalse(), gone)
	}

	t.Log("installed again, it goes on where it was")
	w.Expect(deploy("install", "settings: {machineNamespace: machines}")).To(MatchError(ContainSubstring("would drop: settings.provisioning.deletionPolicy settings.provisioning.enabled")))
	w.Expect(w.helm("install", operatorRelease, chartDir, "--set", "image=i")).To(MatchError(ContainSubstring("must be installed there")))
	w.Expect(deploy("install", provisioned)).To(Succeed())
	w.launchDeployment(ops)
	w.Eventually(w.read(webGroup, "status.desired")).Should(Equal("2"))
	w.Expect(w.mcmUID()).To(Equal(uid))
}

// Argo CD applies what helm template prints, and prunes the rest at once.
func TestRenderedManifestsCanTurnMCMAndTheAutoscalerOff(t *testing.T) {
	w := newWorld(t, machine+fixture.PrometheusCRDs()+fixture.NamespaceObject(home))
	render := func(settings string) string {
		cmd := exec.CommandContext(w.ctx, "helm", "template", operatorRelease, chartDir, "--namespace", home, "--values", w.values("{image: i, settings: "+settings+"}"))
		cmd.Env = []string{"HOME=" + t.TempDir()}
		out, err := cmd.Output()
		w.Expect(err).NotTo(HaveOccurred())
		return string(out)
	}
	on := render("{provisioning: {enabled: true}, machineControllerManager: {replicas: 2, provider: {image: p}}, autoscaler: {enabled: true, engine: MCM, image: ca, target: {inCluster: true}}}")
	w.Expect(on).NotTo(ContainSubstring("kind: Job"))
	w.apply(on)
	op := w.launchInstalled()
	w.deployedMCM()
	op.idle()

	// The rights go first, and the operator has time to notice that.
	w.delete(fixture.Object(rbac, "Role", fixture.Namespace, home, "") + fixture.Object(rbac, "Role", "kube-system", home, ""))
	op.Stop()
	op = w.launch(w.operatorKubeconfig())
	w.Eventually(op.Log).Should(ContainSubstring("for lack of rights"))
	w.apply(render("{machineControllerManager: {mode: External}}"))
	w.Eventually(func() (left []string) {
		for _, resource := range []schema.GroupVersionResource{
			{Group: "apps", Version: "v1", Resource: "deployments"}, {Version: "v1", Resource: "serviceaccounts"},
			rbacv1.SchemeGroupVersion.WithResource("roles"), rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
			rbacv1.SchemeGroupVersion.WithResource("clusterroles"), rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"),
		} {
			list, err := w.Dynamic.Resource(resource).List(w.ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/part-of=node-manager"})
			w.Expect(err).NotTo(HaveOccurred())
			for _, obj := range list.Items {
				left = append(left, obj.GetKind()+" "+obj.GetName())
			}
		}
		return left
	}).Should(BeEmpty())
	w.Eventually(op.own("write_failing", nil)).Should(BeEmpty())
}

func (w *world) operatorKubeconfig() string {
	w.t.Helper()
	kubeconfig, err := w.ServiceAccountKubeconfig(w.ctx, home, home)
	w.Expect(err).NotTo(HaveOccurred())
	return kubeconfig
}

// expectRestricted asks the API server, in a namespace that enforces that level.
func (w *world) expectRestricted(namespace string, pod corev1.PodSpec) {
	w.t.Helper()
	try := func(spec corev1.PodSpec) error {
		_, err := w.Client.CoreV1().Pods(namespace).Create(w.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: spec}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	w.Expect(try(pod)).To(Succeed())
	pod.SecurityContext = nil
	w.Expect(try(pod)).To(MatchError(ContainSubstring("violates PodSecurity")))
}

// runJob plays the Job controller too.
func (w *world) runJob(namespace, name string) {
	w.t.Helper()
	object := fixture.Object("batch/v1", "Job", namespace, name, "")
	w.Eventually(w.exists).WithArguments(object).Should(BeTrue())
	job, err := w.Client.BatchV1().Jobs(namespace).Get(w.ctx, name, metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	w.expectRestricted(namespace, job.Spec.Template.Spec)
	pod := w.runPod(namespace, job.Spec.Template.Spec)
	w.Eventually(pod.Done()).Should(BeClosed())
	w.Expect(pod.Stop()).To(BeZero(), pod.Log())
	w.edit(object, `status: {succeeded: 1, startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:00:01Z",
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, "status")
}

func TestAnInstallIsHandedOverToHelm(t *testing.T) {
	w := newWorld(t, machine+fixture.CAPIPool("p", 3, 3))
	w.install("--templates", w.file("mine.yaml", "apiVersion: v1\nkind: LimitRange\nmetadata: {name: mine, namespace: default}\n"),
		"--set", "machineControllerManager.replicas=2", "--values", w.values("podLabels: {team: a}"))
	op := w.startInstalled()
	op.idle()
	check, stored, before := w.guard(1), w.storedSettings(), w.read(operatorDeployment, "[metadata.uid,spec]")()

	values := w.values(w.cli("install", "--reuse-values", "--print-values"))
	w.Expect(w.helm("install", operatorRelease, chartDir, "--namespace", home, "--values", values, "--take-ownership", "--server-side=false")).To(Succeed())
	w.Expect(w.read(operatorDeployment, "[metadata.uid,spec]")()).To(Equal(before), "the pod does not restart")
	w.Expect(w.storedSettings()).To(MatchYAML(stored))

	w.Expect(w.helm("upgrade", operatorRelease, chartDir, "--namespace", home, "--values", values, "--set", "templates=null,podLabels=null")).To(Succeed())
	w.Expect(w.read(operatorDeployment, "spec.template.[metadata.labels.team,spec.volumes.#]")()).To(Equal("[1]"), "no field stays with install")
	// No kubelet ends the operator with its Deployment, and it would be refused its Lease.
	op.Stop()
	w.Expect(w.helm("uninstall", operatorRelease, "--namespace", home)).To(Succeed())
	w.Expect(w.exists(operatorDeployment)).To(BeFalse())
	w.Expect(w.storedSettings()).To(MatchYAML(stored))
	check()
}
