package hooks

import "github.com/flant/addon-operator/pkg/module_manager/go_hook"

const mcmEnabledPath = "nodeManager.internal.machineControllerManagerEnabled"

func machineNamespace(input *go_hook.HookInput) string {
	return input.Values.Get("nodeManager.machineNamespace").String()
}

// setFlag writes true or nothing, never false: templates may test for the key.
func setFlag(input *go_hook.HookInput, path string, on bool) {
	if !on {
		input.Values.Remove(path)
	} else if !input.Values.Exists(path) {
		input.Values.Set(path, true)
	}
}
