package hooks_test

import (
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/test/fixture"
)

const capiFlag = "internal.capiControllerManagerEnabled"

var degradedPool = fixture.InGroup(fixture.CAPIPool("workers-a", 3, 2), "workers")

// published is the fleet ConfigMap's document.
func published(result hooktest.Result) gjson.Result {
	GinkgoHelper()
	document := result.Manifest("ConfigMap", "node-manager-fleet").Get(`data.fleet\.json`).String()
	Expect(gjson.Valid(document)).To(BeTrue(), document)
	return gjson.Parse(document)
}

var _ = Describe("the fleet", func() {
	It("is empty, not absent, in an empty cluster", func() {
		result := cluster.Run()
		Expect(result.Value("internal").Raw).To(MatchJSON(`{
			"fleet": {"totals": {"pools": 0, "desired": 0, "ready": 0, "byHealth": {}}, "pools": [], "nodeGroups": []},
			"clusterClasses": [], "clusterClassTotals": {"classes": 0, "byHealth": {}}}`))
		Expect(published(result).Raw).To(MatchJSON(`{
			"unavailableKinds": [], "totals": {"pools": 0, "desired": 0, "ready": 0, "byHealth": {}}, "pools": [], "nodeGroups": [],
			"clusterClassTotals": {"classes": 0, "byHealth": {}}, "unhealthyClusterClasses": [], "omitted": {"clusterClasses": 0, "nodeGroups": 0, "pools": 0}}`))
	})

	It("has a pool and its group", func() {
		result := cluster.Apply(cloudGroup + degradedPool).Run()
		const replicas = `{"desired": 3, "current": 3, "ready": 2, "available": 2, "upToDate": 3, "min": 1, "max": 3}`
		Expect(result.Value("internal.fleet").Raw).To(MatchJSON(`{
			"totals": {"pools": 1, "desired": 3, "ready": 2, "byHealth": {"Degraded": 1}},
			"pools": [{
				"engine": "CAPI", "kind": "MachineDeployment", "namespace": "d8-cloud-instance-manager", "name": "workers-a",
				"cluster": "main", "nodeGroup": "workers", "replicas": ` + replicas + `, "health": "Degraded", "reason": "MachinesNotReady",
				"conditions": {"Available": "False", "Ready": "False", "RollingOut": "False", "ScalingUp": "False", "ScalingDown": "False", "Paused": "False", "Failed": "False"}}],
			"nodeGroups": [{"name": "workers", "nodeType": "CloudEphemeral", "engines": ["CAPI"], "health": "Degraded", "reason": "MachinesNotReady", "replicas": ` + replicas + `}]}`))
		Expect(published(result).Get("{totals,pools,nodeGroups}").Raw).To(MatchJSON(result.Value("internal.fleet").Raw))
	})

	DescribeTable("reads a MachinePool's initialization and failure in",
		func(version, status string) {
			pool := cluster.Apply(fixture.Object(version, "MachinePool", "team", "p", status)).Run().Value("internal.fleet.pools.0")
			Expect(pool.Get("{initialization,failureReason}").Raw).To(MatchJSON(
				`{"initialization": {"bootstrapDataSecretCreated": true, "infrastructureProvisioned": false}, "failureReason": "CreateError"}`))
		},
		Entry("v1beta1", fixture.V1beta1, "status: {bootstrapReady: true, failureReason: CreateError}"),
		Entry("v1beta2", fixture.V1beta2, "status: {initialization: {bootstrapDataSecretCreated: true}, deprecated: {v1beta1: {failureReason: CreateError}}}"),
	)

	It("warns once of an unreadable pool, and of an ignored bound, and hides no other", func() {
		result := cluster.Apply(fixture.With(fixture.CAPIPool("a", 1, 1), "status: {conditions: [{}, {status: true}]}") +
			fixture.With(fixture.CAPIPool("b", 1, 1), "metadata: {annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: lots}}")).Run()
		Expect(result.Value("internal.fleet.pools.#.health").Raw).To(Equal(`["Unknown","Healthy"]`))
		Expect(result.Warnings).To(HaveExactElements(
			HaveSuffix("/a: cannot be read: status.conditions[1].status: want a string, got true"),
			HaveSuffix(`max-size]: ignored "lots", which is not a count`)))
		Expect(cluster.Run().Warnings).To(BeEmpty())
	})

	DescribeTable("sets the CAPI flag, or leaves it absent",
		func(objects, want string) { Expect(cluster.Apply(objects).Run().Value(capiFlag).Raw).To(Equal(want)) },
		Entry("for MCM alone", cloudGroup+fixture.MCMPool("p", 1, 1), ""),
		Entry("for a MachineDeployment", degradedPool, "true"),
		Entry("for an unreadable MachinePool", fixture.Object(fixture.V1beta1, "MachinePool", "x", "p", "spec: 1"), "true"),
		Entry("for static instances", fixture.With(fixture.Group("g", "Static"), "spec: {staticInstances: {}}"), "true"),
		Entry("for a group on its engine", fixture.With(cloudGroup, "status: {engine: CAPI}"), "true"),
	)

	Context("while a Cluster API kind is unavailable", func() {
		It("keeps that kind's pools, follows the others, and says so", func() {
			cluster.Apply(degradedPool + fixture.MCMPool("mcm", 1, 1)).Run()
			result := cluster.MarkUnavailable(hooktest.CAPIMachineDeployment).Replace(fixture.MCMPool("mcm", 1, 0)).Run()
			Expect(result.Value("internal.fleet.pools.#.replicas.ready").Raw).To(Equal("[0,2]"))
			Expect(result.Value("internal.unavailableKinds").Raw).To(Equal(`["MachineDeployment.cluster.x-k8s.io"]`))
			Expect(published(result).Get("unavailableKinds").Raw).To(Equal(`["MachineDeployment.cluster.x-k8s.io"]`))

			result = cluster.MarkSynced(hooktest.CAPIMachineDeployment).Run()
			Expect(result.Value("internal.fleet.totals.pools").Int()).To(BeEquivalentTo(1))
			Expect(result.Value("internal.unavailableKinds").Exists()).To(BeFalse())
			Expect(result.Value(capiFlag).Exists()).To(BeFalse())
		})

		It("is absent after a restart, never empty, and the CAPI flag is true", func() {
			result := cluster.MarkUnavailable(hooktest.CAPIMachinePool).Run()
			Expect(result.Value("internal.fleet").Exists()).To(BeFalse())
			Expect(result.Value(capiFlag).Bool()).To(BeTrue())
			Expect(published(result).Get("[totals,pools,unavailableKinds]").Raw).To(Equal(`[["MachinePool.cluster.x-k8s.io"]]`))
		})

		It("is whole if the kind is ClusterClass", func() {
			result := cluster.MarkUnavailable(hooktest.ClusterClass).Run()
			Expect(result.Value("internal.fleet").Exists()).To(BeTrue())
			Expect(result.Value(capiFlag).Exists()).To(BeFalse())
		})
	})

	It("follows its settings", func() {
		result := cluster.Apply(degradedPool).Settings("fleet: {detail: Summary}").Run()
		Expect(result.Value("internal.fleet.@keys").Raw).To(Equal(`["nodeGroups","totals"]`))
		Expect(published(result).Get("[pools,totals.pools,omitted.pools]").Raw).To(Equal("[1,1]"))
		Expect(cluster.Settings("fleet: {configMap: false}").Run().Manifests()).To(BeEmpty())
	})

	DescribeTable("keeps text as text in the ConfigMap",
		func(text, want string) {
			quoted := string(gjson.AppendJSONString(nil, text))
			pool := fixture.Object(fixture.V1beta1, "MachinePool", fixture.Namespace, "p", "")
			pool = strings.Replace(pool, "  name: p\n", "  name: "+quoted+"\n  labels: {node-group: "+quoted+"}\n", 1)
			pool = strings.TrimSuffix(pool, "---\n") + `status: {conditions: [{type: A, status: "False", severity: Error, reason: ` + quoted + "}]}"
			pool = strings.ReplaceAll(pool, "\x7f", `\x7f`)
			listed := published(cluster.Apply(pool).Run()).Get("pools.0")
			Expect([]any{listed.Get("name").Value(), listed.Get("nodeGroup").Value(), listed.Get("reason").Value()}).To(HaveEach(want))
		},
		func(text, _ string) string { return strconv.Quote(text) },
		Entry(nil, `a "b" 'c' \d`, `a "b" 'c' \d`),
		Entry(nil, "a\n---\nkind: Secret\n", "a\n---\nkind: Secret\n"),
		Entry(nil, "{{ fail }} <no value>", "{{ fail }} <no value>"),
		Entry(nil, "true", "true"),
		Entry(nil, "1e3", "1e3"),
		Entry(nil, "\x1b[2J", "\x1b[2J"),
		Entry(nil, " opens with a blank\nand goes on", "opens with a blank\nand goes on"),
		Entry(nil, "a\x7fb", "a\ufffdb"),
	)
})
