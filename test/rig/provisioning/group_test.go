package provisioning_test

import (
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/rig"
)

// group is one NodeGroup in a test, as it was last applied.
type group struct {
	story
	name, engine, manifest string
}

// newGroup applies one with 1 to 3 machines in zones a and b, after the patches. It does not wait.
func (s story) newGroup(prefix, engine string, patches ...string) *group {
	s.t.Helper()
	g := &group{story: s, name: prefix + "-" + engine, engine: engine}
	g.manifest = rig.Group(g.name, engines[engine], "small")
	g.edit(patches...)
	return g
}

func (g *group) edit(patches ...string) {
	g.t.Helper()
	for _, patch := range patches {
		g.manifest = rig.With(g.manifest, patch)
	}
	// Server-side apply turns a map that it has emptied into null, which the API server then refuses.
	if strings.Contains(g.manifest, "nodeTemplate: {}") {
		g.manifest = rig.With(g.manifest, "spec: {nodeTemplate: null}")
	}
	g.apply(g.manifest)
}

func (g *group) ready() *group {
	g.t.Helper()
	g.awaitReady(g.name)
	return g
}

// read returns a function that reads a path in the live group.
func (g *group) read(path string) func() string {
	return func() string { return gjson.Get(g.kubectl("get", "ng", g.name, "-o", "json"), path).String() }
}

func (g *group) readPool(zone, path string) func() string {
	return func() string { return gjson.Get(g.kubectl("get", g.pool(g.name, zone), "-o", "json"), path).String() }
}

// patchPool edits the pool in zone a by hand.
func (g *group) patchPool(patch string) {
	g.t.Helper()
	g.kubectl("patch", g.pool(g.name, "a"), "--type=merge", "-p", patch)
}

// scale sets the count of the pool in zone a.
func (g *group) scale(replicas int) {
	g.t.Helper()
	g.patchPool(`{"spec": {"replicas": ` + strconv.Itoa(replicas) + `}}`)
	g.Eventually(g.readPool("a", "status.readyReplicas")).Should(Equal(strconv.Itoa(replicas)))
	g.ready()
}

func (g *group) now() map[string][]string { return g.machines(g.name) }

// keeps expects these machines, and that none of them is on its way out.
func (g *group) keeps(machines map[string][]string) {
	g.t.Helper()
	g.Consistently(g.now).Should(Equal(machines))
	for _, names := range machines {
		kind := "machines." + map[string]string{"capi": rig.CAPI.Group, "mcm": rig.MCM.Group}[g.engine]
		g.Expect(g.kubectl(append([]string{"get", kind, "-o", "json"}, names...)...)).NotTo(ContainSubstring("deletionTimestamp"))
	}
}

// image makes a class of the group's own on both engines, so that a fault reaches no other test.
func (g *group) image(suffix string, fault rig.Fault) string {
	g.t.Helper()
	image := g.name + "-" + suffix
	product.Cloud.Set(image, fault)
	g.apply("---\n" + rig.MachineClass(image) + rig.MachineTemplate(rig.MachineNamespace, image))
	return image
}

// onEngines runs each scenario beside the others, on each of its engines, under one operator.
func onEngines(t *testing.T, policy string, scenarios map[string]scenario) {
	s := newStory(t)
	s.operate(policy)
	s.clearAfterwards()
	for name, scenario := range scenarios {
		for _, engine := range scenario.engines {
			t.Run(name+"/"+engine, func(t *testing.T) {
				t.Parallel()
				scenario.play(newStory(t), engine)
			})
		}
	}
}

type scenario struct {
	engines []string
	play    func(s story, engine string)
}

var both, onlyCAPI, onlyMCM = []string{"capi", "mcm"}, []string{"capi"}, []string{"mcm"}
