package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/runtime/install"
	"github.com/nodemanager/node-manager/test/fixture"
)

const image = "registry.example.com/node-manager:test"

func (w *world) install(args ...string) string {
	w.t.Helper()
	return w.cli(append([]string{"install", "--image", image}, args...)...)
}

// startInstalled is launchInstalled for an operator that must lack no right.
func (w *world) startInstalled() operator {
	w.t.Helper()
	op := w.launchInstalled()
	w.t.Cleanup(func() { w.Expect(regexp.MustCompile(`(?i).*forbidden.*`).FindString(op.Log())).To(BeEmpty()) })
	return op
}

func (w *world) launchInstalled() operator {
	w.t.Helper()
	return w.launchDeployment(home)
}

func (w *world) storedSettings() string {
	w.t.Helper()
	configMap, err := w.Client.CoreV1().ConfigMaps(home).Get(w.ctx, home, metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	return configMap.Data["nodeManager"]
}

func lines(output string) []string { return strings.Split(strings.TrimSpace(output), "\n") }

func TestInstallRunUninstallAndInstallAgain(t *testing.T) {
	w := newBareWorld(t)
	args := []string{"--with-nodegroup-crd", "--settings", w.file("s.yaml", "machineControllerManager: {replicas: 2, provider: {image: example.com/provider}}") + "/s.yaml"}
	w.Expect(lines(w.install(args...))).To(HaveEach(ContainSubstring(" created")))
	w.Expect(lines(w.install(args...))).To(HaveEach(ContainSubstring(" unchanged")))
	w.apply(fixture.CRDs(allBut(kinds.NodeGroup)...) + fixture.PrometheusCRDs() + cloudGroup + fixture.CAPIPool("p", 3, 3))

	op := w.startInstalled()
	check := w.guard(1)
	w.Expect(w.exists(prometheusRule)).To(BeTrue())
	w.Expect(op.Stop()).To(BeZero())
	op = w.startInstalled()
	// More upgrades than Helm keeps, so that it prunes its history.
	for ready := range 4 {
		revision := w.revision()
		w.apply(fixture.CAPIPool("p", 3, ready) + settingsMap(fmt.Sprintf("machineControllerManager: {replicas: %d, provider: {image: example.com/provider}}", 3+ready)))
		w.awaitPublished(readyOfFirstPool, strconv.Itoa(ready))
		w.Eventually(w.revision).Should(BeNumerically(">", revision))
	}
	check()
	w.delete(cloudGroup)
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.apply(cloudGroup + machine)
	check = w.guard(1)
	op.idle()
	w.Expect(op.Stop()).To(BeZero())

	revision := w.revision()
	w.Expect(w.cli("uninstall", "--dry-run")).To(ContainSubstring("deployment.apps/node-manager deleted"))
	w.Expect(w.exists(operatorDeployment)).To(BeTrue())
	w.Expect(w.cli("uninstall")).To(And(ContainSubstring("deployment.apps/machine-controller-manager kept"), ContainSubstring("helm uninstall")))
	w.Expect(w.exists(operatorDeployment) || w.exists(fixture.Object(rbac, "ClusterRole", "", home, "")) || w.exists(fixture.Object(rbac, "Role", fixture.Namespace, home, ""))).To(BeFalse())
	w.Expect(w.exists(machine) && w.exists(cloudGroup)).To(BeTrue())
	check()

	w.install()
	w.startInstalled().idle()
	w.Expect(w.revision()).To(Equal(revision))
	check()
}

func TestInstallWithATemplateThenWithExternalMCM(t *testing.T) {
	w := newWorld(t, cloudGroup+fixture.InGroup(fixture.MCMPool("a", 1, 1), "workers"))
	templates := w.file("mine.yaml", "{{ range .Values.nodeManager.internal.fleet.pools }}\n---\napiVersion: v1\nkind: LimitRange\nmetadata: {name: {{ .name }}, namespace: default}\n{{ end }}")
	perPool := func(name string) string { return fixture.Object("v1", "LimitRange", "default", name, "") }
	w.install("--templates", templates)
	op := w.startInstalled()
	w.deployedMCM()
	w.apply(fixture.MCMPool("b", 1, 1))
	w.Eventually(w.exists).WithArguments(perPool("b")).Should(BeTrue())
	op.idle()
	op.Stop()

	bystander := fixture.Object(rbac, "Role", "kube-public", home, "")
	w.apply(bystander)
	w.Expect(w.install("--set", "machineControllerManager.mode=External")).To(ContainSubstring("configmap/node-manager-templates deleted"))
	op = w.startInstalled()
	w.Eventually(w.mcmUID).Should(BeEmpty())
	w.Eventually(w.exists).WithArguments(perPool("a")).Should(BeFalse())
	op.idle()
	op.Stop()

	w.Expect(w.install()).To(ContainSubstring("role.rbac.authorization.k8s.io/node-manager deleted (namespace " + fixture.Namespace))
	w.Expect(w.exists(bystander)).To(BeTrue())
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "delete", Group: kinds.MCM, Resource: "machines", Namespace: fixture.Namespace},
		{Verb: "create", Group: "apps", Resource: "deployments", Namespace: fixture.Namespace},
		{Verb: "update", Resource: "nodes"},
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:node-manager:node-manager", ResourceAttributes: &right}}
		w.Eventually(w.Client.AuthorizationV1().SubjectAccessReviews().Create).WithArguments(w.ctx, review, metav1.CreateOptions{}).Should(HaveField("Status.Allowed", false))
	}
	w.startInstalled()
	w.apply(fixture.MCMPool("c", 1, 1))
	w.awaitPublished("totals.pools", "3")
}

