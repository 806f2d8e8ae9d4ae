package provisioning_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/rig"
)

// plainPools are three as people have them, with fields that no group has. Those of Cluster API are in that version.
func (g *group) plainPools(version string) (pools string) {
	g.images("old", rig.None)
	for i, zone := range zones {
		name := g.name + "-" + zone
		pool := rig.Pool{Namespace: rig.MachineNamespace, Cluster: engines[g.engine], Name: name, Image: g.name + "-old-" + zone, Replicas: 1 + i%2}.Deployment()
		pool = rig.With(pool, "{metadata: {labels: null, annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}}}")
		const pace = "{type: RollingUpdate, rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}"
		labels := fmt.Sprintf("selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s, team: shop}}}", name)
		switch {
		case g.engine == "mcm":
			pool = rig.With(pool, "spec: {minReadySeconds: 1, strategy: "+pace+", template: {spec: {drainTimeout: 5m, nodeTemplate: {metadata: {labels: {team: shop}}}}}}")
		case version == "v1beta1":
			pool = rig.With(rig.With(pool, "spec: {"+labels+"}"), `
apiVersion: cluster.x-k8s.io/v1beta1
spec:
  minReadySeconds: 1
  strategy: `+pace+`
  template:
    spec:
      nodeDrainTimeout: 5m
      infrastructureRef: {apiGroup: null, apiVersion: infrastructure.cluster.x-k8s.io/v1beta2}
      bootstrap: {configRef: {apiGroup: null, apiVersion: bootstrap.cluster.x-k8s.io/v1beta2}}`)
		default:
			pool = rig.With(rig.With(pool, "spec: {"+labels+"}"), fmt.Sprintf("spec: {rollout: {strategy: %s}, template: {spec: {minReadySeconds: 1, failureDomain: %s, bootstrap: {configRef: {name: %s}}}}}",
				pace, zone, []string{"workers", "other"}[i%2]))
		}
		pools += pool
	}
	return pools
}

// deployer applies some pools in one way, each time in the place of the last.
type deployer func(g *group, pools string)

