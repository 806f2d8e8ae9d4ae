package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

var prometheusRule = fixture.Object("monitoring.coreos.com/v1", "PrometheusRule", home, home, "")

func TestMonitoringFollowsThePrometheusOperatorsCRDs(t *testing.T) {
	w := newWorld(t, machine+fixture.CAPIPool("p", 3, 3))
	w.start()
	check := w.guard(1)
	dashboard := fixture.Object("v1", "ConfigMap", home, "node-manager-dashboard", "")
	w.Expect(w.exists(dashboard)).To(BeFalse())

	w.apply(fixture.PrometheusCRDs())
	for _, rendered := range []string{prometheusRule, fixture.With(prometheusRule, "kind: PodMonitor"), dashboard} {
		w.Eventually(w.exists).WithArguments(rendered).Should(BeTrue())
	}

	w.delete(fixture.PrometheusCRDs())
	w.Eventually(w.exists).WithArguments(dashboard).Should(BeFalse())
	w.apply(fixture.CAPIPool("p", 3, 2))
	w.awaitPublished(readyOfFirstPool, "2")
	check()
}

func TestARealPrometheusRunsTheRulesAndTheDashboard(t *testing.T) {
	w := newWorld(t, fixture.NamespaceObject("research")+fixture.PrometheusCRDs()+evidenceCRDs)
	files, err := input.ReadFiles([]string{"../../examples/fleet"}, nil)
	w.Expect(err).NotTo(HaveOccurred())
	for _, file := range files {
		w.apply(string(file.Data))
	}
	// Only a terminating Machine has a deletion timestamp to export, only a new one that of a boot, and only a pool of ours can be orphaned.
	w.apply(fixture.With(machine, "metadata: {finalizers: [example.com/hold]}"))
	w.delete(machine)
	w.apply(fixture.NewMachine("new", "batch-a"))
	w.apply(fixture.With(webPool(""), "metadata: {labels: {node-group: web, app.kubernetes.io/managed-by: node-manager}}"))
	// Only a provisioned group has a rollout. This one waits for its approval.
	rolling := fixture.With(fixture.MCMGroup("next"), "spec: {disruptions: {approvalMode: Manual}}")
	w.apply(webClasses + rolling + settingsMap("provisioning: {enabled: true}"))
	op := w.start()
	w.Eventually(w.read(rolling, "status.desired")).Should(Equal("2"))
	w.apply(fixture.Cloud(rolling, "classReference: {name: small-b}"))
	w.Eventually(w.read(rolling, "status.rollout.reason")).Should(Equal(`"AwaitingApproval"`))
	// Likewise a controller with a status, and a write that fails.
	w.edit(w.mcm(), "status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}", "status")
	w.awaitPublished("unavailableKinds", "[]")
	w.edit(mcmRole, "metadata: {annotations: {meta.helm.sh/release-name: other}}")
	w.Eventually(op.own("write_failing", nil)).ShouldNot(BeEmpty())
	op.idle()

	rule, err := w.Resource(fixture.Parse(prometheusRule)).Get(w.ctx, home, metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	rules, err := json.Marshal(rule.Object["spec"])
	w.Expect(err).NotTo(HaveOccurred())
	prometheus := w.prometheus(op, string(rules))
	ask := func(path string) gjson.Result {
		body, _ := prometheus.Get(w.ctx, "/api/v1/"+path)
		return gjson.GetBytes(body, "data")
	}
	exported := op.scrape("/metrics")
	maps.Copy(exported, op.scrape("/metrics/hooks"))

	alerts := gjson.GetBytes(rules, "groups.#.rules|@flatten").Array()
	w.Eventually(func() any { return ask("rules").Get("groups.#.rules|@flatten|#.health").Value() }).Should(And(HaveLen(len(alerts)), HaveEach("ok")))
	for _, alert := range alerts {
		w.Expect(unexported(alert.Get("expr").Str, exported)).To(BeEmpty(), alert.Get("alert").Str)
	}
	w.Eventually(func() any { return ask("alerts").Get("alerts.#.labels.alertname").Value() }).Should(ContainElement("NodeManagerPoolDegraded"))

	configMap, err := w.Client.CoreV1().ConfigMaps(home).Get(w.ctx, "node-manager-dashboard", metav1.GetOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	dashboard := gjson.Parse(configMap.Data["node-manager.json"])
	queries := dashboard.Get(`[panels.#.targets.#.expr,templating.list.#(type=="query")#.query]|@flatten:{"deep":true}`).Array()
	w.Expect(len(queries)).To(BeNumerically(">", 10))
	for _, query := range queries {
		expression := labelValues.ReplaceAllString(variable.ReplaceAllString(query.Str, ".*"), `count by ($2) ($1)`)
		w.Expect(unexported(query.Str, exported)).To(BeEmpty(), query.Str)
		w.Eventually(func() int64 { return ask("query?query=" + url.QueryEscape(expression)).Get("result.#").Int() }).Should(BeNumerically(">", 0), expression)
	}
}

func (w *world) prometheus(target operator, rules string) operator {
	w.t.Helper()
	program, err := exec.LookPath("prometheus")
	w.Expect(err).NotTo(HaveOccurred(), "make test installs it")
	address, err := testenv.FreeAddress(w.ctx)
	w.Expect(err).NotTo(HaveOccurred())
	// The target has the labels that a PodMonitor would give it.
	dir := w.file("prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [%q]
scrape_configs:
- {job_name: runtime, static_configs: &pod [{targets: [%q], labels: {namespace: node-manager, pod: operator, container: operator}}]}
- {job_name: hooks, metrics_path: /metrics/hooks, static_configs: *pod}
`, filepath.Join(w.file("rules.yml", rules), "rules.yml"), target.Address))
	return w.adopt(testenv.Launch(dir, address, nil, program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+address))
}

var (
	variable    = regexp.MustCompile(`\$\w+`)
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	// notAName matches strings, ranges, functions, keywords and numbers.
	notAName = regexp.MustCompile(`"[^"]*"|\[\w+\]|\w+\(|\b(and|or|unless|on|by|ignoring|group_left|offset|\d+m|min|max|count|sum|\d+)\b`)
	selector = regexp.MustCompile(`\w+ *\{[^}]*\}`)
	word     = regexp.MustCompile(`\w+`)
)

// unexported returns the names in a query that are neither an exported metric nor
// a label of one that stands beside them.
func unexported(query string, exported testenv.Metrics) (unknown []string) {
	query = notAName.ReplaceAllString(query, " ")
	for _, part := range append(selector.FindAllString(query, -1), query) {
		names, known := word.FindAllString(part, -1), map[string]bool{}
		for _, name := range names {
			for _, series := range exported[name].GetMetric() {
				known[name] = true
				for _, label := range series.GetLabel() {
					known[label.GetName()] = true
				}
			}
		}
		unknown = append(unknown, slices.DeleteFunc(names, func(name string) bool { return known[name] })...)
	}
	return unknown
}
