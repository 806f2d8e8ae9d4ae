package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

// released returns a program as the last release built it.
func released(t *testing.T, program string) string {
	t.Helper()
	dir := os.Getenv("NODE_MANAGER_RELEASED")
	if dir == "" {
		t.Skip("make test-upgrade builds the released programs, and runs this")
	}
	return filepath.Join(dir, program)
}

// exported names every metric, and each of our own series by its labels. Which
// hook exports a series is no part of its identity, and to Prometheus an empty label is none.
func (o operator) exported() (names []string) {
	metrics := o.scrape("/metrics")
	maps.Copy(metrics, o.scrape("/metrics/hooks"))
	for name, family := range metrics {
		if names = append(names, name); !strings.HasPrefix(name, "node_manager_") {
			continue
		}
		for _, series := range family.GetMetric() {
			set := labels.Set{}
			for _, label := range series.GetLabel() {
				if label.GetValue() != "" && (label.GetName() != "hook" || name == "node_manager_hook_failing") {
					set[label.GetName()] = label.GetValue()
				}
			}
			names = append(names, name+"{"+set.String()+"}")
		}
	}
	return names
}

func TestUpgradeAndRollBack(t *testing.T) {
	const settings = `
machineNamespace: machines
machineControllerManager: {replicas: 2, extraArgs: [--v=3], nodeSelector: {spot: "no"}, provider: {image: example.com/provider}}
monitoring: {labels: {team: platform}}`
	old := released(t, "node-manager")
	away := func(object string) string { return fixture.With(object, "metadata: {namespace: machines}") }
	pool := func(ready int) string {
		return away(fixture.InGroup(fixture.MCMPool("workers-a", 3, ready), "workers"))
	}
	w := newWorldAway(t, fixture.PrometheusCRDs()+evidenceCRDs+fixture.NamespaceObject(fixture.Namespace)+cloudGroup+pool(2)+class+fixture.CAPIPool("z", 1, 1))
	templates, err := filepath.Abs("../../examples/templates")
	w.Expect(err).NotTo(HaveOccurred())

	w.program = old
	w.install("--templates", templates, "--settings", filepath.Join(w.file("settings.yaml", settings), "settings.yaml"))
	op := w.startInstalled()
	op.idle()
	check, stored, metrics, document := w.guard(2), w.storedSettings(), op.exported(), w.published("@this")()
	kept := map[string]string{}
	for _, object := range []string{w.mcm(), mcmClusterRole, fleetObject, prometheusRule, fixture.Object("v1", "ConfigMap", home, "cluster-autoscaler-nodes", "")} {
		kept[object] = w.read(object, "metadata.uid")()
		w.Expect(kept[object]).NotTo(BeEmpty(), object)
	}
	// The default tolerations are newer than that release, and are all that changes in MCM's pod.
	pod := func() string {
		return fixture.With(w.read(w.mcm(), "spec")(), "template: {spec: {tolerations: null}}")
	}
	spec := pod()

	replaceWith := func(next func() operator) {
		t.Helper()
		w.Expect(op.Stop()).To(BeZero())
		op = next()
		for _, ready := range []string{"1", "2"} {
			w.apply(pool(int(ready[0] - '0')))
			w.awaitPublished(`pools.#(name=="workers-a").replicas.ready`, ready)
		}
		op.idle()
		check()
		for object, uid := range kept {
			w.Expect(w.read(object, "metadata.uid")()).To(Equal(uid), object)
		}
		w.Expect(pod()).To(Equal(spec))
		w.Expect(w.storedSettings()).To(Equal(stored))
		w.Expect(fixture.With(w.published("@this")(), "missingEvidence: null")).To(Equal(fixture.With(document, "")))
		w.Expect(op.exported()).To(ContainElements(metrics))
		w.Expect(op.failedModuleRuns()).To(BeZero())
		w.Expect(op.own("write_failing", nil)()).To(BeEmpty())
	}

	t.Log("today's program, on the old rights")
	w.program = binary
	replaceWith(w.launchInstalled)
	w.Expect(w.published("missingEvidence")()).To(Equal(`["Cluster.cluster.x-k8s.io","ConfigMap","Deployment.apps","Machine.cluster.x-k8s.io","MachineHealthCheck.cluster.x-k8s.io","MachineSet.cluster.x-k8s.io"]`))
	w.Expect(w.exists(mcmMonitor)).To(BeFalse())

	t.Log("after install")
	uid := w.read(operatorDeployment, "metadata.uid")()
	w.Expect(w.cli("install", "--reuse-values")).NotTo(ContainSubstring(" deleted"))
	w.Expect(w.read(operatorDeployment, "[metadata.uid,spec.template.spec.containers.0.image]")()).To(Equal(`[` + uid + `,"` + image + `"]`))
	w.Eventually(w.exists).WithArguments(mcmMonitor).Should(BeTrue(), "new rights count without a restart")
	w.Eventually(w.published("missingEvidence")).Should(BeEmpty())
	replaceWith(w.startInstalled)

	t.Log("rolled back")
	w.program = old
	w.install("--templates", templates)
	replaceWith(w.startInstalled)
	w.Expect(w.exists(mcmMonitor)).To(BeFalse())

	t.Log("and forward again")
	w.program = binary
	w.install("--templates", templates)
	replaceWith(w.startInstalled)
}

func TestUpgradeInAStockAddonOperator(t *testing.T) {
	oldCLI, oldOperator := released(t, "node-manager"), released(t, "embed")
	w := newWorld(t, machine+fixture.CAPIPool("p", 3, 3)+fixture.NamespaceObject(home)+fixture.Object("v1", "ConfigMap", home, "addon-operator", ""))
	today, err := testenv.Build(w.ctx, t.TempDir(), "examples/embed", buildFlags...)
	w.Expect(err).NotTo(HaveOccurred())
	run := func(cli, program string) operator {
		dir := t.TempDir()
		w.program = cli
		w.cli("export", filepath.Join(dir, "modules"))
		return w.adopt(testenv.StartStock(w.ctx, dir, program, w.Kubeconfig, "modules", home)).ready()
	}

	op := run(oldCLI, oldOperator)
	check := w.guard(1)
	op.Stop()
	op = run(binary, today)
	w.apply(fixture.CAPIPool("p", 3, 2))
	w.awaitPublished(readyOfFirstPool, "2")
	w.Expect(w.releases().Deployed(home)).NotTo(HaveField("Manifest", ContainSubstring(fleetName)))
	check()
	op.Stop()
	run(oldCLI, oldOperator)
	w.apply(fixture.CAPIPool("p", 3, 1))
	w.awaitPublished(readyOfFirstPool, "1")
	check()
}
