package cli

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

var (
	whole, short = fixture.CAPIPool("p", 3, 3), fixture.CAPIPool("p", 3, 2)
	rolling      = fixture.With(whole, "status: {replicas: 4, upToDateReplicas: 1}")
	silent       = "NodeReady=Unknown/NodeReadyUnknown/Kubelet stopped"
	refused      = "InfrastructureReady=False/InstanceProvisionFailed/no quota"
	machinePool  = fixture.With(fixture.CAPIPool("p", 1, 1), `{kind: MachinePool, spec: {providerIDList: ["cloud://n"], template: {spec: {version: v1.34.1}}}}`)
	mcmShort     = fixture.MCMPool("p", 3, 2) + fixture.MachineSet("s", "p")
)

func kubelet(version string) string {
	return fixture.With(fixture.Node("n", "True"), "status: {nodeInfo: {kubeletVersion: "+version+"}}")
}

func TestEachFaultOfAPoolIsNamedWithItsCause(t *testing.T) {
	timedOut := fixture.With(fixture.NewMachine("m", "p", "HealthCheckSucceeded=False/NodeStartupTimeout/no node in 10m"), `metadata: {deletionTimestamp: "2026-01-01T02:00:00Z"}`)
	for name, test := range map[string]struct{ objects, verdict, blamed, says string }{
		"a VM that is refused":         {short + fixture.NewMachine("m", "p", refused), "Degraded MachinesFailing", "m", "m: Failing for .*InstanceProvisionFailed: no quota"},
		"a VM that is starting":        {short + fixture.NewMachine("m", "p", "InfrastructureReady=False/InstanceNotReady/starting"), "Progressing Provisioning", "", "m: Booting for .*starting"},
		"a node that never joined":     {short + timedOut, "Degraded MachinesFailing", "m", "NodeStartupTimeout: no node in 10m"},
		"a dead node in a rollout":     {rolling + fixture.JoinedMachine("m", "p", silent) + fixture.NewMachine("new", "p"), "Degraded MachinesNotReady", "m", `m \(node node-of-m\): Unhealthy .*Kubelet stopped\n\n`},
		"a Node ahead of its Machine":  {whole + fixture.JoinedMachine("m", "p") + fixture.Node("m", "False/KubeletNotReady/PLEG"), "Degraded MachinesNotReady", "m", "PLEG"},
		"another cluster's Node":       {whole + fixture.JoinedMachine("m", "p") + fixture.Node("node-of-m", "Unknown"), "Healthy Ready", "", ""},
		"another pool's machine":       {whole + fixture.NewMachine("m", "other", refused), "Healthy Ready", "", ""},
		"a drain that is blocked":      {whole + fixture.Terminating(fixture.JoinedMachine("m", "p", "Deleting=True/DrainingNode/budget db")), "Progressing ScalingDown", "", "m .*Deleting for .*DrainingNode: budget db"},
		"a cluster out of reach":       {short + fixture.JoinedMachine("m", "p", "NodeReady=Unknown/ConnectionDown"), "Unknown ClusterUnreachable", "", "does not answer"},
		"a cluster that is new":        {short + fixture.NewMachine("m", "p", "NodeReady=Unknown/ConnectionDown"), "Progressing Provisioning", "", "m: Booting"},
		"counters that lag a deletion": {short + fixture.JoinedMachine("m", "p"), "Progressing Provisioning", "", ""},
		"a template that is missing":   {fixture.With(rolling, fixture.Conditions("ScalingUp=False//Scaling up would be blocked because CloudTemplate does not exist")), "Failed TemplateMissing", "", "CloudTemplate does not exist"},
		"an instance with no Node":     {fixture.With(machinePool, `spec: {providerIDList: ["cloud://n", "cloud://gone"]}`) + kubelet("v1.34.1"), "Progressing Provisioning", "", "cloud://gone: Booting, NoNode"},
		"a paused cluster":             {whole + fixture.With(fixture.Cluster(), "spec: {paused: true}"), "Paused ReconciliationPaused", "", "spec.paused"},
		"a control plane's upgrade":    {fixture.Preflight("p", "ControlPlaneIsStable"), "Progressing WaitingForControlPlane", "", "not yet"},
		"a version skew":               {fixture.Preflight("p", "KubernetesVersionSkew"), "Failed PreflightCheckFailed", "", "KubernetesVersionSkew"},
		"a manual rollout":             {fixture.Manual("p"), "Progressing AwaitingManualUpdate", "", "to a person"},
		"a pool below its minimum":     {fixture.Bounded(whole, 6, 9), "Degraded BelowMinimum", "", "its minimum"},
		"a scale-up given up":          {whole + fixture.Backoff("p"), "Degraded ScaleUpBackoff", "", "timeout; no node came"},
		"a MachinePool's dead Node":    {machinePool + fixture.Node("n", "Unknown/NodeStatusUnknown/Kubelet stopped"), "Degraded MachinesNotReady", "n", "n: Unhealthy .*Kubelet stopped"},
		"a MachinePool's old Node":     {machinePool + kubelet("v1.33.4"), "Progressing RollingOut", "", "v1.34.1"},
		"a kubelet's suffix":           {machinePool + kubelet("v1.34.1-eks-1"), "Healthy Ready", "", ""},
		"a MachineSet of its own":      {fixture.With(short, "kind: MachineSet"), "Degraded MachinesNotReady", "", "CAPI MachineSet"},
		"a MachinePool of old":         {fixture.With(machinePool, "apiVersion: exp.cluster.x-k8s.io/v1alpha3"), "Unknown UnsupportedVersion", "", ""},
		"a deletion that is held":      {fixture.Terminating(whole), "Deleting Deleting", "", "finalizers example.com/hold"},
		"MCM's VM that is refused":     {mcmShort + fixture.With(fixture.Machine("m", "s", "CrashLoopBackOff"), "status: {lastOperation: {errorCode: ResourceExhausted, description: no quota}}"), "Degraded MachinesFailing", "m", "ResourceExhausted: no quota"},
		"MCM's dead node":              {mcmShort + fixture.With(fixture.Machine("m", "s", "Unknown"), fixture.Conditions("Ready=Unknown//Kubelet stopped")), "Degraded MachinesNotReady", "m", "m: Unhealthy.*Kubelet stopped"},
		"a reason with a machine in":   {fixture.With(short, `status: {deprecated: {v1beta1: {conditions: [{type: Ready, status: "False", severity: Error, reason: Refused @ Machine/m}]}}}`), "Failed Refused", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			pool := gjson.Get(statusOf(test.objects, "-o", "json").stdout, "pools.0")
			g.Expect(pool.Get("health").Str + " " + pool.Get("reason").Str).To(Equal(test.verdict))
			g.Expect(strings.Trim(pool.Get("machines.#(atFault==true)#.name").Raw, `[]"`)).To(Equal(test.blamed))
			g.Expect(statusOf(test.objects).stdout).To(MatchRegexp(test.says))
		})
	}
}

