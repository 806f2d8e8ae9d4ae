package cli

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/series"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

var update = flag.Bool("update", false, "write the reference pages")

func TestTheReferenceIsCurrent(t *testing.T) {
	t.Chdir("../..")
	for file, page := range map[string]string{
		"docs/reference/commands.md": commandsPage(), "docs/reference/settings.md": settingsPage(), "docs/reference/nodegroup.md": nodeGroupPage(t),
		"docs/reference/metrics.md": metricsPage(t), "docs/alerts.md": alertsPage(t),
	} {
		page = "<!-- make docs writes this page from the code and the schemas. -->\n" + page
		if *update {
			NewWithT(t).Expect(os.WriteFile(file, []byte(page), 0o600)).To(Succeed())
		}
		written, err := os.ReadFile(file)
		NewWithT(t).Expect(string(written), err).To(Equal(page), "run make docs")
	}
}

func commandsPage() string {
	root := Program{}.newRoot()
	page := "# Commands and flags\n\n" + root.Long + " Results go to stdout, and all else to stderr.\n"
	var add func(*cobra.Command)
	add = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			page += fmt.Sprintf("\n## %s\n\n%s\n\n```\n%s\n\n%s\n%s```\n", strings.TrimPrefix(cmd.CommandPath(), "node-manager "),
				cmp.Or(cmd.Long, cmd.Short+"."), cmd.UseLine(), cmd.Example, strings.TrimSuffix("\n"+cmd.Flags().FlagUsagesWrapped(140), "\n")+"\n")
			add(cmd)
		}
	}
	add(root)
	return page
}

func readYAML(t *testing.T, file string) gjson.Result {
	t.Helper()
	data, err := os.ReadFile(file)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	encoded, err := yaml.YAMLToJSON(data)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return gjson.ParseBytes(encoded)
}

// fieldsOf lists a schema's fields at any depth. With items it also goes into lists.
func fieldsOf(path string, schema gjson.Result, items bool) map[string]gjson.Result {
	fields := map[string]gjson.Result{}
	if items && schema.Get("items").Exists() {
		return fieldsOf(path+"[]", schema.Get("items"), items)
	}
	for name, field := range schema.Get("properties").Map() {
		name = strings.TrimPrefix(path+"."+name, ".")
		fields[name] = field
		maps.Copy(fields, fieldsOf(name, field, items))
	}
	return fields
}

func settingsPage() string {
	encoded, _ := json.Marshal(settings.Schema())
	fields := fieldsOf("", gjson.ParseBytes(encoded), false)
	page := "# Settings\n\n[Install](../install.md#change-a-setting) says how to give these. An unknown key is an error.\n\n| Setting | Default | Meaning |\n|---|---|---|\n"
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		standard := fields[path].Get("default").Raw
		if slices.Contains([]string{"", "{}", "[]", `""`}, standard) {
			standard = ""
		} else {
			standard = "`" + strings.ReplaceAll(strings.Trim(standard, `"`), ",", ", ") + "`"
		}
		if meaning := fields[path].Get("description").Str; meaning != "" {
			page += fmt.Sprintf("| `%s` | %s | %s |\n", path, standard, meaning)
		}
	}
	return page
}

func groupFields(t *testing.T) map[string]gjson.Result {
	return fieldsOf("", readYAML(t, "deploy/chart/nodegroup-crd.yaml").Get("spec.versions.0.schema.openAPIV3Schema"), true)
}

func nodeGroupPage(t *testing.T) string {
	fields := groupFields(t)
	page := "# NodeGroup fields\n\n`kubectl explain nodegroup` gives the same. [NodeGroups](../provisioning.md) has examples.\n\n| Field | Type | Meaning |\n|---|---|---|\n"
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		page += fmt.Sprintf("| `%s` | %s | %s |\n", path, cmp.Or(fields[path].Get("type").Str, "integer or percentage"), fields[path].Get("description").Str)
	}
	return page
}

func TestTheCRDDescribesEveryField(t *testing.T) {
	t.Chdir("../..")
	g, fields := NewWithT(t), groupFields(t)
	for path, field := range fields {
		g.Expect(field.Get("description").Str).NotTo(BeEmpty(), path)
	}
	var expect func(path string, of reflect.Type)
	expect = func(path string, of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer:
			expect(path, of.Elem())
		case reflect.Slice:
			expect(path+"[]", of.Elem())
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(of) {
				// Every kind has the same conditions.
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && of.Name() != "Condition" {
					g.Expect(slices.Collect(maps.Keys(fields))).To(ContainElement(path + "." + name))
					expect(path+"."+name, field.Type)
				}
			}
		default:
		}
	}
	expect("spec", reflect.TypeFor[nodegroup.Spec]())
	expect("status", reflect.TypeFor[nodegroup.Status]())
}

