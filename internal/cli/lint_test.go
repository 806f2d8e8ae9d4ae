package cli

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

func TestLint(t *testing.T) {
	g := NewWithT(t)
	data, err := os.ReadFile("../../testdata/classes/valid.v1beta2.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	valid := string(data)
	g.Expect(run(valid, "lint", "-f", "-", "--strict")).To(Equal(outcome{stdout: "Checked 1 ClusterClass: no findings.\n"}))
	g.Expect(run(valid, "lint", "-f", "-", "-o", "json").stdout).To(Equal("[]\n"))
	g.Expect(run("", "lint", "-f", "-")).To(Equal(outcome{stdout: "No ClusterClass found, so nothing was checked.\n"}))

	doubtful := strings.Replace(valid, "if .proxy", "if .proxi", 1)
	g.Expect(run(doubtful, "lint", "-f", "-").code).To(BeZero())
	g.Expect(run(doubtful, "lint", "-f", "-", "--strict").code).To(Equal(1))

	wrong := write(t, "wrong.yaml", strings.Replace(valid, "enabledIf", "enableIf", 1))
	result := run("", "lint", "-f", wrong)
	g.Expect(result.code).To(Equal(1))
	g.Expect(result.stdout).To(MatchRegexp(`wrong.yaml: ClusterClass team/full: spec.patches\[1\].enableIf\n  error \[unknown-field\]: .*did you mean enabledIf\?`))

	unreadable := fixture.Object(fixture.V1beta1, "ClusterClass", "a", "b", "spec: 1")
	found := run(unreadable, "lint", "-f", "-", "-f", wrong, "-o", "json").stdout
	g.Expect(gjson.Get(found, "#.[severity,rule,namespace,name,path]").Raw).
		To(Equal(`[["error","unreadable","a","b","spec"],["error","unknown-field","team","full","spec.patches[1].enableIf"]]`))
}