func TestAClusterTakesTheWorstOfItsParts(t *testing.T) {
	member := fixture.With(fixture.JoinedMachine("cp", "", silent), `metadata: {labels: {cluster.x-k8s.io/control-plane: ""}}`)
	upgrading := fixture.With(fixture.Cluster(), "status: {controlPlane: {desiredReplicas: 3, replicas: 4, readyReplicas: 3, upToDateReplicas: 1}}")
	for name, test := range map[string]struct{ objects, verdict, says string }{
		"all is well":                     {fixture.Cluster() + whole, "Healthy Ready", ""},
		"no quorum":                       {fixture.Cluster("ControlPlaneAvailable=False/NotAvailable/1 of 3 members") + whole, "Failed ControlPlaneUnavailable", "1 of 3 members"},
		"no answer":                       {fixture.Cluster("RemoteConnectionProbe=False") + whole, "Failed Unreachable", "stopped answering"},
		"a failed topology":               {fixture.Cluster("TopologyReconciled=False/ReconcileFailed/denied") + whole, "Failed TopologyFailed", "denied"},
		"a dead member":                   {fixture.Cluster() + member + whole, "Degraded ControlPlaneDegraded", "cp .*Kubelet stopped"},
		"a dead member, and a worse pool": {fixture.Cluster() + member + fixture.Preflight("p", "KubernetesVersionSkew"), "Failed PreflightCheckFailed", "cp .*Kubelet stopped"},
		"a dead node in a paused pool":    {fixture.Cluster() + fixture.With(whole, fixture.Conditions("Paused=True")) + fixture.JoinedMachine("m", "p", silent), "Degraded MachinesNotReady", "paused pool p"},
		"a sick pool":                     {fixture.Cluster() + short, "Degraded MachinesNotReady", ""},
		"another's sick pool":             {fixture.Cluster() + fixture.With(short, "metadata: {namespace: other}"), "Healthy Ready", ""},
		"an upgrade":                      {upgrading + whole, "Progressing ControlPlaneUpdating", "3/3"},
		"coming up":                       {fixture.Cluster("ControlPlaneInitialized=False", "RemoteConnectionProbe=False", "ControlPlaneAvailable=False"), "Progressing Provisioning", ""},
		"no status":                       {fixture.With(fixture.Cluster(), "status: null"), "Unknown NotReconciled", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			cluster := gjson.Get(statusOf(test.objects, "-o", "json").stdout, "clusters.0")
			g.Expect(cluster.Get("health").Str + " " + cluster.Get("reason").Str).To(Equal(test.verdict))
			checked := statusOf(test.objects, "--cluster", "main", "-n", fixture.Namespace, "--check")
			g.Expect(checked.stdout).To(MatchRegexp(test.says))
			g.Expect(checked.code == 0).To(Equal(strings.HasPrefix(test.verdict, "Healthy") || strings.HasPrefix(test.verdict, "Progressing")))
		})
	}
}

