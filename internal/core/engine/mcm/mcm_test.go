package mcm_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestAMachineIsDiagnosedFromItsPhase(t *testing.T) {
	for phase, want := range map[string]fleet.MachineState{
		"": fleet.MachineBooting, "Pending": fleet.MachineBooting, "Running": fleet.MachineReady,
		"CrashLoopBackOff": fleet.MachineFailing, "Unknown": fleet.MachineUnhealthy, "Failed": fleet.MachineUnhealthy,
		"Terminating": fleet.MachineDeleting,
	} {
		NewWithT(t).Expect(mcm.ReadMachine(fixture.Parse(fixture.Machine("m", "set", phase))).State).To(Equal(want), phase)
	}
}

func TestAnUnhealthyMachineHasItsNodesOwnWords(t *testing.T) {
	machine := fixture.With(fixture.Machine("m", "set", "Unknown"), fixture.Conditions("DiskPressure=True/Full/No space"))
	NewWithT(t).Expect(mcm.ReadMachine(fixture.Parse(machine))).
		To(And(HaveField("Reason", "DiskPressure"), HaveField("Message", "No space")))
}

func TestAPoolWithNoCountIsEmpty(t *testing.T) {
	pool := mcm.ReadPool(fixture.Parse(fixture.With(fixture.MCMPool("a", 2, 2), "spec: {replicas: null}")))
	NewWithT(t).Expect(pool.Replicas.Desired).To(HaveValue(BeZero()))
}

func TestAPoolIsFrozenByItsLabelOrItsCondition(t *testing.T) {
	for sign, frozen := range map[string]bool{
		"metadata: {labels: {freeze: 'True'}}": true, fixture.Conditions("Frozen=True"): true,
		fixture.Conditions("Frozen=False"): false,
	} {
		NewWithT(t).Expect(mcm.ReadPool(fixture.Parse(fixture.With(fixture.MCMPool("a", 2, 2), sign))).Frozen).To(Equal(frozen))
	}
}
