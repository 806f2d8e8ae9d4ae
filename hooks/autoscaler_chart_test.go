package hooks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/test/fixture"
)

var _ = Describe("The autoscaler's manifests", func() {
	const inCluster, remote = "target: {inCluster: true}", "target: {kubeconfigSecret: prod-kubeconfig}"
	render := func(settings string) (hooktest.Result, appsv1.DeploymentSpec) {
		GinkgoHelper()
		result := cluster.Settings("autoscaler: {enabled: true, image: example.com/ca, " + settings + "}").Run()
		var deployment appsv1.Deployment
		Expect(yaml.UnmarshalStrict([]byte(result.Manifest("Deployment", provision.AutoscalerName).Raw), &deployment)).To(Succeed())
		return result, deployment.Spec
	}
	args := func(spec appsv1.DeploymentSpec) []string { return spec.Template.Spec.Containers[0].Args }
	priorities := func(result hooktest.Result) string {
		return result.Manifest("ConfigMap", "cluster-autoscaler-priority-expander").Get("data.priorities").Str
	}

	It("are absent by default", func() {
		Expect(cluster.Apply(fixture.MCMGroup("web")).Run().Manifests()).NotTo(ContainElement(HaveField("GetName()", ContainSubstring("autoscaler"))))
	})

	It("list each MCM pool that exists, and hold one still that has no bounds", func() {
		cluster.Apply(fixture.Cloud(fixture.MCMGroup("web"), "priority: -5") + fixture.InGroup(fixture.MCMPool("a", 2, 2), "web") + fixture.MCMPool("b", 4, 4) + fixture.CAPIPool("c", 1, 1))
		result, spec := render("engine: MCM, " + inCluster)
		Expect(args(spec)).To(ContainElements("--cloud-provider=mcm", "--nodes=1:3:"+fixture.Namespace+".a", "--nodes=4:4:"+fixture.Namespace+".b"))
		Expect(args(spec)).NotTo(ContainElement(HaveSuffix(".c")))
		Expect(priorities(result)).To(MatchYAML(`{0: ["^a$"], 5: ["^b$"]}`))

		cluster.MarkUnavailable(hooktest.CAPIMachinePool).Delete(fixture.MCMPool("b", 4, 4))
		_, later := render("engine: MCM, " + inCluster)
		Expect(args(later)).To(Equal(args(spec)))
	})

	It("run no pod while MCM has no pool", func() {
		_, spec := render("engine: MCM, " + inCluster)
		Expect(spec.Replicas).To(HaveValue(BeZero()))
	})

	It("have Cluster API's discover the pools of one Cluster", func() {
		cluster.Apply(fixture.Cloud(fixture.CAPIGroup("web"), "priority: 10") + fixture.InGroup(fixture.CAPIPool("a.b", 1, 1), "web"))
		result, spec := render("engine: CAPI, clusterName: main, " + inCluster)
		Expect(args(spec)).To(ContainElement("--node-group-auto-discovery=clusterapi:namespace=" + fixture.Namespace + ",clusterName=main"))
		Expect(priorities(result)).To(MatchYAML(`{0: [], 10: ['^MachineDeployment/` + fixture.Namespace + `/a\.b$']}`))
	})

	It("give it no right to this cluster's Nodes when its target is another", func() {
		result, spec := render("engine: CAPI, clusterName: main, " + remote)
		Expect(args(spec)).To(ContainElements("--kubeconfig=/etc/target/kubeconfig", "--clusterapi-cloud-config-authoritative"))
		Expect(spec.Template.Spec.Volumes).To(HaveExactElements(HaveField("Secret.SecretName", "prod-kubeconfig")))
		Expect(result.Manifests()).NotTo(ContainElement(HaveField("GetKind()", "ClusterRole")))
	})

	It("let it start with no worker, balance zones, and scale and read whatever its pools are", func() {
		cluster.Apply(fixture.With(fixture.CAPIPool("a", 0, 0), "spec: {template: {spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: RareMachineTemplate, name: a}}}}"))
		result, spec := render("engine: CAPI, clusterName: main, " + inCluster)
		Expect(spec.Template.Spec.Tolerations).To(ContainElement(HaveField("Key", "node-role.kubernetes.io/control-plane")))
		Expect(args(spec)).To(ContainElement("--balancing-ignore-label=topology.ebs.csi.aws.com/zone"))
		Expect(result.Manifest("Role", provision.PoolsRole("").Name).Get("rules.#.resources|@flatten").Raw).To(MatchYAML("[machinepools/scale, machinesets/scale, raremachinetemplates]"))
	})

	It("have the objects that the operator asks its rights for", func() {
		for _, engine := range []fleet.Engine{fleet.CAPI, fleet.MCM} {
			result, _ := render("engine: " + string(engine) + ", clusterName: main, " + inCluster)
			settings := provision.Autoscaler{Engine: engine}
			settings.Target.InCluster = true
			for _, ref := range settings.Objects(fixture.Namespace) {
				Expect(result.Manifests()).To(ContainElement(WithTransform(object.VersionedRefOf, Equal(ref))))
			}
		}
	})
})

var _ = Describe("A NodeGroup", func() {
	It("has its zones and its class in the values", func() {
		group := cluster.Apply(fixture.Cloud(fixture.MCMGroup("web"), "zones: [b, a]")).Run().Value("internal.fleet.nodeGroups.0")
		Expect(group.Get("[zones,classReference]").Raw).To(MatchJSON(`[["a", "b"], {"kind": "MachineClass", "name": "small"}]`))
	})

	It("is rendered as pools only with provisioning on, and then picks its own engine", func() {
		isPool := HaveField("GetKind()", kinds.CAPIMachineDeployment.Name)
		off := cluster.Apply(fixture.CAPIGroup("web")).Run()
		Expect(off.Manifests()).NotTo(ContainElement(isPool))
		Expect(off.Value("internal.machineControllerManagerEnabled").Bool()).To(BeTrue())

		on := cluster.Settings("provisioning: {enabled: true}").Run()
		Expect(on.Manifests()[len(on.Manifests())-2:]).To(HaveEach(isPool))
		Expect(on.Value("internal.[machineControllerManagerEnabled,capiControllerManagerEnabled]").Raw).To(Equal("[true]"))
		Expect(on.Value("internal.capiControllerManagerEnabled").Bool()).To(BeTrue())
	})
})
