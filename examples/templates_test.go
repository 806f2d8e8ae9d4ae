package examples_test

import (
	"testing"

	"github.com/nodemanager/node-manager/hooktest"
)

const fleet = `
apiVersion: deckhouse.io/v1
kind: NodeGroup
metadata: {name: general}
spec:
  nodeType: CloudEphemeral
  cloudInstances: {minPerZone: 0, maxPerZone: 6}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata: {name: general-a, namespace: machines, labels: {node-group: general}}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata: {name: no-bounds, namespace: machines}
`

func TestAutoscalerNodes(t *testing.T) {
	cluster := hooktest.New(t, hooktest.WithTemplates("templates")).Settings("machineNamespace: machines").Apply(fleet)

	args := cluster.Run().Manifest("ConfigMap", "cluster-autoscaler-nodes").Get("data.args").String()
	if want := "--nodes=0:6:machines.general-a\n"; args != want {
		t.Errorf("args = %q, want %q", args, want)
	}

	unknown := cluster.Restart().MarkUnavailable(hooktest.CAPIMachinePool).Run()
	if unknown.Manifest("ConfigMap", "cluster-autoscaler-nodes").Exists() {
		t.Error("the ConfigMap was rendered from a fleet that is not known")
	}
}
