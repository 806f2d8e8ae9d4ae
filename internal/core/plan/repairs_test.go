package plan_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/test/fixture"
)

func healthCheck(conditions string) string {
	return fixture.Object(fixture.V1beta2, "MachineHealthCheck", fixture.Namespace, "check",
		"spec: {clusterName: main, selector: {matchLabels: {a: b}}, checks: {unhealthyNodeConditions: ["+conditions+"]}}")
}

const notReady = "{type: Ready, status: 'False', timeoutSeconds: 300}"

func TestAConditionThatAReadyNodeMayHaveIsUnknown(t *testing.T) {
	const deadlock = notReady + ", {type: KernelDeadlock, status: 'True', timeoutSeconds: 60}"
	labelled := spec(capiPool, "template: {metadata: {labels: {a: b}}}")
	expectPlan(t, labelled+healthCheck(notReady), healthCheck(deadlock), "", "unknown check 0")
	expectPlan(t, capiPool+healthCheck(deadlock), labelled, "", "unknown p 3")
	expectPlan(t, capiPool+healthCheck("{type: UpToDate, status: 'True'}"), labelled, "", "unknown p 3")
	expectPlan(t, machine(mcmPool, "nodeConditions: DiskPressure"), mcmPool, "", "unknown p 3")
	expectPlan(t, mcmPool, machine(mcmPool, "nodeConditions: FrequentKubeletRestart"), "", "unknown p 3")

	group := fixture.CAPIGroup("web")
	expectPlan(t, group+healthCheck(deadlock), spec(group, "nodeTemplate: {labels: {c: d}}"), "", "update web-a 0, update web-b 0")
	expectPlan(t, group+healthCheck(deadlock), spec(group, "nodeTemplate: {labels: {a: b}}"), "", "unknown web-a 1, unknown web-b 1")
}

func TestAgainstAClusterOnlyAConditionThatAMachineMayHaveIsUnknown(t *testing.T) {
	const deadlock = "status: {conditions: [{type: KernelDeadlock, status: 'True'}]}"
	ofCAPI := fixture.Object(fixture.V1beta2, "Machine", fixture.Namespace, "m", "{metadata: {labels: {a: b}}, spec: {clusterName: main, providerID: id}, status: {nodeRef: {name: node}}}")
	ofMCM := fixture.Object(fixture.MCM, "Machine", fixture.Namespace, "m", "metadata: {labels: {pool: p}}")
	node := fixture.Object("v1", "Node", "", "node", "spec: {providerID: id}")
	sick := fixture.With(capiPool, "status: {readyReplicas: 2}")
	check, lenient := healthCheck("{type: KernelDeadlock, status: 'True'}"), machine(mcmPool, "nodeConditions: DiskPressure")
	for _, test := range []struct{ live, file, machines, want string }{
		{capiPool, check, ofCAPI + node, ""},
		{capiPool, check, ofCAPI + fixture.With(node, deadlock), "unknown check 0"},
		{capiPool, check, ofCAPI, "unknown check 0"},
		{capiPool, check, fixture.With(ofCAPI, "metadata: {labels: {a: c}}"), ""},
		{capiPool, check, ofCAPI + spec(node, "providerID: other"), "unknown check 0"},
		{capiPool, check, spec(ofCAPI, "clusterName: other"), ""},
		{capiPool, healthCheck(notReady), ofCAPI, ""},
		{sick, healthCheck(notReady), ofCAPI, ""},
		{sick, healthCheck(notReady), fixture.With(ofCAPI, "metadata: {labels: {cluster.x-k8s.io/deployment-name: p}}"), "unknown check 3"},
		{capiPool, healthCheck(notReady), annotated(ofCAPI, "cluster.x-k8s.io/remediate-machine: ''"), "unknown check 0"},
		{lenient, mcmPool, ofMCM, "update p 0"},
		{lenient, mcmPool, fixture.With(ofMCM, deadlock), "unknown p 3"},
	} {
		in := input(test.live, test.file, "")
		in.Live, in.Machines = true, func() ([]*unstructured.Unstructured, error) { return fixture.ParseAll(test.machines), nil }
		expectChanges(t, in, test.want)
	}
}

func TestAHealthCheckMayReplaceWhatOnDeleteWouldKeep(t *testing.T) {
	pool := spec(capiPool, "template: {metadata: {labels: {a: b}}}, rollout: {strategy: {type: OnDelete}}")
	check := spec(healthCheck(notReady), "checks: {unhealthyMachineConditions: [{type: UpToDate, status: 'False'}]}")
	expectPlan(t, pool+check, machine(pool, "version: v1.35.0"), "", "unknown p 3")
}

