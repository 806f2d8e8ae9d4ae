package hooks_test

import (
	"crypto/sha256"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/test/fixture"
)

func omitted(result hooktest.Result, list string) float64 {
	return result.Metric("node_manager_list_omitted", map[string]string{"list": list})[0].Value
}

var _ = Describe("the limits", func() {
	It("lists 10,000 pools, of which the ConfigMap has the unhealthy first, and none of 10,001", func() {
		result := cluster.Apply(fixture.Copies(fixture.CAPIPool("pool", 1, 1), 9_999) + fixture.MCMPool("z-sick", 1, 0)).Run()
		Expect(result.Value("internal.fleet.pools.#").Int()).To(BeEquivalentTo(10_000))
		Expect(omitted(result, "pools")).To(BeZero())
		document := published(result)
		Expect(len(document.Raw)).To(BeNumerically("~", 1<<20-8<<10, 8<<10))
		Expect(document.Get("pools.0.name").Str).To(Equal("z-sick"))
		Expect(document.Get("pools.#").Int() + document.Get("omitted.pools").Int()).To(BeEquivalentTo(10_000))

		result = cluster.Apply(fixture.CAPIPool("one-more", 1, 1)).Run()
		Expect(result.Value("internal.fleet.pools").Exists()).To(BeFalse())
		Expect(result.Warnings).To(ConsistOf(ContainSubstring("it has 10001 items, and the limit is 10000")))
		Expect(omitted(result, "pools")).To(BeEquivalentTo(1))
		Expect(result.Value("internal.[fleet.totals.pools,machineControllerManagerEnabled,capiControllerManagerEnabled]").Raw).To(Equal("[10001,true,true]"))
		Expect(published(result).Get("omitted.pools").Int()).To(BeEquivalentTo(10_001))
		Expect(len(result.Metric("node_manager_pool_health", nil))).To(Equal(10_001))
	})

	It("lists 1,000 classes, and none of 1,001", func() {
		class := fixture.Object(fixture.V1beta2, "ClusterClass", "team", "class", "")
		Expect(cluster.Apply(fixture.Copies(class, 1_000)).Run().Value("internal.clusterClasses.#").Int()).To(BeEquivalentTo(1_000))

		result := cluster.Apply(class).Run()
		Expect(result.Value("internal.clusterClasses").Exists()).To(BeFalse())
		Expect(omitted(result, "clusterClasses")).To(BeEquivalentTo(1))
		Expect(published(result).Get("[clusterClassTotals.classes,omitted.clusterClasses]").Raw).To(Equal("[1001,1001]"))
	})

	It("leaves out a shorter list that would not fit the release", func() {
		var pools strings.Builder
		for i := range 3_000 {
			name := fmt.Sprintf("%x", [][32]byte{sha256.Sum256(fmt.Append(nil, i)), sha256.Sum256(fmt.Append(nil, -i)), sha256.Sum256(fmt.Append(nil, i, i))})
			fmt.Fprintf(&pools, `{"apiVersion": %q, "kind": "MachinePool", "metadata": {"name": %q}, "spec": {"clusterName": "%x"}}`,
				fixture.V1beta2, name, sha256.Sum256([]byte(name)))
		}
		result := cluster.Apply(pools.String()).Run()
		Expect(result.Value("internal.fleet.pools").Exists()).To(BeFalse())
		Expect(result.Warnings).To(ConsistOf(ContainSubstring("KiB of the Helm release")))
	})
})
