package rig_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/nodemanager/node-manager/test/rig"
)

// edit replaces a text in a repository. rolls is how many MachineDeployments the controllers then roll.
type edit struct {
	name     string
	rolls    int
	from, to string
}

// nextSecond waits for the time that it returns, since Cluster API sets no timer for a restart that is yet to come.
func (s *story) nextSecond() string {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	s.Eventually(time.Now).Should(BeTemporally(">", next))
	return next.UTC().Format(time.RFC3339)
}

const inPlace = "a template's content"

var (
	clusterEdits = []edit{
		{"an override", 1, "kind: ssd", "kind: hdd"},
		{"a variable that a patch reads", 1, "value: north", "value: south"},
		{"a variable that is overridden", 0, "    - {name: region,", "    - {name: disk, value: {size: 50}}\n    - {name: region,"},
		{"a default that is written out", 0, "    - {name: region,", "    - {name: zones, value: [a, b]}\n    - {name: region,"},
		{"a variable of the bootstrap", 1, "bypass: [a, b]", "bypass: [a]"},
		{"a worker's labels", 0, "app: web", "app: shop"},
		{"a worker's taints", 0, "key: idle", "key: spare"},
		{"a worker's failure domain", 1, "name: idle, class", "name: idle, failureDomain: zone-c, class"},
		{"a worker's replicas", 0, "class: spare, replicas: 1", "class: spare, replicas: 2"},
	}
	classEdits = []edit{
		{"a drain timeout", 0, "nodeDrainTimeoutSeconds: 5400", "nodeDrainTimeoutSeconds: 60"},
		{"a patch's value", 2, "spec/spot, value: false", "spec/spot, value: true"},
		{"a variable's default", 0, "default: [a, b]", "default: [b, a]"},
		{"a template under a new name", 0, "name: worker", "name: worker-2"},
		{inPlace, 2, "tags: [base], spot", "tags: [next], spot"},
		{"a patch that is switched off", 1, "{{ if .proxy }}yes", "{{ if .proxy }}no"},
		{"a health check", 0, "status: Unknown, timeoutSeconds: 300", "status: Unknown, timeoutSeconds: 400"},
		{"a class's failure domain", 1, "failureDomain: zone-a", "failureDomain: zone-b"},
		// This is last, since no rollout shows that the topology has seen it, and plan doubts that for ten minutes.
		{"a field that a patch removes", 0, "legacy: true", "legacy: false"},
	}
	capiEdits = []edit{
		{"another template", 1, "kind: SimMachineTemplate, name: small}", "kind: SimMachineTemplate, name: large}"},
		{"a template in place", 0, "{image: large}", "{image: large, disk: 9}"},
		{"template labels", 0, "  template:\n    spec:", "  template:\n    metadata: {labels: {a: b}}\n    spec:"},
		{"a version", 1, "      version: " + rig.Version, "      version: v1.33.3"},
		{"a version that is left out", 1, "      version: v1.33.3\n", ""},
		{"a restart", 1, "  replicas: 1\n", "  replicas: 1\n  rollout: {after: SOON}\n"},
	}
	mcmEdits = []edit{
		{"MCM's template labels", 1, "{metadata: {labels: {pool: planned}}", "{metadata: {labels: {pool: planned, a: b}}"},
		{"MCM's drain timeout", 0, "spec: {class:", "spec: {drainTimeout: 10m, class:"},
		{"MCM's class", 1, "kind: MachineClass, name: plan-small", "kind: MachineClass, name: plan-large"},
		{"MCM's class in place", 0, "{image: plan-large}", "{image: plan-large, disk: 9}"},
	}
)

