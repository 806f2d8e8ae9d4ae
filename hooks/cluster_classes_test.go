package hooks_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/test/fixture"
)

func validClass(version string) string {
	data, err := os.ReadFile("../testdata/classes/valid." + version + ".yaml")
	if err != nil {
		panic(err)
	}
	return string(data) + "---\n"
}

var _ = Describe("ClusterClasses", func() {
	DescribeTable("have one shape, with zero and absent timeouts kept apart, in",
		func(version string) {
			want, err := os.ReadFile("../testdata/classes/values.yaml")
			Expect(err).NotTo(HaveOccurred())
			result := cluster.Apply(validClass(version)).Run()
			Expect(result.Value("internal.clusterClasses.0").Raw).To(MatchYAML(want))
			Expect(result.Value("@this").Raw).NotTo(ContainSubstring("secret-"), "no default or patch body")
		},
		Entry(nil, "v1beta1"), Entry(nil, "v1beta2"),
	)

	DescribeTable("are judged",
		func(version, patch, want string) {
			class := cluster.Apply(fixture.With(validClass(version), patch)).Run().Value("internal.clusterClasses.0")
			Expect(class.Get("health").String() + " " + class.Get("reason").String()).To(Equal(want))
		},
		Entry(nil, "v1beta2", "status: {observedGeneration: 1}", "Healthy Ready"),
		Entry(nil, "v1beta2", `status: {observedGeneration: 1, conditions: [{type: RefVersionsUpToDate, status: "False"}]}`, "Healthy Ready"),
		Entry(nil, "v1beta2", "{metadata: {generation: 2}, status: {observedGeneration: 1}}", "Progressing NotObserved"),
		Entry(nil, "v1beta2", "status: {conditions: [{type: RefVersionsUpToDate, status: Unknown}]}", "Degraded TemplatesUnresolved"),
		Entry(nil, "v1beta2", `status: {conditions: [{type: RefVersionsUpToDate, status: Unknown}, {type: VariablesReady, status: "False"}]}`, "Failed VariablesNotReady"),
		Entry(nil, "v1beta1", `status: {conditions: [{type: VariablesReconciled, status: "False"}]}`, "Failed VariablesNotReady"),
		Entry(nil, "v1beta1", `status: {v1beta2: {conditions: [{type: Paused, status: "True"}]}}`, "Paused ReconciliationPaused"),
		Entry(nil, "v1beta2", `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`, "Deleting Deleting"),
	)

	It("list discovered variables and conflicts, and external patches", func() {
		class := cluster.Apply(fixture.With(validClass("v1beta1"), `
spec: {patches: [{name: ext, external: {generateExtension: g, settings: {token: secret-setting}}}]}
status:
  variables:
  - {name: found, definitions: [{from: ext, required: true, schema: {openAPIV3Schema: {type: integer}}}]}
  - {name: removed, definitions: [{from: inline}]}
  - {name: size, definitionsConflict: true, definitions: [{from: ext, schema: {openAPIV3Schema: {type: integer}}}, {from: inline}]}`)).
			Run().Value("internal.clusterClasses.0")
		Expect(class.Get("{variables,patches}").Raw).To(MatchYAML(`
variables:
- {name: found, type: integer, required: true, conflict: false}
- {name: proxy, type: object, required: false, conflict: false}
- {name: size, type: string, required: true, conflict: true}
patches: [{name: ext, conditional: false, external: true}]`))
	})

	It("are counted in the ConfigMap, where an unreadable one hides no other", func() {
		result := cluster.Apply(fixture.With(validClass("v1beta2"), "status: {observedGeneration: 1}") +
			fixture.Object(fixture.V1beta2, "ClusterClass", "team", "broken", "spec: {patches: 3}")).Run()
		Expect(result.Value("internal.clusterClasses.#.health").Raw).To(Equal(`["Unknown","Healthy"]`))
		Expect(published(result).Get("{clusterClassTotals,unhealthyClusterClasses}").Raw).To(MatchYAML(`
clusterClassTotals: {classes: 2, byHealth: {Healthy: 1, Unknown: 1}}
unhealthyClusterClasses: [{namespace: team, name: broken, health: Unknown, reason: Unreadable}]`))
	})

	It("are none without the CRD, and as they were while it cannot be listed", func() {
		Expect(cluster.MarkNotInstalled(hooktest.ClusterClass).Run().Value("internal.clusterClasses").Raw).To(Equal("[]"))
		cluster.MarkSynced(hooktest.ClusterClass).Apply(validClass("v1beta2")).Run()
		Expect(cluster.MarkUnavailable(hooktest.ClusterClass).Replace("").Run().Value("internal.clusterClasses").Array()).To(HaveLen(1))
		Expect(cluster.Restart().Run().Value("internal.clusterClasses").Exists()).To(BeFalse())
	})
})
