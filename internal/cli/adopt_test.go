package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

func adoptable(name, domain string, patches ...string) string {
	pool := fixture.Object(fixture.V1beta2, "MachineDeployment", "shop", name, `
spec:
  clusterName: prod
  replicas: 2
  selector: {matchLabels: {app: `+name+`}}
  template:
    metadata: {labels: {app: `+name+`, team: shop}}
    spec:
      clusterName: prod
      version: v1.34.1
      failureDomain: "`+domain+`"
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudMachineTemplate, name: large}
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: BootTemplate, name: `+name+`}}`)
	for _, patch := range patches {
		pool = fixture.With(pool, patch)
	}
	return pool
}

const autoscaled = `metadata: {annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1", cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "9"}}`

func TestAdoptPrintsAGroupThatReplacesNothing(t *testing.T) {
	const percent = "spec: {rollout: {strategy: {rollingUpdate: {maxSurge: 25%}}}}"
	for name, test := range map[string]struct{ pools, has string }{
		"failure domains": {adoptable("md-0", "x") + adoptable("md-1", "y"), "zoneBootstraps: y: md-1 classReference"},
		"none":            {adoptable("md-0", "") + adoptable("md-1", ""), `failureDomains: "0": "" "1": ""`},
		"the same one":    {adoptable("md-0", "x") + adoptable("md-1", "x"), `failureDomains: "0": x "1": x`},
		"bounds":          {adoptable("md-0", "x", autoscaled) + adoptable("md-1", "y", autoscaled), "cloudInstances: capi:"},
		"no bounds":       {adoptable("md-0", "x") + adoptable("md-1", "y", "spec: {replicas: 5}"), "maxPerZone: 5 minPerZone: 2"},
		"a percentage":    {adoptable("md-0", "x", percent) + adoptable("md-1", "y", percent), "maxSurgePerZone: 25%"},
		"labels":          {adoptable("md-0", "x") + adoptable("md-1", "y"), "nodeTemplate: labels: team: shop nodeType"},
	} {
		g := NewWithT(t)
		result := run(test.pools, "adopt", "-f", "-", "md-0", "md-1", "--group", "web")
		g.Expect(strings.Join(strings.Fields(strings.ReplaceAll(result.stdout, `"y"`, "y")), " ")).To(ContainSubstring(test.has), name+result.stderr)
		planned, _ := planOf(t, test.pools, test.pools+result.stdout, "--fail-on", "roll,delete,scale")
		g.Expect(planned).To(Equal("update md 0, update md 0"), name)
		g.Expect(run(test.pools+result.stdout, "lint", "-f", "-").code).To(BeZero(), name)
	}
}

func TestAdoptNamesTheFieldThatIsInTheWay(t *testing.T) {
	for patch, says := range map[string]string{
		"spec: {template: {spec: {version: v1.33.0}}}":                        "spec.template.spec.version is 1.34.1 in md-0, and 1.33.0 in md-1",
		"spec: {template: {spec: {deletion: {nodeDrainTimeoutSeconds: 60}}}}": "the drain timeout is not set in md-0, and 60 in md-1",
		autoscaled: "the autoscaler's min-size",
		"spec: {rollout: {strategy: {type: OnDelete}}}":                 "strategy.type: it is OnDelete",
		`metadata: {labels: {topology.cluster.x-k8s.io/owned: ""}}`:     "topology manages it",
		"spec: {template: {spec: {bootstrap: {dataSecretName: join}}}}": "both configRef and dataSecretName",
	} {
		result := run(adoptable("md-0", "x")+adoptable("md-1", "y", patch), "adopt", "-f", "-", "md-0", "md-1", "--group", "web")
		NewWithT(t).Expect([]any{result.code, result.stdout, result.stderr}).To(HaveExactElements(1, "", ContainSubstring(says)))
	}
}

func TestAdoptListsWhatDiffersOnlyByZone(t *testing.T) {
	const gpu = "spec: {template: {spec: {infrastructureRef: {name: gpu}}}}"
	pools := adoptable("md-0", "x") + adoptable("md-1", "y") + adoptable("md-2", "z", gpu) + adoptable("old", "", "spec: {rollout: {strategy: {type: OnDelete}}}")
	NewWithT(t).Expect(run(pools, "adopt", "-f", "-").stdout).To(MatchRegexp(`(?s)-n shop md-0 md-1 --group md\n.*-n shop md-2 --group md-2\n.*shop/old cannot be taken over: strategy.type`))
}

