package cli

import (
	"strings"
	"testing"
	"unicode"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

func statusOf(objects string, args ...string) outcome {
	return run(objects, append([]string{"status", "-f", "-"}, args...)...)
}

func TestStatusTable(t *testing.T) {
	result := statusOf(fixture.CloudGroup("workers", 1, 3) + fixture.InGroup(fixture.MCMPool("workers-a", 3, 2), "workers") + fixture.CAPIPool("other", 1, 1))
	NewWithT(t).Expect(result).To(Equal(outcome{stdout: `NAME                              KIND                       READY   UP-TO-DATE   BOUNDS   HEALTH     REASON             FOR   VERSION
workers                           CloudEphemeral NodeGroup   2/3     2            1..3     Degraded   MachinesNotReady   -     -
└─workers-a                       MCM MachineDeployment      2/3     2            1..3     Degraded   MachinesNotReady   -     -
    Fewer machines are ready than desired, and nothing shows that more are on their way.
d8-cloud-instance-manager/other   CAPI MachineDeployment     1/1     1            -        Healthy    Ready              -     -

2 pools, 3 of 4 machines ready: 1 Degraded, 1 Healthy.
MCM is needed by NodeGroup/workers, MachineDeployment/workers-a.
`}))
}

func TestStatusCheck(t *testing.T) {
	healthy := fixture.CAPIPool("a", 1, 1)
	for name, test := range map[string]struct {
		objects, says string
		args          []string
	}{
		"healthy":                 {objects: healthy},
		"progressing":             {objects: fixture.With(healthy, "spec: {replicas: 2}")},
		"a sick pool, unselected": {objects: healthy + fixture.MCMPool("b", 1, 0), args: []string{"--cluster", "main"}},
		"degraded":                {objects: healthy + fixture.MCMPool("b", 1, 0), says: "/b is Degraded (MachinesNotReady)"},
		"no status":               {objects: fixture.With(healthy, "status: null"), says: "is Unknown (NotReconciled)"},
		"a group with no pools":   {objects: healthy + fixture.CloudGroup("g", 1, 1), says: "g is Unknown (NoPools)"},
		"a class":                 {objects: healthy + fixture.Object(fixture.V1beta2, "ClusterClass", "a", "c", ""), says: "ClusterClass a/c is Unknown"},
		"an empty input":          {says: "no group, pool or class matches"},
		"a mistyped cluster":      {objects: healthy, args: []string{"--cluster", "mian"}, says: "no group, pool or class matches"},
		"a mistyped namespace":    {objects: healthy, args: []string{"-n", "nowhere"}, says: "no group, pool or class matches"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			result := statusOf(test.objects, append(test.args, "--check")...)
			g.Expect(result.code).To(Equal(min(len(test.says), 1)))
			g.Expect(result.stderr).To(saying(test.says))
		})
	}
}

func TestStatusOfAName(t *testing.T) {
	g := NewWithT(t)
	twins := fixture.CAPIPool("twin", 1, 1) + fixture.MCMPool("twin", 2, 1)

	ambiguous := statusOf(twins, "twin")
	g.Expect(ambiguous.code).To(Equal(2))
	g.Expect(ambiguous.stderr).To(And(ContainSubstring("machinedeployment.cluster.x-k8s.io/twin -n "), ContainSubstring("machinedeployment.machine.sapcloud.io/twin -n ")))
	g.Expect(statusOf(twins, "nobody")).To(Equal(outcome{code: 2, stderr: "error: no group, pool, class, Machine or Node is named \"nobody\"\n"}))

	picked := statusOf(twins, "machinedeployment.machine.sapcloud.io/twin", "-o", "json")
	g.Expect(gjson.Get(picked.stdout, "pool.[engine,health]").Raw).To(Equal(`["MCM","Degraded"]`))
}

