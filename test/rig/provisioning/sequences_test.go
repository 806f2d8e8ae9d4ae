package provisioning_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

var (
	firstSeed = flag.Uint64("edits.seed", 1, "the seed of the first sequence of edits")
	sequences = flag.Uint64("edits.runs", 3, "how many sequences of edits to make on each engine")
)

// choices has, for each field of a group, edits that are valid after any others.
var choices = [][]string{
	{node("taints: null"), node("taints: []"), node("taints: [{key: a, effect: NoSchedule}]"), node("taints: [{key: b, value: c, effect: NoSchedule}, {key: a, effect: PreferNoSchedule}]")},
	{node("labels: null"), node("labels: {a: one}"), node("labels: {a: null, b: two}"), node("labels: {node.cluster.x-k8s.io/c: ''}")},
	{node("annotations: null"), node("annotations: {a: one}"), node("annotations: {a: null, b: two}")},
	{"spec: {nodeTemplate: null}"},
	{drain("null"), drain("0"), drain("5"), drain("600")},
	{cloud("maxSurgePerZone: null, maxUnavailablePerZone: null"), cloud("maxSurgePerZone: 0, maxUnavailablePerZone: 1"), cloud("maxSurgePerZone: 2")},
	{cloud("minPerZone: 0, maxPerZone: 1"), cloud("minPerZone: 1, maxPerZone: 1"), cloud("minPerZone: 1, maxPerZone: 4")},
	{cloud("classReference: {name: small}"), cloud("classReference: {name: large}"), cloud("zoneClasses: {a: huge}"), cloud("zoneClasses: null")},
}

var capiChoices = [][]string{
	{cloud("capi: {capacity: null}"), cloud(`capi: {capacity: {cpu: "4"}}`), cloud("capi: {capacity: {cpu: null, memory: 1Gi}}")},
	{cloud("capi: {version: v1.33.3}"), cloud("capi: {version: 1.33.4}")},
	{
		cloud("capi: {bootstrap: {kind: null, name: null, dataSecretName: join}}"),
		cloud("capi: {bootstrap: {kind: SimConfigTemplate, name: other, dataSecretName: null}}"),
	},
}

func node(patch string) string    { return "spec: {nodeTemplate: {" + patch + "}}" }
func drain(seconds string) string { return "spec: {nodeDrainTimeoutSecond: " + seconds + "}" }

func TestAnySequenceOfEditsEndsInThePoolOfTheLast(t *testing.T) {
	scenarios := map[string]scenario{"a taint that comes and goes": {both, func(s story, engine string) {
		endsAsIfNew(s.newGroup("taint", engine, cloud("zones: [a]")).ready(), choices[0][2], choices[0][0])
	}}}
	for seed := *firstSeed; seed < *firstSeed+*sequences; seed++ {
		scenarios[fmt.Sprint("seed ", seed)] = scenario{both, func(s story, engine string) {
			random, fields := rand.New(rand.NewPCG(seed, 0)), choices
			if engine == "capi" {
				fields = append(capiChoices, choices...)
			}
			edits := make([]string, 15)
			for i := range edits {
				field := fields[random.IntN(len(fields))]
				edits[i] = field[random.IntN(len(field))]
			}
			endsAsIfNew(s.newGroup(fmt.Sprint("seed", seed), engine, cloud("zones: [a]")).ready(), edits...)
		}}
	}
	newStory(t).allowTaints()
	onEngines(t, "Orphan", scenarios)
}

// endsAsIfNew compares the pool with that of a twin group, which is made from the last edit alone.
func endsAsIfNew(g *group, edits ...string) {
	for _, edit := range edits {
		g.t.Log(edit)
		g.edit(edit)
		// Each edit reaches the pool, but the next does not wait for its rollout.
		g.Eventually(func() map[string][]string { return g.plan(g.manifest) }).Should(BeEmpty(), edit)
	}
	twin := &group{story: g.story, name: "twin-" + g.name, engine: g.engine}
	twin.manifest = rig.With(g.manifest, "metadata: {name: "+twin.name+"}")
	twin.edit()
	// The count depends on the past by design, and so do the controllers' revisions and the record of rollouts.
	pool := func(of *group) string {
		const fields = `{metadata.labels,"spec":spec.{selector,strategy,rollout,template},metadata.annotations}`
		read := of.ready().readPool("a", fields)()
		read = regexp.MustCompile(`"[\w.-]+/(revision|digest)": "\w+"`).ReplaceAllString(read, `"$1": ""`)
		read = regexp.MustCompile(`,\s*"node-manager/rollout": ".*\}"`).ReplaceAllString(read, "")
		return regexp.MustCompile(of.name+`(-a-\w{8})?`).ReplaceAllString(read, "NAME")
	}
	g.Expect(pool(g)).To(MatchJSON(pool(twin)))
}
