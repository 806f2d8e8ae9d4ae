package plan_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/test/fixture"
)

// input compares two sets of files. The deletion policy may also be "off".
func input(before, after, policy string) plan.Input {
	settings := derive.Settings{
		MachineNamespace: fixture.Namespace,
		Provisioning:     provision.Settings{Enabled: policy != "off", DeletionPolicy: cmp.Or(policy, "Orphan")},
	}
	objects := fixture.ParseAll(before)
	return plan.Input{Facts: facts.Of(objects, settings.Feeds()), Objects: objects, Files: fixture.ParseAll(after), Settings: settings}
}

func expectPlan(t *testing.T, before, after, policy, want string) {
	t.Helper()
	expectChanges(t, input(before, after, policy), want)
}

// expectChanges wants each change as its action, its name less any hash, and its machines.
func expectChanges(t *testing.T, in plan.Input, want string) []plan.Change {
	t.Helper()
	changes, _ := plan.Make(in)
	var brief []string
	for _, change := range changes {
		name := strings.TrimSuffix(change.Name, "-xxxxx")
		if change.NodeGroup != "" && change.Kind != "NodeGroup" {
			name = name[:strings.LastIndex(name, "-")]
		}
		brief = append(brief, fmt.Sprint(change.Action, " ", name, " ", change.Machines))
	}
	if got := strings.Join(brief, ", "); got != want {
		t.Errorf("got %q, want %q: %+v", got, want, changes)
	}
	return changes
}

func machine(pool, patch string) string {
	return fixture.With(pool, "spec: {template: {spec: {"+patch+"}}}")
}

// These are a pool of each engine, with three machines that are up to date, and the template of the first.
var (
	capiPool = machine(fixture.CAPIPool("p", 3, 3), "clusterName: main, version: v1.34.1, bootstrap: {dataSecretName: join}, "+
		"infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudMachineTemplate, name: small}")
	mcmPool = fixture.With(machine(fixture.MCMPool("p", 3, 3), "class: {kind: MachineClass, name: small}"),
		"spec: {strategy: {type: RollingUpdate}, selector: {matchLabels: {pool: p}}, template: {metadata: {labels: {pool: p}}}}")
	template = fixture.Object("infrastructure.cluster.x-k8s.io/v1", "CloudMachineTemplate", fixture.Namespace, "small", "spec: {size: 1}")
)

func spec(document, patch string) string { return fixture.With(document, "spec: {"+patch+"}") }

func annotated(document, annotations string) string {
	return fixture.With(document, "metadata: {annotations: {"+annotations+"}}")
}

