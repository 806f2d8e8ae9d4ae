package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

// planOf gives each change as its action, its name less any hash, and its machines.
func planOf(t *testing.T, before, after string, args ...string) (brief string, result outcome) {
	t.Helper()
	result = run(after, append([]string{"plan", "-f", "-", "-o", "json", "--against", write(t, "before.yaml", before)}, args...)...)
	var changes []string
	for _, change := range gjson.Parse(result.stdout).Array() {
		name := change.Get("name").Str
		if change.Get("nodeGroup").Str != "" && change.Get("kind").Str != "NodeGroup" {
			name = name[:strings.LastIndex(name, "-")]
		}
		changes = append(changes, change.Get("action").Str+" "+strings.TrimSuffix(name, "-xxxxx")+" "+change.Get("machines").Raw)
	}
	return strings.Join(changes, ", "), result
}

func TestPlanFailsOnWhatItIsToldToAndOnUnknown(t *testing.T) {
	group := fixture.MCMGroup("web")
	for patch, code := range map[string]int{"maxPerZone: 4": 0, "classReference: {name: large}": 1, "minPerZone: 9": 1} {
		_, result := planOf(t, group, fixture.Cloud(group, patch), "--fail-on", "roll,delete")
		NewWithT(t).Expect(result.code).To(Equal(code), patch)
	}
}

func TestPlanAsATableAndAsMarkdown(t *testing.T) {
	g := NewWithT(t)
	before := fixture.Cloud(fixture.MCMGroup("web"), "zones: [a], zoneClasses: null, maxPerZone: 1")
	args := []string{"plan", "-f", "-", "--against", write(t, "before.yaml", before)}
	g.Expect(run(fixture.Cloud(before, "zones: [a, '<b>|@c']"), append(args, "-o", "markdown")...).stdout).To(MatchRegexp(
		`(?s)^\| Action .*\| web \| 1 \| zone \\<b\\>\\\|\\@c has no pool yet \|\n\n> \*\*Warning:\*\* [^\n]* and \\<b\\>\\\|\\@c, a have the same class[^\n]*\n\nPlan: 1 to create; 0 machines are replaced\.\n$`))
	g.Expect(run(fixture.Cloud(before, "classReference: {name: large}"), args...).stdout).To(MatchRegexp(
		`^ACTION .*\nroll +MachineDeployment +\S+/web-a-\w+ +web +1 +spec.cloudInstances.classReference.name changes from small to large\n\nPlan: 1 to roll; 1 machine is replaced\.\n$`))
	g.Expect(run(before, args...).stdout).To(Equal("Plan: no pool changes.\n"))
}

func TestPlanSaysWhatItDoesNotCover(t *testing.T) {
	g := NewWithT(t)
	group := fixture.MCMGroup("web")
	_, result := planOf(t, group+fixture.MCMGroup("gone"), group)
	g.Expect(result.stderr).To(ContainSubstring("only --against has NodeGroup gone;"))
	emptied := run(fixture.Cloud(group, "minPerZone: 0, maxPerZone: 0"), "plan", "-f", "-", "--against", write(t, "before.yaml", group))
	g.Expect(emptied.stdout).To(HaveSuffix("Plan: 2 to scale; 0 machines are replaced, and 6 deleted.\n"))
}

