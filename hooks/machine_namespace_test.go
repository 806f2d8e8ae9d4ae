package hooks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/fixture"
)

var _ = Describe("the machine namespace", func() {
	DescribeTable("is created exactly when MCM is rendered, and is never in the release",
		func(mode, objects string, rendered bool) {
			result := cluster.Settings("machineControllerManager: {mode: " + mode + "}").Apply(objects).Run()
			Expect(result.Manifest("Deployment", mcmName).Exists()).To(Equal(rendered))
			Expect(result.Manifest("Namespace", fixture.Namespace).Exists()).To(BeFalse())
			Expect(result.Value(mcmFlag).Bool()).To(Equal(objects != ""), "the flag is derived alike in each mode")
			if rendered {
				Expect(result.Created).To(ConsistOf(HaveField("GetName()", fixture.Namespace)))
			} else {
				Expect(result.Created).To(BeEmpty())
			}
		},
		Entry("OnDemand, not needed", "OnDemand", "", false),
		Entry("OnDemand, needed", "OnDemand", cloudGroup, true),
		Entry("Always, not needed", "Always", "", true),
		Entry("External, needed", "External", cloudGroup, false),
	)

	It("is left alone if it exists", func() {
		Expect(cluster.Apply(cloudGroup + fixture.NamespaceObject(fixture.Namespace)).Run().Created).To(BeEmpty())
	})
})
