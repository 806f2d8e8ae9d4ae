package schemas_test

import (
	"fmt"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/test/rig"
)

// subject is a kind in one API version, whose fields are changed.
type subject struct {
	crd, version string
	// base is the object that each change starts from, with NAME and NAMESPACE to fill in.
	base string
}

func (s subject) String() string { return s.crd + "/" + s.version }

const (
	capiPools, mcmPools = "machinedeployments.cluster.x-k8s.io", "machinedeployments.machine.sapcloud.io"
	clusters, planes    = "clusters.cluster.x-k8s.io", "kubeadmcontrolplanes.controlplane.cluster.x-k8s.io"

	// With this pace old machines go at once, also where no new one can be made.
	pace = "{type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 2}}"
)

var subjects = []subject{
	{capiPools, "v1beta2", capiPool("rollout: {strategy: "+pace+"}", "apiGroup: %s")},
	{capiPools, "v1beta1", capiPool("strategy: "+pace, "apiVersion: %s/v1beta2")},
	{mcmPools, "v1alpha1", `
kind: MachineDeployment
spec:
  replicas: 2
  selector: {matchLabels: {pool: NAME}}
  strategy: ` + pace + `
  template: {metadata: {labels: {pool: NAME}}, spec: {class: {kind: MachineClass, name: first}}}`},
	{clusters, "v1beta2", cluster("classRef: {name: first}")},
	{clusters, "v1beta1", cluster("class: first")},
	{planes, "v1beta2", plane("{spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: first}}}")},
	{planes, "v1beta1", plane("{infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: SimMachineTemplate, name: first}}")},
}

func capiPool(strategy, group string) string {
	return `
kind: MachineDeployment
spec:
  clusterName: main
  replicas: 2
  selector: {matchLabels: {pool: NAME}}
  ` + strategy + `
  template:
    metadata: {labels: {pool: NAME}}
    spec:
      clusterName: main
      version: ` + rig.Version + `
      bootstrap: {configRef: {` + fmt.Sprintf(group, "bootstrap.cluster.x-k8s.io") + `, kind: SimConfigTemplate, name: first}}
      infrastructureRef: {` + fmt.Sprintf(group, "infrastructure.cluster.x-k8s.io") + `, kind: SimMachineTemplate, name: first}`
}

func cluster(class string) string {
	return `
kind: Cluster
spec:
  topology:
    ` + class + `
    version: ` + rig.Version + `
    controlPlane: {replicas: 3}
    workers:
      machineDeployments: [{name: web, class: first, replicas: 2}]
      machinePools: [{name: jobs, class: first, replicas: 2}]`
}

func plane(template string) string {
	return `
kind: KubeadmControlPlane
spec:
  replicas: 3
  version: ` + rig.Version + `
  machineTemplate: ` + template + `
  kubeadmConfigSpec: {preKubeadmCommands: [first]}`
}

// spareKinds are what a reference to a template can be changed to.
func spareKinds() (kinds []runtimeschema.GroupVersionKind) {
	for group, kind := range map[string]string{"infrastructure": "SimMachineTemplate", "bootstrap": "SimConfigTemplate"} {
		group += ".cluster.x-k8s.io"
		kinds = append(kinds, runtimeschema.GroupVersionKind{Group: group, Version: "v1beta2", Kind: "Spare" + kind},
			runtimeschema.GroupVersionKind{Group: "spare." + group, Version: "v1beta2", Kind: kind})
	}
	return kinds
}

// surroundings are the templates and classes that the subjects of a namespace refer to, as first and as spare.
func surroundings(namespace string) (manifests string) {
	template := func(apiVersion, kind, name string) {
		manifests += fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {template: {spec: {image: %[4]s}}}}\n---\n", apiVersion, kind, namespace, name)
	}
	for _, kind := range spareKinds() {
		template(kind.GroupVersion().String(), kind.Kind, "first")
	}
	for _, name := range []string{"first", "spare"} {
		for kind, group := range map[string]string{
			"SimMachineTemplate": "infrastructure", "SimMachinePoolTemplate": "infrastructure", "SimClusterTemplate": "infrastructure",
			"SimConfigTemplate": "bootstrap", "SimControlPlaneTemplate": "controlplane",
		} {
			template(group+".cluster.x-k8s.io/v1beta2", kind, name)
		}
	}
	return rig.Namespace(namespace) + manifests + class(namespace, "first", "spare") + class(namespace, "spare", "first")
}

// class has two classes of each kind of worker. The one named first has its own templates.
func class(namespace, own, other string) string {
	ref := func(group, kind, name string) string {
		return fmt.Sprintf("templateRef: {apiVersion: %s.cluster.x-k8s.io/v1beta2, kind: %sTemplate, name: %s}", group, kind, name)
	}
	workers := func(kind, more string) string {
		var classes []string
		for _, pair := range [][2]string{{"first", own}, {"spare", other}} {
			classes = append(classes, fmt.Sprintf("{class: %s, bootstrap: {%s}, infrastructure: {%s}%s}",
				pair[0], ref("bootstrap", "SimConfig", "first"), ref("infrastructure", kind, pair[1]), more))
		}
		return "[" + strings.Join(classes, ", ") + "]"
	}
	return fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {namespace: %s, name: %s}
spec:
  infrastructure: {%s}
  controlPlane: {%s, machineInfrastructure: {%s}}
  workers: {machineDeployments: %s, machinePools: %s}
  variables:
  - {name: size, required: false, schema: {openAPIV3Schema: {type: string}}}
  - {name: tier, required: false, schema: {openAPIV3Schema: {type: string}}}
  patches:
  - name: size
    enabledIf: "{{ if .size }}true{{ end }}"
    definitions:
    - selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: SimMachineTemplate, matchResources: {machineDeploymentClass: {names: ["*"]}}}
      jsonPatches: [{op: add, path: /spec/template/spec/size, valueFrom: {variable: size}}]
---
`, namespace, own, ref("infrastructure", "SimCluster", "first"), ref("controlplane", "SimControlPlane", "first"),
		ref("infrastructure", "SimMachine", "first"), workers("SimMachine", ", rollout: {strategy: "+pace+"}"),
		strings.ReplaceAll(workers("SimMachinePool", ""), "name: spare", "name: first"))
}
