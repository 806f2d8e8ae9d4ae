package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemanager/node-manager/internal/kinds"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

const (
	home    = "node-manager"
	mcmName = "machine-controller-manager"
)

// world is one test's cluster.
type world struct {
	*WithT
	*testenv.Server
	t   *testing.T
	ctx context.Context
}

// newBareWorld has none of the CRDs.
func newBareWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(timeout)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	server, err := testenv.Start(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(server.Stop()).To(Succeed()) })
	return &world{WithT: g, Server: server, t: t, ctx: t.Context()}
}

// newWorld has all the CRDs, the machine namespace, and the objects.
func newWorld(t *testing.T, objects string) *world {
	t.Helper()
	w := newBareWorld(t)
	w.apply(fixture.CRDs(kinds.All...) + fixture.NamespaceObject(fixture.Namespace) + objects)
	return w
}

func (w *world) apply(manifests string) {
	w.t.Helper()
	w.Expect(w.Apply(w.ctx, manifests)).To(Succeed())
}

func (w *world) delete(manifests string) {
	w.t.Helper()
	w.Expect(w.Delete(w.ctx, manifests)).To(Succeed())
}

func (w *world) exists(document string) bool {
	w.t.Helper()
	obj := fixture.Parse(document)
	_, err := w.Resource(obj).Get(w.ctx, obj.GetName(), metav1.GetOptions{})
	w.Expect(err == nil || apierrors.IsNotFound(err)).To(BeTrue(), "%v", err)
	return err == nil
}

func settingsMap(settings string) string {
	return fixture.NamespaceObject(home) + fixture.Object("v1", "ConfigMap", home, "node-manager", fmt.Sprintf("data: {nodeManager: %q}", settings))
}

// file writes a file into a new folder, and returns the folder.
func (w *world) file(name, content string) string {
	w.t.Helper()
	dir := w.t.TempDir()
	w.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	return dir
}

// operator is a process that is killed, at the latest, when its test ends.
type operator struct {
	*testenv.Process
	w *world
}

func (w *world) adopt(process *testenv.Process, err error) operator {
	w.t.Helper()
	w.Expect(err).NotTo(HaveOccurred())
	w.t.Cleanup(func() {
		process.Kill()
		log := process.Log()
		if races := ownRaces(log); len(races) > 0 {
			w.t.Errorf("data races:\n%s", strings.Join(races, "\n"))
		}
		if w.t.Failed() {
			w.t.Logf("end of the log of process %d:\n%s", process.PID(), log[max(0, len(log)-4000):])
		}
	})
	return operator{process, w}
}

// ownRaces returns the race detector's reports, less those in which both
// accesses are made by addon-operator or shell-operator, which has known ones.
func ownRaces(log string) []string {
	var races []string
	for _, report := range strings.Split(log, "WARNING: DATA RACE\n")[1:] {
		accesses := strings.SplitN(report, "\n\n", 3)[:2]
		for _, access := range accesses {
			ours, runtime := strings.Index(access, testenv.Module), strings.Index(access, "github.com/flant/")
			if runtime < 0 || ours >= 0 && ours < runtime {
				races = append(races, strings.Join(accesses, "\n\n"))
				break
			}
		}
	}
	return races
}

// launch starts the operator, and does not wait for it.
func (w *world) launch(kubeconfig string, args ...string) operator {
	w.t.Helper()
	return w.adopt(testenv.StartOperator(w.ctx, w.t.TempDir(), raceOptions, binary, kubeconfig, args...))
}

// raceOptions leave the exit code alone: ownRaces judges the reports.
var raceOptions = []string{"GORACE=exitcode=0"}

// start starts the operator as an administrator, and waits until it is ready.
func (w *world) start(args ...string) operator {
	w.t.Helper()
	return w.launch(w.Kubeconfig, args...).ready()
}

func (o operator) ready() operator {
	o.w.t.Helper()
	o.w.Expect(o.AwaitReady(o.w.ctx, timeout)).To(Succeed())
	return o
}

func (o operator) probe(path string) error {
	_, err := o.Get(o.w.ctx, path)
	return err
}

func (o operator) scrape(path string) testenv.Metrics {
	o.w.t.Helper()
	metrics, err := o.Scrape(o.w.ctx, path)
	o.w.Expect(err).NotTo(HaveOccurred())
	return metrics
}