func TestAnInstallThatLacksARightIsFinishedByTheNext(t *testing.T) {
	const stored = "# Ours.\nmcmEmergencyBrake: true\n"
	w := newWorld(t, settingsMap(stored))
	kubeconfig, err := w.UserKubeconfig("limited")
	w.Expect(err).NotTo(HaveOccurred())
	refused := func(verb string) (result outcome) {
		w.Eventually(func() string {
			result = w.cliAs(kubeconfig, "install", "--image", image, "--with-nodegroup-crd")
			return result.stderr
		}).Should(MatchRegexp(`^error: Deployment.apps node-manager/node-manager: .*cannot ` + verb + ` resource "deployments".*\n$`))
		w.Expect(result.code).To(Equal(2))
		return result
	}
	const allButDeployments = `{apiGroups: ["", rbac.authorization.k8s.io, apiextensions.k8s.io], resources: ["*"], verbs: ["*"]}`

	// What is installed is read first, so without that right nothing is written.
	w.grant(allButDeployments)
	w.Expect(refused("get").stdout).To(BeEmpty())

	w.grant(allButDeployments + `, {apiGroups: [apps], resources: [deployments], verbs: [get, list]}`)
	w.Expect(refused("patch").stdout).To(ContainSubstring("serviceaccount/node-manager created"))

	finished := lines(w.install("--with-nodegroup-crd"))
	w.Expect(finished[:len(finished)-1]).To(HaveEach(ContainSubstring(" unchanged")))
	w.Expect(finished[len(finished)-1]).To(HavePrefix("deployment.apps/node-manager created"))
	w.Expect(w.storedSettings()).To(Equal(stored))
	crd, err := w.Dynamic.Resource(kinds.CRDs).Get(w.ctx, kinds.NodeGroup.CRDName(), metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(crd.GetManagedFields()).NotTo(ContainElement(HaveField("Manager", install.FieldManager)))

	w.Expect(w.install("--set", "fleet.detail=Summary")).To(ContainSubstring("configmap/node-manager configured"))
	w.Expect(w.storedSettings()).To(MatchYAML("{mcmEmergencyBrake: true, fleet: {detail: Summary}}"))
}

// laggingDiscovery answers the first discoveries without a new group, as the API server does between
// establishing a CRD and listing it.
type laggingDiscovery struct {
	http.RoundTripper
	path string
	lag  int
}

func (d *laggingDiscovery) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != d.path || d.lag == 0 {
		return d.RoundTripper.RoundTrip(request)
	}
	d.lag--
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody, Request: request}, nil
}

func TestTheApplierFindsAKindThatItHasJustDefined(t *testing.T) {
	w := newBareWorld(t)
	config := rest.CopyConfig(w.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &laggingDiscovery{RoundTripper: next, path: "/apis", lag: 3}
	})
	client, err := apiserver.NewClient(config)
	w.Expect(err).NotTo(HaveOccurred())
	applier := apply.New(client, install.FieldManager, slog.New(slog.DiscardHandler))
	objects := []*unstructured.Unstructured{
		fixture.Parse(fixture.Object("example.com/v1", "Goose", "farm", "g", "")),
		fixture.Parse(fixture.CRD(kinds.Kind{Group: "example.com", Name: "Goose", Plural: "geese"}, "v1")),
		fixture.Parse(fixture.NamespaceObject("farm")),
	}
	inOrder := func(action change.Action, sorted []*unstructured.Unstructured) ([]apply.Result, error) {
		var writes []change.Write
		for _, obj := range sorted {
			writes = append(writes, change.Write{Action: action, Object: obj})
		}
		return applier.InOrder(w.ctx, writes, false)
	}
	actions := func(want ...apply.Action) OmegaMatcher {
		var each []OmegaMatcher
		for _, action := range want {
			each = append(each, HaveField("Action", action))
		}
		return HaveExactElements(each)
	}
	w.Expect(inOrder(change.Apply, order.ForApply(objects))).To(actions(apply.Created, apply.Created, apply.Created))
	objects[0].SetLabels(map[string]string{"a": "b"})
	w.Expect(inOrder(change.Apply, order.ForApply(objects))).To(actions(apply.Unchanged, apply.Unchanged, apply.Configured))
	w.Expect(inOrder(change.Delete, order.ForDelete(objects))).To(actions(apply.Deleted, apply.Kept, apply.Kept))
}
