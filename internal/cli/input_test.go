package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/test/fixture"
)

var (
	poolA, poolB = fixture.CAPIPool("a", 3, 2), fixture.CAPIPool("b", 3, 2)
	clean        = poolA + poolB
)

func asJSON(t *testing.T, document string) string {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(document))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

// savedAs returns a text as editors and shells save it.
func savedAs(t *testing.T, text string) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return map[string]string{
		"CRLF":                 crlf,
		"CR":                   strings.ReplaceAll(text, "\n", "\r"),
		"a byte-order mark":    "\ufeff" + text,
		"PowerShell's UTF-16":  utf16,
		"no final newline":     strings.TrimSuffix(text, "\n"),
		"trailing blanks":      strings.ReplaceAll(text, "\n", " \t\n"),
		"comments":             "# head\n" + strings.ReplaceAll(text, "\n", " # note\n"),
		"a comment in Latin-1": "# caf\xe9\n" + text,
		"empty documents":      "---\n---\n# only a comment\n---\n" + text + "---\nnull\n---\n",
		"an end marker":        strings.TrimSuffix(text, "---\n") + "...\n",
	}
}

func TestUntidyInputGivesWhatCleanInputGives(t *testing.T) {
	a, b := asJSON(t, poolA), asJSON(t, poolB)
	untyped := func(pool string) string { return asJSON(t, fixture.With(pool, "{apiVersion: null, kind: null}")) }
	forms := savedAs(t, clean)
	forms["another order"] = poolB + poolA
	forms["the same object twice"] = clean + poolA
	forms["other kinds"] = clean + fixture.Object("v1", "Secret", "a", "a", "") + "replicaCount: 1\n"
	forms["a List"] = "kind: List\napiVersion: v1\nitems: [" + a + ", " + b + "]"
	forms["a typed list"] = fmt.Sprintf(`{"kind": "MachineDeploymentList", "apiVersion": %q, "items": [%s, %s]}`, fixture.V1beta2, untyped(poolA), untyped(poolB))
	forms["JSON objects in a row"] = a + b + "\n"
	forms["JSON with a byte-order mark"] = "\ufeff" + a + "\r\n" + b
	forms["a JSON array"] = "[" + a + "," + b + "]"
	forms["anchors"] = "kind: List\nitems:\n- &a " + a + "\n- {<<: *a, metadata: {name: b, namespace: " + fixture.Namespace + "}}"

	want := run(clean, "values", "-f", "-")
	NewWithT(t).Expect(want.stdout).To(ContainSubstring("pools: 2"))
	for name, form := range forms {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(run(form, "values", "-f", "-")).To(Equal(want)) })
	}

	dir := filepath.Dir(write(t, "a.yml", poolA))
	for name, content := range map[string]string{"deep/.b.JSON": b, ".ci.yml": "a: [", "README.md": "a: [", "a.yml~": "a: [", ".git/x.yaml": "a: [", "._a.yml": "\x00"} {
		NewWithT(t).Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}
	NewWithT(t).Expect(run("", "values", "-f", dir)).To(Equal(want))
}

func TestUntidySettingsGiveWhatCleanOnesGive(t *testing.T) {
	const settings = "mcmEmergencyBrake: true\nfleet:\n  detail: Summary\n"
	values := func(content string) outcome {
		return run("", "values", "-f", "-", "--settings", write(t, "settings.yaml", content))
	}
	forms := savedAs(t, settings)
	forms["JSON"] = asJSON(t, settings)
	forms["below nodeManager"] = "nodeManager: " + asJSON(t, settings)
	want := values(settings)
	NewWithT(t).Expect(want.stdout).To(ContainSubstring("detail: Summary"))
	for name, form := range forms {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(values(form)).To(Equal(want)) })
	}
}

func TestOfTwoCopiesThatDifferTheLastWins(t *testing.T) {
	g := NewWithT(t)
	first, last := write(t, "first.yaml", fixture.CAPIPool("a", 9, 9)), write(t, "last.yaml", poolA)
	result := run("", "values", "-f", first, "-f", last)
	g.Expect(result.stdout).To(Equal(run(poolA, "values", "-f", "-").stdout))
	g.Expect(result.stderr).To(MatchRegexp(`^warning: .*last.yaml: .*/a: differs from an earlier copy in .*first.yaml`))
}

func TestAKindInTheWrongCaseIsNotPassedOverInSilence(t *testing.T) {
	result := run(fixture.With(poolA, "kind: machinedeployment"), "values", "-f", "-")
	NewWithT(t).Expect(result.stderr).To(HaveSuffix("did you mean MachineDeployment.cluster.x-k8s.io?\n"))
}