var deployers = map[string]deployer{
	"client": func(g *group, pools string) { g.kubectl("apply", "-f", g.file(pools)) },
	"server": func(g *group, pools string) {
		g.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager", "kustomize-controller", "-f", g.file(pools))
	},
	"helm": func(g *group, pools string) {
		chart := g.t.TempDir()
		g.Expect(os.Mkdir(filepath.Join(chart, "templates"), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: pools, version: 1.0.0}"), 0o600)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(chart, "templates", "pools.yaml"), []byte(pools), 0o600)).To(Succeed())
		g.Expect(product.Tool(g.ctx, "helm", "upgrade", "--install", "-n", rig.MachineNamespace, g.name, chart)).To(ContainSubstring("deployed"))
	},
}

// adopt returns the group that the command prints, with short times.
func (g *group) adopt(namespace string, pools ...string) string {
	g.t.Helper()
	result := product.Run(g.ctx, append([]string{"adopt", "-n", namespace, "--group", g.name}, pools...)...)
	g.Expect(result.Err()).To(Succeed())
	return rig.With(result.Stdout, fmt.Sprintf("spec: {rollout: {soak: %s, deadline: %s}}", soak, 2*deadline))
}

// uids has that of each of the group's Machines which is not being deleted, and the count of each pool.
func (g *group) uids() string {
	api := map[string]string{"capi": rig.CAPI.Group, "mcm": rig.MCM.Group}[g.engine]
	all := g.kubectl("get", "-A", "machines."+api+",machinedeployments."+api, "-o", "json")
	return gjson.Get(all, `items.#(metadata.name%"`+g.name+`*")#.[metadata.uid,metadata.deletionTimestamp,spec.replicas]`).Raw
}

func (g *group) awaitPools(namespace string, pools ...string) {
	g.t.Helper()
	g.Expect(product.Run(g.ctx, append([]string{"status", "-n", namespace, "--wait", "3m", "--settle", "1s"}, pools...)...).Err()).To(Succeed())
}

func adoptionBy(tool string) scenario {
	return scenario{both, func(s story, engine string) {
		g, deploy := &group{story: s, name: tool + "-" + engine, engine: engine}, deployers[tool]
		pools, names := g.plainPools(map[string]string{"server": "v1beta1"}[tool]), []string{g.name + "-a", g.name + "-b", g.name + "-c"}
		deploy(g, pools)
		g.awaitPools(rig.MachineNamespace, names...)
		before := g.uids()
		g.Expect(product.Run(g.ctx, "adopt", "-n", rig.MachineNamespace).Stdout).To(ContainSubstring(strings.Join(names, " ") + " --group " + g.name))
		g.manifest = g.adopt(rig.MachineNamespace, names...)

		g.t.Log("a group that differs is refused, and so is a pool that leaves its files too early")
		wrong := rig.With(g.manifest, g.images("new", rig.None))
		g.Expect(g.plan(wrong)).To(Equal(map[string][]string{"refused": {g.name}}))
		g.apply(wrong)
		g.Eventually(g.field("status.error")).Should(ContainSubstring("classReference.name"))
		g.Expect(g.pools()).To(BeEmpty())
		g.Expect(g.plan(g.manifest)).To(Equal(map[string][]string{"update": names}))
		g.Expect(product.Run(g.ctx, "plan", "--prune", "-f", g.file(g.manifest)).Stdout).To(MatchRegexp(`delete .*` + names[0] + `.*has yet to take it over`))

		g.t.Log("taken over")
		g.edit()
		g.ready()
		g.Consistently(g.uids).Should(Equal(before))
		g.Expect(g.pools()["a"].Get(`metadata.annotations.argocd\.argoproj\.io/sync-options`).Str).To(Equal("ServerSideApply=true,Prune=false,Delete=false"))
		g.Expect(g.field("status.warnings")()).NotTo(ContainSubstring("still applies"))
		// The file lacks the pool's class too, which the same tool has applied, and that alone may give it a row.
		pruned := product.Run(g.ctx, "plan", "--prune", "-o", "json", "-f", g.file(g.manifest))
		g.Expect(pruned.Err()).To(Succeed())
		for _, row := range gjson.Get(pruned.Stdout, `#(name=="`+names[0]+`")#`).Array() {
			g.Expect(row.Get("effects").Raw).To(MatchJSON(`["unknown"]`))
			g.Expect(row.Get("why").Str).To(HavePrefix("it refers to"))
		}

		if tool == "server" {
			// This file has sync options of its own, which are meant to conflict.
			said, _ := product.Tool(g.ctx, "kubectl", "apply", "--server-side", "--dry-run=server", "--field-manager", "kustomize-controller", "-f", g.file(pools))
			g.Expect(said).To(And(ContainSubstring("sync-options"), Not(ContainSubstring(".spec.selector"))))
		}

		g.t.Log("its old tool stops applying it")
		if tool == "helm" {
			deploy(g, "")
		} else {
			deploy(g, strings.NewReplacer("minReadySeconds: 1", "", "replicas: 2", "").Replace(pools))
			g.Eventually(g.field("status.warnings")).Should(MatchRegexp(`(kubectl-client-side-apply|kustomize-controller) still applies pool ` + names[0]))
		}
		g.Consistently(g.uids).Should(Equal(before))
		g.Expect(g.pools()["b"].Raw).To(ContainSubstring(`"minReadySeconds":1`))

		g.t.Log("rolled, with a label that the group now drops")
		g.edit(g.asking("new"), "spec: {nodeTemplate: null}")
		g.Expect(g.follow()).To(Equal(zones))
		g.Eventually(func() string {
			return g.pools()["a"].Get("[spec.template.spec.nodeTemplate,spec.template.metadata.labels]").Raw
		}).ShouldNot(ContainSubstring("team"))

		g.t.Log("released")
		rolled := g.ready().uids()
		g.kubectl("delete", "ng", g.name)
		g.Eventually(g.pools).Should(BeEmpty())
		g.Consistently(g.uids).Should(Equal(rolled))
		g.Expect(product.Run(g.ctx, "status", names[0]).Stdout).To(And(ContainSubstring("Healthy"), Not(ContainSubstring("orphaned"))))
	}}
}

func TestPoolsAreAdoptedRolledAndReleased(t *testing.T) {
	onEngines(t, "Orphan", map[string]scenario{"kubectl apply": adoptionBy("client"), "server-side apply": adoptionBy("server"), "Helm": adoptionBy("helm")})
}

func TestAnAdoptedPoolLeavesItsApplySet(t *testing.T) {
	g := &group{story: newStory(t), name: "applyset", engine: "mcm"}
	g.operate("Orphan")
	t.Cleanup(func() { _, _ = product.Kubectl(context.Background(), "delete", "ng", g.name, "--wait=false") })
	pool := rig.Pool{Namespace: rig.MachineNamespace, Name: g.name, Image: g.name, Replicas: 1}
	deploy := func(manifests string) {
		g.kubectl("apply", "-n", pool.Namespace, "--prune", "--applyset", g.name, "-f", g.file(manifests))
	}
	manifests := rig.MachineClass(pool.Image) + rig.With(pool.Deployment(), "metadata: {labels: null}")
	deploy(manifests)
	g.awaitPools(pool.Namespace, g.name)
	before := g.uids()
	g.manifest = g.adopt(pool.Namespace, g.name)
	g.edit()
	g.ready()
	deploy(manifests)
	g.Eventually(func() string {
		return g.kubectl("get", "-n", pool.Namespace, "machinedeployments."+rig.MCM.Group, g.name, "-o", "jsonpath={.metadata.labels}")
	}).ShouldNot(ContainSubstring("applyset.kubernetes.io"))
	deploy(rig.MachineClass(pool.Image))
	g.Consistently(g.uids).Should(Equal(before))
}

func TestOneOperatorServesClustersInSeveralNamespaces(t *testing.T) {
	s := newStory(t)
	groups := map[string]*group{}
	for _, namespace := range []string{"shop", "bank"} {
		g := &group{story: s, name: namespace + "-capi", engine: "capi"}
		s.apply(rig.Cluster(namespace, "prod", rig.Version) + rig.MachineTemplate(namespace, g.name+"-new") +
			rig.With(rig.Pool{Namespace: namespace, Cluster: "prod", Name: g.name, Image: g.name + "-old", Replicas: 2}.Deployment(), "metadata: {labels: null}") +
			rig.MachineTemplate(namespace, g.name+"-old"))
		groups[namespace] = g
	}
	s.operate("Delete", "provisioning.namespaces={shop,bank}")
	t.Cleanup(func() {
		_, _ = product.Kubectl(context.Background(), "delete", "ng", "shop-capi", "bank-capi", "--wait=false")
	})
	for namespace, g := range groups {
		g.awaitPools(namespace, g.name)
		before := g.uids()
		g.manifest = g.adopt(namespace, g.name)
		g.edit()
		g.Expect(g.ready().uids()).To(Equal(before))
		g.edit(cloud("zones: [default, b], classReference: {name: " + g.name + "-new}"))
	}
	for namespace, g := range groups {
		g.Eventually(func() []string { return product.Cloud.VMs(g.name + "-new") }).Should(HaveLen(4))
		g.ready().awaitPools(namespace, "nodegroup/"+g.name)
	}

	shop := groups["shop"]
	before := shop.uids()
	shop.edit(cloud("namespace: bank"))
	shop.Eventually(shop.field("status.error")).Should(ContainSubstring("cannot move there"))
	shop.edit(cloud("namespace: shop"))
	shop.ready()
	s.operate("Delete", "provisioning.namespaces={bank}")
	shop.Eventually(shop.field("status.reason")).Should(Equal("NamespaceNotListed"))
	s.Expect(s.kubectl("-n", "shop", "get", "roles", "-o", "name")).To(BeEmpty())
	shop.edit(cloud("zones: [default]"))
	shop.Consistently(shop.uids).Should(Equal(before))
	groups["bank"].ready()
	s.operate("Delete", "provisioning.namespaces={shop,bank}")
}
