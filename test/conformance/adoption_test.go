package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/internal/cli"
)

// substituted gives clusterctl's variables the values that a user would.
var substituted = strings.NewReplacer("${CLUSTER_NAME}", "prod", "${NAMESPACE}", "shop", "${WORKER_MACHINE_COUNT}", "3",
	"${KUBERNETES_VERSION}", "v1.34.1", "${OPENSTACK_FAILURE_DOMAIN}", "nova")

func TestEveryPublishedPoolIsAdoptedOrRefusedByField(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	var adopted, refused int
	for _, file := range corpus(t, "upstream/manifests/*/*.yaml") {
		data, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		if !regexp.MustCompile(`(?m)^kind: MachineDeployment`).Match(data) {
			continue
		}
		before, group := filepath.Join(dir, "before.yaml"), filepath.Join(dir, "group.yaml")
		g.Expect(os.WriteFile(before, []byte(substituted.Replace(string(data))), 0o600)).To(Succeed())
		listed, _ := run(t, "adopt", "-f", before)
		refused += len(regexp.MustCompile(`cannot be taken over: .*\w\.\w+: `).FindAllString(listed, -1))
		for _, line := range regexp.MustCompile(`(?m)^node-manager (adopt -n (\S+) .*)`).FindAllStringSubmatch(listed, -1) {
			printed, _ := run(t, append(strings.Fields(line[1]), "-f", before)...)
			g.Expect(os.WriteFile(group, []byte(printed), 0o600)).To(Succeed())
			var plan bytes.Buffer
			code := cli.Program{}.Run([]string{"plan", "--against", before, "-f", before, "-f", group, "-o", "json", "--fail-on", "roll,delete,scale,create",
				"--set", "machineNamespace=" + line[2]}, nil, &plan, new(bytes.Buffer))
			g.Expect([]any{code, gjson.Get(plan.String(), "#.action").Raw}).To(HaveExactElements(0, `["update"]`), "%s\n%s", file, &plan)
			adopted++
		}
		g.Expect(listed).To(Or(ContainSubstring("--group"), MatchRegexp(`cannot be taken over: .*\w\.\w+: `)), file)
	}
	t.Logf("%d pools are adopted, and %d refused", adopted, refused)
	g.Expect(adopted * 10).To(And(BeNumerically(">", 0), BeNumerically(">=", 9*(adopted+refused))))
}
