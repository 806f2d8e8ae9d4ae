package fleet_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/test/fixture"
)

func assess(manifests string) fleet.Fleet {
	set, err := input.Parse(input.File{Data: []byte(manifests)})
	if err != nil {
		panic(err)
	}
	return derive.From(facts.Of(set.Objects, derive.Settings{}.Feeds()), derive.Settings{MachineNamespace: fixture.Namespace}, time.Time{}).Fleet
}

func Example() {
	for _, pool := range assess(fixture.CAPIPool("workers", 3, 2)).Pools {
		fmt.Println(pool.Name, pool.Health, pool.Reason)
	}
	// Output: workers Degraded MachinesNotReady
}

// Each is a healthy pool of three, with a patch.
func capi(patch string) string { return fixture.With(fixture.CAPIPool("p", 3, 3), patch) }
func mcm(patch string) string  { return fixture.With(fixture.MCMPool("p", 3, 3), patch) }
func machinePool(patch string) string {
	return fixture.With(capi("{kind: MachinePool, status: {phase: Running}}"), patch)
}

func legacy(status string) string { return "status: {deprecated: {v1beta1: " + status + "}}" }

const (
	short      = "readyReplicas: 2, availableReplicas: 2"
	setBooting = `conditions: [{type: MachineSetReady, status: "False", reason: ScalingUp}]`
)

