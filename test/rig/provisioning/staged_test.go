package provisioning_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodemanager/node-manager/test/rig"
)

// The deadline is short, since a failure takes that long, and yet well above what a machine takes to boot.
const soak, deadline = 4 * time.Second, 40 * time.Second

var zones = []string{"a", "b", "c"}

// staged is a ready group with three zones, each of which has an image of its own.
func (s story) staged(prefix, engine string, patches ...string) *group {
	s.t.Helper()
	g := &group{story: s, name: prefix + "-" + engine, engine: engine}
	g.manifest = rig.Group(g.name, engines[engine], "small")
	g.edit(slices.Concat([]string{cloud("zones: [a, b, c]"), g.images("old", rig.None),
		fmt.Sprintf("spec: {rollout: {soak: %s, deadline: %s}}", soak, deadline)}, patches)...)
	g.Eventually(g.field("status.health")).Should(Equal("Healthy"))
	// Without the finalizers, a test that prunes a class would race the operator.
	g.Eventually(func() string { return g.get(g.oldClass("a"), "metadata.finalizers") }).Should(ContainSubstring("node-manager"))
	s.t.Cleanup(func() {
		g.ctx = context.Background()
		if s.t.Failed() {
			s.t.Log(g.kubectl("describe", "ng", g.name), g.verb("status").Stdout)
		}
		g.kubectl("delete", "ng", g.name, "--wait=false")
	})
	return g
}

// images makes one for each zone, and returns the patch that asks for them.
func (g *group) images(name string, fault rig.Fault) string {
	for _, zone := range zones {
		g.image(name+"-"+zone, fault)
	}
	return g.asking(name)
}

func (g *group) asking(name string) string {
	return cloud(fmt.Sprintf("zoneClasses: {a: %[1]s-a, b: %[1]s-b, c: %[1]s-c}", g.name+"-"+name))
}

func (g *group) oldClass(zone string) string {
	image := g.name + "-old-" + zone
	if g.engine == "mcm" {
		return strings.SplitN(rig.MachineClass(image), "---", 2)[1]
	}
	return rig.MachineTemplate(rig.MachineNamespace, image)
}

// get reads a path in the live object of a manifest. It costs less than kubectl does.
func (g *group) get(manifest, path string) string {
	encoded, _ := product.Get(g.ctx, manifest)
	return gjson.GetBytes(encoded, path).String()
}

func (g *group) field(path string) func() string {
	return func() string { return g.get(g.manifest, path) }
}

// phases has the group's phase, and then each zone's.
func (g *group) phases() string {
	var said []string
	for _, phase := range gjson.Parse(g.get(g.manifest, "[[status.rollout.phase],status.rollout.zones.#.phase].@flatten")).Array() {
		said = append(said, phase.Str)
	}
	return strings.Join(said, " ")
}

func (g *group) await(phases string) {
	g.t.Helper()
	g.Eventually(g.phases, 2*rig.Patience).Should(MatchRegexp("^" + phases))
}

// pools are by zone, and are all as they were at one moment.
func (g *group) pools() map[string]gjson.Result {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(map[string]schema.GroupVersion{"capi": rig.CAPI, "mcm": rig.MCM}[g.engine].WithKind("MachineDeploymentList"))
	g.Expect(product.Client.List(g.ctx, &list, client.MatchingLabels{"node-group": g.name})).To(Succeed())
	byZone := map[string]gjson.Result{}
	for _, pool := range list.Items {
		encoded, _ := pool.MarshalJSON()
		byZone[pool.GetAnnotations()["node-manager/zone"]] = gjson.ParseBytes(encoded)
	}
	return byZone
}

func (g *group) imageOf(pool gjson.Result) string {
	name := pool.Get("spec.template.spec.class.name").Str + pool.Get("spec.template.spec.infrastructureRef.name").Str
	return strings.Split(strings.TrimPrefix(name, g.name+"-"), "-")[0]
}

// templates has the image that each zone's pool asks for.
func (g *group) templates() string {
	pools := g.pools()
	return g.imageOf(pools["a"]) + " " + g.imageOf(pools["b"]) + " " + g.imageOf(pools["c"])
}

func (g *group) vms(name, zone string) []string {
	return product.Cloud.VMs(g.name + "-" + name + "-" + zone)
}

func (g *group) verb(name string, args ...string) rig.Result {
	return product.Run(g.ctx, slices.Concat([]string{"rollout", name, g.name}, args)...)
}

func (g *group) do(verb, says string, args ...string) {
	g.t.Helper()
	result := g.verb(verb, args...)
	g.Expect(result.Stdout, result.Err()).To(ContainSubstring(says))
}

// follow watches a good image go through the zones. It goes by the pools and the cloud, and not by the status.
func (g *group) follow() (order []string) {
	g.t.Helper()
	const image = "new"
	// lastUnproved is when each zone last lacked a ready VM of the image, or still had an old one.
	lastUnproved := map[string]time.Time{}
	g.Eventually(func() string {
		began, pools := time.Now(), g.pools()
		for _, zone := range slices.Sorted(maps.Keys(pools)) {
			if g.imageOf(pools[zone]) == image && !slices.Contains(order, zone) {
				for _, earlier := range order {
					g.Expect(time.Since(lastUnproved[earlier])).To(BeNumerically(">", soak), "zone %s has started beside %s", zone, earlier)
				}
				order = append(order, zone)
			}
			if wanted := pools[zone].Get("spec.replicas").Int(); wanted > 0 && len(g.vms(image, zone)) == 0 || len(g.vms("old", zone)) > 0 {
				lastUnproved[zone] = began
			}
		}
		return fmt.Sprint(len(order), g.phases())
	}, 3*rig.Patience).Should(Equal("3Done Done Done Done"))
	return order
}

// expectRevert wants a failure in that zone alone, with all its machines back and the cause on record.
func (g *group) expectRevert(zone, cause string, before map[string][]string) {
	g.t.Helper()
	g.Eventually(g.phases, 2*rig.Patience).Should(HavePrefix("Failed"))
	failed := g.pools()[zone]
	g.Expect(g.templates()).To(Equal("old old old"))
	g.Eventually(func() []string { return g.vms("old", zone) }).Should(HaveLen(int(failed.Get("spec.replicas").Int())))
	after := g.now()
	delete(before, failed.Get("metadata.name").Str)
	delete(after, failed.Get("metadata.name").Str)
	g.Expect(after).To(Equal(before))
	g.Expect(g.field("[status.health,status.reason]")()).To(Equal(`["Degraded","RolloutFailed"]`))
	g.Expect(g.field("status.rollout.message")()).To(MatchRegexp("in zone " + zone + ", .*machine " + g.name + ".*" + cause))
}