func TestAdoptOverwritesNoOtherGroup(t *testing.T) {
	g, pools := NewWithT(t), adoptable("md-0", "x")+adoptable("web-a", "y")
	files := pools + "---\n" + run(pools, "adopt", "-f", "-", "md-0", "--group", "web-a").stdout
	g.Expect(run(files, "adopt", "-f", "-", "md-0", "--group", "web-a").code).To(BeZero())
	result := run(files, "adopt", "-f", "-", "web-a", "--group", "web-a")
	g.Expect([]any{result.code, result.stdout, result.stderr}).To(HaveExactElements(1, "", ContainSubstring("would overwrite it")))
	planned, _ := planOf(t, strings.TrimPrefix(files, pools), adoptable("md-0", "x"))
	g.Expect(planned).To(ContainSubstring("unknown md-0"), "the old files do not show what the pool has")
	g.Expect(run(files, "adopt", "-f", "-").stdout).To(ContainSubstring("web-a --group web-a-2\n"))
}

func TestPlanAndLintFollowAPoolOutOfGit(t *testing.T) {
	g, pool := NewWithT(t), adoptable("md-0", "x")
	group := "---\n" + run(pool, "adopt", "-f", "-", "md-0", "--group", "web").stdout + "---\n"
	next := fixture.Cloud(group, "classReference: {name: next}")
	for _, test := range []struct{ before, after, says string }{
		{pool, pool + next, "refused.*classReference.name: is next, and pool md-0 has large"},
		{pool, group, "delete.*has yet to take it over"},
		{pool + group, group, "update.*stays if NodeGroup web has taken it over"},
		{pool + group, pool + next, "would undo the rollout"},
		{group, next, "roll.*classReference.name changes from large to next"},
	} {
		result := run(test.after, "plan", "-f", "-", "--prune", "--against", write(t, "before.yaml", test.before))
		g.Expect(result.stdout).To(MatchRegexp(test.says), result.stderr)
	}
	for objects, says := range map[string]string{
		pool + next: "classReference.name",
		group + fixture.With(group, "metadata: {name: db}"):    "names pool md-0 too",
		fixture.Cloud(group, "pools: {z: other}"):              `"z" is not one of the zones`,
		fixture.Cloud(group, "namespace: Shop"):                "cloudInstances.namespace",
		fixture.With(group, "spec: {repair: {after: 10 min}}"): "spec.repair.after",
		fixture.With(group, "spec: {rollout: {soak: long}}"):   "spec.rollout.soak",
		fixture.With(group, "spec: {rollout: {after: [web]}}"): "would wait for itself",
	} {
		result := run(objects, "lint", "-f", "-")
		g.Expect([]any{result.code, result.stdout}).To(HaveExactElements(1, ContainSubstring(says)))
	}
	g.Expect(run(group, "lint", "-f", "-", "--set", "provisioning.enabled=true").stdout).To(ContainSubstring("not in the setting provisioning.namespaces"))
}

func TestPlanDoubtsAnAdoptionThatBringsAPoolUnderAHealthCheck(t *testing.T) {
	g, pool := NewWithT(t), fixture.With(adoptable("md-0", "x"), "status: null")
	group := run(pool, "adopt", "-f", "-", "md-0", "--group", "web").stdout + "---\n"
	check := fixture.Object(fixture.V1beta2, "MachineHealthCheck", "shop", "check",
		"spec: {clusterName: "+fixture.Parse(pool).Object["spec"].(map[string]any)["clusterName"].(string)+", selector: {matchLabels: {node-role.kubernetes.io/web: ''}}}")
	for _, test := range []struct{ others, group, want string }{
		{"", group, "update"}, {check, group, "unknown"}, {"", fixture.With(group, "spec: {repair: {}}"), "unknown"},
	} {
		planned, _ := planOf(t, pool+test.others, pool+test.others+test.group)
		g.Expect(planned).To(HavePrefix(test.want + " md "))
	}
}

func TestPlanDoubtsAPoolThatAnOldGroupHasMade(t *testing.T) {
	group := fixture.MCMGroup("web")
	_, created := planOf(t, fixture.MainCluster(), group)
	planned, _ := planOf(t, group, fixture.MCMPool(gjson.Get(created.stdout, "0.name").Str, 1, 1))
	NewWithT(t).Expect(planned).To(HavePrefix("unknown web-a"))
}
