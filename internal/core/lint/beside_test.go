package lint_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/lint"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

// beside is what stands beside the valid class in a repository. It has no mistake.
var beside = templates("boot", "BootTemplate", "cluster", "CloudClusterTemplate", "plane", "PlaneTemplate", "plane-machine", "CloudMachineTemplate",
	"worker-machine", "CloudMachineTemplate", "pool", "CloudPoolTemplate", "reboot", "RebootTemplate") + `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop, namespace: team}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}
  topology:
    classRef: {name: full}
    version: 1.34.1
    variables: [{name: proxy, value: {url: u, bypass: [a]}}]
    workers:
      machineDeployments:
      - {name: web, class: general, replicas: 2, variables: {overrides: [{name: size, value: large}]}}
      - {name: idle, class: spare}
      machinePools: [{name: jobs, class: general}]
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: old, namespace: team}
spec:
  topology:
    class: full
    version: v1.33.5
    variables: [{name: size, value: small}]
    workers: {machineDeployments: [{name: a, class: spare, nodeDrainTimeout: 1m, machineHealthCheck: {enable: false}}]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: extra
  namespace: team
  annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1", cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"}
spec:
  clusterName: shop
  selector: {matchLabels: {pool: extra}}
  template:
    metadata: {labels: {pool: extra}}
    spec: {infrastructureRef: {apiGroup: infra.example.com, kind: CloudMachineTemplate, name: worker-machine}}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata: {name: mcm, namespace: team}
spec:
  replicas: 7
  selector: {matchLabels: {pool: mcm}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}
  template: {metadata: {labels: {pool: mcm}}, spec: {class: {kind: MachineClass, name: tiny}}}
---
{apiVersion: machine.sapcloud.io/v1alpha1, kind: MachineClass, metadata: {name: tiny, namespace: team},
  nodeTemplate: {capacity: {cpu: 2, gpu: 0, memory: 4Gi}, instanceType: t, region: r, zone: z}}
---
{apiVersion: deckhouse.io/v1, kind: NodeGroup, metadata: {name: g}, spec: {nodeType: CloudEphemeral, cloudInstances: {minPerZone: 1, maxPerZone: 3, zones: [a, b],
  classReference: {apiGroup: infra.example.com, kind: CloudMachineTemplate, name: worker-machine}, capi: {clusterName: plain, version: v1.32.2, bootstrap: {dataSecretName: join}}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: plain, namespace: team}
spec: {controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: kcp}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: kcp, namespace: team}
spec: {version: v1.32.0, machineTemplate: {spec: {infrastructureRef: {apiGroup: infra.example.com, kind: CloudMachineTemplate, name: plane-machine}}}}
`

const machineCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cloudmachinetemplates.infra.example.com}
spec:
  group: infra.example.com
  names: {kind: CloudMachineTemplate}
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {template: {type: object, properties: {spec: {type: object, properties: {
        size: {type: string, maxLength: 14}, spot: {type: boolean, default: true}, tags: {type: array, items: {type: string}}, files: {type: array, items: {type: string}}}}}}}}}}
