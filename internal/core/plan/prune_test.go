package plan_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestPruningWhatIsStillReferredTo(t *testing.T) {
	const infrastructure = "infrastructure.cluster.x-k8s.io"
	provider := fixture.Object(infrastructure+"/v1", "CloudMachinePool", fixture.Namespace, "p", "spec: {size: 1}")
	machinePool := machine(fixture.With(capiPool, "kind: MachinePool"), "infrastructureRef: {kind: CloudMachinePool, name: p}")
	class := fixture.MachineClasses(fixture.Namespace, "small")
	managed := func(kind string) (cluster, controlPlane string) {
		return spec(fixture.MainCluster(), "controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: "+kind+", name: cp}"), plane(kind, "")
	}
	gke, gkePlane := managed("GCPManagedControlPlane")
	for _, test := range []struct{ stays, goes, want string }{
		{capiPool, template, "unknown p 3"},
		{mcmPool, class, "unknown p 3"},
		{machinePool, provider, "delete p 3"},
		{gke + machinePool + provider, gkePlane, "delete cp 0, unknown main 0, delete p 3"},
		{capiPool + template, fixture.NamespaceObject(fixture.Namespace), "delete " + fixture.Namespace + " 0, delete p 3"},
		{capiPool + template, fixture.MainCluster(), "delete main 0, delete p 3"},
		{capiPool + template, fixture.Object("v1", "Node", "", "node", "spec: {}"), "unknown node 1"},
		{capiPool + template, fixture.With(template, "metadata: {name: unused}"), ""},
	} {
		in := input(test.stays+test.goes, test.stays, "")
		expectChanges(t, in, "")
		in.Prune = true
		expectChanges(t, in, test.want)
	}
}

func TestPruningTheLastOfAKindFromACluster(t *testing.T) {
	cluster, class := fixture.MainCluster(), fixture.MachineClasses(fixture.Namespace, "small")
	of := func(release, document string) string {
		return annotated(document, "meta.helm.sh/release-name: "+release)
	}
	unrelated := fixture.With(template, "metadata: {name: unused}")
	for name, test := range map[string]struct{ files, others, want, warning string }{
		"its template stays":   {template, capiPool, "unknown p 3", ""},
		"its class stays":      {class, mcmPool, "unknown p 3", ""},
		"its Cluster stays":    {cluster, capiPool, "unknown p 3", ""},
		"the same release":     {of("a", template), of("a", capiPool), "delete p 3", ""},
		"another release":      {of("a", template), of("b", capiPool), "", "/p to come from other files"},
		"only the files' mark": {of("a", template), capiPool, "", "/p to come from other files"},
		"only the pool's mark": {template, of("a", capiPool), "", "/p to come from other files"},
		"nothing in common":    {unrelated, capiPool, "unknown p 3", ""},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(test.files+test.others, test.files, "")
			in.Live = true
			expectChanges(t, in, "")
			in.Prune = true
			expectChanges(t, in, test.want)
			if _, warnings := plan.Make(in); test.warning == "" {
				NewWithT(t).Expect(warnings).To(BeEmpty())
			} else {
				NewWithT(t).Expect(warnings).To(ConsistOf(ContainSubstring(test.warning)))
			}
		})
	}
}

func TestPruningWhatAClusterHasBesideItsPools(t *testing.T) {
	by := func(manager, document string) string {
		return fixture.With(document, "metadata: {managedFields: [{manager: "+manager+", operation: Apply}]}")
	}
	of := func(name, document string) string {
		return fixture.With(document, "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: "+name+", kustomize.toolkit.fluxcd.io/namespace: flux}}")
	}
	namespace, secret := fixture.NamespaceObject(fixture.Namespace), fixture.Object("v1", "Secret", fixture.Namespace, "join", "type: Opaque")
	for name, test := range map[string]struct{ pool, others, want string }{
		"a marked Namespace":             {of("a", capiPool), of("a", namespace), "delete " + fixture.Namespace + " 0, delete p 3"},
		"the Namespace of another":       {of("a", capiPool), of("b", namespace), ""},
		"a Namespace of the same tool":   {by("ci", capiPool), by("ci", namespace), "unknown " + fixture.Namespace + " 0"},
		"a Namespace that was only made": {by("ci", capiPool), strings.Replace(by("kubectl-create", namespace), "Apply", "Update", 1), ""},
		"a Namespace with no record":     {by("ci", capiPool), namespace, "unknown " + fixture.Namespace + " 0"},
		"the same, applied client-side":  {by("kubectl-client-side-apply", capiPool), namespace, ""},
		"a marked Secret":                {of("a", capiPool), of("a", secret), "unknown p 3"},
		"a Secret of another tool":       {by("ci", capiPool), by("other", secret), ""},
		"a template of the same tool":    {by("ci", capiPool), by("ci", template), "unknown p 3"},
		"a template of another tool":     {by("ci", capiPool), by("other", template), ""},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(test.pool+test.others, capiPool, "")
			in.Live, in.Prune = true, true
			expectChanges(t, in, test.want)
		})
	}
}