func TestStatusOfANameShowsWhatValuesLeaveOut(t *testing.T) {
	pool := fixture.Object(fixture.V1beta2, "MachineDeployment", "team", "p", `
spec:
  replicas: 2
  rollout: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}}
  deletion: {order: Oldest}
  template:
    spec: {version: v1.34.1, failureDomain: zone-c, deletion: {nodeDrainTimeoutSeconds: 90}, infrastructureRef: {kind: CloudMachineTemplate, name: large}}
status: {observedGeneration: 1, phase: Running, replicas: 2, upToDateReplicas: 2, readyReplicas: 1, conditions: [{type: Available, status: "False", message: one is missing}]}`)
	shown := statusOf(pool, "p").stdout
	for _, want := range []string{"Degraded", "fewer", "25%", "Oldest", "v1.34.1", "zone-c", "1m30s", "CloudMachineTemplate", "large", "Running", "one is missing"} {
		NewWithT(t).Expect(shown).To(ContainSubstring(want))
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const odd = `"a\e[2J\r\a\x9b\u202eb"`
	// Such text is written as JSON, and a stream that opens with JSON is read as JSON throughout.
	objects := "---\n" + fixture.With(fixture.MCMPool("p", 1, 0), "status: {conditions: [{type: ReplicaFailure, status: 'True', reason: "+odd+", message: "+odd+"}]}") +
		fixture.With(fixture.Machine("m", "", ""), "{metadata: {name: "+odd+"}, status: "+odd+"}") +
		fixture.Object(fixture.V1beta2, "ClusterClass", "a", "c", "spec: {"+odd+": 1, patches: [{name: "+odd+"}], variables: [{name: "+odd+"}]}")
	for _, command := range []string{
		"status", "status --check -o wide", "status -o json", "status -o yaml", "status p", "status p -o yaml", "status c", "lint", "lint -o json", "values", "values -o json", "render",
	} {
		result := run(objects, append(strings.Fields(command), "-f", "-")...)
		g := NewWithT(t)
		g.Expect(result.stdout).To(ContainSubstring("[2J"), command)
		g.Expect(strings.ContainsFunc(result.stdout+result.stderr, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })).To(BeFalse(), command)
	}
}

func TestAProvisionedGroupIsJudgedAsSuchWithoutTheSettings(t *testing.T) {
	invalid := fixture.With(fixture.Cloud(fixture.MCMGroup("web"), "minPerZone: 0, zones: [a, a]"), "status: {managedBy: node-manager}")
	NewWithT(t).Expect(statusOf(invalid, "--check").stderr).To(ContainSubstring("web is Failed (ConfigurationError)"))
	NewWithT(t).Expect(statusOf(invalid, "--check", "--set", "provisioning.enabled=false").code).To(BeZero())
}

// saying matches a text that has those words, or no text at all if there are none.
func saying(words string) types.GomegaMatcher {
	if words == "" {
		return BeEmpty()
	}
	return ContainSubstring(words)
}

func TestStatusTakesTheNameOfAMachineANodeOrADeletedGroup(t *testing.T) {
	fleet := fixture.Cluster() + fixture.InGroup(fixture.CAPIPool("p", 2, 1), "gone") + fixture.JoinedMachine("m", "p", "NodeReady=Unknown//Kubelet stopped")
	for name, says := range map[string]string{
		"m": `^Machine: +m \(node node-of-m\): Unhealthy.*Kubelet stopped\n\nName: +p\n(?s).*NodeGroup: +gone`, "node-of-m": `^Machine: +m `, "node/node-of-m": `^Machine: +m `,
		"gone": `(?m)^d8-cloud-instance-manager/p .*Degraded`,
	} {
		NewWithT(t).Expect(statusOf(fleet, name).stdout).To(MatchRegexp(says), name)
	}
	twin := strings.ReplaceAll(fleet, fixture.Namespace, "other")
	NewWithT(t).Expect(statusOf(fleet+twin, "m").stderr).To(ContainSubstring("machine.cluster.x-k8s.io/m -n other"))
}

func TestStatusShowsAVersionThatIsOnItsWay(t *testing.T) {
	pool := fixture.With(fixture.CAPIPool("p", 1, 1), "spec: {template: {spec: {version: v1.34.1}}}")
	NewWithT(t).Expect(statusOf(pool + fixture.With(fixture.JoinedMachine("m", "p"), "spec: {version: v1.33.4}")).stdout).To(ContainSubstring("v1.33.4 → v1.34.1"))
}