`

const (
	firstWorker  = `(name: worker-machine\}\nspec: \{template: \{spec: \{)spot: true, tags: \[\]`
	withoutUsers = `(?s)---\napiVersion: \S+\nkind: Cluster\n.*`
	extraSpec    = `(  clusterName: shop\n)`
	extraMachine = `(pool: extra\}\}\n    spec: \{)`
	groupZones   = `zones: \[a, b\]`
	bounds       = "metadata.annotations.cluster.x-k8s.io/cluster-api-autoscaler-node-group-"
	web          = "spec.topology.workers.machineDeployments[0]."
)

// mistakesBeside each edit the class and what is beside it, by pairs of a pattern and
// its replacement. A finding is "rule severity name path", or empty if there is none.
var mistakesBeside = []struct {
	finding, says string
	edits         []string
}{
	{"", "", []string{end, machineCRD}},
	{"", "", []string{withoutUsers, machineCRD}},
	{"cluster-spec error shop spec.clusterNetwork.pods.cidrBlocks[0]", "not a range", []string{`0/16`, `0`}},
	{"topology-version error shop spec.topology.version", "all three", []string{`version: 1.34.1`, `version: v1.34`}},
	{"topology-version error old spec.topology.version", "does not offer", []string{`version: v1.33.5`, `version: v1.33.4`}},
	{"topology-worker error shop " + web + "class", `did you mean "general"`, []string{`web, class: general`, `web, class: genral`}},
	{"topology-worker error shop " + web + "replicas", "autoscaler", []string{
		`Example.com/note: anything at all`,
		`cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1", cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "3"`,
	}},
	{"topology-worker error old " + web + "machineHealthCheck.enable", "neither", []string{`enable: false`, `enable: true`}},
	{"crd-schema error shop spec.topology.workers.machineDeployments[1]", "same key", []string{`name: idle`, `name: web`}},
	{"unknown-field error shop " + web + "replicsa", "did you mean replicas", []string{`replicas: 2`, `replicsa: 2`}},
	{"topology-variable error shop " + web + "variables.overrides[0].value", "failed rule", []string{`value: large`, `value: l`}},
	{"topology-variable error shop spec.topology.variables[0].value.uri", "no such field", []string{`url: u`, `uri: u`}},
	{"topology-variable error old spec.topology.variables[0].name", `did you mean "size"`, []string{`size, value: small`, `szie, value: small`}},
	{"topology-variable error shop spec.topology.variables", `requires variable "size"`, []string{`        default: secret-default\n`, ``}},
	{"", "", []string{`value: large`, `value: $${SIZE}`, end, machineCRD}},
	{"missing-reference warning shop spec.topology.classRef.name", "not in the input", []string{`classRef: \{name: full`, `classRef: {name: fall`}},
	{"missing-reference warning mcm spec.template.spec.class", "not in the input", []string{`name: tiny\}`, `name: teeny}`}},
	{"pool-selector error extra spec.selector", "does not match", []string{`matchLabels: \{pool: extra`, `matchLabels: {pool: other`}},
	{"pool-selector error mcm spec.selector", "no selector", []string{`selector: \{matchLabels: \{pool: mcm\}\}`, ``}},
	{"pool-spec error extra spec.template.spec.version", "semantic", []string{extraMachine, `${1}version: v1.34, `}},
	{"pool-spec error extra spec.template.spec.bootstrap", "neither", []string{extraMachine, `${1}clusterName: shop, bootstrap: {}, `}},
	{"pool-spec error extra spec.template.spec.clusterName", "differs", []string{extraMachine, `${1}clusterName: old, bootstrap: {dataSecretName: ""}, `}},
	{"pool-spec error extra spec.template.spec.taints[0].key", "reserved", []string{extraMachine, `${1}taints: [{key: node.kubernetes.io/a}], `}},
	{"pool-spec error extra spec.template.metadata.labels.a", "not a valid value", []string{`(\{labels: \{pool: extra)`, `$1, a: two words`}},
	{"pool-spec error extra spec.rollout.strategy.rollingUpdate.maxSurge", "could ever", []string{extraSpec, `$1  rollout: {strategy: {rollingUpdate: {maxSurge: 0}}}` + "\n"}},
	{"pool-spec error extra spec.remediation.maxInFlight", "neither", []string{extraSpec, `$1  remediation: {maxInFlight: "3"}` + "\n"}},
	{"pool-spec error extra spec.machineNaming.template", "random", []string{extraSpec, `$1  machineNaming: {template: a}` + "\n"}},
	{"unknown-field error extra metadata.lables", "no such field", []string{`  name: extra\n`, "$0  lables: {a: b}\n"}},
	{"pool-strategy error mcm spec.strategy.rollingUpdate", "set both", []string{`, maxUnavailable: 1`, ``}},
	{"unreadable error mcm spec.replicas", "a count", []string{`replicas: 7`, `replicas: many`}},
	{"crossed-bounds error g spec.cloudInstances.minPerZone", "above the maximum", []string{`minPerZone: 1`, `minPerZone: 4`}},
	{"crossed-bounds error extra metadata.annotations.cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size", "above", []string{`"5"`, `"0"`}},
	{"group-key error g spec.cloudInstances.zoneClass", "nearest is zoneClasses", []string{groupZones, `$0, zoneClass: {b: x}`}},
	{"group-key error g spec.cloudInstances.colour", "nearest is", []string{groupZones, `$0, colour: red`}},
	{"group-key error g spec.zones", "nearest is spec.cloudInstances.zones", []string{`nodeType: CloudEphemeral`, `$0, zones: [c]`}},
	{"", "", []string{`nodeType: CloudEphemeral`, `$0, kubelet: {maxPods: 50}`}},
	{"group-key warning g spec.colour", "nearest is", []string{`nodeType: CloudEphemeral`, `nodeType: Static, colour: red`}},
	{"", "", []string{`classReference: \{.*`, `classReference: {kind: AWSInstanceClass, name: any}}}}`}},
	{"group-spec error g spec.cloudInstances.capi.version", "want one such as", []string{`v1.32.2`, `v1.32`}},
	{"group-spec error g spec.cloudInstances.capi.bootstrap", "want either", []string{`, bootstrap: \{dataSecretName: join\}`, ``}},
	{"group-spec error g spec.cloudInstances.capi.clusterName", "is missing", []string{`clusterName: plain, `, ``}},
	{"group-spec error g spec.cloudInstances.maxSurgePerZone", "could ever", []string{groupZones, `$0, maxSurgePerZone: 0`}},
	{"group-spec error g spec.cloudInstances.zones[1]", "twice", []string{groupZones, `zones: [a, a]`}},
	{"group-spec error g.eu metadata.name", "dots", []string{`name: g\}`, `name: g.eu}`}},
	{"version-skew error g spec.cloudInstances.capi.version", "newer than the control plane's v1.32.0", []string{`v1.32.2`, `v1.33.0`}},
	{"version-skew error g spec.cloudInstances.capi.version", "more than 3 minor", []string{`v1.32.2`, `v1.28.9`}},
	{"version-skew error extra spec.template.spec.version", "newer than", []string{extraMachine, `${1}version: v1.35.0, `}},
	{"missing-reference warning g spec.cloudInstances.zoneClasses.b", "not in the input", []string{groupZones, `$0, zoneClasses: {b: absent}`}},
	{"missing-reference warning kcp spec.machineTemplate.spec.infrastructureRef", "not in the input", []string{`name: plane-machine\}\}\}\}`, `name: absent}}}}`}},
	{"autoscaler-bounds warning extra " + bounds + "maxsize", "did you mean .*max-size", []string{`max-size`, `maxsize`}},
	{"autoscaler-bounds error extra " + bounds + "max-size", "not a count", []string{`"5"`, `five`}},
	{"invalid-metadata error extra " + bounds + "max-size", "put it in quotes", []string{`"5"`, `5`}},
	{"autoscaler-bounds warning extra metadata.annotations", "only one", []string{`, cluster.x-k8s.io/\S+max-size: "5"`, ``}},
	{"autoscaler-bounds warning extra spec.template." + bounds + "min-size", "move it", []string{
		`  annotations: \{cluster.x-k8s.io/cluster-api-auto.*\n`, ``, `\{labels: \{pool: extra\}`, `$0, annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1"}`,
	}},
	{"autoscaled-replicas warning extra spec.replicas", "undo", []string{extraSpec, "$1  replicas: 2\n"}},
	{"", "", []string{extraSpec, "$1  replicas: 2\n", `  name: extra\n`, "$0  uid: from-a-cluster\n"}},
	{"class-node-template warning tiny nodeTemplate", "v0.63.1", []string{`,\n  nodeTemplate: .*`, `}`}},
	{"class-node-template error tiny nodeTemplate", "lacks capacity.gpu", []string{`gpu: 0, `, ``}},
	{"unknown-field error worker-machine spec.template.spec.sopt", "the CRD has no such field", []string{firstWorker, `${1}sopt: true, tags: []`, end, machineCRD}},

	{"patch-path warning full " + sizing + "jsonPatches[1].path", "for Cluster team/shop, replace .* unless its CRD has a default", []string{firstWorker, `${1}tags: []`}},
	{"", "", []string{firstWorker, `${1}tags: []`, end, machineCRD}},
	{"patch-path error full " + sizing + "jsonPatches[2].path", "would stop the Cluster", []string{firstWorker, `${1}spot: true`, end, machineCRD}},
	{"patch-path error full " + sizing + "jsonPatches[2].path", "on the variables' defaults", []string{firstWorker, `${1}spot: true`, withoutUsers, machineCRD}},
	{"", "", []string{firstWorker, `${1}spot: true`, `  patches:\n`, "  patches:\n  - {name: ext, external: {generatePatchesExtension: g}}\n", end, machineCRD}},
	{"patch-value error full spec.patches[1].definitions[0].jsonPatches[0].valueFrom", "for Cluster team/shop, .*invalid YAML", []string{`secret-body`, `[secret-body`}},
	{"patch-value error full " + sizing + "jsonPatches[2].valueFrom", `for Cluster team/old, variable "proxy.url" is not set`, []string{`builtin.cluster.name`, `proxy.url`}},
	{"patch-value warning full spec.patches[1].definitions[0].jsonPatches[0].valueFrom", "on the variables' defaults.*invalid YAML",
		[]string{`secret-body`, `[secret-body`, `  enabledIf: .*`, `  description: always`, `machinePools: \[\{name: jobs.*`, ``}},
	{"patch-lost warning full " + sizing + "jsonPatches[1].path", "drops", []string{`op: replace, path: /spec/template/spec/spot, value: false`, `op: remove, path: /spec/template/spec`, `.*tags/0.*\n`, ``}},
	{"patch-value warning full " + sizing + "jsonPatches[2].valueFrom", "is not set", []string{`builtin.cluster.name`, `proxy.url`, withoutUsers, ``}},
	{"patch-result error full " + sizing + "jsonPatches[0]", "for Cluster team/shop, the CRD refuses spec.template.spec.size", []string{`value: large`, `value: far-too-large-a-size`, end, machineCRD}},
	{"", "", []string{`        default: secret-default\n`, ``, withoutUsers, strings.Replace(machineCRD, "maxLength: 14", "enum: [big]", 1)}},
}