func TestHealth(t *testing.T) {
	set := fixture.MachineSet("s", "p")
	for _, test := range []struct{ name, objects, want string }{
		{"a count that is text", capi("spec: {replicas: three}"), "Unknown Unreadable"},
		{"a negative count", mcm("status: {readyReplicas: -1}"), "Unknown Unreadable"},
		{"a count past 32 bits", capi("spec: {replicas: 4294967299}"), "Unknown Unreadable"},
		{"a negative unavailable count", machinePool(legacy("{unavailableReplicas: -1}")), "Healthy Ready"},
		{"an unknown version", capi("apiVersion: cluster.x-k8s.io/v1alpha4"), "Unknown UnsupportedVersion"},
		{"deleting, though paused", fixture.Terminating(capi(`metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`)), "Deleting Deleting"},
		{"the annotation says false", capi(`metadata: {annotations: {cluster.x-k8s.io/paused: "false"}}`), "Paused ReconciliationPaused"},
		{"its Cluster is paused", capi(`status: {conditions: [{type: Paused, status: "True"}]}`), "Paused ReconciliationPaused"},
		{"MCM ignores that annotation", mcm(`metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`), "Healthy Ready"},
		{"the first failing condition", capi(legacy(`{conditions: [{type: A, status: "False", severity: Warning, reason: W}, {type: B, status: "False", severity: Error, reason: E}]}`)), "Failed E"},
		{"one with no reason", machinePool(legacy(`{failureReason: R, conditions: [{type: B, status: "False", severity: Error}]}`)), "Failed R"},
		{"phase Failed and short", capi("status: {phase: Failed, " + short + "}"), "Failed Failed"},
		{"phase Failed and settled", capi("status: {phase: Failed}"), "Degraded FailureReported"},
		{"a left-over failure", machinePool(legacy("{failureReason: R, failureMessage: m}")), "Healthy Ready"},
		{"ReplicaFailure", mcm(`status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}`), "Failed FailedCreate"},
		{"the deadline passed", mcm(`status: {conditions: [{type: Progressing, status: "False", reason: Late}]}`), "Failed Late"},
		{"a failed machine, and short", mcm("status: {failedMachines: [{name: m}], " + short + "}"), "Failed MachineOperationFailed"},
		{"a failed machine, and settled", mcm("status: {failedMachines: [{name: m}]}"), "Healthy Ready"},
		{"no status", capi("status: null"), "Unknown NotReconciled"},
		{"no status, at zero", mcm("{spec: null, status: null}"), "Unknown NotReconciled"},
		{"no status, and rollout paused", capi("{spec: {paused: true}, status: null}"), "Unknown NotReconciled"},
		{"the freeze label", mcm(`metadata: {labels: {freeze: "True"}}`), "Degraded Frozen"},
		{"a frozen set", mcm("") + fixture.With(set, `status: {machineSetCondition: [{type: Frozen, status: "True"}]}`), "Degraded Frozen"},
		{"a frozen set of an MCM pool of that name", capi("") + fixture.With(set, `metadata: {labels: {freeze: "True"}}`), "Healthy Ready"},
		{"a new generation", capi("metadata: {generation: 2}"), "Progressing NotObserved"},
		{"a rollout", capi("status: {replicas: 4, upToDateReplicas: 1}"), "Progressing RollingOut"},
		{"a paused rollout", mcm("{spec: {paused: true}, status: {updatedReplicas: 0}}"), "Paused RolloutPaused"},
		{"a paused rollout that is short", mcm("{spec: {paused: true}, status: {updatedReplicas: 0, " + short + "}}"), "Degraded MachinesNotReady"},
		{"a MachinePool never rolls out", machinePool("status: {upToDateReplicas: 1}"), "Healthy Ready"},
		{"too few exist", capi("spec: {replicas: 5}"), "Progressing ScalingUp"},
		{"its set is booting", capi(legacy("{" + short + ", " + setBooting + "}")), "Progressing Provisioning"},
		{"its set says so, but all are ready", capi(legacy("{readyReplicas: 3, availableReplicas: 3, " + setBooting + "}")), "Healthy Ready"},
		{"pending machines cover the shortfall", mcm("status: {"+short+"}") + set + fixture.Machine("m", "s", "Pending"), "Progressing Provisioning"},
		{"they do not cover it", mcm("status: {readyReplicas: 1}") + set + fixture.Machine("m", "s", ""), "Degraded MachinesNotReady"},
		{"the pending one is terminating", mcm("status: {"+short+"}") + set + fixture.Terminating(fixture.Machine("m", "s", "Pending")), "Degraded MachinesNotReady"},
		{"the pending one is another pool's", mcm("status: {"+short+"}") + fixture.MachineSet("s", "other") + fixture.Machine("m", "s", ""), "Degraded MachinesNotReady"},
		{"a MachinePool's phase", machinePool("status: {phase: Provisioned}"), "Progressing Provisioning"},
		{"too many exist", machinePool("{spec: {replicas: 2}, status: {phase: ScalingDown}}"), "Progressing ScalingDown"},
		{"too many exist, too few are ready", capi("status: {replicas: 4, upToDateReplicas: 4, " + short + "}"), "Degraded MachinesNotReady"},
		{"not yet available", capi("status: {availableReplicas: 2}"), "Progressing WaitingForAvailability"},
		{"phase Running with none ready", capi("status: {phase: Running, readyReplicas: 0}"), "Degraded MachinesNotReady"},
		{"zero of zero", mcm("{spec: null, status: {replicas: null, readyReplicas: null, updatedReplicas: null}}"), "Healthy Ready"},
	} {
		pool := assess(test.objects).Pools[0]
		if got := fmt.Sprint(pool.Health, " ", pool.Reason); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func asJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func bounded(pool, minimum, maximum string) string {
	const annotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"
	return fixture.With(pool, fmt.Sprintf("metadata: {annotations: {%[1]smin-size: %[2]s, %[1]smax-size: %[3]s}}", annotation, minimum, maximum))
}

func TestReplicas(t *testing.T) {
	bare := capi("{spec: {replicas: null}, status: null}")
	const conditions = `conditions: [{type: Ready, status: "True"}]`
	for _, test := range []struct{ name, objects, want string }{
		{"CAPI's default", bare, `{"desired":1}`},
		{"MCM's default", mcm("{spec: null, status: null}"), `{"desired":0}`},
		{"the autoscaler's minimum", bounded(bare, `"2"`, `"6"`), `{"desired":2,"min":2,"max":6}`},
		{"a bound that is no count", bounded(bare, `"2"`, `many`), `{"desired":1,"min":2}`},
		{"max wins", bounded(bare, `"7"`, `"6"`), `{"desired":6,"min":6,"max":6}`},
		{"the group fills in", fixture.InGroup(bounded(bare, `"5"`, `null`), "g") + fixture.CloudGroup("g", 1, 4), `{"desired":1,"min":4,"max":4}`},
		{"but only in its namespace", fixture.With(fixture.InGroup(bare, "g"), "metadata: {namespace: x}") + fixture.CloudGroup("g", 1, 4), `{"desired":1}`},
		{"zero counters from conversion", fixture.With(bare, "status: {replicas: 0, readyReplicas: 0}"), `{"desired":1}`},
		{"omitted zeroes", fixture.With(bare, "status: {observedGeneration: 1}"), `{"desired":1,"current":0,"ready":0,"available":0,"upToDate":0}`},
		{"written by hand", fixture.With(bare, "status: {readyReplicas: 2}"), `{"desired":1,"current":2,"ready":2,"available":2}`},
		{"the lower count", capi(legacy("{readyReplicas: 2, availableReplicas: 5, updatedReplicas: 1, " + conditions + "}")), `{"desired":3,"current":3,"ready":2,"available":3,"upToDate":3}`},
		{"legacy counts with no conditions", capi(legacy("{readyReplicas: 0}")), `{"desired":3,"current":3,"ready":3,"available":3,"upToDate":3}`},
		{"never above current", capi("status: {replicas: 2}"), `{"desired":3,"current":2,"ready":2,"available":2,"upToDate":3}`},
		{"v1beta1 and its preview", capi("{apiVersion: " + fixture.V1beta1 + ", status: {updatedReplicas: 2, v1beta2: {readyReplicas: 1}}}"), `{"desired":3,"current":3,"ready":1,"available":3,"upToDate":2}`},
		{"a v1beta1 MachinePool", machinePool("apiVersion: " + fixture.V1beta1), `{"desired":3,"current":3,"ready":3,"available":3}`},
		{"unreadable", capi("spec: {replicas: x}"), `{}`},
	} {
		NewWithT(t).Expect(asJSON(assess(test.objects).Pools[0].Replicas)).To(MatchJSON(test.want), test.name)
	}
}

func TestConditions(t *testing.T) {
	// In the order Available, Ready, RollingOut, ScalingUp, ScalingDown, Paused, Failed.
	for _, test := range []struct{ name, objects, want string }{
		{"healthy", capi(""), "TTFFFFF"},
		{"unreported", capi("status: null"), "UUUUUFF"},
		{"unreadable", capi("status: []"), "UUUUUUU"},
		{"a surge is not scaling", capi("status: {replicas: 4, upToDateReplicas: 1, " + short + "}"), "FFTFFFF"},
		{"scaling down", mcm("{spec: {replicas: 1, paused: true}}"), "TTFFTTF"},
		{"the new Available wins", fixture.With(capi(`status: {conditions: [{type: Available, status: "True"}]}`), legacy(`{conditions: [{type: Available, status: "False"}]}`)), "TFFFFFF"},
		{"a MachinePool goes by its counts", machinePool(`{spec: {replicas: 4}, status: {conditions: [{type: Available, status: "True"}]}}`), "FFUTFFF"},
		{"failed while deleting", fixture.Terminating(capi("status: {phase: Failed, " + short + "}")), "FFFFFFT"},
	} {
		var got string
		for _, condition := range assess(test.objects).Pools[0].Conditions.List() {
			got += string(condition.Status[0])
		}
		NewWithT(t).Expect(got).To(Equal(test.want), test.name)
	}
}

func TestMachinesThatClusterAPINeverCallsUpToDateAreCountedByTheirSet(t *testing.T) {
	const template = "spec: {template: {spec: {infrastructureRef: {kind: T, name: %s}}}}"
	never := fixture.With(capi("status: {upToDateReplicas: 0}"), fmt.Sprintf(template, "new"))
	counted := func(updated int) string {
		return fixture.With(never, legacy(fmt.Sprintf("{updatedReplicas: %d, readyReplicas: 3, availableReplicas: 3, conditions: [{type: Ready, status: 'True'}]}", updated)))
	}
	set := func(name string) string {
		return fixture.With(fixture.Object(fixture.V1beta2, "MachineSet", fixture.Namespace, name, fmt.Sprintf(template, name)),
			"{metadata: {labels: {cluster.x-k8s.io/deployment-name: p}}, status: {observedGeneration: 1, replicas: 3}}")
	}
	running := func(kubelet string) string {
		return fixture.With(counted(3), `{spec: {template: {spec: {version: v1.34.1}}}, status: {conditions: [{type: RollingOut, status: "True",
			message: "Rolling out 3 not up-to-date replicas\n* Node.status.nodeInfo.kubeletVersion `+kubelet+`, v1.34.1 required"}]}}`)
	}
	for pool, reason := range map[string]string{
		counted(3): "Ready", counted(2): "RollingOut", never + set("new"): "Ready", never + set("old"): "RollingOut",
		running("v1.34.1-eks-1234"): "Ready", running("v1.33.5"): "RollingOut",
	} {
		NewWithT(t).Expect(assess(pool).Pools[0].Reason).To(Equal(reason), pool)
	}
}

func TestTheAutoscalerOfMCMNamesAPoolWithoutItsNamespace(t *testing.T) {
	status := func(namespace string) string {
		return fixture.Object("v1", "ConfigMap", namespace, "cluster-autoscaler-status", `data: {status: "nodeGroups: [{name: p, scaleUp: {status: Backoff}}]"}`)
	}
	reasons := func(manifests string) (all []string) {
		for _, pool := range assess(manifests).Pools {
			all = append(all, pool.Reason)
		}
		return all
	}
	g, twin := NewWithT(t), mcm("metadata: {namespace: other}")
	g.Expect(reasons(mcm("") + status("kube-system"))).To(HaveExactElements("ScaleUpBackoff"))
	g.Expect(reasons(mcm("") + twin + status("other"))).To(HaveExactElements("Ready", "ScaleUpBackoff"))
	g.Expect(reasons(capi("") + status(fixture.Namespace))).To(HaveExactElements("Ready"))
}