func TestWhatLetsADeadMachineGoIsUnknownUnlessAllAreReady(t *testing.T) {
	labelled, check := spec(capiPool, "template: {metadata: {labels: {a: b}}}"), healthCheck(notReady)
	file := fixture.With(labelled, "status: null")
	skipping := func(pool string) string {
		return spec(pool, "template: {metadata: {annotations: {cluster.x-k8s.io/skip-remediation: ''}}}")
	}
	limited := spec(check, "remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 0}}")
	group, topology := fixture.CAPIGroup("web"), kubeadmTemplates()+kubeadmClass+kubeadmCluster
	checked := func(seconds string) string {
		return strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 2, healthCheck: {checks: {unhealthyNodeConditions: ["+strings.Replace(notReady, "300", seconds, 1)+"]}}", 1)
	}
	for _, test := range []struct{ before, after, want string }{
		{file, check, "unknown check 3"},
		{labelled, check, ""},
		{file + annotated(check, "cluster.x-k8s.io/paused: ''"), check, "unknown check 3"},
		{file + limited, check, "unknown check 3"},
		{labelled + limited, check, ""},
		{skipping(file) + check, file, "unknown p 3"},
		{skipping(labelled) + check, labelled, "update p 0"},
		{file + check, strings.Replace(check, "300", "60", 1), ""},
		{fixture.With(capiPool, "{metadata: {name: q}, status: null}"), file + check, "create p 3"},
		{fixture.With(capiPool, "status: null"), spec(group, "nodeTemplate: {labels: {a: b}}") + check, "create web-a 1, create web-b 1"},
		{topology, checked("300"), "unknown shop-web 2"},
		{kubeadmTemplates() + kubeadmClass + checked("300"), checked("60"), "update shop-web 0"},
		{group, spec(group, "repair: {}"), "unknown web 0"},
		{spec(group, "repair: {after: 5m}"), spec(group, "repair: {after: 6m}"), "update web-a 0, update web-b 0"},
	} {
		expectPlan(t, test.before, test.after, "", test.want)
	}
}

func TestAHealthCheckMayReplaceAMachineOfAControlPlane(t *testing.T) {
	cluster := spec(fixture.MainCluster(), "controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: cp}")
	for ready, want := range map[string]string{"3": "", "2": "unknown check 3"} {
		in := input(cluster+fixture.With(plane("KubeadmControlPlane", "replicas: 3"), "status: {replicas: 3, readyReplicas: "+ready+"}"), healthCheck(notReady), "")
		in.Live = true
		expectChanges(t, in, want)
	}
}

func TestTheEndOfAClustersPauseLetsItsHealthChecksAct(t *testing.T) {
	cluster := fixture.Object(fixture.V1beta2, "Cluster", fixture.Namespace, "main", "spec: {paused: false}")
	for checks, want := range map[string]string{"": "", healthCheck(notReady): "unknown main 0"} {
		in := input(spec(cluster, "paused: true")+capiPool+checks, cluster, "")
		in.Live = true
		expectChanges(t, in, want)
	}
}

func TestWhatEndsMCMsPreservationIsUnknown(t *testing.T) {
	const annotation = "node.machine.sapcloud.io/preserve: when-failed"
	file, sick := fixture.With(mcmPool, "status: null"), fixture.With(mcmPool, "status: {readyReplicas: 2}")
	for _, keeps := range []string{
		"autoPreserveFailedMachineMax: 1", "template: {spec: {disableHealthTimeout: true}}",
		"template: {spec: {nodeTemplate: {metadata: {annotations: {" + annotation + "}}}}}",
	} {
		expectPlan(t, spec(file, keeps), file, "", "unknown p 3")
		expectPlan(t, spec(sick, keeps), file, "", "unknown p 3")
		expectPlan(t, spec(mcmPool, keeps), file, "", "update p 0")
	}
	node := fixture.Object("v1", "Node", "", "node", "spec: {}")
	expectPlan(t, mcmPool+node, annotated(node, "node.machine.sapcloud.io/trigger-deletion-by-mcm: 'true'"), "", "unknown node 1")
	expectPlan(t, mcmPool+node, annotated(node, "team: shop"), "", "")
}

