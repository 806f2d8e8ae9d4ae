package install

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
	"github.com/nodemanager/node-manager/internal/runtime/offline"
)

const autoscaled = "autoscaler.enabled=true,autoscaler.image=ca,autoscaler.clusterName=c,"

var variants = []string{
	"fleet.detail=Pools",
	"machineControllerManager.mode=External,capiController.name=core",
	"machineNamespace=ops,machineControllerManager.provider.image=p,machineControllerManager.finalizerRights=true",
	"provisioning.enabled=true",
	autoscaled + "autoscaler.engine=MCM,autoscaler.target.inCluster=true",
	autoscaled + "autoscaler.engine=CAPI,autoscaler.target.kubeconfigSecret=k,machineControllerManager.mode=External",
}

func prepared(t *testing.T, set string) *Plan {
	t.Helper()
	g := NewWithT(t)
	layer, err := settings.FromSet(set)
	g.Expect(err).NotTo(HaveOccurred())
	p, err := Prepare(t.Context(), nil, Options{
		Namespace: "ops", Values: Values{Image: "i", Settings: []settings.Layer{layer}},
		NewEngine: func() (*offline.Engine, error) { return offline.New(offline.Options{Namespace: "ops"}) },
	})
	g.Expect(err).NotTo(HaveOccurred())
	return p
}

func chartAlone(g *WithT, set settings.Values) []*unstructured.Unstructured {
	objects, err := chart.RenderOperator(map[string]any{"image": "i", "settings": set}, "ops", FieldManager, nil)
	g.Expect(err).NotTo(HaveOccurred())
	return objects
}

// The chart names its rights by hand, and this holds them to what the code reads and renders.
func TestTheChartGrantsWhatTheModuleNeedsAndManagesNothingElse(t *testing.T) {
	for _, set := range variants {
		g, p := NewWithT(t), prepared(t, set)
		held, needed := rightsIn(chartAlone(g, p.next.values)), p.passing
		for _, feed := range p.known.Feeds() {
			if needed.grant(clusterWide, feed.Kind.Group, feed.Kind.Plural, feed.Name, "list", "watch"); !feed.Kind.BuiltIn() {
				needed.grant(clusterWide, kinds.CRDs.Group, kinds.CRDs.Resource, feed.Kind.CRDName(), "list", "watch")
			}
		}
		manifests, err := p.renderable(t.Context(), nil)
		g.Expect(err).NotTo(HaveOccurred())
		rendered := map[object.Ref]bool{}
		for _, m := range manifests {
			rendered[object.RefOf(m.Unstructured)] = true
		}
		for _, m := range manifests {
			ref := object.VersionedRefOf(m.Unstructured)
			resource, _ := order.Lookup(ref.GroupKind())
			needed.grant(ref.Namespace, ref.Group, resource.Plural, "", "create")
			needed.grant(ref.Namespace, ref.Group, resource.Plural, ref.Name, "get", "patch", "delete")
			g.Expect(needed.grantDelegated(m.Unstructured, ref.Namespace, rendered)).To(Succeed())
		}
		for each := range needed {
			g.Expect(held.cover(each)).To(BeTrue(), "%s: lacks %v", set, each)
		}
		for each := range held {
			// The operator writes these itself, and not through its release.
			own := slices.Contains([]string{"secrets", "machinehealthchecks"}, cmp.Or(each.name, each.resource))
			if each.verb == "delete" && !own && !strings.HasSuffix(each.name, "-fleet") {
				g.Expect(needed).To(HaveKey(each), set)
			}
		}
	}
}

func TestTheChartsDefaultsAreTheSchemas(t *testing.T) {
	for _, set := range variants {
		g, given := NewWithT(t), prepared(t, set).next.values
		g.Expect(rightsIn(chartAlone(g, given))).To(Equal(rightsIn(chartAlone(g, settings.WithDefaults(given)))), set)
	}
}

func TestTheChartGrantsTheRightsToTheProvidersThatTheClusterHas(t *testing.T) {
	g := NewWithT(t)
	const infrastructure = "infrastructure." + kinds.CAPI
	set := prepared(t, autoscaled+"autoscaler.engine=CAPI,autoscaler.target.inCluster=true,provisioning.enabled=true").next.values
	objects, err := chart.RenderOperator(map[string]any{"image": "i", "settings": set}, "ops", FieldManager, []string{
		infrastructure + "/v1/RareMachineTemplate", infrastructure + "/v1/RareMachinePool", infrastructure + "/v1/RareClusterIdentity",
		"bootstrap." + kinds.CAPI + "/v1/RareConfigTemplate", "bootstrap." + kinds.CAPI + "/v1/RareConfig", "controlplane." + kinds.CAPI + "/v1/RareControlPlane",
	})
	g.Expect(err).NotTo(HaveOccurred())
	var rare []string
	for each := range rightsIn(objects) {
		if strings.HasPrefix(each.resource, "rare") {
			g.Expect(each.namespace).To(Equal("d8-cloud-instance-manager"))
			rare = append(rare, each.verb+" "+each.resource)
		}
	}
	g.Expect(rare).To(ConsistOf(
		"get rareconfigtemplates", "list rareconfigtemplates", "patch rareconfigtemplates", "get rarecontrolplanes",
		"get raremachinetemplates", "patch raremachinetemplates", "list raremachinetemplates", "watch raremachinetemplates",
		"get raremachinepools", "list raremachinepools", "watch raremachinepools",
	))
}

func TestRenderedOutputHasTheCleanUpJobOnlyForArgoCD(t *testing.T) {
	g := NewWithT(t)
	render := func(served ...string) []*unstructured.Unstructured {
		objects, err := chart.RenderOperator(map[string]any{"image": "i", "settings": prepared(t, "provisioning.enabled=true").next.values}, "ops", "Helm", served)
		g.Expect(err).NotTo(HaveOccurred())
		return objects
	}
	g.Expect(render()).NotTo(ContainElement(HaveField("GetName()", "node-manager-clean-up")))
	g.Expect(render("argoproj.io/v1alpha1/Application")).To(ContainElement(HaveField("GetKind()", "Job")))
}
