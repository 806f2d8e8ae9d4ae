package hooks

// What the hooks share to write values.

import "github.com/nodemanager/node-manager/internal/runtime/adapter"

const (
	internal            = "nodeManager.internal."
	mcmEnabled          = "machineControllerManagerEnabled"
	autoscaledPools     = "autoscaledPools"
	autoscaledTemplates = "autoscaledTemplates"
	monitoringKinds     = "monitoringKinds"
)

// setIf writes a value or none at all: templates may test for the key.
func setIf(input *adapter.Input, present bool, key string, value any) {
	if present {
		input.Values.Set(internal+key, value)
	} else {
		input.Values.Remove(internal + key)
	}
}

func deploysMCM(input *adapter.Input) bool {
	return input.Settings.DeploysMCM(input.Values.Get(internal + mcmEnabled).Bool())
}