// runs counts the runs of a hook, by its file's name.
func (o operator) runs(hook string) float64 {
	return o.scrape("/metrics").Sum("addon_operator_module_hook_run_seconds", labels.Set{"hook": "040-node-manager/hooks/" + hook})
}

// failedModuleRuns counts the times that Helm was held back, or failed.
func (o operator) failedModuleRuns() float64 {
	return o.scrape("/metrics").Sum("addon_operator_module_run_errors_total", nil)
}

// idle waits until no hook has run, and no task has started, for longer than the
// watching layer gathers changes.
func (o operator) idle() {
	o.w.t.Helper()
	var last float64
	var since time.Time
	o.w.Eventually(func() time.Duration {
		metrics := o.scrape("/metrics")
		work := metrics.Sum("addon_operator_module_hook_run_seconds", nil) + metrics.Sum("addon_operator_module_run_seconds", nil)
		if work != last || metrics.Sum("addon_operator_tasks_queue_length", nil) > 0 {
			last, since = work, time.Now()
		}
		return time.Since(since)
	}).Should(BeNumerically(">", 3*time.Second))
}

// mcmUID is empty while there is no MCM Deployment.
func (w *world) mcmUID() types.UID {
	w.t.Helper()
	deployment, err := w.Client.AppsV1().Deployments(fixture.Namespace).Get(w.ctx, mcmName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ""
	}
	w.Expect(err).NotTo(HaveOccurred())
	return deployment.UID
}

// deployedMCM waits for MCM, and returns its UID.
func (w *world) deployedMCM() types.UID {
	w.t.Helper()
	w.Eventually(w.mcmUID).ShouldNot(BeEmpty(), "MCM's Deployment")
	return w.mcmUID()
}

func (w *world) releases() *storage.Storage {
	return storage.Init(driver.NewSecrets(w.Client.CoreV1().Secrets(home)))
}

// revision is the release's latest, in whatever state.
func (w *world) revision() (latest int) {
	w.t.Helper()
	secrets, err := w.Client.CoreV1().Secrets(home).List(w.ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=node-manager"})
	w.Expect(err).NotTo(HaveOccurred())
	for _, secret := range secrets.Items {
		version, err := strconv.Atoi(secret.Labels["version"])
		w.Expect(err).NotTo(HaveOccurred())
		latest = max(latest, version)
	}
	return latest
}

// user returns the kubeconfig of a user who may do anything to built-in kinds,
// and read the given ones.
func (w *world) user(readable ...kinds.Kind) string {
	w.t.Helper()
	kubeconfig, err := w.UserKubeconfig("limited")
	w.Expect(err).NotTo(HaveOccurred())
	w.allow(readable...)
	return kubeconfig
}

func (w *world) allow(readable ...kinds.Kind) {
	w.t.Helper()
	rules := `{apiGroups: ["", apps, policy, rbac.authorization.k8s.io, apiextensions.k8s.io], resources: ["*"], verbs: ["*"]}`
	for _, kind := range readable {
		rules += fmt.Sprintf(", {apiGroups: [%s], resources: [%s], verbs: [list, watch]}", kind.Group, kind.Plural)
	}
	const rbac = "rbac.authorization.k8s.io/v1"
	w.apply(fixture.Object(rbac, "ClusterRole", "", "limited", "rules: ["+rules+"]") +
		fixture.Object(rbac, "ClusterRoleBinding", "", "limited", "{roleRef: {kind: ClusterRole, name: limited}, subjects: [{kind: User, name: limited}]}"))
}

func allBut(refused ...kinds.Kind) []kinds.Kind {
	return slices.DeleteFunc(slices.Clone(kinds.All), func(kind kinds.Kind) bool { return slices.Contains(refused, kind) })
}

type outcome struct {
	stdout, stderr string
	code           int
}

// cliAs runs a command of the binary, outside the checkout.
func (w *world) cliAs(kubeconfig string, args ...string) outcome {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(w.ctx, binary, args...)
	cmd.Dir = w.t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "KUBECONFIG=" + kubeconfig}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		w.Expect(err).NotTo(HaveOccurred())
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// cli runs a command as an administrator, which must succeed, and returns stdout.
func (w *world) cli(args ...string) string {
	w.t.Helper()
	result := w.cliAs(w.Kubeconfig, args...)
	w.Expect(result.code).To(BeZero(), result.stderr)
	return result.stdout
}
