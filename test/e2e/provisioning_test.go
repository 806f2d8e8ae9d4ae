package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

const provisioningOn = "provisioning: {enabled: true, deletionPolicy: Delete}"

var (
	webGroup   = fixture.MCMGroup("web")
	webClasses = fixture.MachineClassCRD() + fixture.MachineClasses(fixture.Namespace, "small", "small-b")
	groupCRD   = fixture.CRD(kinds.NodeGroup, "v1")
)

func webPool(zone string) string {
	return fixture.Object(fixture.MCM, "MachineDeployment", fixture.Namespace, fleet.PoolSpec{Group: "web", Zone: zone}.Name(), "")
}

// newWorldWithoutGroups leaves their CRD to install.
func newWorldWithoutGroups(t *testing.T) *world {
	w := newBareWorld(t)
	w.apply(fixture.CRDs(append(allBut(kinds.NodeGroup), kinds.Cluster)...) + fixture.NamespaceObject(fixture.Namespace) + webClasses)
	return w
}

func TestProvisioningNeedsConsentAndLeavesNothingOnTheGroups(t *testing.T) {
	w := newWorldWithoutGroups(t)
	w.install("--with-nodegroup-crd")
	w.Expect(w.cli("install", "--image", image, "--dry-run", "--set", "machineControllerManager.mode=External")).NotTo(Or(ContainSubstring("nodegroups/status"), ContainSubstring("autoscaler\n")))
	w.apply(webGroup)
	op := w.launchInstalled()
	op.idle()
	w.Expect([]any{w.read(webGroup, "status")(), w.exists(webPool("a"))}).To(HaveExactElements("", false))

	w.edit(settingsObject, `data: {nodeManager: "{`+provisioningOn+`, autoscaler: {enabled: true, engine: MCM, image: ca, target: {inCluster: true}}}"}`)
	w.Eventually(op.own("write_failing", labels.Set{"action": "create"})).Should(HaveLen(2))
	w.Eventually(op.Log).Should(MatchRegexp("for lack of rights.*Deployment/cluster-autoscaler"))
	w.Expect(op.failedModuleRuns()).To(BeZero())

	w.install()
	autoscaler := fixture.Object("apps/v1", "Deployment", fixture.Namespace, "cluster-autoscaler", "")
	w.Eventually(w.read(webPool("b"), "spec.replicas")).Should(Equal("1"))
	w.Eventually(w.read(autoscaler, "spec.template.spec.containers.0.args")).Should(MatchRegexp(`--nodes=1:3:\S+web-a-.*--nodes=1:3:\S+web-b-`))
	w.Eventually(w.read(webGroup, "[metadata.finalizers,status.desired,status.engine]")).Should(Equal(`[["node-manager/pools"],2,"MCM"]`))

	mistyped := fixture.Cloud(webGroup, "classReference: {name: large}")
	w.Expect(w.cliAs(w.Kubeconfig, "plan", "-f", w.file("g.yaml", mistyped)).stderr).To(ContainSubstring("/large is neither in the cluster nor in the files"))
	w.apply(mistyped)
	w.Eventually(w.read(webGroup, "status.error")).Should(MatchRegexp(`MachineClass\S* \S+/large does not exist`))
	w.apply(fixture.MachineClasses(fixture.Namespace, "large"))
	w.Eventually(w.read(webPool("a"), "spec.template.spec.class.name")).Should(Equal(`"large"`))

	w.install("--set", "provisioning.deletionPolicy=Orphan")
	w.Expect(w.read(webGroup, "metadata.finalizers.0")()).To(BeEmpty())
	op.idle()
	w.apply(fixture.Cloud(mistyped, "zones: [a], zoneClasses: null"))
	w.Eventually(op.series("pool_orphaned", nil)).Should(HaveLen(1))
	w.install("--set", "provisioning.deletionPolicy=Delete")
	w.Eventually(w.read(webPool("a"), "metadata.annotations.node-manager/deleted-with")).Should(Equal(w.read(webGroup, "metadata.uid")()))
	w.Expect(w.read(webGroup, "metadata.finalizers.0")()).NotTo(BeEmpty())
	op.idle()
	w.Expect(w.exists(webPool("b"))).To(BeTrue(), "an orphan is never deleted")

	moved := w.cliAs(w.Kubeconfig, "install", "--image", image, "--set", "machineNamespace=other,machineControllerManager.mode=External")
	w.Expect(moved.code).To(Equal(2))
	w.Expect(moved.stderr).To(ContainSubstring("of NodeGroup web exists"))

	class := fixture.MachineClasses(fixture.Namespace, "large")
	w.Eventually(w.read(class, "metadata.finalizers.0")).Should(Equal(`"node-manager/in-use"`))
	w.Expect(w.cli("uninstall")).To(ContainSubstring("nodegroup.deckhouse.io/web configured"))
	w.Expect(w.read(class, "metadata.finalizers.0")()).To(BeEmpty())
	w.Expect(w.read(webGroup, "[metadata.finalizers.0,status.health,status.conditions]")()).To(Equal("[]"))
	w.Expect(w.exists(webPool("a"))).To(BeTrue())
}

