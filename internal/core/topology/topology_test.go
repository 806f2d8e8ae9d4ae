package topology_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/topology"
	"github.com/nodemanager/node-manager/test/fixture"
)

var definition = capi.ReadClass(fixture.Parse(fixture.Object(fixture.V1beta2, "ClusterClass", "a", "shop", `
spec:
  workers:
    machineDeployments:
    - {class: big-linux, infrastructure: {templateRef: {apiVersion: example.com/v1, kind: VMTemplate, name: vm}}}
  variables: [{name: size, schema: {openAPIV3Schema: {type: string, default: small}}}]
  patches:
  - name: size
    enabledIf: '{{ ne .size "none" }}'
    definitions:
    - selector: {apiVersion: example.com/v1, kind: VMTemplate, matchResources: {machineDeploymentClass: {names: ["*-linux"]}}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/size, valueFrom: {template: "{{ .size }}-{{ .builtin.machineDeployment.version }}"}}`)))

func TestAWorkerGetsItsOverrideElseTheClustersValueElseTheDefault(t *testing.T) {
	template := fixture.Parse(fixture.Object("example.com/v1", "VMTemplate", "a", "vm", "spec: {template: {spec: {size: own}}}"))
	for want, given := range map[string][2]string{
		"small-v1.34.1": {"[]", "[]"},
		"large-v1.34.1": {"[{name: size, value: large}]", "[]"},
		"huge-v1.34.1":  {"[{name: size, value: large}]", "[{name: size, value: huge}]"},
		"own":           {"[{name: size, value: none}]", "[]"},
	} {
		cluster, _ := capi.ReadClusterSpec(fixture.Parse(fixture.Object(fixture.V1beta2, "Cluster", "a", "prod", `
spec:
  topology:
    version: 1.34.1
    variables: `+given[0]+`
    workers: {machineDeployments: [{class: big-linux, name: web, variables: {overrides: `+given[1]+`}}]}`)))
		patched := topology.Patch(definition, cluster, topology.Parts(definition, cluster)[0], template)
		NewWithT(t).Expect(object.Text(patched.Object, "spec", "template", "spec", "size")).To(Equal(want))
	}
}

func TestWhatClusterAPIDropsOfAPatch(t *testing.T) {
	g := NewWithT(t)
	g.Expect(topology.Lost("/spec/template/spec/replicas", false)).To(BeFalse())
	g.Expect(topology.Lost("/spec/template/spec/replicas", true)).To(BeTrue())
	g.Expect(topology.Lost("/spec/other", false)).To(BeTrue())
}
