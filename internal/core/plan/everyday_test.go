package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/test/fixture"
)

const kubeadmClass = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {namespace: a, name: std}
spec:
  infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: CloudClusterTemplate, name: t}}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: t}
    machineInfrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: CloudMachineTemplate, name: t}}
  workers:
    machineDeployments:
    - class: worker
      bootstrap: {templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: t}}
      infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: CloudMachineTemplate, name: small}}
---
`

const kubeadmCluster = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: a, name: shop}
spec:
  topology:
    classRef: {name: std}
    version: v1.31.0
    controlPlane: {replicas: 3}
    workers: {machineDeployments: [{name: web, class: worker, replicas: 2}]}
---
`

func kubeadmTemplates() (all string) {
	for _, kind := range []string{
		"infrastructure/v1 CloudClusterTemplate t", "controlplane/v1beta2 KubeadmControlPlaneTemplate t", "bootstrap/v1beta2 KubeadmConfigTemplate t",
		"infrastructure/v1 CloudMachineTemplate t", "infrastructure/v1 CloudMachineTemplate small", "infrastructure/v1 CloudMachineTemplate large",
	} {
		words := strings.Fields(strings.Replace(kind, "/", ".cluster.x-k8s.io/", 1))
		content := map[bool]string{true: "size: " + words[2]}[words[1] == "CloudMachineTemplate"]
		all += fixture.Object(words[0], words[1], "a", words[2], "spec: {template: {spec: {"+content+"}}}")
	}
	return all
}

func TestEverydayChangesAreNeverUnknown(t *testing.T) {
	const label, bounds = "metadata: {labels: {team: shop}}", "metadata: {annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '9', cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '1'}}"
	topology, group := kubeadmTemplates()+kubeadmClass+kubeadmCluster, fixture.CAPIGroup("web")
	workers := func(more string) string {
		return spec(kubeadmCluster, "topology: {workers: {machineDeployments: [{name: web, class: worker, replicas: 2"+more+"}]}}")
	}
	for _, test := range []struct{ before, after, want string }{
		{capiPool, fixture.With(capiPool, label), "update p 0"},
		{capiPool, fixture.With(capiPool, bounds), "update p 0"},
		{capiPool, fixture.With(capiPool, "metadata: {name: q}"), "create q 3"},
		{capiPool + template, machine(capiPool, "infrastructureRef: {name: large}") + fixture.With(template, "metadata: {name: large}"), "roll p 3"},
		{mcmPool, fixture.With(mcmPool, label), "update p 0"},
		{mcmPool, fixture.With(mcmPool, "metadata: {name: q}"), "create q 3"},
		{mcmPool, machine(mcmPool, "class: {name: large}") + fixture.MachineClasses(fixture.Namespace, "large"), "roll p 3"},
		{group, fixture.With(group, label), ""},
		{group, fixture.Cloud(group, "maxPerZone: 9"), "update web-a 0, update web-b 0"},
		{group, fixture.Cloud(group, "zones: [a, b, c]"), "create web-c 1"},
		{topology, fixture.With(kubeadmCluster, label), ""},
		{topology, workers(", " + label), "update shop-web 0"},
		{strings.Replace(topology, ", replicas: 2", "", 1), strings.Replace(kubeadmCluster, "replicas: 2", bounds, 1), "update shop-web 0"},
		{topology, workers("}, {name: jobs, class: worker, replicas: 4"), "create shop-jobs 4"},
		{topology, spec(kubeadmCluster, "topology: {version: v1.32.0}"), "roll shop-web 2, roll shop 3"},
		{topology, strings.Replace(kubeadmClass, "name: small", "name: large", 1), "roll shop-web 2"},
	} {
		expectPlan(t, test.before, test.after, "", test.want)
	}
}

func TestAChainedUpgradeReplacesMachinesForEachStep(t *testing.T) {
	far := spec(kubeadmCluster, "topology: {version: v1.35.0}")
	expectPlan(t, kubeadmTemplates()+kubeadmClass+kubeadmCluster, far, "", "refused shop 0")
	chained := spec(kubeadmClass, "kubernetesVersions: [v1.31.0, v1.32.0, v1.33.0, v1.34.0, v1.35.0]")
	expectPlan(t, kubeadmTemplates()+chained+kubeadmCluster, far, "", "roll shop-web 4, roll shop 12")
}