func TestTheCRDIsUpgradedAndWhatIsStoredStaysValid(t *testing.T) {
	w := newWorldWithoutGroups(t)
	w.apply(strings.Replace(groupCRD, "{type: object,", "{description: It has the fields that node-manager reads., type: object,", 1))
	crossed := fixture.Cloud(webGroup, "minPerZone: 9, maxSurgePerZone: 0")
	w.apply(crossed)
	w.Expect(w.install("--with-nodegroup-crd")).To(ContainSubstring("nodegroups.deckhouse.io configured"))
	w.Eventually(func() error { return w.Apply(w.ctx, fixture.Cloud(crossed, "minPerZone: 8")) }).Should(MatchError(ContainSubstring("minPerZone must not be above")))
	w.Expect(w.Apply(w.ctx, fixture.With(crossed, "metadata: {name: new}"))).To(MatchError(ContainSubstring("or both be 0")))
	w.apply(fixture.With(fixture.Cloud(crossed, "priority: 1"), "status: {error: any}"))
	w.apply(fixture.With(fixture.Cloud(crossed, "classReference: {kind: AWSInstanceClass}"), "metadata: {name: theirs}"))

	w.edit(groupCRD, "metadata: {labels: {heritage: deckhouse}}")
	refused := w.cliAs(w.Kubeconfig, "install", "--image", image, "--set", "provisioning.enabled=true")
	w.Expect(refused.code).To(Equal(2))
	w.Expect(refused.stderr).To(ContainSubstring("Deckhouse makes the pools"))
}

func TestNoWriteUndoesAChangeThatItHasNotSeen(t *testing.T) {
	w := newWorld(t, webClasses+webGroup+settingsMap(provisioningOn))
	proxy, a, b := w.proxy(w.Kubeconfig), webPool("a"), webPool("b")
	op := w.launch(proxy.Kubeconfig).ready()
	w.Eventually(w.read(b, "spec.replicas")).Should(Equal("1"))

	// The maximum is raised, and the pool scaled, while the watch of groups lags.
	resume := proxy.StallWatches("nodegroups")
	w.apply(fixture.Cloud(webGroup, "maxPerZone: 9"))
	w.edit(a, "spec: {replicas: 8}")
	op.idle()
	resume()
	w.Eventually(w.read(webGroup, "status.max")).Should(Equal("18"))
	w.Eventually(w.read(a, "metadata.annotations")).Should(MatchRegexp(`max-size": ?"9"`))
	w.Expect(w.read(a, "spec.replicas")()).To(Equal("8"))

	// Someone scales it just before the operator's own write arrives.
	race := sync.OnceFunc(func() { w.edit(a, "spec: {replicas: 5}") })
	proxy.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodPatch && strings.Contains(request.URL.Path, "web-a") {
			race()
		}
		return false
	})
	w.edit(a, "spec: {replicas: 20}")
	w.Eventually(w.read(a, "spec.replicas")).ShouldNot(Equal("20"))
	op.idle()
	w.Expect(w.read(a, "spec.replicas")()).To(Equal("5"))

	// Someone makes a pool of a new zone's name while the watch of pools lags.
	resume = proxy.StallWatches("machinedeployments")
	theirs := fixture.With(webPool("c"), "spec: {replicas: 7}")
	w.apply(theirs + fixture.Cloud(webGroup, "maxPerZone: 9, zones: [a, b, c]"))
	op.idle()
	resume()
	w.Eventually(w.read(webGroup, "status.error")).Should(ContainSubstring("made by someone else"))
	w.Expect(w.read(theirs, "[metadata.generation,metadata.labels]")()).To(Equal("[1]"))

	// The CRD is deleted, and the operator hears of the group first.
	resume = proxy.StallWatches("customresourcedefinitions")
	w.delete(groupCRD)
	w.Eventually(w.read(webGroup, "metadata.deletionTimestamp")).ShouldNot(BeEmpty())
	op.idle()
	resume()
	w.Eventually(func() bool { return w.exists(groupCRD) }).Should(BeFalse())
	w.Eventually(op.series("pool_orphaned", nil)).Should(HaveLen(2))
}

