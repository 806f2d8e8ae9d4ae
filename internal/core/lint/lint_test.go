package lint_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/lint"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

var versions = []string{"v1beta1", "v1beta2"}

func valid(t testing.TB, version string) string {
	t.Helper()
	data, err := os.ReadFile("../../../testdata/classes/valid." + version + ".yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func check(t *testing.T, manifests string) []lint.Finding {
	t.Helper()
	set, err := input.ParseRepository(input.File{Name: "class.yaml", Data: []byte(manifests)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	findings := lint.Check(lint.Input{Objects: set.Objects, Files: set.Files, MachineNamespace: "team"}).Findings
	return findings
}

// edit replaces the first match of a regular expression, which must have one.
func edit(t *testing.T, class, pattern, replacement string) string {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	match := expression.FindStringSubmatchIndex(class)
	NewWithT(t).Expect(match).NotTo(BeNil(), "no match for %s", pattern)
	return class[:match[0]] + string(expression.ExpandString(nil, replacement, class, match)) + class[match[1]:]
}

const (
	general    = "spec.workers.machineDeployments[0]."
	sizing     = "spec.patches[0].definitions[0]."
	proxyBody  = "spec.patches[1].definitions[0].jsonPatches[0].valueFrom.template"
	bypassRule = "spec.variables[1].schema.openAPIV3Schema.properties.bypass.x-kubernetes-validations[0].rule"
	end        = `\z`
)

// mistakes each break the valid class in one way. Where the versions differ, a
// field holds "v1beta1's § v1beta2's".
var mistakes = []struct{ rule, pattern, replacement, path, says string }{
	{"unreadable", `minReadySeconds: 15`, `minReadySeconds: soon`, general + "minReadySeconds", `"soon" has the wrong type`},
	{"unreadable", `1h30m|5400`, `2d`, general + "nodeDrainTimeout § " + general + "deletion.nodeDrainTimeoutSeconds", "duration § count"},
	{"unreadable", `(?s)  variables:.*  patches:`, "  variables: none\n  patches:", "spec.variables", "a list"},
	{"unreadable", `x-k8s.io/v1beta.`, `x-k8s.io/v1alpha4`, "apiVersion", "not supported"},
	{"unknown-field", `enabledIf`, `enableIf`, "spec.patches[1].enableIf", "did you mean enabledIf?"},
	{"unknown-field", `  variables:`, `  variabels:`, "spec.variabels", "did you mean variables?"},
	{"unknown-field", `url: \{type`, `url: {tpye`, "spec.variables[1].schema.openAPIV3Schema.properties.url.tpye", "did you mean type?"},
	{"unknown-field", `\w+(: \{apiVersion: plane)`, `templateRef$1 § ref$1`, "spec.controlPlane.templateRef § spec.controlPlane.ref", "mean ref? § mean templateRef?"},
	{"unknown-field", `(?m)^      \w*[hH]ealthCheck:`, `      healthCheck: §       machineHealthCheck:`, general + "healthCheck § " + general + "machineHealthCheck", "mean machineHealthCheck? § mean healthCheck?"},
	{"unknown-field", `(?m)^ +(maxUnhealthy: 40%|maxInFlight: 3)`, `        unhealthyLessThanOrEqualTo: 1 §           maxUnhealthy: 1`, general + "machineHealthCheck.unhealthyLessThanOrEqualTo § " + general + "healthCheck.remediation.maxUnhealthy", "mean maxUnhealthy? § mean triggerIf.unhealthyLessThanOrEqualTo?"},
	{"invalid-choice", `Oldest`, `Eldest`, general + "strategy.rollingUpdate.deletePolicy § " + general + "deletion.order", "Random, Newest, Oldest"},
	{"invalid-choice", `op: replace`, `op: move`, sizing + "jsonPatches[1].op", "add, replace, remove"},
	{"invalid-choice", `\[1-3\]`, `1-3`, general + "machineHealthCheck.unhealthyRange § " + general + "healthCheck.remediation.triggerIf.unhealthyInRange", "should match"},
	{"template-ref", `kind: PlaneTemplate`, `kind: Plane`, "spec.controlPlane.ref.kind § spec.controlPlane.templateRef.kind", "ends in Template"},
	{"template-ref", `, name: worker-machine`, ``, general + "template.infrastructure.ref.name § " + general + "infrastructure.templateRef.name", "missing"},
	{"template-ref", `apiVersion: infra.example.com/v1, kind: Reboot`, `apiVersion: a/b/c, kind: Reboot`, general + "machineHealthCheck.remediationTemplate.apiVersion § " + general + "healthCheck.remediation.templateRef.apiVersion", "group/version"},
	{"template-ref § unknown-field", `name: plane\}`, `name: plane, namespace: other}`, "spec.controlPlane.ref.namespace § spec.controlPlane.templateRef.namespace", "remove"},
	{"worker-class-name", `class: spare`, `class: general`, "spec.workers.machineDeployments[1].class", `another MachineDeployment class is named "general"`},
	{"int-or-percent", `maxInFlight: 3`, `maxInFlight: "3"`, general + "strategy.remediation.maxInFlight § " + general + "healthCheck.remediation.maxInFlight", "neither"},
	{"stuck-rollout", `maxSurge: 2`, `maxSurge: 0`, general + "strategy.rollingUpdate.maxSurge § " + general + "rollout.strategy.rollingUpdate.maxSurge", "both 0"},
	{"startup-timeout", `15m|900`, `29s § 29`, general + "machineHealthCheck.nodeStartupTimeout § " + general + "healthCheck.checks.nodeStartupTimeoutSeconds", "at least 30"},
	{"control-plane-health-check", `(?s)    machineInfrastructure:\n[^\n]*\n(.*)          controlPlane: true\n`, `$1`, "spec.controlPlane.machineHealthCheck § spec.controlPlane.healthCheck", "no machineInfrastructure"},
	{"naming-template", `machineDeployment.topologyName`, `machinePool.topologyName`, general + "namingStrategy.template § " + general + "naming.template", "does not render"},
	{"naming-template", `-infra-`, `_Infra_`, "spec.infrastructureNamingStrategy.template § spec.infrastructure.naming.template", "cannot be an object's name"},
	{"invalid-metadata", `tier: general`, `tier: two words`, general + "template.metadata.labels.tier § " + general + "metadata.labels.tier", "not a valid value"},
	{"invalid-taint", `NoSchedule`, `Never`, general + "taints[0].effect", "NoExecute"},
	{"variable-name", `  patches:`, "  - {name: size, required: false, schema: {openAPIV3Schema: {type: string}}}\n  patches:", "spec.variables[2].name", `another variable is named "size"`},
	{"variable-name", `  patches:`, "  - {name: a.b, required: false, schema: {openAPIV3Schema: {type: string}}}\n  patches:", "spec.variables[2].name", "has a dot"},
	{"variable-name", `  patches:`, "  - {name: builtin, required: false, schema: {openAPIV3Schema: {type: string}}}\n  patches:", "spec.variables[2].name", "reserved"},
	{"variable-schema", `default: secret-default`, `default: 5`, "spec.variables[0].schema.openAPIV3Schema.default", "must be of type string"},
	{"variable-schema", `default: secret-default`, `default: x`, "spec.variables[0].schema.openAPIV3Schema.default", "failed rule"},
	{"variable-schema", `self.size\(\) > 2`, `self.nope() > 2`, "spec.variables[0].schema.openAPIV3Schema.x-kubernetes-validations[0].rule", "undeclared reference"},
	{"variable-schema", `array, items: \{type: string\}`, `array`, "spec.variables[1].schema.openAPIV3Schema.properties.bypass.items", "must be specified"},
	{"variable-schema", `url: \{type: string`, `url: {type: text`, "spec.variables[1].schema.openAPIV3Schema.properties.url.type", "not allowed"},
	{"patch-name", `name: proxying`, `name: sizing`, "spec.patches[1].name", `another patch is named "sizing"`},
	{"patch-name", `name: proxying`, `name: inline`, "spec.patches[1].name", "reserved"},
	{"patch-source", end, "  - name: empty\n", "spec.patches[2].definitions", "neither"},
	{"patch-source", end, "  - {name: idle, external: {discoverVariablesExtension: d}}\n", "spec.patches[2].external", "no extension"},
	{"patch-source", `name: sizing`, "name: sizing\n    external: {generateExtension: g} § name: sizing\n    external: {generatePatchesExtension: g}", "spec.patches[0].external", "both"},
	{"template-syntax", `true\{\{ end \}\}`, `true`, "spec.patches[1].enabledIf", "unexpected EOF"},
	{"template-syntax", `\| quote`, `| env`, proxyBody, `function "env" not defined`},
	{"template-syntax", `secret-body`, `$${BODY} {{ end }}`, proxyBody, "unexpected {{end}}"},
	{"patch-selector", `        kind: BootTemplate`, `        kind: CloudMachineTemplate`, "spec.patches[1].definitions[0].selector.matchResources.machinePoolClass.names[0]", "select one that it has"},
	{"patch-selector", `gen\*`, `gen*, spaer`, sizing + "selector.matchResources.machineDeploymentClass.names[1]", `did you mean "spare"?`},
	{"patch-selector", `gen\*`, `g*l`, sizing + "selector.matchResources.machineDeploymentClass.names[0]", "not a valid pattern"},
	{"patch-selector", `controlPlane: true`, `infrastructureCluster: true`, sizing + "selector.matchResources.infrastructureCluster", "CloudClusterTemplate"},
	{"patch-selector", `machinePoolClass: .*`, `controlPlane: false`, "spec.patches[1].definitions[0].selector.matchResources", "no target"},
	{"json-patch-path", `/spec/template/spec/spot`, `/metadata/name`, sizing + "jsonPatches[1].path", "start it with /spec/"},
	{"json-patch-path", `tags/0`, `tags/1`, sizing + "jsonPatches[2].path", "other than 0"},
	{"json-patch-path", `spec/spot`, `spec/spot/0`, sizing + "jsonPatches[1].path", "only add"},
	{"json-patch-value", `, value: false`, ``, sizing + "jsonPatches[1].value", "needs a value"},
	{"json-patch-value", `value: false`, `value: 0, valueFrom: {variable: size}`, sizing + "jsonPatches[1].valueFrom", "keep one"},
	{"json-patch-value", `\{variable: size\}`, `{variable: size, template: x}`, sizing + "jsonPatches[0].valueFrom", "exactly one"},
	{"undefined-variable", `\{variable: size\}`, `{variable: "szie.a[0]"}`, sizing + "jsonPatches[0].valueFrom.variable", `did you mean "size"?`},
	{"undefined-variable", `builtin.cluster.name`, `builtin.cluster.nmae`, sizing + "jsonPatches[2].valueFrom.variable", `did you mean "builtin.cluster.name"?`},
	{"kubernetes-versions", `v1.33.5, `, ``, "spec.kubernetesVersions[1]", "skips a minor"},
	{"kubernetes-versions", `v1.33.5, v1.34.1`, `v1.34.1, v1.33.5`, "spec.kubernetesVersions[2]", "oldest first"},
	{"kubernetes-versions", `v1.33.5`, `next`, "spec.kubernetesVersions[1]", "not a semantic version"},
	{"kubernetes-versions", `v1.33.5`, `v1.33`, "spec.kubernetesVersions[1]", "no Cluster can pick"},
	{"crd-schema", `NetworkReady\}`, `NetworkReady}, {conditionType: NetworkReady}`, "spec.availabilityGates[1]", "same key"},
	{"crd-schema", `    required: false\n`, ``, "spec.variables[1].required", "required"},
	{"crd-schema", `failureDomain: zone-a`, `failureDomain: ""`, general + "failureDomain", "at least 1"},
	{"invalid-taint", `dedicated`, `node.kubernetes.io/unschedulable`, general + "taints[0].key", "reserved"},
	{"naming-template", `-infra-`, `{{ trunc 3 .random }}`, "spec.infrastructureNamingStrategy.template § spec.infrastructure.naming.template", "none of Sprig's"},
	{"undefined-variable", `builtin.cluster.name`, `builtin.cluster.network.ipFamily`, sizing + "jsonPatches[2].valueFrom.variable", "since v1.11"},
	{"variable-schema", `url: \{type: string`, `url: {type: string, enum: [a, 2]`, "spec.variables[1].schema.openAPIV3Schema.properties.url.enum[1]", "of type string"},
	{"variable-schema", `default: secret-default`, `example: ab`, "spec.variables[0].schema.openAPIV3Schema.example", "failed rule"},
	{"variable-schema", `array, items`, `array, x-kubernetes-validations: [{rule: "self.all(a, self.all(b, a == b))"}], items`, bypassRule, "times the limit"},
	{"variable-schema", `array, items`, `array, maxItems: 1, x-kubernetes-validations: [{rule: "self.size() == oldSelf.size()"}], items`, bypassRule, "no oldSelf"},
	{"variable-schema", `self.size\(\) > 2`, `"isSemver(self, true)"`, "spec.variables[0].schema.openAPIV3Schema.default", "failed rule"},

	{"patch-lost", `/spec/template/spec/spot`, `/spec/spot`, sizing + "jsonPatches[1].path", "drops what is written"},
	{"unrecognized-field", `failureDomain: zone-a`, `hibernation: {after: 1h}`, general + "hibernation", "newer release"},
	{"missing-template", end, templates("boot", "BootTemplate", "cluster", "CloudClusterTemplate", "plane", "PlaneTemplate", "plane-machine", "CloudMachineTemplate", "worker-machine", "CloudMachineTemplate", "pool", "CloudPoolTemplate"),
		general + "machineHealthCheck.remediationTemplate § " + general + "healthCheck.remediation.templateRef", `RebootTemplate "reboot" is not in the input`},
	{"missing-template", end, "status: {conditions: [{type: RefVersionsUpToDate, status: Unknown}]}", "status.conditions", "missing template"},
	{"outdated-ref-version", end, `status: {conditions: [{type: RefVersionsUpToDate, status: "False"}]}`, "status.conditions", "newer version"},
	{"undefined-template-variable", `if .proxy`, `if .proxi`, "spec.patches[1].enabledIf", `did you mean "proxy"?`},
	{"undefined-template-variable", `\$.size`, `index $$ \"zone\"`, proxyBody, `reads "zone"`},
	{"variable-path", `\.url \|`, `.uri |`, proxyBody, `did you mean "url"?`},
	{"variable-path", `\$.size`, `$$.builtin.cluster.nam`, proxyBody, `did you mean "name"?`},
	{"variable-path", `\{variable: size\}`, `{variable: "proxy.bypass[0].host"}`, sizing + "jsonPatches[0].valueFrom.variable", `has no "host"`},
	{"unused-variable", `  patches:`, "  - {name: idle, required: false, schema: {openAPIV3Schema: {type: string}}}\n  patches:", "spec.variables[2].name", "no patch reads"},
	{"variable-conflict", end, "status: {variables: [{name: size, definitionsConflict: true, definitions: [{from: inline}, {from: ext}]}]}", "status.variables[0]", "inline, ext"},
}

func templates(namesAndKinds ...string) (documents string) {
	groups := map[string]string{"BootTemplate": "boot", "PlaneTemplate": "plane"}
	for i := 0; i < len(namesAndKinds); i += 2 {
		name, kind := namesAndKinds[i], namesAndKinds[i+1]
		group, ok := groups[kind]
		if !ok {
			group = "infra"
		}
		documents += "---\napiVersion: " + group + ".example.com/v1\nkind: " + kind + "\nmetadata: {namespace: team, name: " + name + "}\nspec: {template: {spec: {spot: true, tags: [], files: []}}}\n"
	}
	return documents
}

func TestEachMistakeGivesJustItsFinding(t *testing.T) {
	for v, version := range versions {
		pick := func(either string) string {
			choices := strings.Split(either, " § ")
			return choices[min(v, len(choices)-1)]
		}
		NewWithT(t).Expect(check(t, valid(t, version))).To(BeEmpty())
		for _, m := range mistakes {
			t.Run(version+"/"+pick(m.rule), func(t *testing.T) {
				findings := check(t, edit(t, valid(t, version), m.pattern, pick(m.replacement)))
				NewWithT(t).Expect(findings).To(HaveExactElements(And(
					HaveField("Rule", pick(m.rule)), HaveField("Path", pick(m.path)), HaveField("Message", ContainSubstring(pick(m.says))),
				)), "after %s", m.replacement)
			})
		}
	}
}

func TestEveryRuleIsTestedAndDocumented(t *testing.T) {
	g := NewWithT(t)
	manual, err := os.ReadFile("../../../docs/lint.md")
	g.Expect(err).NotTo(HaveOccurred())
	tested := map[string]bool{}
	for _, m := range mistakes {
		tested[m.rule] = true
	}
	for _, m := range mistakesBeside {
		tested[strings.Fields(m.finding + " -")[0]] = true
	}
	for _, rule := range lint.Rules {
		g.Expect(tested).To(HaveKey(rule.Name))
		g.Expect(string(manual)).To(ContainSubstring("| `" + rule.Name + "` |"))
	}
}

// Each value of the valid class in turn, scalar or not, becomes a placeholder.
func TestAPlaceholderIsNeverAnError(t *testing.T) {
	for _, version := range versions {
		set, err := input.Parse(input.File{Data: []byte(valid(t, version))})
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		tried := 0
		eachValue(set.Objects[0].Object["spec"], func(replace func(any) (undo func())) {
			defer replace("${VALUE:=some default}")()
			tried++
			findings := lint.Check(lint.Input{Objects: set.Objects, Files: set.Files}).Findings
			NewWithT(t).Expect(findings).NotTo(ContainElement(HaveField("Severity", lint.Error)), "%v", set.Objects[0].Object["spec"])
		})
		NewWithT(t).Expect(tried).To(BeNumerically(">", 150))
	}
}

func eachValue(node any, visit func(replace func(any) (undo func()))) {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			visit(func(with any) func() { node[key] = with; return func() { node[key] = value } })
			eachValue(value, visit)
		}
	case []any:
		for i, value := range node {
			visit(func(with any) func() { node[i] = with; return func() { node[i] = value } })
			eachValue(value, visit)
		}
	}
}

func TestTheRestOfAClassWithPlaceholdersIsChecked(t *testing.T) {
	class := strings.NewReplacer(
		"class: general", "class: ${NAME}-general", "[gen*]", "[${NAME}-general]", "[general]", "[${NAME}-other]",
		"maxSurge: 2", "maxSurge: ${SURGE:=2}", "minReadySeconds: 15", "minReadySeconds: ${READY}", "if .proxy", "if eq .proxy ${P}",
	).Replace(valid(t, "v1beta2"))
	NewWithT(t).Expect(check(t, class)).To(HaveExactElements(HaveField("Message", HavePrefix(`"${NAME}-other" matches no MachinePool class`))))
}

func TestWhatAnExtensionMayDefineOrReadIsNotJudged(t *testing.T) {
	class := edit(t, valid(t, "v1beta2"), `if .proxy`, `if .discovered`) + "  - {name: ext, external: {generatePatchesExtension: g, discoverVariablesExtension: d}}\n"
	class = edit(t, class, `  patches:`, "  - {name: forExtension, required: false, schema: {openAPIV3Schema: {type: string}}}\n  patches:")
	g := NewWithT(t)
	g.Expect(check(t, class)).To(BeEmpty())
	g.Expect(check(t, class+"status: {observedGeneration: 1, variables: [{name: discovered, definitions: [{from: ext}]}]}")).To(BeEmpty())
	g.Expect(check(t, class+"status: {observedGeneration: 1}")).To(HaveExactElements(HaveField("Rule", "undefined-template-variable")))
}

func FuzzCheck(f *testing.F) {
	for _, version := range versions {
		f.Add(valid(f, version))
	}
	f.Fuzz(func(t *testing.T, manifests string) {
		set, err := input.ParseRepository(input.File{Data: []byte(manifests)})
		if err != nil {
			return
		}
		findings := lint.Check(lint.Input{Objects: set.Objects, Files: set.Files}).Findings
		for _, finding := range findings {
			if finding.Message == "" || finding.Object == nil {
				t.Errorf("incomplete finding: %+v", finding)
			}
		}
	})
}
