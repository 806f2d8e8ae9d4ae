package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

const webPool = `apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: web
spec:
  clusterName: prod
  replicas: 2
`

func TestASlipInAFileIsRefusedWithItsCause(t *testing.T) {
	nested := strings.Repeat("[", 4000) + "1" + strings.Repeat("]", 4000)
	for file, says := range map[string]string{
		"a: b\n---\n" + webPool + "  replicas: 1\n":                  "line 10: the key spec.replicas stands twice",
		webPool + "  list: [{a: 1, a: 2}]\n":                         `the key spec.list[0].a stands twice`,
		`{"kind": "Pod", "spec": {"replicas": 1, "replicas": 2}}`:    `duplicate field "spec.replicas"`,
		strings.Replace(webPool, "  repl", "\u00a0\u00a0repl", 1):    "line 7: it has a non-breaking space (U+00A0)",
		strings.Replace(webPool, "replicas: ", "replicas:\u00a0", 1): "line 7: it has a non-breaking space (U+00A0)",
		strings.Replace(webPool, "name: web", "name: web\u00a0", 1):  "line 4: it has a non-breaking space (U+00A0)",
		"{kind: Pod}\n{kind: Secret}\n":                              "document 1",
		webPool + "  deep: " + nested + "\n":                         "the limit is 200 levels",
		`{"kind": "Pod", "deep": ` + nested + "}":                    "the limit is 200 levels",
	} {
		for _, command := range []string{"lint", "status", "plan"} {
			result := run(file, command, "-f", "-")
			NewWithT(t).Expect(result).To(And(HaveField("Code()", 2), HaveField("Said()", ContainSubstring(says))), "%s: %.80q", command, file)
		}
	}
}

func (o outcome) Code() int    { return o.code }
func (o outcome) Said() string { return o.stderr }

func TestOtherSpellingsOfAFileGiveTheSameResult(t *testing.T) {
	want := statusOf(webPool, "-o", "json")
	NewWithT(t).Expect(gjson.Get(want.stdout, "pools.0.replicas.desired").Int()).To(BeEquivalentTo(2))
	for _, file := range []string{
		"{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: web}, spec: {clusterName: prod, replicas: 2}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n" + webPool,
		`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}` + "\n---\n" + webPool,
		"base: &base {replicas: 9}\n" + strings.Replace(webPool, "spec:", "spec:\n  <<: *base", 1),
		webPool + "  note: \"10\u00a0GB:\u00a0\" # a\u00a0comment\n  other: 10\u00a0GB\n",
	} {
		NewWithT(t).Expect(statusOf(file, "-o", "json")).To(Equal(want), file)
	}
}

func TestATimestampIsReadAsPythonWritesItOrElseNamed(t *testing.T) {
	g := NewWithT(t)
	at := func(written string) outcome {
		return statusOf(strings.Replace(webPool, "name: web", "name: web\n  creationTimestamp: "+written, 1), "-o", "json")
	}
	for _, written := range []string{"2026-01-02T03:04:05Z", "2026-01-02 03:04:05+00:00", "2026-01-02 05:04:05.123456+02:00", "2026-01-02 03:04:05"} {
		g.Expect([]string{gjson.Get(at(written).stdout, "pools.0.since").Str, at(written).stderr}).To(HaveExactElements("2026-01-02T03:04:05Z", ""), written)
	}
	g.Expect(at("02/01/2026").stderr).To(MatchRegexp(`standard input: MachineDeployment\S+ default/web: metadata.creationTimestamp: ignored "02/01/2026"`))
}

func TestAKindInLookAlikeLettersIsNamed(t *testing.T) {
	result := run(fixture.MCMGroup("web")+strings.Replace(webPool, "Machine", "M\u0430chine", 1), "lint", "--strict", "-f", "-")
	NewWithT(t).Expect(result).To(And(HaveField("Code()", 1), HaveField("Said()", ContainSubstring("its kind has the look-alike character '\u0430' (U+0430)"))))
}

func TestStrictLintFailsWhenItHasReadNothing(t *testing.T) {
	for _, file := range []string{"", "# Nothing.\n", fixture.NamespaceObject("a")} {
		NewWithT(t).Expect([]int{run(file, "lint", "-f", "-").code, run(file, "lint", "--strict", "-f", "-").code}).To(HaveExactElements(0, 1), file)
	}
}

func TestTwoObjectsOfOneNameInOneStreamAreBothLinted(t *testing.T) {
	bad := func(replicas string) string { return strings.Replace(webPool, ": 2", ": "+replicas, 1) + "---\n" }
	findings := run(bad("many")+bad("2")+bad("few"), "lint", "-f", "-", "-o", "json").stdout
	NewWithT(t).Expect(gjson.Get(findings, "#.line").Raw).To(MatchJSON("[23, 7]"), findings)
}
