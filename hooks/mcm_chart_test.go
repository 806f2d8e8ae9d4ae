package hooks_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/test/fixture"
)

var _ = Describe("MCM's manifests", func() {
	render := func(settings string) (hooktest.Result, appsv1.DeploymentSpec) {
		GinkgoHelper()
		result := cluster.Apply(cloudGroup).Settings(settings).Run()
		var deployment appsv1.Deployment
		Expect(yaml.UnmarshalStrict([]byte(result.Manifest("Deployment", mcmName).Raw), &deployment)).To(Succeed())
		return result, deployment.Spec
	}
	everything := func(result hooktest.Result) string {
		encoded, err := json.Marshal(result.Manifests())
		Expect(err).NotTo(HaveOccurred())
		return string(encoded)
	}

	It("run one locked-down container, with no right to Secrets or Pods", func() {
		result, spec := render("")
		Expect(spec.Replicas).To(HaveValue(BeEquivalentTo(1)))
		Expect(spec.Template.Spec.Containers).To(HaveExactElements(And(
			HaveField("Args", ConsistOf("--namespace=d8-cloud-instance-manager")),
			HaveField("SecurityContext.ReadOnlyRootFilesystem", HaveValue(BeTrue())),
			HaveField("SecurityContext.RunAsNonRoot", HaveValue(BeTrue())),
			HaveField("LivenessProbe.HTTPGet.Path", "/healthz"),
			HaveField("ReadinessProbe.HTTPGet.Port.IntVal", BeEquivalentTo(10258)),
			HaveField("Resources.Requests", HaveKey(corev1.ResourceMemory)),
		)))
		Expect(result.Manifest("PodDisruptionBudget", mcmName).Exists()).To(BeFalse())
		Expect(everything(result)).NotTo(MatchRegexp(`"(secrets|pods|\*|[a-z]+/finalizers)"`))
	})

	It("let it start when no worker is left", func() {
		_, spec := render("")
		Expect(spec.Template.Spec.Tolerations).To(ContainElement(HaveField("Key", "node-role.kubernetes.io/control-plane")))
	})

	It("scale to zero under the brake, in any mode that runs MCM", func() {
		_, spec := render("{mcmEmergencyBrake: true, machineControllerManager: {mode: Always, replicas: 3}}")
		Expect(spec.Replicas).To(HaveValue(BeZero()))
	})

	It("get a disruption budget with several replicas", func() {
		result, spec := render("machineControllerManager: {replicas: 2}")
		Expect(spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		Expect(result.Manifest("PodDisruptionBudget", mcmName).Get("spec.maxUnavailable").Int()).To(BeEquivalentTo(1))
	})

	It("add the provider with its rights", func() {
		result, spec := render(`machineControllerManager: {finalizerRights: true, provider: {image: p, args: [--v=3], env: [{name: A, value: "1"}], resources: {limits: {cpu: 2}}}}`)
		provider := spec.Template.Spec.Containers[1]
		Expect(provider.Args).To(Equal([]string{"--namespace=d8-cloud-instance-manager", "--v=3"}))
		Expect(provider.Env).To(Equal([]corev1.EnvVar{{Name: "A", Value: "1"}}))
		Expect(provider.Resources.Limits.Cpu().String()).To(Equal("2"))
		Expect(result.Manifest("Role", mcmName+"-bootstrap-tokens").Get("metadata.namespace").String()).To(Equal("kube-system"))
		Expect(everything(result)).To(And(ContainSubstring("pods/eviction"), ContainSubstring("machinesets/finalizers")))
	})

	It("are those that the guard knows", func() {
		result, _ := render("{fleet: {configMap: false}, machineControllerManager: {replicas: 2, provider: {image: p}}}")
		var rendered []object.VersionedRef
		for _, obj := range result.Manifests() {
			rendered = append(rendered, object.VersionedRefOf(obj))
		}
		Expect(rendered).To(ConsistOf(module.MCMObjects(fixture.Namespace)))
	})

	It("have a PodMonitor for each container, while the chart runs MCM", func() {
		result, _ := render("{monitoring: {enabled: Always}, machineControllerManager: {provider: {image: p}}}")
		Expect(result.Manifest("PodMonitor", mcmName).Get("spec.[namespaceSelector.matchNames,podMetricsEndpoints.#.port]").Raw).
			To(MatchYAML("[[d8-cloud-instance-manager], [metrics, provider]]"))
		Expect(cluster.Replace("").Run().Manifest("PodMonitor", mcmName).Exists()).To(BeFalse())
	})

	It("keep settings as text", func() {
		_, spec := render(`{machineNamespace: "1e3", machineControllerManager: {image: "a\nkind: b", extraArgs: ["{{ .x }} \"y\" <no value>", "true"], nodeSelector: {"no": "010"}}}`)
		pod := spec.Template.Spec
		Expect(pod.Containers[0].Image).To(Equal("a\nkind: b"))
		Expect(pod.Containers[0].Args).To(Equal([]string{"--namespace=1e3", `{{ .x }} "y" <no value>`, "true"}))
		Expect(pod.NodeSelector).To(Equal(map[string]string{"no": "010"}))
	})
})
