package plan_test

import (
	"testing"

	"github.com/nodemanager/node-manager/test/fixture"
)

func plane(kind, fields string) string {
	return spec(fixture.Object("controlplane.cluster.x-k8s.io/v1beta2", kind, fixture.Namespace, "cp", "spec: {version: v1.34.1}"), fields)
}

func TestPlanOfControlPlanes(t *testing.T) {
	const upgrade = "version: v1.35.0"
	ref := func(name string) string {
		return "machineTemplate: {spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudMachineTemplate, name: " + name + "}}}"
	}
	machines := "replicas: 3, " + ref("small")
	kubeadm, talos := plane("KubeadmControlPlane", machines), plane("TalosControlPlane", machines)
	k0s, rke2, unread := plane("K0sControlPlane", machines), plane("RKE2ControlPlane", machines), plane("OtherControlPlane", machines)
	onDelete := spec(talos, "rolloutStrategy: {type: OnDelete}")
	for _, test := range []struct{ before, patch, want string }{
		{kubeadm, upgrade, "roll cp 3"},
		{kubeadm, ref("large"), "roll cp 3"},
		{kubeadm, "version: v1.36.0", "refused cp 0"},
		{kubeadm, "replicas: 5", "scale cp 2"},
		{kubeadm, "replicas: null", "scale cp 2"},
		{kubeadm, "novelty: 5", "unknown cp 3"},
		{kubeadm, "machineTemplate: {metadata: {annotations: {cluster.x-k8s.io/remediate-machine: now}}}", "unknown cp 3"},
		{kubeadm, "kubeadmConfigSpec: {preKubeadmCommands: [a]}", "roll cp 3"},
		{kubeadm, "kubeadmConfigSpec: {clusterConfiguration: {dns: {imageTag: v1.12.0}}}", "update cp 0"},
		{kubeadm, "kubeadmConfigSpec: {format: cloud-config}", ""},
		{kubeadm, "kubeadmConfigSpec: {joinConfiguration: {controlPlane: {localAPIEndpoint: {bindPort: 0}}}}", ""},
		{kubeadm, "kubeadmConfigSpec: {joinConfiguration: {nodeRegistration: {taints: []}}}", "roll cp 3"},
		{plane("KubeadmControlPlane", ref("small")), upgrade, "roll cp 1"},
		{talos, upgrade, "roll cp 3"},
		{onDelete, upgrade, "update cp 0"},
		{onDelete, "rolloutStrategy: {type: RollingUpdate}", "unknown cp 3"},
		{k0s, upgrade, "update cp 0"},
		{spec(k0s, "updateStrategy: Recreate"), upgrade, "roll cp 3"},
		{rke2, upgrade, "roll cp 3"},
		{rke2, "agentConfig: {nodeLabels: [a=b]}", "roll cp 3"},
		{plane("AWSManagedControlPlane", ""), upgrade, "update cp 0"},
		{plane("AWSManagedControlPlane", ""), "version: v1.33.0", "refused cp 0"},
		{plane("AzureManagedControlPlane", ""), upgrade, "update cp 0"},
		{plane("GCPManagedControlPlane", "location: a"), "location: b", "refused cp 0"},
		{plane("GCPManagedControlPlane", ""), "releaseChannel: rapid", "unknown cp 0"},
		{unread, upgrade, "unknown cp 3"},
		{unread, "replicas: 5", "scale cp 2"},
	} {
		expectPlan(t, test.before, spec(test.before, test.patch), "", test.want)
	}
}