func TestAToolThatMarksPrunesOnlyWhatHasItsMark(t *testing.T) {
	of := func(release, name string) string {
		return annotated(fixture.With(capiPool, "metadata: {name: "+name+"}"), "meta.helm.sh/release-name: "+release)
	}
	in := input(of("a", "kept")+of("b", "other")+capiPool, of("a", "kept"), "")
	in.Live, in.Prune = true, true
	expectChanges(t, in, "")
	in.Deployer = "b"
	expectChanges(t, in, "delete other 3")
	in = input(capiPool, of("b", "first"), "")
	in.Live, in.Prune, in.Deployer = true, true, "b"
	expectChanges(t, in, "create first 3")
}

func TestAPrunedHealthCheckLeavesTheRepairToTheGroup(t *testing.T) {
	group := spec(fixture.CAPIGroup("web"), "nodeTemplate: {labels: {a: b}}")
	for before, want := range map[string]string{group: "unknown web-a 1, unknown web-b 1", fixture.CAPIGroup("web"): ""} {
		in := input(before+healthCheck(notReady), before, "")
		in.Prune = true
		expectChanges(t, in, want)
	}
}

func TestADeployerOfMachinesThatChangesIsUnknown(t *testing.T) {
	release := fixture.Object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux", "pools", "spec: {interval: 1m, values: {image: a}}")
	app := fixture.Object("argoproj.io/v1alpha1", "Application", "argocd", "pools", "spec: {source: {targetRevision: v1}}")
	ofRelease := fixture.With(capiPool, "metadata: {labels: {helm.toolkit.fluxcd.io/name: pools, helm.toolkit.fluxcd.io/namespace: flux}}")
	ofApp := annotated(capiPool, "argocd.argoproj.io/tracking-id: 'pools:cluster.x-k8s.io/MachineDeployment:a/p'")
	for _, test := range []struct{ live, file, want string }{
		{ofRelease + release, spec(release, "values: {image: b}"), "unknown pools 3"},
		{ofRelease + release, spec(release, "interval: 5m"), ""},
		{capiPool + release, spec(release, "values: {image: b}"), ""},
		{ofApp + app, spec(app, "source: {targetRevision: v2}"), "unknown pools 3"},
	} {
		in := input(test.live, test.file, "")
		in.Live = true
		expectChanges(t, in, test.want)
	}
	_, warnings := plan.Make(input(capiPool+release, capiPool+spec(release, "values: {image: b}"), ""))
	NewWithT(t).Expect(warnings).To(ConsistOf(ContainSubstring("does not cover what HelmRelease flux/pools would apply")))

	const parent = "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: all, kustomize.toolkit.fluxcd.io/namespace: flux}}"
	in := input(ofRelease+fixture.With(release, parent)+fixture.With(mcmPool, parent), mcmPool, "")
	in.Live, in.Prune = true, true
	expectChanges(t, in, "unknown pools 3")
}

func TestARowHasEveryEffect(t *testing.T) {
	g := NewWithT(t)
	changes := expectChanges(t, input(capiPool, spec(capiPool, "replicas: 0"), ""), "scale p 3")
	g.Expect(changes[0].Effects).To(Equal([]plan.Action{plan.Scale, plan.Delete}))
	changes = expectChanges(t, input(capiPool, spec(machine(capiPool, "version: v1.35.0"), "replicas: 1"), ""), "roll p 3")
	g.Expect(changes[0].Effects).To(Equal([]plan.Action{plan.Scale, plan.Roll}))
	g.Expect(changes[0]).To(And(HaveField("Replaced", int64(1)), HaveField("Deleted", int64(2))))
}

func TestHelmPrunesByItsManifestWhateverTheMarks(t *testing.T) {
	kept := annotated(template, "meta.helm.sh/release-name: a")
	for pool, want := range map[string]string{
		capiPool: "delete p 3", annotated(capiPool, "meta.helm.sh/release-name: b"): "delete p 3",
		annotated(capiPool, "meta.helm.sh/release-name: b, helm.sh/resource-policy: keep"): "",
	} {
		in := input(kept+pool, kept, "")
		in.Live, in.Prune, in.Released = true, true, map[object.Ref]bool{object.RefOf(in.Objects[1]): true}
		expectChanges(t, in, want)
	}
}

