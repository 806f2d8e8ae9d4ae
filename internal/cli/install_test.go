package cli

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/input"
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

// granted returns each right as "verb resource", with " by name" if it has names.
func granted(t *testing.T, args ...string) (rights []string) {
	t.Helper()
	set, err := input.Parse(input.File{Data: []byte(manifests(t, args...))})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, obj := range set.Objects {
		var role struct {
			Rules []rbacv1.PolicyRule `json:"rules"`
		}
		NewWithT(t).Expect(object.Decode(obj.Object, &role)).To(Succeed())
		for _, rule := range role.Rules {
			for _, verb := range rule.Verbs {
				for _, resource := range rule.Resources {
					rights = append(rights, verb+" "+resource+strings.Repeat(" by name", min(len(rule.ResourceNames), 1)))
				}
			}
		}
	}
	return rights
}

func TestInstallWithExternalMCMGrantsNoneOfItsRights(t *testing.T) {
	g := NewWithT(t)
	const external = "--set=machineControllerManager.mode=External"
	own, withoutMCM := granted(t), granted(t, external)
	for _, resource := range []string{"deployments", "nodes", "clusterroles", "roles", "machines/status"} {
		beyondALook := And(ContainSubstring(" "+resource), Not(MatchRegexp(`^(get|list|watch) (.* by name|nodes)$`)))
		g.Expect(own).To(ContainElement(beyondALook))
		g.Expect(withoutMCM).NotTo(ContainElement(beyondALook))
	}
	g.Expect(manifests(t)).To(ContainSubstring("d8-cloud-instance-manager"))
	g.Expect(manifests(t, external)).NotTo(ContainSubstring("d8-cloud-instance-manager"))
}

func TestInstallGrantsAKindThatATemplateRendersOnlyAtTimes(t *testing.T) {
	template := write(t, "rare.yaml", "{{ if eq .Release.Name \"other\" }}\napiVersion: batch/v1\nkind: CronJob\nmetadata: {name: rare}\n{{ end }}")
	g := NewWithT(t)
	g.Expect(manifests(t)).NotTo(ContainSubstring("- cronjobs"))
	g.Expect(manifests(t, "--templates", filepath.Dir(template))).To(ContainSubstring("- cronjobs"))
}

func TestInstallSaysWhereATemplateGetsItsRights(t *testing.T) {
	const (
		configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c%s}\n"
		pools     = "{{ range .Values.nodeManager.internal.fleet.pools }}\n---\n" + configMap + "{{ end }}"
		rare      = "{{ if .Values.nodeManager.custom.on }}\n---\n" + configMap + "{{ end }}"
		grant     = "granting for your templates and hooks: create, delete, get, patch configmaps in "
		wide      = "warning: template t.yaml gets its rights to configmaps in all namespaces, because the namespace of its ConfigMap is not fixed\n" + grant + "the whole cluster\n"
	)
	for template, want := range map[string]string{
		fmt.Sprintf(configMap, ""):                                                                       grant + "namespace node-manager\n",
		fmt.Sprintf(configMap+rare, "", ", namespace: team-a"):                                           grant + "namespace node-manager\n" + grant + "namespace team-a\n",
		fmt.Sprintf(pools, ", namespace: {{ .namespace }}"):                                              wide,
		fmt.Sprintf(pools, ", namespace: team-{{ .name }}"):                                              wide,
		fmt.Sprintf(configMap, `, namespace: {{ print "te" "am" }}`):                                     grant + "namespace team\n",
		"{{/*\n" + fmt.Sprintf(configMap, "") + "*/}}":                                                   "",
		"apiVersion: v1\nkind: List\nitems: [{apiVersion: a.io/v1, kind: Gateway, metadata: {name: g}}]": strings.Replace(grant, "configmaps", "gateways.a.io", 1) + "the whole cluster\n",
		`{{ $_ := lookup "v1" "Service" "a" "b" }}`:                                                      "warning: template t.yaml calls lookup, and Helm fails without the right to what it looks up; give that as extraRules in --values\n",
	} {
		result := run("", "install", "--image", "i", "--dry-run", "--templates", filepath.Dir(write(t, "t.yaml", template)))
		NewWithT(t).Expect(result.stderr).To(Equal(want), template)
	}
}

func TestUsersTextInTheValuesStaysText(t *testing.T) {
	const odd = "a\"\n  hostNetwork: true\n{{ fail }}: #"
	quoted := strconv.Quote(odd)
	values := write(t, "v.yaml", "{podAnnotations: {a: "+quoted+"}, podLabels: {app.kubernetes.io/name: other}, imagePullSecrets: [a, {name: b}], priorityClassName: "+quoted+", settings: {custom: {a: "+quoted+", b: 'no'}}}")
	set, err := input.Parse(input.File{Data: []byte(manifests(t, "--values", values, "--namespace", "123"))})
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	var deployment appsv1.Deployment
	g.Expect(object.Decode(set.Objects[len(set.Objects)-1].Object, &deployment)).To(Succeed())
	g.Expect(deployment.Namespace).To(Equal("123"))
	g.Expect(deployment.Spec.Template).To(And(
		HaveField("Annotations", Equal(map[string]string{"a": odd, "cluster-autoscaler.kubernetes.io/safe-to-evict": "true"})), HaveField("Labels", Equal(deployment.Spec.Selector.MatchLabels)),
		HaveField("Spec.PriorityClassName", odd), HaveField("Spec.HostNetwork", false), HaveField("Spec.ImagePullSecrets", HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b"))),
	))
}
