package engine_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/test/fixture"
)

var update = flag.Bool("update", false, "write the golden files; a change to a name or a template there replaces users' machines")

const everything = `
spec:
  nodeDrainTimeoutSecond: 600
  cloudInstances: {zones: [PROD_AZ_1], zoneClasses: null, maxSurgePerZone: 2, maxUnavailablePerZone: 1}
  nodeTemplate:
    labels: {tier: web, node.cluster.x-k8s.io/disk: ssd}
    annotations: {example.com/note: any text}
    taints: [{key: dedicated, value: web, effect: NoSchedule}, {key: spot, effect: NoExecute}]`

func read(group string) nodegroup.Group { return nodegroup.Read(fixture.Parse(group)) }

func pools(group string) []fleet.PoolSpec { return engine.Pools(read(group)) }

func gaps(group string) []string { return engine.Of(read(group).API()).Gaps(read(group)) }

func manifest(pool fleet.PoolSpec, version string) *unstructured.Unstructured {
	return engine.Of(pool.API).Manifest(pool, "machines", version)
}

var layouts = []struct{ file, version, group string }{
	{"mcm", "v1alpha1", fixture.MCMGroup("web")},
	{"capi-v1beta1", "v1beta1", fixture.CAPIGroup("web")},
	{"capi-v1beta2", "v1beta2", fixture.CAPIGroup("web")},
}

func TestNamesAndTemplatesArePinned(t *testing.T) {
	g := NewWithT(t)
	for _, layout := range layouts {
		var made string
		for _, group := range []string{fixture.Cloud(layout.group, "zones: null, zoneClasses: null"), fixture.With(layout.group, everything)} {
			// Pools that were made without repair must keep their digests.
			pool := pools(group)[0]
			pool.Repair = fleet.Repair{}
			encoded, err := text.YAML(manifest(pool, layout.version).Object)
			g.Expect(err).NotTo(HaveOccurred())
			made += "---\n" + string(encoded)
		}
		file := "testdata/" + layout.file + ".yaml"
		if *update {
			g.Expect(os.WriteFile(file, []byte(made), 0o600)).To(Succeed())
		}
		g.Expect(os.ReadFile(file)).To(BeEquivalentTo(made))
	}
}

func TestAPoolReadsBackAsItWasWritten(t *testing.T) {
	for _, layout := range layouts {
		for _, group := range []string{layout.group, fixture.With(layout.group, everything), fixture.With(layout.group, "spec: {nodeDrainTimeoutSecond: 0}"),
			fixture.With(layout.group, "spec: {repair: {after: 90s}, cloudInstances: {maxSurgePerZone: 10%}}"), fixture.With(layout.group, "spec: {repair: {enabled: false}}")} {
			for _, pool := range pools(fixture.Cloud(group, "namespace: machines")) {
				live := engine.Of(pool.API).ReadPool(manifest(pool, layout.version)).Provisioned
				NewWithT(t).Expect(live.PoolSpec).To(Equal(pool), layout.file)
				NewWithT(t).Expect(live.Records(pool) && live.Selects).To(BeTrue(), layout.file)
			}
		}
	}
}

func TestACopyOfAPoolIsNotOurs(t *testing.T) {
	pool := manifest(pools(fixture.MCMGroup("web"))[0], "v1alpha1")
	NewWithT(t).Expect(mcm.ReadPool(pool).Provisioned).NotTo(BeNil())
	pool.SetName("copy")
	NewWithT(t).Expect(mcm.ReadPool(pool).Provisioned).To(BeNil())
}

func TestWhatIsNotCarriedIsSaid(t *testing.T) {
	g := NewWithT(t)
	g.Expect(gaps(fixture.With(fixture.MCMGroup("web"), everything))).To(BeEmpty())
	g.Expect(gaps(fixture.With(fixture.CAPIGroup("web"), everything))).To(HaveExactElements(ContainSubstring("puts tier on the Machine"), ContainSubstring("example.com/note")))
	g.Expect(gaps(fixture.Cloud(fixture.MCMGroup("web"), "zoneClasses: null"))).To(HaveExactElements(
		ContainSubstring("a, b have the same class")))
}

func TestADrainTimeoutAlwaysLeavesTimeToEvict(t *testing.T) {
	drain := func(group string, seconds int) (*int64, []string) {
		group = fixture.With(group, fmt.Sprint("spec: {nodeDrainTimeoutSecond: ", seconds, "}"))
		return pools(group)[0].Drain, gaps(group)
	}
	g, mcm, capi := NewWithT(t), fixture.MCMGroup("web"), fixture.CAPIGroup("web")
	g.Expect(drain(mcm, 0)).To(BeNil())
	g.Expect(drain(capi, 0)).To(BeNil())
	g.Expect(drain(mcm, 20)).To(HaveValue(BeEquivalentTo(20)))
	g.Expect(drain(capi, 5)).To(HaveValue(BeEquivalentTo(5)))
	raised, warnings := drain(mcm, 19)
	g.Expect([]any{*raised, warnings}).To(HaveExactElements(BeEquivalentTo(20), ConsistOf(ContainSubstring("it gets 20"))))
}

func TestAnEmptyPoolTellsTheAutoscalerItsZoneAndArchitecture(t *testing.T) {
	group := fixture.With(fixture.CAPIGroup("web"), "spec: {nodeTemplate: {labels: {kubernetes.io/arch: arm64, tier: web}}}")
	NewWithT(t).Expect(pools(group)[1].Capacity["labels"]).To(Equal("kubernetes.io/arch=arm64,node-role.kubernetes.io/web=,topology.kubernetes.io/zone=b"))
}

func TestWhichChangesOfATemplateReplaceMachines(t *testing.T) {
	class := object.LocalRef{APIGroup: "example.com", Kind: "Class", Name: "small"}
	before := fleet.Template{Class: class, Version: "v1.34.1"}
	for name, test := range map[string]struct {
		edit      func(*fleet.Template)
		capi, mcm int
	}{
		"nothing":               {func(*fleet.Template) {}, 0, 0},
		"the class's name":      {func(t *fleet.Template) { t.Class.Name = "large" }, 1, 1},
		"the class's API group": {func(t *fleet.Template) { t.Class.APIGroup = "example.org" }, 1, 1},
		"the class's kind":      {func(t *fleet.Template) { t.Class.Kind = "Other" }, 1, 0},
		"the version":           {func(t *fleet.Template) { t.Version = "v1.34.2" }, 1, 0},
		"the version's v":       {func(t *fleet.Template) { t.Version = "1.34.1" }, 0, 0},
		"the bootstrap Secret":  {func(t *fleet.Template) { t.Bootstrap.DataSecretName = "join" }, 1, 0},
		"the failure domain":    {func(t *fleet.Template) { t.FailureDomain = "b" }, 1, 0},
	} {
		after := before
		test.edit(&after)
		NewWithT(t).Expect(engine.Of(kinds.CAPI).Replacing(before, after)).To(HaveLen(test.capi), name)
		NewWithT(t).Expect(engine.Of(kinds.MCM).Replacing(before, after)).To(HaveLen(test.mcm), name)
	}
}
