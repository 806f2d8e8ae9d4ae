package nodegroup_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/test/fixture"
)

func read(group string) nodegroup.Group { return nodegroup.Read(fixture.Parse(group)) }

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
		cloud("capi: {bootstrap: {nane: x}}"):                                           "bootstrap.nane: a NodeGroup has no such key; the nearest is name",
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
		cloud("capi: {bootstrap: {kind: KubeadmConfig}}"):                               "bootstrap.kind: want a kind that ends in Template",
		"zoneClasses: {b: large}":                                                       "zoneClasses: a NodeGroup has no such key; the nearest is spec.cloudInstances.zoneClasses",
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

func TestOnlyAFaultThatHealthRestsOnMakesAGroupUnreadable(t *testing.T) {
	for patch, problem := range map[string]types.GomegaMatcher{
		"spec: {nodeType: Cloudy}":                       HavePrefix("spec.nodeType:"),
		"spec: {cloudInstances: {minPerZone: few}}":      HavePrefix("spec.cloudInstances.minPerZone:"),
		"spec: {cloudInstances: {zones: [1]}}":           HavePrefix("spec.cloudInstances.zones[0]:"),
		"spec: {staticInstances: {count: -1}}":           HavePrefix("spec.staticInstances.count:"),
		"status: {ready: all}":                           HavePrefix("status.ready:"),
		"spec: {cloudInstances: {maxSurgePerZone: few}}": BeEmpty(),
		"spec: {nodeTemplate: {labels: {a: 1}}}":         BeEmpty(),
	} {
		NewWithT(t).Expect(read(fixture.With(fixture.MCMGroup("web"), patch)).Problem).To(problem, patch)
	}
}

func TestDeckhousesKeysHoldNothing(t *testing.T) {
	group := read(fixture.With(fixture.MCMGroup("web"), "spec: {cloudInstances: {standby: 2}, kubelet: {maxPods: 50}}"))
	NewWithT(t).Expect(group.Valid()).To(BeTrue())
	NewWithT(t).Expect(group.Unread).To(ConsistOf("spec.cloudInstances.standby", "spec.kubelet"))
}