func TestPlanNamesExactlyThePoolsThatAreReplaced(t *testing.T) {
	t.Parallel()
	for name, edits := range map[string][]edit{"plan-cluster": clusterEdits, "plan-class": classEdits} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).withClass(name)
			s.tryEdits(s.testdata("templates", "class", "cluster"), edits)
		})
	}
	t.Run("plan-capi", func(t *testing.T) {
		s := newStory(t).withCluster("plan-capi")
		s.pool.Image, s.pool.Replicas = "small", 1
		// The webhook adds to the selector, in the applier's name.
		selected := strings.Replace(s.pool.Manifests(), "  template:\n", "  selector: {matchLabels: {}}\n  template:\n", 1)
		s.tryEdits(rig.MachineTemplate(s.pool.Namespace, "large")+selected, capiEdits)
	})
	t.Run("plan-mcm", func(t *testing.T) {
		s := newStory(t)
		s.pool = rig.Pool{Namespace: rig.MachineNamespace, Name: "planned", Image: "plan-small", Replicas: 1}
		s.tryEdits(rig.MachineClass("plan-large")+s.pool.Manifests(), mcmEdits)
	})
}

// sync applies a repository, and waits as a pipeline would.
func (s *story) sync(repository string) {
	s.t.Helper()
	s.Eventually(func() error { return product.Apply(s.ctx, repository) }).Should(Succeed())
	s.Expect(s.status("--expect", s.file(repository), "--wait", "4m", "--settle", "4s").Err()).To(Succeed())
}

func (s *story) machines() map[string][]string {
	s.t.Helper()
	all, err := product.Machines(s.ctx, s.pool.Namespace)
	s.Expect(err).NotTo(HaveOccurred())
	if s.pool.Namespace == rig.MachineNamespace {
		return map[string][]string{s.pool.Name: all[s.pool.Name]}
	}
	return all
}

// planned returns the MachineDeployments that get each action.
func (s *story) planned(repository string) map[string][]string {
	s.t.Helper()
	result := product.Run(s.ctx, "plan", "-o", "json", "-f", s.file(repository))
	var changes []struct{ Action, Kind, Name, Why string }
	s.Expect(json.Unmarshal([]byte(result.Stdout), &changes)).To(Succeed(), result.Stderr)
	byAction := map[string][]string{}
	for _, change := range changes {
		// Only its provider knows what an edit to the infrastructure cluster does.
		doubted := change.Action == "unknown" && !strings.HasPrefix(change.Why, "in its infrastructure template")
		if change.Kind == "MachineDeployment" || change.Kind == "Cluster" && doubted {
			byAction[change.Action] = append(byAction[change.Action], change.Name)
		}
	}
	return byAction
}

func (s *story) tryEdits(repository string, edits []edit) {
	s.sync(repository)
	for _, e := range edits {
		s.Expect(s.planned(repository)).To(BeEmpty(), "before %s", e.name)
		s.Expect(repository).To(ContainSubstring(e.from), e.name)
		repository = strings.ReplaceAll(repository, e.from, strings.Replace(e.to, "SOON", `"`+s.nextSecond()+`"`, 1))
		before, planned := s.machines(), s.planned(repository)
		if e.name == inPlace {
			s.apply(repository)
			s.Expect(s.status("--expect", s.file(repository), "--check").Code).To(Equal(1))
			// Cluster API does not watch templates, and would look again only after its sync period.
			s.Expect(product.Kubectl(s.ctx, "annotate", "-n", s.pool.Namespace, "clusters", "--all", "nudge=1")).Error().NotTo(HaveOccurred())
		}
		s.sync(repository)
		s.Expect(rig.Replaced(before, s.machines())).To(And(ConsistOf(planned["roll"]), HaveLen(e.rolls)), "%s: %v", e.name, planned)
		s.Expect(planned).NotTo(HaveKey("unknown"), e.name)
	}
}