func TestAGroupIsNotHealthyForOneHealthyPool(t *testing.T) {
	labelled := func(node string) string {
		return fixture.With(node, "metadata: {labels: {node.deckhouse.io/group: g}}")
	}
	static := fixture.Group("g", "Static") + fixture.InGroup(fixture.CAPIPool("p", 1, 1), "g") + labelled(fixture.Node("a", "True"))
	for objects, want := range map[string]string{
		fixture.CloudGroup("g", 9, 9) + fixture.InGroup(fixture.MCMPool("p", 0, 0), "g"): `{"health":"Degraded","reason":"BelowMinimum"}`,
		static: `{"health":"Healthy","reason":"Ready"}`,
		static + labelled(fixture.Node("b", "Unknown")): `{"health":"Degraded","reason":"MachinesNotReady","blamed":"b"}`,
	} {
		NewWithT(t).Expect(gjson.Get(statusOf(objects, "-o", "json").stdout, `nodeGroups.0.{health,reason,"blamed":machines.0.name}`).Raw).To(Equal(want))
	}
}

func TestStuckGoesByThePoolsOwnTime(t *testing.T) {
	g := NewWithT(t)
	young := fixture.With(fixture.NewMachine("m", "p"), `metadata: {creationTimestamp: "2999-01-01T00:00:00Z"}`)
	waiting := fixture.With(short, fixture.Conditions("Available=False")) + young
	g.Expect(statusOf(waiting, "--check").code).To(BeZero())
	g.Expect(statusOf(waiting, "--check", "--stuck-after", "2000000h").code).To(BeZero())
	stuck := statusOf(waiting, "--check", "--stuck-after", "2h")
	g.Expect(stuck.code).To(Equal(1))
	g.Expect(stuck.stderr).To(ContainSubstring("/p is Progressing (Provisioning), and has been for"))
	upgrading := fixture.With(fixture.Cluster("RollingOut=True"), "status: {controlPlane: {desiredReplicas: 3, replicas: 3, readyReplicas: 3, upToDateReplicas: 0}}")
	g.Expect(statusOf(upgrading, "--stuck-after", "2h").code).To(Equal(1))
	growing := fixture.With(machinePool, "spec: {replicas: 2}")
	g.Expect(statusOf(growing, "--stuck-after", "2h").stderr).To(ContainSubstring("nothing tells since when"))
	written := func(field, when string) string {
		return fmt.Sprintf(`metadata: {managedFields: [{time: "%s-01-01T00:00:00Z", fieldsV1: {"f:spec": {"f:%s": {}}}}]}`, when, field)
	}
	g.Expect(statusOf(fixture.With(growing, written("replicas", "2026")), "--stuck-after", "2h").code).To(Equal(1))
	oldSet, mcmRolling := fixture.With(fixture.MachineSet("s", "p"), `metadata: {creationTimestamp: "2026-01-01T00:00:00Z"}`), fixture.With(fixture.MCMPool("p", 2, 2), "status: {updatedReplicas: 1}")
	g.Expect(statusOf(oldSet+mcmRolling, "--stuck-after", "2h").code).To(Equal(1))
	g.Expect(statusOf(oldSet+fixture.With(mcmRolling, written("template", "2999")), "--stuck-after", "2h").code).To(BeZero(), "a rollback")
	g.Expect(statusOf(fixture.Terminating(whole), "--stuck-after", "2h").code).To(Equal(1))
	g.Expect(statusOf(fixture.Cluster()+fixture.Manual("p"), "--check", "--stuck-after", "1s").code).To(BeZero())
}

