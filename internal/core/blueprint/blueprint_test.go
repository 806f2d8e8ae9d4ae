package blueprint_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/nodemanager/node-manager/internal/core/blueprint"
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

func read(group string) blueprint.Group { return blueprint.ReadGroup(fixture.Parse(group)) }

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
			encoded, err := text.YAML(read(group).Pools()[0].Manifest("machines", layout.version).Object)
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
		for _, group := range []string{layout.group, fixture.With(layout.group, everything), fixture.With(layout.group, "spec: {nodeDrainTimeoutSecond: 0}")} {
			for _, pool := range read(group).Pools() {
				NewWithT(t).Expect(blueprint.ReadBuilt(pool.Manifest("machines", layout.version)).Differences(pool)).To(BeEmpty(), layout.file)
			}
		}
	}
}

func TestACopyOfAPoolIsNotOurs(t *testing.T) {
	pool := read(fixture.MCMGroup("web")).Pools()[0].Manifest("machines", "v1alpha1")
	NewWithT(t).Expect(blueprint.IsOurs(pool)).To(BeTrue())
	pool.SetName("copy")
	NewWithT(t).Expect(blueprint.IsOurs(pool)).To(BeFalse())
}

func TestEachGroupAndZoneHasAValidNameOfItsOwn(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		draw := func() blueprint.Pool {
			return blueprint.Pool{Group: rapid.StringMatching(`[ab](-?[ab]){0,20}`).Draw(t, "group"), Zone: rapid.StringMatching(`[abA_./é-]{0,3}(long){0,15}`).Draw(t, "zone")}
		}
		one, other := draw(), draw()
		if name := one.Name(); len(name) > 51 || len(validation.IsDNS1123Label(name)) > 0 {
			t.Fatalf("%q is not valid", name)
		}
		if (one.Name() == other.Name()) != (one.Group == other.Group && one.Zone == other.Zone) {
			t.Fatalf("%q and %q", one.Name(), other.Name())
		}
	})
	NewWithT(t).Expect(blueprint.Pool{Group: "a-b", Zone: "c"}.Name()).NotTo(Equal(blueprint.Pool{Group: "a", Zone: "b-c"}.Name()))
}

func TestAnInvalidGroupNamesItsField(t *testing.T) {
	cloud := func(patch string) string { return "spec: {cloudInstances: {" + patch + "}}" }
	node := func(patch string) string { return "spec: {nodeTemplate: {" + patch + "}}" }
	for patch, says := range map[string]string{
		"metadata: {name: a.b}":                                                         "metadata.name",
		"metadata: {name: " + strings.Repeat("a", 43) + "}":                             "metadata.name: has 43",
		"spec: {nodeDrainTimeoutSecond: -1}":                                            "spec.nodeDrainTimeoutSecond: want a count",
		cloud("zoneClass: {b: x}"):                                                      "spec.cloudInstances.zoneClass: a NodeGroup has no such key; the nearest is zoneClasses",
		cloud("minPerZone: null, minPerzone: 1"):                                        "minPerzone: a NodeGroup has no such key; the nearest is minPerZone",
		cloud("version: v1.34.1"):                                                       "the nearest is spec.cloudInstances.capi.version",
		cloud("standbyHolder: {zones: [a]}"):                                            "the nearest is spec.cloudInstances.zones",
		cloud("capi: {bootstrap: {nmae: x}}"):                                           "bootstrap.nmae: a NodeGroup has no such key; the nearest is name",
		"spec: {kubelte: {}}":                                                           "the nearest is kubelet",
		node("taints: [{key: a, effect: NoSchedule, vaule: b}]"):                        "taints[0].vaule",
		cloud("classReference: {kind: AWSInstanceClass}"):                               "classReference.kind: want MachineClass",
		cloud("classReference: {name: null}"):                                           "classReference.name: is missing",
		cloud("minPerZone: 4"):                                                          "minPerZone: 4 is above",
		cloud("maxPerZone: null"):                                                       "maxPerZone: is missing",
		cloud("maxSurgePerZone: 0"):                                                     "maxSurgePerZone",
		cloud("zones: [a, a]"):                                                          "zones[1]",
		cloud(`zones: [""]`):                                                            "zones[0]",
		cloud("zones: a"):                                                               "zones: want a list",
		cloud("zoneClasses: {c: x}"):                                                    `zoneClasses: "c" is not one`,
		cloud("capi: {clusterName: null}"):                                              "capi.clusterName: is missing",
		cloud("capi: {version: v1.34}"):                                                 "capi.version",
		cloud("capi: {bootstrap: null}"):                                                "capi.bootstrap: want either",
		cloud("capi: {bootstrap: {dataSecretName: s}}"):                                 "capi.bootstrap: want either",
		cloud("capi: {capacity: {cpu: many}}"):                                          "capacity.cpu",
		node("labels: {a: two words}"):                                                  "labels.a",
		node("labels: {node.deckhouse.io/group: other}"):                                "can only be",
		node("labels: {cluster.x-k8s.io/cluster-name: b}"):                              "belongs to the machine controller",
		node("taints: [{key: a, effect: Never}]"):                                       "taints[0].effect",
		node(`annotations: {node.machine.sapcloud.io/trigger-deletion-by-mcm: "true"}`): "belongs to the machine controller",
	} {
		NewWithT(t).Expect(read(fixture.With(fixture.CAPIGroup("web"), patch)).Problems).To(HaveExactElements(ContainSubstring(says)), patch)
	}
}

func TestWhatIsNotCarriedIsSaid(t *testing.T) {
	g := NewWithT(t)
	g.Expect(read(fixture.With(fixture.MCMGroup("web"), everything)).Gaps()).To(BeEmpty())
	g.Expect(read(fixture.With(fixture.CAPIGroup("web"), everything)).Gaps()).To(HaveExactElements(ContainSubstring("puts tier on the Machine"), ContainSubstring("example.com/note")))
	g.Expect(read(fixture.Cloud(fixture.MCMGroup("web"), "standby: 2, zoneClasses: null")).Gaps()).To(HaveExactElements(
		HavePrefix("spec.cloudInstances.standby:"), ContainSubstring("a, b have the same class")))
}

func TestADrainTimeoutAlwaysLeavesTimeToEvict(t *testing.T) {
	drain := func(group string, seconds int) (*int64, []string) {
		read := read(fixture.With(group, fmt.Sprint("spec: {nodeDrainTimeoutSecond: ", seconds, "}")))
		return read.Pools()[0].Drain, read.Gaps()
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
	NewWithT(t).Expect(read(group).Pools()[1].Capacity["labels"]).To(Equal("kubernetes.io/arch=arm64,node-role.kubernetes.io/web=,topology.kubernetes.io/zone=b"))
}
