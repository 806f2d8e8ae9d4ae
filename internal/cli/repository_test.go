package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

// tree writes files, by their paths, into a new folder.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		NewWithT(t).Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}
	return dir
}

func firstPool(result outcome) string {
	return gjson.Get(result.stdout, "pools.0.[namespace,name,replicas.desired]").Raw
}

const plainPool = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: MachineDeployment\nmetadata: {name: p}\nspec:\n  replicas: 1\n"

func TestAVariableTakesItsDefault(t *testing.T) {
	for written, want := range map[string]string{"${N:=2}": ",2", "${N=3}": ",3", "${N:-4}": ",4", "1${N:-4}": "", "${N:=${M:=5}}": ",5", "${N}": "", "$${N:=2}": ""} {
		result := statusOf(strings.Replace(plainPool, "replicas: 1", "list: [${OTHER}]\n  replicas: "+written, 1), "-o", "json")
		NewWithT(t).Expect(firstPool(result)).To(Equal(`["default","p"`+want+"]"), written)
	}
}

func TestAKustomizationIsBuiltOnlyWithItsFlag(t *testing.T) {
	g := NewWithT(t)
	dir := tree(t, map[string]string{
		"base/kustomization.yaml": "resources: [pool.yaml]",
		"base/pool.yaml":          plainPool + "  selector: {matchLabels: {a: b}}\n",
		"prod/kustomization.yaml": "namespace: prod\nnamePrefix: prod-\nresources: [../base]\npatches: [{path: size.yaml}]",
		"prod/size.yaml":          strings.Replace(plainPool, "1\n", "${N:=6}\n", 2),
	})
	g.Expect(firstPool(run("", "status", "-o", "json", "-k", dir+"/prod"))).To(Equal(`["prod","prod-p",6]`))
	g.Expect(run("", "lint", "-k", dir+"/prod").stdout).To(MatchRegexp(`^\S+/base/pool.yaml:6: MachineDeployment prod/prod-p: spec.selector`))

	unbuilt := run("", "status", "-o", "json", "-f", dir+"/base")
	g.Expect(firstPool(unbuilt)).To(Equal(`["default","p",1]`))
	g.Expect(unbuilt.stderr).To(ContainSubstring("use -k " + dir + "/base"))
}

func TestAKustomizationFetchesNothing(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: 'URL'}"
	for _, kustomization := range []string{
		"resources: ['URL']", "components: ['URL//a?ref=b']", "patches: [{path: 'URL'}]", "patchesStrategicMerge: ['URL']", "crds: ['URL']", "openapi: {path: 'URL'}",
		"configMapGenerator: [{name: a, files: ['key=URL']}]", "secretGenerator: [{name: a, envs: ['URL']}]", "replacements: [{path: 'URL'}]",
		"transformers: [plugin.yaml]", `transformers: ["` + plugin + `"]`, "resources: [below]", "Resources: ['URL']",
	} {
		address := strings.NewReplacer("URL", server.URL+"/a.yaml").Replace
		dir := tree(t, map[string]string{"kustomization.yaml": address(kustomization), "plugin.yaml": address("# A plugin.\n" + plugin), "below/Kustomization": address("resources: ['URL']")})
		result := run("", "values", "-k", dir)
		NewWithT(t).Expect(result.code).To(Equal(2), kustomization)
		NewWithT(t).Expect(result.stderr).To(MatchRegexp(`^error: .* is remote, and nothing is fetched.*\n$`), kustomization)
	}
	NewWithT(t).Expect(requests.Load()).To(BeZero())
}