// everySample has at least one of each metric, for its labels.
func everySample() []series.Sample {
	one, now := new(int64), time.Now()
	counts, conditions := fleet.Replicas{Desired: one, Bounds: fleet.Bounds{Min: one, Max: one}}, fleet.Conditions{Ready: fleet.True}
	evidence := fleet.Evidence{Cause: object.Cause{Since: now}, Machines: []fleet.MachineStatus{
		{AtFault: true, Next: fleet.Next{Outlook: fleet.RepairDue}}, {Diagnosis: fleet.Diagnose(fleet.MachineBooting, "", object.Cause{Since: now})},
	}}
	return slices.Concat(
		series.Pools([]fleet.PoolStatus{{Replicas: counts, Conditions: conditions, Orphaned: true, Evidence: evidence, MachinesByState: map[fleet.MachineState]int64{"": 1}}}),
		series.Groups([]fleet.GroupStatus{{Replicas: counts, Conditions: conditions, Rollout: &fleet.RolloutStatus{Since: now, Zones: []fleet.ZoneStatus{{}}}}}),
		series.Clusters([]fleet.ClusterStatus{{}}), series.Classes([]class.Class{{}}),
		series.Machines(fleet.Inventory{Machines: []fleet.Machine{{Record: object.Record{Ref: object.Ref{Group: kinds.MCM}}, DeletionBegan: 1}}}),
		[]series.Sample{
			series.HookFailing(true), series.LastRun(now), series.ControllerNeeded(fleet.MCM, true), series.ControllerUp(fleet.Controller{}), series.EvidenceMissing(""),
			series.EmergencyBrake(true), series.ListOmitted("", true), series.KindState(kinds.Node, "", ""), series.Unreadable(kinds.Node, nil),
		})
}

func metricsPage(t *testing.T) string {
	labels := map[string][]string{}
	for _, sample := range everySample() {
		labels[strings.TrimPrefix(sample.Name, series.Prefix)] = slices.Sorted(maps.Keys(sample.Labels))
	}
	names := slices.Sorted(maps.Keys(series.Help))
	NewWithT(t).Expect(slices.Sorted(maps.Keys(labels))).To(Equal(names))
	page := "# Metrics\n\nEach name starts with `" + series.Prefix + "`. [Monitoring](../monitoring.md) says how to scrape them. These are gauges, at `/metrics/hooks`:\n\n| Metric | Labels | Value |\n|---|---|---|\n"
	for _, name := range names {
		page += fmt.Sprintf("| `%s` | %s | %s |\n", name, strings.Join(labels[name], ", "), series.Help[name])
	}
	page += "\nThese are at `/metrics`, beside addon-operator's own:\n\n| Metric | Value |\n|---|---|\n"
	for _, name := range slices.Sorted(maps.Keys(series.OwnHelp)) {
		page += fmt.Sprintf("| `%s` | %s |\n", name, series.OwnHelp[name])
	}
	return page
}

func alertsPage(t *testing.T) string {
	kindOfPool, label := regexp.MustCompile(`\{\{ \$labels.kind \}\}\.\{\{ if .*? end \}\}/`), regexp.MustCompile(`\{\{ \$labels\.\w*?_?([a-z]+) \}\}`)
	page := "# Alerts\n\nThis page is the runbook. Each alert has its severity, and how long its condition must hold. [End an incident](guides/stuck-pool.md) has the way out of\nthe usual ones, and [Monitoring](monitoring.md) says how to route them.\n"
	groups := append(readYAML(t, "monitoring/rules.yaml").Get("groups").Array(), readYAML(t, "deploy/node-fleet/monitoring/hook.yaml").Get("groups").Array()...)
	for _, group := range groups {
		page += "\n## " + group.Get("name").Str + "\n"
		for _, rule := range group.Get("rules").Array() {
			said := label.ReplaceAllStringFunc(kindOfPool.ReplaceAllString(rule.Get("annotations.description").Str, ""), func(found string) string {
				return strings.ToUpper(label.FindStringSubmatch(found)[1])
			})
			if heading := "\n### " + rule.Get("alert").Str + "\n"; !strings.Contains(page, heading) {
				page += fmt.Sprintf("%s\n*%s, after %s.* %s\n", heading, rule.Get("labels.severity"), rule.Get("for"), said)
			}
		}
	}
	return page
}
