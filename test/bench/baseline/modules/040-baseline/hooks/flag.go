package hooks

import (
	"context"
	"slices"

	objectpatch "github.com/deckhouse/module-sdk/pkg/object-patch"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var _ = sdk.RegisterFunc(&go_hook.HookConfig{
	Kubernetes: []go_hook.KubernetesConfig{
		{Name: "groups", ApiVersion: "deckhouse.io/v1", Kind: "NodeGroup", FilterFunc: isCloudEphemeral},
		{Name: "deployments", ApiVersion: "machine.sapcloud.io/v1alpha1", Kind: "MachineDeployment", FilterFunc: isInMachineNamespace},
		{Name: "sets", ApiVersion: "machine.sapcloud.io/v1alpha1", Kind: "MachineSet", FilterFunc: isInMachineNamespace},
		{Name: "machines", ApiVersion: "machine.sapcloud.io/v1alpha1", Kind: "Machine", FilterFunc: isInMachineNamespace},
	},
}, setFlag)

func isCloudEphemeral(obj *unstructured.Unstructured) (go_hook.FilterResult, error) {
	nodeType, _, err := unstructured.NestedString(obj.Object, "spec", "nodeType")
	return nodeType == "CloudEphemeral", err
}

func isInMachineNamespace(obj *unstructured.Unstructured) (go_hook.FilterResult, error) {
	return obj.GetNamespace() == "d8-cloud-instance-manager", nil
}

func setFlag(_ context.Context, input *go_hook.HookInput) error {
	const path = "baseline.machineControllerManagerEnabled"
	for _, binding := range []string{"groups", "deployments", "sets", "machines"} {
		needs, err := objectpatch.UnmarshalToStruct[bool](input.Snapshots, binding)
		if err != nil {
			return err
		}
		if slices.Contains(needs, true) {
			input.Values.Set(path, true)
			return nil
		}
	}
	input.Values.Remove(path)
	return nil
}
