package module_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestWhatHelmKeepsOfMCMMayStillGoOnProof(t *testing.T) {
	const forHelm, onProof = "helm.sh/resource-policy: keep", "node-manager/removal: on-proof"
	for annotations, kept := range map[string]bool{
		"":                      false,
		forHelm:                 true,
		forHelm + "," + onProof: false,
		forHelm + "," + onProof + `, node-manager/keep: "true"`: true,
	} {
		obj := fixture.Parse("metadata: {annotations: {" + annotations + "}}")
		NewWithT(t).Expect(module.Kept(obj)).To(Equal(kept), annotations)
	}
}

func TestWhichKindsHoldMachines(t *testing.T) {
	for ref, holds := range map[object.Ref]bool{
		{Group: "machine.sapcloud.io", Kind: "MachineClass"}:                   true,
		{Group: "cluster.x-k8s.io", Kind: "MachineDeployment"}:                 true,
		{Group: "infrastructure.cluster.x-k8s.io", Kind: "AWSMachineTemplate"}: true,
		{Group: "deckhouse.io", Kind: "NodeGroup"}:                             true,
		{Group: "deckhouse.io", Kind: "ModuleConfig"}:                          false,
		{Group: "cluster.x-k8s.io", Kind: "MachineHealthCheck"}:                false,
		{Group: "addons.cluster.x-k8s.io", Kind: "ClusterResourceSet"}:         false,
		{Group: "apps", Kind: "Deployment"}:                                    false,
	} {
		NewWithT(t).Expect(module.HoldsMachines(ref)).To(Equal(holds), ref.String())
	}
}