func TestOnlyAMarkBringsAnotherNamespaceIntoAPrune(t *testing.T) {
	here, group := fixture.With(template, "metadata: {namespace: here}"), fixture.MCMGroup("web")
	const mark = "meta.helm.sh/release-name: a"
	for _, test := range []struct {
		files, others, want string
		unread              bool
	}{
		{annotated(here, mark), annotated(capiPool, mark), "delete p 3", false},
		{here, capiPool + group, "", false},
		{annotated(here, mark), annotated(group, mark), "unknown web 0", true},
	} {
		in := input(test.files+test.others, test.files, "")
		in.Live, in.Prune, in.Namespace, in.OneNamespace = true, true, "here", test.unread
		expectChanges(t, in, test.want)
	}
}

func TestANewDeployersMarksReachAPatchThatCopiesAClustersLabels(t *testing.T) {
	class := spec(kubeadmClass, "patches: [{name: tags, definitions: [{selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1, "+
		"kind: CloudMachineTemplate, matchResources: {machineDeploymentClass: {names: [worker]}}}, "+
		"jsonPatches: [{op: add, path: /spec/template/spec/tags, valueFrom: {variable: builtin.cluster.metadata.labels}}]}]}]")
	cluster := fixture.With(kubeadmCluster, "metadata: {labels: {team: shop}}")
	for deployer, want := range map[string]string{"": "", "shop": "roll shop-web 2"} {
		in := input(kubeadmTemplates()+class+cluster, cluster, "")
		in.Live, in.Deployer = true, deployer
		expectChanges(t, in, want)
	}
}

func TestFilesDoNotShowThePoolsOfAGroupThatTheyHadHeld(t *testing.T) {
	group := fixture.MCMGroup("web")
	for _, held := range []string{spec(group, "rollout: {after: [absent]}"), fixture.Cloud(group, "zoneClass: {}")} {
		in := input(held+template, template, "Delete")
		in.Prune = true
		expectChanges(t, in, "unknown web 0")
		expectPlan(t, held, spec(group, "nodeType: Static, cloudInstances: null"), "Delete", "unknown web 0")
	}
}

func TestWhatTakesAPoolWithItFromOutside(t *testing.T) {
	owner := fixture.Object("v1", "ConfigMap", fixture.Namespace, "owner", "data: {}")
	owned := fixture.With(mcmPool, "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: '1'}]}")
	first := fixture.With(owner, "metadata: {name: first}")
	between := fixture.With(owner, "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: first, uid: '2'}]}")
	namespace, elsewhere := fixture.NamespaceObject("a"), fixture.With(template, "metadata: {namespace: a}")
	hook := func(document string) string { return annotated(document, "helm.sh/hook: pre-upgrade") }
	for _, test := range []struct{ before, after, want string }{
		{owned + owner, owned, "delete p 3"},
		{mcmPool + owner, mcmPool, ""},
		{owned + between + first, owned + between, "delete p 3"},
		{mcmPool + fixture.With(capiPool, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"), mcmPool, ""},
		{mcmPool + namespace + elsewhere, mcmPool + elsewhere, "unknown a 0"},
		{mcmPool + namespace, mcmPool, ""},
		{mcmPool, mcmPool + hook(fixture.NamespaceObject(fixture.Namespace)), "unknown " + fixture.Namespace + " 0"},
		{mcmPool, mcmPool + hook(namespace), ""},
	} {
		in := input(test.before, test.after, "")
		in.Prune = true
		expectChanges(t, in, test.want)
	}
}

func TestHelmsMarksAgainstACluster(t *testing.T) {
	const mark = "meta.helm.sh/release-name: a"
	settings := annotated(fixture.Object("v1", "ConfigMap", fixture.Namespace, "settings", "data: {}"), mark)
	for others, want := range map[string]string{
		annotated(capiPool, mark): "delete p 3", capiPool: "",
		annotated(capiPool, mark+", helm.sh/resource-policy: keep"):           "",
		annotated(fixture.Object("v1", "Node", "", "node", "spec: {}"), mark): "unknown node 1",
	} {
		in := input(settings+others, settings, "")
		in.Live, in.Prune = true, true
		expectChanges(t, in, want)
	}
}

func TestMarksThatHelmHasLeftBehindDoNotHideAPrune(t *testing.T) {
	for helm, want := range map[string]string{"2025": "delete p 3", "2027": ""} {
		kept := fixture.With(capiPool, "metadata: {name: kept, annotations: {meta.helm.sh/release-name: a}, managedFields: ["+
			"{manager: helm, time: '"+helm+"-01-01T00:00:00Z'}, {manager: kubectl-client-side-apply, time: '2026-01-01T00:00:00Z'}]}")
		in := input(kept+capiPool, kept, "")
		in.Live, in.Prune = true, true
		expectChanges(t, in, want)
	}
}