func TestAHealthCheckAtItsLimitGoesOnWhenItSelectsMoreOrFewer(t *testing.T) {
	labelled := spec(capiPool, "template: {metadata: {labels: {a: b}}}")
	limited := spec(healthCheck(notReady), "remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 40%}}")
	stopped := fixture.With(limited, fixture.Conditions("RemediationAllowed=False"))
	other := fixture.With(labelled, "metadata: {name: q}")
	for _, test := range []struct{ before, after, want string }{
		{labelled + stopped, other, "unknown check 0, create q 3"},
		{labelled + stopped, fixture.With(capiPool, "metadata: {name: q}"), "create q 3"},
		{labelled + limited, other, "create q 3"},
		{labelled + stopped, capiPool, "unknown check 0, update p 0"},
		{labelled + stopped, machine(labelled, "version: v1.35.0"), "unknown check 0, roll p 3"},
		{labelled + stopped, spec(labelled, "template: {metadata: {annotations: {cluster.x-k8s.io/paused: ''}}}"), "unknown check 0, update p 0"},
		{labelled + fixture.With(stopped, "status: {expectedMachines: 3, currentHealthy: 3}"), other, "create q 3"},
		{labelled + stopped, annotated(labelled, "team: shop"), "update p 0"},
		{labelled + limited, capiPool, "update p 0"},
		{fixture.With(labelled, "status: null") + limited, capiPool, "unknown p 3"},
		{fixture.With(labelled, "status: null") + healthCheck(notReady), capiPool, "update p 0"},
		{labelled + stopped, spec(fixture.CAPIGroup("web"), "nodeTemplate: {labels: {a: b}}"), "unknown check 0, create web-a 1, create web-b 1"},
		{labelled + stopped, fixture.CAPIGroup("web"), "create web-a 1, create web-b 1"},
	} {
		expectPlan(t, test.before, test.after, "", test.want)
	}
}

func TestAGroupRepairsThePoolThatAHealthCheckNoLongerSelects(t *testing.T) {
	group, check := spec(fixture.CAPIGroup("web"), "nodeTemplate: {labels: {a: b}}"), healthCheck(notReady)
	const both = "unknown web-a 1, unknown web-b 1"
	expectPlan(t, group+check, spec(check, "selector: {matchLabels: {a: c}}"), "", "unknown check 2, "+both)
	expectPlan(t, group+check, spec(group, "nodeTemplate: {labels: {a: c}}"), "", both)
}

func TestALabelBringsATopologysPoolOrAControlPlaneUnderAHealthCheck(t *testing.T) {
	check := fixture.With(healthCheck(notReady), "{metadata: {namespace: a}, spec: {clusterName: shop}}")
	cluster := spec(fixture.MainCluster(), "controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: cp}")
	for key, want := range map[string][2]string{"a": {"unknown shop-web 0", "unknown cp 3"}, "team": {"update shop-web 0", "update cp 0"}} {
		metadata := "metadata: {labels: {" + key + ": b}}"
		class := strings.Replace(kubeadmClass, "- class: worker", "- class: worker\n      "+metadata, 1)
		expectPlan(t, kubeadmTemplates()+kubeadmClass+kubeadmCluster+check, class, "", want[0])
		before := plane("KubeadmControlPlane", "replicas: 3")
		expectPlan(t, cluster+before+healthCheck(notReady), spec(before, "machineTemplate: {"+metadata+"}"), "", want[1])
	}
}

func TestAPoolsHealthCheckDoesNotWaitForItsUpgrade(t *testing.T) {
	deferred := strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 2, metadata: {annotations: {topology.cluster.x-k8s.io/defer-upgrade: ''}}", 1)
	checked := strings.NewReplacer("v1.31.0", "v1.32.0", "replicas: 2", "replicas: 2, healthCheck: {checks: {unhealthyNodeConditions: ["+notReady+"]}}")
	expectPlan(t, kubeadmTemplates()+kubeadmClass+deferred, checked.Replace(deferred), "", "unknown shop-web 2, roll shop 3")
}

func TestATemplateOrAControlPlaneMayFreeARepairThatWaits(t *testing.T) {
	pool := fixture.With(capiPool, "{spec: {rollout: {strategy: {type: OnDelete}}}, status: {readyReplicas: 2}}")
	cluster := spec(fixture.MainCluster(), "controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: AWSManagedControlPlane, name: cp}")
	managed := plane("AWSManagedControlPlane", "version: v1.34.0")
	for succeeded, want := range map[string][2]string{"False": {"unknown p 3", "update cp 0, unknown p 3"}, "True": {"update p 0", "update cp 0"}} {
		dead := fixture.Object(fixture.V1beta2, "Machine", fixture.Namespace, "m", "{metadata: {labels: {cluster.x-k8s.io/deployment-name: p}}, "+
			"spec: {clusterName: main}, status: {conditions: [{type: HealthCheckSucceeded, status: '"+succeeded+"'}]}}")
		for i, file := range []string{machine(pool, "version: v1.33.0"), spec(managed, "version: v1.35.0")} {
			in := input(pool+setOf(machine(pool, "version: v1.33.0"), "earlier", 3)+cluster+managed, file, "")
			in.Live, in.Machines = true, func() ([]*unstructured.Unstructured, error) { return fixture.ParseAll(dead), nil }
			expectChanges(t, in, want[i])
		}
	}
}
