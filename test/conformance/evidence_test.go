package conformance

import (
	"bytes"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/internal/cli"
)

func TestCapturedFaultsNameExactlyTheirMachines(t *testing.T) {
	dir, rows := table(t, "captured/machines.tsv")
	for _, row := range rows {
		t.Run(row["file"], func(t *testing.T) {
			g, file := NewWithT(t), filepath.Join(dir, row["file"])
			encoded, warnings := run(t, "status", "-o", "json", "-f", file)
			text, _ := run(t, "status", "-f", file)
			g.Expect(warnings).To(BeEmpty())
			g.Expect(gjson.Get(encoded, "pools.#").Int()).To(BeEquivalentTo(1))
			pool := gjson.Get(encoded, "pools.0")
			g.Expect(pool.Get("health").Str).To(BeElementOf(strings.Split(row["pool_health"], "|")))
			if allowed := row["cluster_health"]; allowed != "-" {
				g.Expect(gjson.Get(encoded, "clusters.0.health").Str).To(BeElementOf(strings.Split(allowed, "|")))
			}
			if word := row["word"]; word != "-" {
				g.Expect(text).To(ContainSubstring(word))
			}

			var named, blamed []string
			for _, machine := range pool.Get("machines").Array() {
				if name := machine.Get("name").Str; strings.Contains(text, name) {
					named = append(named, name)
				}
				if machine.Get("atFault").Bool() {
					blamed = append(blamed, machine.Get("name").Str)
				}
			}
			// Where nothing is wrong, a machine that boots is shown, and not blamed.
			if atFault := row["machines_at_fault"]; atFault == "-" {
				g.Expect(blamed).To(BeEmpty())
			} else {
				g.Expect(named).To(ConsistOf(strings.Split(atFault, ",")))
				g.Expect(named).To(ContainElements(blamed))
			}
		})
	}
}

func TestCasesFromPublicReports(t *testing.T) {
	dir, rows := table(t, "cases/reports/index.tsv")
	runCases(t, dir, rows)
}

func TestChangesThatPlanLintAndStatusMustSee(t *testing.T) {
	dir, rows := table(t, "cases/changes/index.tsv")
	runCases(t, dir, rows)
}

func runCases(t *testing.T, dir string, rows []map[string]string) {
	t.Chdir(dir)
	for _, row := range rows {
		t.Run(row["name"], func(t *testing.T) {
			g, args := NewWithT(t), strings.Fields(row["command"])
			var output bytes.Buffer
			code := cli.Program{}.Run(args, nil, &output, &output)
			said := strings.ToLower(strings.Join(strings.Fields(output.String()), " "))
			for term := range strings.FieldsSeq(row["expect"]) {
				kind, value, _ := strings.Cut(term, "=")
				switch text := strings.ToLower(strings.ReplaceAll(value, "_", " ")); kind {
				case "exit":
					g.Expect(strconv.Itoa(code)).To(BeElementOf(strings.Split(value, "|")), said)
				case "has":
					g.Expect(said).To(ContainSubstring(text))
				case "not":
					g.Expect(said).NotTo(ContainSubstring(text))
				case "health":
					name, allowed, _ := strings.Cut(value, ":")
					health := internal(t, args[2]).Get(`fleet.[pools,nodeGroups]|@flatten|#(name=="` + name + `").health`).Str
					g.Expect(health).To(BeElementOf(strings.Split(allowed, "|")))
				default:
					t.Fatalf("unknown term %s", term)
				}
			}
		})
	}
}

func TestLintRefusesWhatClusterAPIRefuses(t *testing.T) {
	dir, rows := table(t, "cases/admission/index.tsv")
	crds := corpus(t, "upstream/crds/capi-v1.14.0")[0]
	for _, row := range rows {
		verdict := row["cluster_api_v1.14.2"]
		for _, more := range [][]string{nil, {"-f", crds}} {
			// With no CRD to ask, a field may be a newer release's, and is a warning.
			if more == nil && strings.Contains(verdict, "strict field validation") {
				more = []string{"--strict"}
			}
			var output bytes.Buffer
			code := cli.Program{}.Run(append([]string{"lint", "-f", filepath.Join(dir, row["file"])}, more...), nil, &output, &output)
			NewWithT(t).Expect(code).To(Equal(map[bool]int{true: 1}[strings.HasPrefix(verdict, "Refuses")]), "%s %v: %s", row["file"], more, &output)
		}
	}
}