func TestPlanOfGroups(t *testing.T) {
	mcm, capi := fixture.MCMGroup("web"), fixture.CAPIGroup("web")
	restarted := func(group string) string {
		return annotated(group, "node-manager/rollout-restart: '2020-01-01T00:00:00Z'")
	}
	onlyA := fixture.Cloud(mcm, "zones: [a], zoneClasses: null")
	for _, test := range []struct{ before, after, want, policy string }{
		{mcm, mcm, "", ""},
		{fixture.CloudGroup("theirs", 1, 2), fixture.CloudGroup("theirs", 1, 2), "", ""},
		{fixture.MainCluster(), mcm, "create web-a 1, create web-b 1", ""},
		{mcm, fixture.Cloud(mcm, "classReference: {name: large}"), "roll web-a 1", ""},
		{fixture.Cloud(capi, "minPerZone: 0"), fixture.Cloud(capi, "minPerZone: 0, capi: {version: v1.35.0}"), "roll web-a 0, roll web-b 0", ""},
		{capi, fixture.Cloud(capi, "capi: {version: 1.34.1}, zones: [b, a], priority: 3"), "", ""},
		{capi, fixture.With(capi, "spec: {nodeTemplate: {labels: {a: b}}}"), "update web-a 0, update web-b 0", ""},
		{mcm, fixture.Cloud(mcm, "maxPerZone: 1"), "scale web-a 2, scale web-b 2", ""},
		{mcm, onlyA, "orphan web-b 1", ""},
		{mcm, onlyA, "delete web-b 1", "Delete"},
		{mcm, onlyA, "", "off"},
		{mcm, capi, "unknown web 0", ""},
		{annotated(mcm, "node-manager/rollout-paused: 'true'"), mcm, "unknown web 0", ""},
		{annotated(mcm, "node-manager/rollout-skip: a"), mcm, "unknown web 0", ""},
		{mcm, annotated(mcm, "node-manager/rollout-retry: now"), "unknown web 0", ""},
		{mcm, annotated(mcm, "node-manager/rollout-paused: 'true'"), "", ""},
		{spec(mcm, "disruptions: {approvalMode: Manual}"), mcm, "unknown web 0", ""},
		{spec(mcm, "rollout: {onFailure: Halt}"), fixture.Cloud(spec(mcm, "rollout: {onFailure: Halt}"), "maxUnavailablePerZone: 1"), "unknown web-a 1, unknown web-b 1", ""},
		{mcm, fixture.Cloud(mcm, "maxUnavailablePerZone: 1"), "unknown web-a 1, unknown web-b 1", ""},
		{fixture.Cloud(mcm, "maxUnavailablePerZone: 1"), mcm, "update web-a 0, update web-b 0", ""},
		{mcm, fixture.Cloud(mcm, "maxSurgePerZone: 3"), "update web-a 0, update web-b 0", ""},
		{mcm, spec(mcm, "rollout: {deadline: 1m}"), "unknown web 0", ""},
		{mcm, spec(mcm, "rollout: {soak: 1m}"), "unknown web 0", ""},
		{mcm, spec(mcm, "rollout: {soak: 1h}"), "", ""},
		{mcm, spec(mcm, "repair: {}"), "update web-a 0, update web-b 0", ""},
		{restarted(mcm), restarted(mcm), "", ""},
		{restarted(capi), restarted(capi), "", ""},
		{capi, restarted(capi), "roll web-a 1, roll web-b 1", ""},
		{spec(mcm, "rollout: {soak: 5 min}"), mcm, "unknown web 0, create web-a 1, create web-b 1", ""},
		{mcm, fixture.Cloud(mcm, "minPerZone: 9"), "unknown web 0", ""},
	} {
		expectPlan(t, test.before, test.after, test.policy, test.want)
	}
}