func TestWhatCannotBeReadWholeIsRefusedInOneLine(t *testing.T) {
	list := "apiVersion: v1\nitems:\n- " + asJSON(t, poolA) + "\n"
	chart := tree(t, map[string]string{"Chart.yaml": "name: a", "templates/more/pool.yaml": plainPool + `  clusterName: "{{ . }}"`})
	for name, test := range map[string]struct{ path, says string }{
		"a chart":                   {chart, "helm template"},
		"a template on its own":     {write(t, "a.yaml", plainPool+"{{- with .Values.more }}\n  paused: true\n{{- end }}"), "helm template"},
		"a template in quotes":      {write(t, "a.yaml", strings.Replace(plainPool, "name: p", `name: "{{ .Release.Name }}"`, 1)), "helm template"},
		"a list with no kind":       {write(t, "a.yaml", list), "cut off"},
		"a list with half of it":    {write(t, "a.yaml", list+"kind: Li"), "cut off"},
		"a flood of values":         {write(t, "a.yaml", "a: ["+strings.Repeat("0,", 6<<20)+"0]"), "the limit is 500,000 values in an object"},
		"a template with no values": {write(t, "a.yaml", plainPool+"  paused: {{ $p | quote }}"), "helm template"},
		"a flood in one JSON item":  {write(t, "a.json", `{"kind": "List", "items": [{"a": [`+strings.Repeat("0,", 1<<20)+"0]}]}"), "the limit is 500,000 values in an object"},
		"a long text":               {write(t, "a.yaml", "a: "+strings.Repeat("x", 17<<20)), "the limit is 16 MiB in an object"},
		"a late syntax error":       {write(t, "a.yaml", plainPool+"---\n"+plainPool+"---\na: 1\n b: 2\n"), "line 14:"},
		"a flood in JSON":           {write(t, "a.json", `{"a": [`+strings.Repeat("0,", 9<<20)+"0]}"), "the limit is 8 million values"},
	} {
		for _, command := range []string{"status", "lint", "values"} {
			result := run("", command, "-f", test.path)
			NewWithT(t).Expect(result).To(Equal(outcome{code: 2, stderr: result.stderr}), name)
			NewWithT(t).Expect(result.stderr).To(MatchRegexp(`^error: \S+/(a|pool)\.\w+: .*`+test.says+`.*\n$`), name)
		}
	}
}

func TestALongListGivesWhatItsItemsGive(t *testing.T) {
	pools := fixture.Copies(fixture.With(poolA, "metadata: {annotations: {note: \"one\\n- two\\n\\nkind: three "+strings.Repeat("x", 2000)+"\"}}"), 600)
	want := statusOf(pools, "-o", "json")
	for _, indent := range []string{"", "  "} {
		list := "apiVersion: v1\nitems:\n"
		for pool := range strings.SplitSeq(strings.TrimSuffix(pools, "\n---\n"), "\n---\n") {
			list += indent + "- " + strings.ReplaceAll(pool, "\n", "\n  "+indent) + "\n# A comment.\n"
		}
		NewWithT(t).Expect(len(list)).To(BeNumerically(">", 1<<20))
		NewWithT(t).Expect(statusOf(list+"kind: List\n", "-o", "json")).To(Equal(want))
	}
}

func TestAHybridGroupNeedsNoMCM(t *testing.T) {
	for nodeType, needed := range map[string]string{"Hybrid": "false", "Cloud": "true"} {
		group := fixture.With(fixture.Group("g", nodeType), "apiVersion: deckhouse.io/v1alpha2")
		NewWithT(t).Expect(gjson.Get(statusOf(group, "-o", "json").stdout, "machineControllerManager.needed").Raw).To(Equal(needed))
	}
}

func TestStrictLintFailsOnAnObjectThatItSkips(t *testing.T) {
	foreign := run("# Another project's.\n{apiVersion: cluster.k8s.io/v1alpha1, kind: MachineDeployment, metadata: {name: a}}\n---\n"+fixture.MCMGroup("web"), "lint", "-f", "-", "--strict")
	NewWithT(t).Expect(foreign).To(Equal(outcome{stdout: foreign.stdout}))
	for _, skipped := range []string{
		"{apiVersion: cluster.x-k8s.io/v1beta2, kind: CLuster, metadata: {name: a}}",
		"{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeploymnt, metadata: {name: a}}",
		"{apiVersion: cluster.x-k8s.oi/v1beta2, kind: ClusterClass, metadata: {name: a}}",
		"{apiVersion: deckhouse.io/v1, kind: NodeGroups, metadata: {name: a}}",
		"{kind: ClusterClass, metadata: {name: a}}",
	} {
		result := run(fixture.MCMGroup("web")+skipped, "lint", "-f", "-", "--strict", "-o", "github")
		NewWithT(t).Expect(result.code).To(Equal(1), skipped)
		NewWithT(t).Expect(result.stdout).To(HavePrefix("::warning title=input::standard input: ignored"))
	}
}

func TestAKustomizationHasALimitOfItsOwn(t *testing.T) {
	zeros := "kind: ConfigMap\napiVersion: v1\nmetadata: {name: a}\nb: [" + strings.Repeat("0,", 1<<20) + "0]"
	dir := tree(t, map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": zeros})
	NewWithT(t).Expect(run("", "lint", "-k", dir).stderr).To(ContainSubstring("the limit is 1 million values in a kustomization"))
}