func TestARefusalIsInTheGroupsStatus(t *testing.T) {
	group := fixture.With(fixture.CAPIGroup("web"), "spec: {nodeTemplate: {taints: [{key: a, effect: NoSchedule}]}}")
	w := newWorld(t, fixture.CRDs(kinds.Cluster)+fixture.MainCluster()+fixture.CAPITemplates()+settingsMap(provisioningOn))
	proxy := w.proxy(w.Kubeconfig)
	proxy.Intercept(testenv.Refuse(http.StatusBadRequest, func(request *http.Request) bool { return strings.Contains(request.URL.Path, "web-a") }))
	// As a CRD from before Cluster API v1.12, it has no place for taints.
	declare := func(inner string, fields ...string) string {
		const free = ": {type: object, x-kubernetes-preserve-unknown-fields: true}, "
		return "{type: object, properties: {clusterName: {type: string}, " + strings.Join(append(fields, inner), free) + "}}"
	}
	machine := declare("version: {type: string}, failureDomain: {type: string}", "bootstrap", "infrastructureRef")
	spec := declare("replicas: {type: integer}, template: "+declare("spec: "+machine, "metadata"), "selector", "rollout", "remediation")
	w.apply(strings.ReplaceAll(fixture.CRDs(kinds.CAPIMachineDeployment), "{type: object, x-kubernetes-preserve-unknown-fields: true}", declare("spec: "+spec, "status")))
	op := w.launch(proxy.Kubeconfig).ready()
	w.apply(group)
	w.Eventually(w.read(group, "status.[health,reason,error]")).Should(MatchRegexp(`"Failed","WriteFailed",".*web-a-`))
	w.Expect(op.own("write_failing", nil)()).To(HaveLen(2))
	w.awaitPublished("nodeGroups.0.reason", `"WriteFailed"`)

	proxy.Intercept(nil)
	w.Eventually(w.read(group, "status.[health,reason,error]")).Should(MatchRegexp(`"Failed","TaintsRefused",".*MachineTaintPropagation`))
	w.apply(fixture.CAPIGroup("web"))
	w.Eventually(w.read(group, "status.[reason,error]")).Should(Equal(`["NotReconciled"]`))
	finalizer := w.read(fixture.Object("bootstrap."+kinds.CAPI+"/v1", "BootTemplate", fixture.Namespace, "workers", ""), "metadata.finalizers.0")
	w.Eventually(finalizer).ShouldNot(BeEmpty())
	w.edit(settingsObject, `data: {nodeManager: "{}"}`)
	w.Eventually(finalizer).Should(BeEmpty())
	w.Eventually(w.read(group, "[metadata.finalizers.0,status]")).Should(Equal("[{}]"))
}