func TestARequiredFieldThatLeavesAV1Beta1ClusterIsUnknown(t *testing.T) {
	class := spec(kubeadmClass, "variables: [{name: size, required: false, schema: {openAPIV3Schema: {type: string}}}]")
	cluster := strings.Replace(kubeadmCluster, "    version:", "    variables: [{name: size, value: s}]\n    version:", 1)
	older := strings.NewReplacer("v1beta2", "v1beta1", "classRef: {name: std}", "class: std").Replace(cluster)
	for _, field := range []string{", value: s", " class: worker,"} {
		expectPlan(t, kubeadmTemplates()+class+older, strings.Replace(older, field, "", 1), "", "unknown shop 0")
		expectPlan(t, kubeadmTemplates()+class+cluster, strings.Replace(cluster, field, "", 1), "", "refused shop 0")
	}
}

func TestACountThatAnAutoscalerOwnsIsNoScale(t *testing.T) {
	pool := fixture.With(capiPool, "{kind: MachinePool, metadata: {annotations: {cluster.x-k8s.io/replicas-managed-by: external}}}")
	ofAWS := machine(pool, "infrastructureRef: {kind: AWSMachinePool}")
	expectPlan(t, ofAWS, spec(ofAWS, "replicas: 1"), "", "update p 0")
	expectPlan(t, pool, spec(pool, "replicas: 5"), "", "update p 0")
	expectPlan(t, pool, spec(pool, "replicas: 1"), "", "unknown p 3")
}

func TestPlanOfDeckhousesGroups(t *testing.T) {
	class := fixture.Object("deckhouse.io/v1", "AWSInstanceClass", "", "small", "spec: {instanceType: m5.large}")
	group := fixture.Cloud(fixture.CloudGroup("web", 2, 4), "zones: [a, b], classReference: {kind: AWSInstanceClass, name: small}")
	for after, want := range map[string]string{
		spec(class, "instanceType: m5.xlarge"):                "roll web 4",
		spec(class, "capacity: {cpu: 4}"):                     "",
		fixture.Cloud(group, "classReference: {name: large}"): "roll web 4",
		fixture.Cloud(group, "maxPerZone: 9"):                 "update web 0",
		fixture.Cloud(group, "zones: [a]"):                    "delete web 2",
	} {
		expectPlan(t, group+class, after, "", want)
	}
}

// BenchmarkGroups plans a new class for every group. Ten times the groups may take twelve times as long.
func BenchmarkGroups(b *testing.B) {
	for _, n := range []int{500, 5000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			group := fixture.CAPIGroup("web")
			in := input(fixture.Copies(group, n), fixture.Copies(fixture.Cloud(group, "classReference: {name: large}"), n), "")
			for b.Loop() {
				if changes, _ := plan.Make(in); len(changes) != 2*n {
					b.Fatalf("got %d changes, want %d", len(changes), 2*n)
				}
			}
		})
	}
}

func TestADeferredUpgradeDoesNotReachAPatch(t *testing.T) {
	class := spec(kubeadmClass, "patches: [{name: tags, definitions: [{selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1, "+
		"kind: CloudMachineTemplate, matchResources: {machineDeploymentClass: {names: [worker]}}}, "+
		"jsonPatches: [{op: add, path: /spec/template/spec/tags, valueFrom: {variable: builtin.machineDeployment.metadata.annotations}}]}]}]")
	with := func(more string) string {
		return strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 2, metadata: {annotations: {a: b"+more+"}}", 1)
	}
	expectPlan(t, kubeadmTemplates()+class+with(""), with(", topology.cluster.x-k8s.io/defer-upgrade: ''"), "", "update shop-web 0")
	expectPlan(t, kubeadmTemplates()+class+with(""), with(", c: d"), "", "roll shop-web 2")
}