func TestTheTableShowsThreeMachinesAndANameShowsAll(t *testing.T) {
	g := NewWithT(t)
	objects := fixture.Cluster() + fixture.CAPIPool("p", 5, 0) + fixture.Copies(fixture.NewMachine("vm", "p", refused), 5) + fixture.CAPIPool("fine", 1, 1)
	table := statusOf(objects, "--unhealthy").stdout
	g.Expect(strings.Count(table, "no quota")).To(Equal(3))
	g.Expect(table).To(And(ContainSubstring("and 2 more machines"), ContainSubstring("2 pools"), Not(ContainSubstring("fine")), Not(ContainSubstring("MCM"))))
	g.Expect(strings.Count(statusOf(objects, "p").stdout, "no quota")).To(Equal(5))
	g.Expect(statusOf(objects, "main").stdout).To(And(ContainSubstring("Cluster.cluster.x-k8s.io"), ContainSubstring("vm-00000"), ContainSubstring("fine")))
	g.Expect(statusOf(whole, "--unhealthy", "--check").code).To(BeZero())

	// A name that picked a pool before clusters were shown still does.
	twins := fixture.Cluster() + fixture.CAPIPool("main", 1, 1)
	for name, key := range map[string]string{"main": "pool", "cluster/main": "cluster"} {
		g.Expect(gjson.Get(statusOf(twins, name, "-o", "json").stdout, key+".name").Str).To(Equal("main"))
	}
}

func TestOnlyTheConfigMapNamesMachines(t *testing.T) {
	g := NewWithT(t)
	objects := fixture.Cluster() + fixture.With(fixture.CAPIPool("p", 5, 0), "spec: {template: {spec: {version: v1.34.1}}}") + fixture.Copies(fixture.NewMachine("vm", "p", refused), 5)
	values := run(objects, "values", "-o", "json", "-f", "-").stdout
	g.Expect(values).NotTo(MatchRegexp("vm-0|no quota|2026"))
	g.Expect(gjson.Get(values, "nodeManager.internal.fleet.[pools.0.version,clusters]").Raw).To(MatchJSON(fmt.Sprintf(
		`["v1.34.1", [{"namespace": %q, "name": "main", "health": "Failed", "reason": "MachinesFailing", "pools": 1, "controlPlane": {}}]]`, fixture.Namespace)))
	rendered := run(objects, "render", "-f", "-").stdout
	g.Expect(rendered).To(And(ContainSubstring(`"clusters": [`), ContainSubstring("vm-00002"), Not(ContainSubstring("vm-00003"))))
}
