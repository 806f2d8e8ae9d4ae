package capi_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestAMachineIsDiagnosedFromItsConditions(t *testing.T) {
	joined := func(conditions ...string) string { return fixture.JoinedMachine("m", "pool", conditions...) }
	fresh := func(conditions ...string) string { return fixture.NewMachine("m", "pool", conditions...) }
	for _, row := range []struct {
		machine string
		state   fleet.MachineState
		reason  string
	}{
		{joined(), fleet.MachineReady, ""},
		{fresh("InfrastructureReady=False/WaitingForImage"), fleet.MachineBooting, "WaitingForImage"},
		{fresh("InfrastructureReady=False/InstanceProvisionFailed"), fleet.MachineFailing, "InstanceProvisionFailed"},
		{fresh("HealthCheckSucceeded=False/NodeStartupTimeout"), fleet.MachineFailing, "NodeStartupTimeout"},
		{joined("NodeReady=Unknown/NodeReadyUnknown"), fleet.MachineUnhealthy, "NodeReadyUnknown"},
		{joined("NodeReady=Unknown/ConnectionDown"), fleet.MachineUnknown, "ConnectionDown"},
		{fixture.Terminating(joined("Deleting=True/DrainingNode")), fleet.MachineDeleting, "DrainingNode"},
	} {
		NewWithT(t).Expect(capi.ReadMachine(fixture.Parse(row.machine))).
			To(And(HaveField("State", row.state), HaveField("Reason", row.reason)), row.machine)
	}
}

func TestAPoolReadsAlikeInBothVersions(t *testing.T) {
	older := fixture.Object(fixture.V1beta1, "MachineDeployment", fixture.Namespace, "a", `
spec: {clusterName: main, replicas: 3, strategy: {type: OnDelete}}
status: {observedGeneration: 1, replicas: 3, v1beta2: {upToDateReplicas: 3, readyReplicas: 2, availableReplicas: 2}}`)
	newer := fixture.With(fixture.CAPIPool("a", 3, 2), "spec: {rollout: {strategy: {type: OnDelete}}}")
	g, pool := NewWithT(t), capi.ReadPool(fixture.Parse(newer))
	g.Expect(pool).To(And(HaveField("Manual", true), HaveField("Replicas.Ready", HaveValue(BeEquivalentTo(2)))))
	g.Expect(capi.ReadPool(fixture.Parse(older))).To(Equal(pool))
}

func TestAClusterThatHasLostItsControlPlaneHasFailed(t *testing.T) {
	for condition, reason := range map[string]string{
		"Available=True":              "Ready",
		"ControlPlaneAvailable=False": "ControlPlaneUnavailable",
		"RemoteConnectionProbe=False": "Unreachable",
	} {
		NewWithT(t).Expect(capi.ReadCluster(fixture.Parse(fixture.Cluster(condition))).Own.Reason).To(Equal(reason))
	}
}

func TestAPathIsSpelledAsItsObjectsVersionDoes(t *testing.T) {
	g, older := NewWithT(t), capi.PathsOf(fixture.Parse(fixture.Object(fixture.V1beta1, "ClusterClass", "a", "b", "")))
	const worker = "spec.workers.machineDeployments[2]."
	g.Expect(older.Written(worker + "bootstrap.templateRef.name")).To(Equal(worker + "template.bootstrap.ref.name"))
	g.Expect(older.Moved(worker + "healthCheck")).To(ConsistOf(worker + "machineHealthCheck"))
}