func TestPlanOfPools(t *testing.T) {
	capi, mcm := capiPool, mcmPool
	older := machine(fixture.With(capi, "{apiVersion: "+fixture.V1beta1+", status: {updatedReplicas: 3}}"), "infrastructureRef: {apiGroup: null, apiVersion: infrastructure.cluster.x-k8s.io/v1}")
	stray := fixture.With(mcm, "{kind: MachineSet, metadata: {name: s, labels: {pool: s}}, status: null, "+
		"spec: {replicas: 2, strategy: null, selector: {matchLabels: {pool: s}}, template: {metadata: {labels: {pool: s}}}}}")
	eager := fixture.Object(fixture.V1beta2, "MachineHealthCheck", fixture.Namespace, "eager",
		"spec: {clusterName: main, selector: {matchLabels: {a: b}}, checks: {unhealthyNodeConditions: [{type: Ready, status: 'True'}]}}")
	sick, ordinary := fixture.With(capi, "status: {readyReplicas: 2}"), spec(eager, "checks: null")
	stopped := fixture.With(spec(ordinary, "selector: {matchLabels: {a: null, cluster.x-k8s.io/deployment-name: p}}"), fixture.Conditions("RemediationAllowed=False"))
	ofTopology := fixture.With(template, "metadata: {labels: {topology.cluster.x-k8s.io/owned: ''}}")
	labelled, upgraded := "spec: {template: {metadata: {labels: {a: b}}}}", machine(capi, "version: v1.35.0")
	for _, test := range []struct{ before, after, want string }{
		{capi, upgraded, "roll p 3"},
		{capi, machine(capi, "version: null"), "roll p 3"},
		{capi, machine(capi, "version: 1.34.1"), ""},
		{capi, machine(capi, `version: "${VERSION}"`), "unknown p 3"},
		{older, capi, "update p 0"},
		{capi, fixture.With(capi, labelled), "update p 0"},
		{mcm, fixture.With(mcm, labelled), "roll p 3"},
		{mcm, machine(mcm, "drainTimeout: 5m"), "update p 0"},
		{mcm, fixture.With(mcm, "spec: {replicas: null}"), "scale p 3"},
		{capi, fixture.With(capi, "spec: {replicas: null}"), "scale p 2"},
		{fixture.With(capi, "status: {replicas: 4}"), spec(capi, "replicas: 0"), "scale p 4"},
		{capi, fixture.With(upgraded, "spec: {rollout: {strategy: {type: OnDelete}}}"), "update p 0"},
		{fixture.With(upgraded, "spec: {paused: true}"), upgraded, "update p 0"},
		{fixture.With(upgraded, "{spec: {paused: true}, status: null}"), upgraded, "unknown p 3"},
		{capi, fixture.With(capi, "spec: {selector: {matchLabels: {a: b}}}"), "refused p 0"},
		{capi, fixture.With(capi, "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}"), "unknown p 3"},
		{capi, fixture.With(capi, "spec: {replicas: many}"), "refused p 0"},
		{capi, spec(capi, "novelty: 5"), "unknown p 3"},
		{mcm, spec(mcm, "novelty: 5"), "unknown p 3"},
		{capi, spec(capi, "clusterName: other"), "refused p 0"},
		{mcm, machine(mcm, "machinePreserveTimeout: ''"), "unknown p 3"},
		{mcm, fixture.With(mcm, "spec: {template: {metadata: {generateName: ''}}}"), ""},
		{older, machine(older, "infrastructureRef: {apiVersion: ''}"), "unknown p 3"},
		{mcm, machine(mcm, "nodeConditions: Ready"), "unknown p 3"},
		{mcm, machine(mcm, "nodeConditions: DiskPressure"), "update p 0"},
		{capi, fixture.Object(fixture.V1beta2, "MachineDeployment", fixture.Namespace, "p", "spec: {replicas: 5}"), "scale p 2"},
		{capi + template, fixture.With(template, "spec: {size: 2}"), "update p 0"},
		{capi, capi + template, "unknown p 3"},
		{capi + ofTopology, fixture.With(ofTopology, "spec: {size: 2}"), "unknown p 3"},
		{mcm, annotated(mcm, "node-manager/adopted: web/p/a"), "unknown p 3"},
		{capi, annotated(capi, "helm.sh/hook: pre-upgrade"), "unknown p 3"},
		{annotated(capi, "helm.sh/hook: pre-upgrade"), annotated(capi, "helm.sh/hook: pre-upgrade"), "unknown p 3"},
		{annotated(capi, "helm.sh/hook: post-install"), annotated(capi, "helm.sh/hook: post-install"), ""},
		{capi, annotated(capi, "argocd.argoproj.io/hook: Skip"), "update p 0"},
		{capi, annotated(capi, "kapp.k14s.io/update-strategy: always-replace"), "unknown p 3"},
		{capi, annotated(capi, "argocd.argoproj.io/sync-options: 'Force=true,Replace=true'"), "unknown p 3"},
		{capi, fixture.With(capi, "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: x, uid: '1'}]}"), "unknown p 3"},
		{mcm, spec(mcm, "selector: {matchExpressions: [{key: machine-template-hash, operator: DoesNotExist}]}"), "unknown p 3"},
		{mcm + stray, fixture.With(stray, "metadata: {labels: {pool: p}}"), "unknown p 5, update s 0"},
		{mcm + stray, spec(mcm, "selector: {matchLabels: null, matchExpressions: [{key: pool, operator: In, values: [p, s]}]}"), "unknown p 5"},
		{mcm + stray, fixture.Object(fixture.MCM, "Machine", fixture.Namespace, "solo", "metadata: {labels: {pool: s}}"), "unknown s 2"},
		{capi + eager, fixture.With(capi, labelled), "unknown p 3"},
		{capi + ordinary, fixture.With(capi, labelled), "update p 0"},
		{spec(fixture.With(capi, "status: {upToDateReplicas: 1}"), "paused: true"), spec(capi, "paused: true, rollout: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}"), "unknown p 3"},
		{annotated(fixture.With(capi, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"), "cluster.x-k8s.io/paused: ''"), capi, "delete p 3"},
		{sick + ordinary, fixture.With(sick, labelled), "unknown p 3"},
		{sick + ordinary, fixture.With(sick, "spec: {template: {metadata: {labels: {c: d}}}}"), "update p 0"},
		{sick + stopped, spec(sick, "replicas: 4"), "unknown eager 0, scale p 1"},
		{annotated(eager, "cluster.x-k8s.io/paused: ''"), eager, "unknown eager 0"},
		{fixture.With(capi, "kind: MachinePool") + template, fixture.With(template, "spec: {size: 2}"), "unknown p 3"},
	} {
		expectPlan(t, test.before, test.after, "", test.want)
	}
}

func TestALooserPaceIsUnknownUnlessNoRolloutIsStuck(t *testing.T) {
	paced := func(pool, pace string) string { return spec(pool, "rollout: {strategy: {rollingUpdate: {"+pace+"}}}") }
	file := fixture.With(capiPool, "status: null")
	for pace, want := range map[string]string{
		"maxUnavailable: 1": "unknown p 3", "maxUnavailable: 10%": "unknown p 3", "maxSurge: 0, maxUnavailable: 1%": "unknown p 3",
		"maxSurge: 5": "update p 0", "maxSurge: 1, maxUnavailable: 0": "update p 0",
	} {
		expectPlan(t, file, paced(file, pace), "", want)
		expectPlan(t, capiPool, paced(capiPool, pace), "", "update p 0")
	}
	expectPlan(t, paced(file, "maxUnavailable: 2"), paced(file, "maxUnavailable: 1"), "", "update p 0")
	expectPlan(t, fixture.With(capiPool, "status: {upToDateReplicas: 1}"), paced(capiPool, "maxUnavailable: 1"), "", "roll p 2")
	const onDelete = "rollout: {strategy: {type: OnDelete}}"
	expectPlan(t, file, spec(file, onDelete), "", "unknown p 3")
	expectPlan(t, capiPool, spec(capiPool, onDelete), "", "update p 0")
	expectPlan(t, fixture.With(capiPool, "status: {replicas: 4}"), spec(capiPool, onDelete), "", "delete p 1")
	mcm := fixture.With(mcmPool, "status: null")
	expectPlan(t, mcm, spec(mcm, "strategy: {type: Recreate}"), "", "unknown p 3")
	expectPlan(t, mcm, spec(mcm, "strategy: {rollingUpdate: {maxUnavailable: 1}}"), "", "unknown p 3")
	loose := strings.Replace(kubeadmCluster, "replicas: 2", "replicas: 2, rollout: {strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}}", 1)
	expectPlan(t, kubeadmTemplates()+kubeadmClass+kubeadmCluster, loose, "", "unknown shop-web 2")
}

func TestAnEditToWhatNothingInTheFilesUsesIsUnknown(t *testing.T) {
	instanceClass := fixture.Object("deckhouse.io/v1", "AWSInstanceClass", "", "small", "spec: {instanceType: m5.large}")
	class := fixture.MachineClasses(fixture.Namespace, "small")
	workflow := fixture.Object("argoproj.io/v1alpha1", "WorkflowTemplate", "ci", "build", "spec: {entrypoint: a}")
	for _, test := range []struct{ before, after, want string }{
		{kubeadmTemplates() + kubeadmClass, strings.Replace(kubeadmClass, "name: small", "name: large", 1), "unknown std 0"},
		{mcmPool + kubeadmClass, strings.Replace(kubeadmClass, "name: small", "name: large", 1), "unknown std 0"},
		{kubeadmClass, annotated(kubeadmClass, "a: b"), ""},
		{template, spec(template, "size: 2"), "unknown small 0"},
		{instanceClass, spec(instanceClass, "instanceType: m5.xlarge"), "unknown small 0"},
		{class, fixture.With(class, "providerSpec: {size: 2}"), ""},
		{mcmPool, template, ""},
		{mcmPool + workflow, spec(workflow, "entrypoint: b"), ""},
	} {
		expectPlan(t, test.before, test.after, "", test.want)
	}
}

func TestAReplacedObjectLosesTheCountThatOthersHaveSet(t *testing.T) {
	in := input(fixture.With(mcmPool, "metadata: {uid: '1'}"), spec(mcmPool, "replicas: null"), "")
	in.Live = true
	expectChanges(t, in, "")
	in.Replace = true
	expectChanges(t, in, "scale p 3")
}

func TestAFileWithNoContentRemovesNothingThatAControllerHasSet(t *testing.T) {
	bare := fixture.Object("infrastructure.cluster.x-k8s.io/v1", "CloudCluster", fixture.Namespace, "main", "status: {}")
	in := input(spec(bare, "controlPlaneEndpoint: {host: api}"), bare, "")
	in.Live = true
	expectChanges(t, in, "")
}

func TestPlanOfATopology(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile("../../../test/rig/testdata/" + name + ".yaml")
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return strings.ReplaceAll(string(data), "NAME", "shop") + "---\n"
	}
	templates, class, cluster := read("templates"), read("class"), read("cluster")
	edit := func(text, from, to string) string {
		NewWithT(t).Expect(text).To(ContainSubstring(from))
		return strings.Replace(text, from, to, 1)
	}
	const everyPool = "unknown shop-idle 1, unknown shop-jobs 1, unknown shop-web 1, unknown shop 3"
	for _, test := range []struct{ before, after, want string }{
		{templates, class, ""},
		{templates, edit(templates, "image: shop,", "image: next,"), "roll shop-idle 1, roll shop-web 1"},
		{templates, edit(class, "failureDomain: zone-a", "failureDomain: zone-b"), "roll shop-web 1"},
		{templates, edit(class, "nodeDrainTimeoutSeconds: 5400", "nodeDrainTimeoutSeconds: 60"), "update shop-web 0"},
		{templates, edit(cluster, "kind: ssd", "kind: hdd"), "roll shop-web 1"},
		{templates, edit(cluster, "value: [c]", "value: [d]"), "unknown shop-jobs 1"},
		{templates, edit(cluster, "name: idle", "name: spare"), "delete shop-idle 1, create shop-spare 1"},
		{templates, edit(cluster, "v1.33.4", "v1.34.1"), "roll shop-idle 1, roll shop-jobs 1, roll shop-web 1, unknown shop 3"},
		{templates, edit(edit(cluster, "v1.33.4", "v1.34.1"), "labels: {app: web}", `annotations: {topology.cluster.x-k8s.io/hold-upgrade-sequence: ""}`), "update shop-idle 0, roll shop-jobs 1, update shop-web 0, unknown shop 3"},
		{templates, edit(class, "  patches:\n", "  patches:\n  - {name: ext, external: {generatePatchesExtension: g}}\n"), everyPool},
		{templates, edit(class, "default: [a, b]", "default: [b, a]"), "unknown shop-web 1, unknown shop 3"},
		{templates, edit(templates, "spot: true, legacy: true}}}", "spot: true, legacy: true, extra: null}}}"), "unknown shop-idle 1, unknown shop-web 1"},
		{templates, edit(templates, "{template: {spec: {image: shop,", "{template: {metadata: {}, spec: {image: shop,"), "unknown shop-idle 1, unknown shop-web 1"},
		{templates, edit(class, "spec/spot, value: false", "spec/spot, value: false}\n      - {op: add, path: /spec/template/spec/a, value: {b: null}"), "unknown shop-idle 1, unknown shop-web 1"},
		// Together these two change nothing, and either of them alone rolls.
		{templates, edit(class, "path: /spec/template/spec/spot, value: false", "path: /spec/template/spec/spot, value: false}\n      - {op: add, path: /spec/template/spec/image, value: shop") +
			edit(templates, "image: shop,", "image: other,"), "unknown shop-idle 1, unknown shop-web 1"},
		{"", edit(cluster, "kind: ssd", "kind: hdd"), "unknown shop 0, " + everyPool},
	} {
		expectPlan(t, test.before+class+cluster, test.after, "", test.want)
	}
	expectPlan(t, templates+class+annotated(cluster, "before-upgrade.hook.cluster.cluster.x-k8s.io/x: ''"), cluster, "", "unknown shop 0")
	failed := fixture.With(cluster, "status: {conditions: [{type: TopologyReconciled, status: 'False', reason: ReconcileFailed}]}")
	expectPlan(t, templates+class+failed, annotated(cluster, "a: b"), "", "unknown shop 0")
	for files, want := range map[string]string{class + templates: "", edit(templates, "image: shop,", "image: next,"): "unknown standard 0"} {
		in := input(templates+class, files, "")
		in.Live, in.OneNamespace = true, true
		expectChanges(t, in, want)
	}
	for age, want := range map[time.Duration]string{time.Minute: "unknown shop 0", time.Hour: ""} {
		in := input(templates+class+cluster, annotated(cluster, "a: b"), "")
		in.Live, in.Now = true, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		in.Objects[0].SetGeneration(2)
		in.Objects[0].SetManagedFields([]metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: in.Now.Add(-age)}, FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:spec": {}}`)}}})
		expectChanges(t, in, want)
	}
	expectPlan(t, templates+annotated(class, "cluster.x-k8s.io/paused: ''")+cluster, class, "", "unknown shop 0")
}