func TestTheGateOfAnUpgrade(t *testing.T) {
	s := newStory(t).withClass("gate")
	s.sync(s.testdata("cluster"))
	old := s.machines()
	s.Expect(old).To(HaveLen(2))

	external := strings.Replace(s.testdata("class"), "  patches:\n", "  patches:\n  - {name: ext, external: {generatePatchesExtension: g}}\n", 1)
	s.Expect(s.planned(external)).To(And(HaveLen(1), HaveKeyWithValue("unknown", HaveLen(2))))
	s.Expect(product.Run(s.ctx, "plan", "--fail-on", "roll", "-f", s.file(external)).Code).To(Equal(1))

	unlabelled := s.status("--check", "--cluster", "gate", "--expect", s.file(strings.Replace(s.testdata("cluster"), ", labels: {team: shop}", "", 1)))
	s.Expect(unlabelled.Stderr).To(ContainSubstring("metadata.labels.team is still there"))

	upgraded := strings.Replace(s.testdata("cluster"), rig.Version, rig.NextVersion, 1)
	s.Expect(s.planned(upgraded)).To(And(HaveLen(1), HaveKeyWithValue("roll", HaveLen(2))))
	file := s.file(upgraded)
	never := s.status("--expect", file, "--wait", "3s")
	s.Expect(never.Code).To(Equal(1))
	s.Expect(never.Stderr).To(MatchRegexp("timed out .*spec.topology.version is v1.33.4, and the files say v1.34.1"))

	// With no time to settle, it has nothing but the objects to go by.
	passed := make(chan rig.Result, 1)
	go func() { passed <- s.status("--expect", file, "--wait", "5m", "--settle", "0s") }()
	s.Consistently(passed, 3*time.Second).ShouldNot(Receive())
	s.apply(upgraded)
	s.Expect((<-passed).Err()).To(Succeed())
	s.Expect(rig.Replaced(old, s.machines())).To(HaveLen(2))
}

func TestTwoManagementClustersGiveOneReport(t *testing.T) {
	s := newStory(t).withCluster("twin").withHealthyPool()
	crds, err := rig.CRDFolders(s.ctx)
	s.Expect(err).NotTo(HaveOccurred())
	server := &envtest.APIServer{}
	server.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	other := &envtest.Environment{
		UseExistingCluster: new(bool), ControlPlane: envtest.ControlPlane{APIServer: server}, CRDDirectoryPaths: crds[:1],
		ControlPlaneStartTimeout: rig.Patience, ControlPlaneStopTimeout: rig.Patience, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: rig.Patience},
	}
	_, err = other.Start()
	s.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = other.Stop() })

	both, err := clientcmd.LoadFromFile(product.Kubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	west, err := clientcmd.Load(other.KubeConfig)
	s.Expect(err).NotTo(HaveOccurred())
	entry := west.Contexts[west.CurrentContext]
	both.Clusters["west"], both.AuthInfos["west"] = west.Clusters[entry.Cluster], west.AuthInfos[entry.AuthInfo]
	entry.Cluster, entry.AuthInfo = "west", "west"
	both.Contexts["east"], both.Contexts["west"] = both.Contexts[both.CurrentContext], entry
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	s.Expect(clientcmd.WriteToFile(*both, kubeconfig)).To(Succeed())
	twin := s.file("---\n" + rig.Namespace("twin") + "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {namespace: twin, name: twin}, spec: {paused: false}}")
	s.Expect(product.Kubectl(s.ctx, "--kubeconfig", kubeconfig, "--context", "west", "apply", "-f", twin)).Error().NotTo(HaveOccurred())

	status := func(args ...string) rig.Result {
		return s.status(append([]string{"--kubeconfig", kubeconfig, "--context", "east", "--context", "west", "--cluster", "twin", "--check"}, args...)...)
	}
	report := status("-o", "json")
	s.Expect(gjson.Get(report.Stdout, "clusters.#.[context,name,health,pools]").Raw).To(MatchJSON(`[["east", "twin", "Healthy", 1], ["west", "twin", "Unknown", 0]]`))
	s.Expect(fmt.Sprint(report.Code, report.Stderr)).To(MatchRegexp("^1.*in context west, Cluster twin/twin is Unknown"))

	s.Expect(other.Stop()).To(Succeed())
	report = status()
	s.Expect(report.Code).To(Equal(1))
	s.Expect(report.Stdout).To(MatchRegexp(`(?s)^CONTEXT .*\neast +twin/twin .*Healthy.*west: This is incomplete: cannot reach`))
}