func TestPlanWithPruneDeletesWhatTheFilesNoLongerHave(t *testing.T) {
	var topology string
	for _, name := range []string{"templates", "class", "cluster"} {
		data, err := os.ReadFile("../../test/rig/testdata/" + name + ".yaml")
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		topology += strings.ReplaceAll(string(data), "NAME", "shop") + "---\n"
	}
	kept := fixture.MCMPool("kept", 2, 2)
	member := fixture.With(fixture.CAPIPool("p", 3, 3), "spec: {clusterName: main}")
	for _, test := range []struct{ gone, stays, want, args string }{
		{"", "", "", ""},
		{fixture.CAPIPool("p", 3, 3), "", "delete p 3", ""},
		{fixture.Object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", "a", "cp", "spec: {replicas: 3}"), "", "delete cp 3", ""},
		{fixture.MainCluster(), member, "delete main 0, delete p 3", ""},
		{topology, "", "delete shop 3, delete shop-idle 1, delete shop-jobs 1, delete shop-web 1", ""},
		{fixture.MCMGroup("web"), "", "orphan web-a 1, orphan web-b 1", ""},
		{fixture.MCMGroup("web"), "", "delete web-a 1, delete web-b 1", "--set provisioning.deletionPolicy=Delete"},
	} {
		brief, result := planOf(t, kept+test.stays+test.gone, kept+test.stays, strings.Fields("--prune "+test.args)...)
		NewWithT(t).Expect(strings.Split(brief, ", ")).To(ConsistOf(strings.Split(test.want, ", ")), "%s%s", result.stdout, result.stderr)
		NewWithT(t).Expect(result.stderr).NotTo(ContainSubstring("only --against has"))
	}
}

func TestAGateFailsOnFilesThatWereNotReadInFull(t *testing.T) {
	g, pool := NewWithT(t), fixture.MCMPool("p", 2, 2)
	before := write(t, "pool.yaml", pool)
	kustomized := filepath.Dir(write(t, "kustomization.yaml", "resources: [pool.yaml]"))
	g.Expect(os.WriteFile(filepath.Join(kustomized, "pool.yaml"), []byte(pool), 0o600)).To(Succeed())
	misspelled := write(t, "pools.yaml", pool+fixture.With(pool, "kind: MachineDeploymnt"))
	twice := write(t, "twice.yaml", fixture.MCMPool("p", 0, 0)+pool)
	hiding := filepath.Dir(write(t, "pool.yaml", pool))
	g.Expect(os.CopyFS(filepath.Join(hiding, ".more"), os.DirFS(kustomized))).To(Succeed())
	listing := write(t, "items.yaml", pool+"{apiVersion: v1, kind: ConfigMap, items: [{apiVersion: v1, kind: Node}]}")
	for files, says := range map[string]string{hiding: "it is hidden", listing: "ignored the items", kustomized: "not built", misspelled: "did you mean", twice: "stands twice"} {
		g.Expect(run("", "plan", "-f", files, "--against", before).code).To(BeZero())
		gated := run("", "plan", "-f", files, "--against", before, "--fail-on", "roll", "-o", "markdown")
		g.Expect(gated.code).To(Equal(1))
		g.Expect(gated.stdout).To(MatchRegexp(`^> \*\*Warning:\*\* .*` + says))
	}
	g.Expect(run("", "plan", "-k", kustomized, "--against", before, "--fail-on", "roll").code).To(BeZero())
	unrelated := write(t, "kustomization.yaml", "resources: [controllers.yaml]")
	g.Expect(run("", "plan", "-f", before, "-f", unrelated, "--against", before, "--fail-on", "roll").code).To(BeZero())
	overlay := write(t, "kustomization.yaml", "resources: [../base]")
	g.Expect(run("", "plan", "-f", before, "-f", unrelated, "-f", overlay, "--against", before, "--fail-on", "roll").code).To(Equal(1))
	g.Expect(run("", "status", "--check", "--expect", misspelled).stderr).To(ContainSubstring("error: --expect: the files cannot be waited for in full"))
}

func TestPlanDoesNotTakeAVariablesDefaultForItsValue(t *testing.T) {
	plane := func(replicas, command string) string {
		return "{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {namespace: a, name: cp}, spec: {version: v1.34.1, replicas: " +
			replicas + ", kubeadmConfigSpec: {preKubeadmCommands: ['run " + command + "']}}}\n---\n"
	}
	flux := func(value string) string {
		return fixture.Object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux", "k", "spec: {postBuild: {substitute: {X: "+value+"}}}")
	}
	for _, test := range []struct{ before, after, want string }{
		{plane("${N:=3}", "${X:=y}"), plane("${N:=3}", "${X:=y}"), ""},
		{plane("${N:=3}", "${X:=y}"), plane("${N:=3}", "${X:=z}"), "roll cp 3"},
		{plane("3", "y"), plane("3", "${X:=y}"), "unknown cp 3"},
		{plane("3", "${X:=y}"), plane("3", "y"), "unknown cp 3"},
		{plane("3", "${X:=y}"), plane("3", "${Z:=y}"), "unknown cp 3"},
		{plane("3", "y"), plane("${N:=3}", "y"), "unknown cp 3"},
		{plane("3", "${X}") + flux("a"), plane("3", "${X}") + flux("b"), "unknown cp 3"},
		{plane("3", "${Z}") + flux("a"), plane("3", "${Z}") + flux("b"), ""},
	} {
		planned, result := planOf(t, test.before, test.after)
		NewWithT(t).Expect([]any{planned, result.code}).To(HaveExactElements(test.want, 0), "%s%s%s", test.before, test.after, result.stderr)
	}
	structural := fixture.MCMPool("p", 2, 2) + "kind: ConfigMap\n${MORE:=}\napiVersion: v1\n"
	_, result := planOf(t, structural, structural, "--fail-on", "roll")
	NewWithT(t).Expect([]any{result.code, result.stderr}).To(HaveExactElements(1, ContainSubstring("stands for more than a value")))
}

func TestPlanRefusesFlagsThatItCouldOnlyIgnore(t *testing.T) {
	for args, says := range map[string]string{"--context a --context b": "run it once for each", "--deployer a --against x": "leave out --against", "--replace --against x": "leave out --against"} {
		result := run(fixture.MCMPool("p", 2, 2), strings.Fields("plan -f - "+args)...)
		NewWithT(t).Expect(result.code).To(Equal(2))
		NewWithT(t).Expect(result.stderr).To(ContainSubstring(says))
	}
}

func TestPlanOfGroupsFollowsTheSettings(t *testing.T) {
	group := fixture.MCMGroup("web")
	for args, want := range map[string]string{
		"": "orphan web-b 1", "--set provisioning.deletionPolicy=Delete": "delete web-b 1", "--set provisioning.enabled=false": "",
	} {
		brief, result := planOf(t, group, fixture.Cloud(group, "zones: [a], zoneClasses: null"), strings.Fields(args)...)
		NewWithT(t).Expect([]any{brief, result.code}).To(HaveExactElements(want, 0), args)
	}
}

func TestAGateDoesNotGuessThatAZonesMachinesStay(t *testing.T) {
	group := fixture.MCMGroup("web")
	for args, code := range map[string]int{"": 1, "--set provisioning.deletionPolicy=Orphan": 0, "--set provisioning.enabled=true": 0} {
		brief, result := planOf(t, group, fixture.Cloud(group, "zones: [a], zoneClasses: null"), strings.Fields("--fail-on delete "+args)...)
		NewWithT(t).Expect([]any{brief, result.code}).To(HaveExactElements("orphan web-b 1", code), args)
	}
}

func TestPlanGoesByTheSettingsInTheFiles(t *testing.T) {
	settings := fixture.Object("v1", "ConfigMap", "node-manager", "node-manager", `data: {nodeManager: "provisioning: {enabled: true, deletionPolicy: Delete}"}`)
	group := fixture.MCMGroup("web")
	planned, _ := planOf(t, settings+group, settings+fixture.Cloud(group, "zones: [a], zoneClasses: null"))
	NewWithT(t).Expect(planned).To(Equal("delete web-b 1"))
	planned, _ = planOf(t, settings+group, strings.Replace(settings, "Delete", "Orphan", 1)+fixture.Cloud(group, "zones: [a], zoneClasses: null"))
	NewWithT(t).Expect(planned).To(Equal("delete web-b 1"))

	elsewhere := fixture.Cloud(fixture.CAPIGroup("web"), "namespace: shop")
	for before, after := range map[string]string{
		strings.Replace(settings, "true", "false", 1) + group: settings + group,
		settings + elsewhere: strings.Replace(settings, "true", "true, namespaces: [shop]", 1) + elsewhere,
	} {
		planned, _ = planOf(t, before, after)
		NewWithT(t).Expect(planned).To(Equal("unknown web 0"))
	}
}

func TestPlanDoesNotTakeAPoolThatLosesItsNamespaceForANewOne(t *testing.T) {
	g, before := NewWithT(t), fixture.MCMPool("p", 2, 2)
	after := fixture.With(before, "{metadata: {namespace: null}, spec: {replicas: 1}}")
	_, result := planOf(t, before, after, "--fail-on", "scale")
	g.Expect([]any{result.code, result.stderr}).To(HaveExactElements(1, ContainSubstring("on one side only")))
	planned, _ := planOf(t, before, after, "-n", fixture.Namespace)
	g.Expect(planned).To(Equal("scale p 1"))
}

func TestAnAnnotationWithNoValueHidesNoOther(t *testing.T) {
	noted := func(more string) string {
		group := fixture.With(fixture.MCMGroup("web"), "metadata: {annotations: {note: UNSET"+more+"}}")
		return strings.Replace(group, "UNSET", "null", 1)
	}
	planned, _ := planOf(t, noted(""), noted(", node-manager/rollout-restart: '2020-01-01T00:00:00Z'"))
	NewWithT(t).Expect(planned).To(Equal("roll web-a 1, roll web-b 1"))
}
