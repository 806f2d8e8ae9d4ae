package cli

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// manifests needs no cluster: the one that it is given refuses every connection.
func manifests(t *testing.T, args ...string) string {
	t.Helper()
	result := run("", append([]string{"install", "--image", "example.com/nm:1", "--dry-run", "--kubeconfig", write(t, "kubeconfig", closedPort)}, args...)...)
	NewWithT(t).Expect(result.code).To(BeZero(), result.stderr)
	return result.stdout
}

func TestInstallGrantsNoWildcardAndNoWayToEscalate(t *testing.T) {
	widest := manifests(t, "--settings", "../../examples/settings.yaml", "--templates", "../../examples/templates", "--with-nodegroup-crd")
	NewWithT(t).Expect(widest).To(And(
		ContainSubstring("- machineclasses"), ContainSubstring("- prometheusrules"), ContainSubstring("--templates=/templates"),
		Not(MatchRegexp(`- ('\*'|escalate|impersonate|bind)\n`)),
	))
}

func TestInstallWithExternalMCMGrantsNoneOfItsRights(t *testing.T) {
	g := NewWithT(t)
	for _, right := range []string{"- deployments", "- nodes", "- clusterroles", "machines/status", "d8-cloud-instance-manager"} {
		g.Expect(manifests(t)).To(ContainSubstring(right))
		g.Expect(manifests(t, "--set", "machineControllerManager.mode=External")).NotTo(ContainSubstring(right))
	}
}

func TestInstallGrantsAKindThatATemplateRendersOnlyAtTimes(t *testing.T) {
	template := write(t, "rare.yaml", "{{ if eq .Release.Name \"other\" }}\napiVersion: batch/v1\nkind: CronJob\nmetadata: {name: rare}\n{{ end }}")
	g := NewWithT(t)
	g.Expect(manifests(t)).NotTo(ContainSubstring("- cronjobs"))
	g.Expect(manifests(t, "--templates", filepath.Dir(template))).To(ContainSubstring("- cronjobs"))
}