func TestEachMistakeBesideAClassGivesJustItsFinding(t *testing.T) {
	clean := valid(t, "v1beta2") + beside
	NewWithT(t).Expect(check(t, clean)).To(BeEmpty())
	for _, m := range mistakesBeside {
		t.Run(m.finding, func(t *testing.T) {
			manifests := clean
			for i := 0; i < len(m.edits); i += 2 {
				manifests = edit(t, manifests, m.edits[i], m.edits[i+1])
			}
			var findings, messages []string
			for _, f := range check(t, manifests) {
				findings, messages = append(findings, fmt.Sprint(f.Rule, " ", f.Severity, " ", f.Name, " ", f.Path)), append(messages, f.Message)
			}
			NewWithT(t).Expect(strings.Join(findings, "; ")).To(Equal(m.finding), "after %.40q: %s", m.edits, messages)
			NewWithT(t).Expect(strings.Join(messages, "; ")).To(MatchRegexp(m.says))
		})
	}
}

func TestWhatOnlyAnOlderReleaseAcceptsIsAWarningInTheOlderVersion(t *testing.T) {
	for version, severity := range map[string]lint.Severity{"v1beta1": lint.Warning, "v1beta2": lint.Error} {
		findings := check(t, edit(t, valid(t, version), `builtin.cluster.name`, `builtin.cluster.network.ipFamily`))
		NewWithT(t).Expect(findings).To(HaveExactElements(HaveField("Severity", severity)))
	}
}

func TestAPlaceholderBesideAClassIsNeverAnError(t *testing.T) {
	set, err := input.Parse(input.File{Data: []byte(valid(t, "v1beta2") + beside + machineCRD)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, obj := range set.Objects[1 : len(set.Objects)-1] {
		eachValue(obj.Object["spec"], func(replace func(any) (undo func())) {
			defer replace("${VALUE}")()
			for _, finding := range lint.Check(lint.Input{Objects: set.Objects, MachineNamespace: "team"}).Findings {
				NewWithT(t).Expect(finding.Severity).To(Equal(lint.Warning), "%s %s: %s\nin %v", finding.Rule, finding.Path, finding.Message, obj.Object["spec"])
			}
		})
	}
}
