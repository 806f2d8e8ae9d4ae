package hooks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/test/fixture"
)

const (
	mcmFlag = "internal.machineControllerManagerEnabled"
	mcmName = "machine-controller-manager"
)

var (
	cloudGroup = fixture.CloudGroup("workers", 1, 3)
	machine    = fixture.Machine("m", "", "Running")
)

func expectMCM(result hooktest.Result, wanted bool) {
	GinkgoHelper()
	Expect(result.Value(mcmFlag).Raw).To(Equal(map[bool]string{true: "true", false: ""}[wanted]), "the flag is true or absent")
	Expect(result.Manifest("Deployment", mcmName).Exists()).To(Equal(wanted), "MCM's Deployment")
}

var _ = Describe("the MCM flag", func() {
	It("is absent in an empty cluster", func() {
		expectMCM(cluster.Run(), false)
	})

	It("is absent when no CRD is installed", func() {
		cluster.MarkNotInstalled(hooktest.NodeGroup, hooktest.MCMMachine, hooktest.MCMMachineSet, hooktest.MCMMachineDeployment)
		expectMCM(cluster.Run(), false)
	})

	DescribeTable("is absent with only",
		func(objects string) { expectMCM(cluster.Apply(objects).Run(), false) },
		Entry("a Static group", fixture.Group("g", "Static")),
		Entry("a CloudStatic group", fixture.Group("g", "CloudStatic")),
		Entry("a CloudPermanent group", fixture.Group("g", "CloudPermanent")),
		Entry("a group on the CAPI engine", fixture.With(cloudGroup, "status: {engine: CAPI}")),
		Entry("MCM's objects in another namespace", fixture.With(machine, "metadata: {namespace: other}")+fixture.With(fixture.MCMPool("p", 1, 1), "metadata: {namespace: other}")),
		Entry("Cluster API's kinds of the same names", fixture.CAPIPool("p", 1, 1)+
			fixture.Object(fixture.V1beta2, "MachineSet", fixture.Namespace, "s", "")+fixture.Object(fixture.V1beta1, "Machine", fixture.Namespace, "m", "")),
	)

	DescribeTable("is true with only",
		func(objects string) { expectMCM(cluster.Apply(objects).Run(), true) },
		Entry("a CloudEphemeral group", cloudGroup),
		Entry("such a group on the MCM engine", fixture.With(cloudGroup, "status: {engine: MCM}")),
		Entry("such a group that wants no machines", fixture.CloudGroup("g", 0, 0)),
		Entry("a group of an unknown type", fixture.Group("g", "Cloudy")),
		Entry("a group whose spec is no object", fixture.Object("deckhouse.io/v1", "NodeGroup", "", "g", "spec: 7")),
		Entry("a group in an unknown version", fixture.Object("deckhouse.io/v1alpha1", "NodeGroup", "", "g", "spec: {nodeType: Cloud}")),
	)

	DescribeTable("is true with a lone object, whole, terminating or unreadable",
		func(object string) {
			expectMCM(cluster.Replace(object).Run(), true)
			expectMCM(cluster.Restart().Replace(fixture.Terminating(object)).Run(), true)
			expectMCM(cluster.Restart().Replace(fixture.With(object, "{spec: [], status: broken}")).Run(), true)
		},
		Entry("Machine", machine),
		Entry("MachineSet", fixture.MachineSet("s", "")),
		Entry("MachineDeployment", fixture.MCMPool("p", 0, 0)),
	)

	It("outlives its group until the last Machine has gone", func() {
		expectMCM(cluster.Apply(cloudGroup+machine).Run(), true)
		expectMCM(cluster.Delete(cloudGroup).Apply(fixture.Terminating(machine)).Run(), true)
		expectMCM(cluster.Delete(machine).Run(), false)
	})

	It("follows machineNamespace", func() {
		expectMCM(cluster.Apply(fixture.With(machine, "metadata: {namespace: other}")).Run(), false)
		result := cluster.Settings("machineNamespace: other").Run()
		expectMCM(result, true)
		Expect(result.Manifest("Deployment", mcmName).Get("metadata.namespace").String()).To(Equal("other"))
	})

	DescribeTable("stays, and holds Helm back, while it cannot list",
		func(kind hooktest.Kind) {
			cluster.Apply(machine).Run()
			result, err := cluster.Delete(machine).MarkUnavailable(kind).TryRun()
			Expect(err).To(MatchError(ContainSubstring("cannot read " + string(kind))))
			expectMCM(result, true)

			_, err = cluster.Restart().TryRun()
			Expect(err).To(HaveOccurred())
			expectMCM(cluster.MarkSynced(kind).Run(), false)
		},
		Entry(nil, hooktest.NodeGroup), Entry(nil, hooktest.MCMMachineDeployment), Entry(nil, hooktest.MCMMachineSet), Entry(nil, hooktest.MCMMachine),
	)

	It("is not held back by Cluster API", func() {
		cluster.MarkUnavailable(hooktest.CAPIMachineDeployment, hooktest.CAPIMachinePool, hooktest.ClusterClass)
		expectMCM(cluster.Apply(machine).Run(), true)
		expectMCM(cluster.Delete(machine).Run(), false)
	})
})
