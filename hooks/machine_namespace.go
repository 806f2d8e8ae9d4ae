package hooks

import (
	"context"
	"fmt"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// The chart does not render the namespace: Helm would then own it, refuse one
// that exists, and delete it with every Machine inside.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 100},
}, createMachineNamespace)

func createMachineNamespace(ctx context.Context, input *adapter.Input) error {
	var writes []change.Write
	namespace := object.V1("", "Namespace", "", input.Settings.MachineNamespace)
	if deploysMCM(input) && input.Cluster.Lacks(ctx, namespace) {
		writes = append(writes, change.Write{Action: change.Create, Object: namespace.Object()})
	}
	if err := input.Cluster.Write(ctx, writes...); err != nil {
		return fmt.Errorf("namespace %s is missing, and so is the operator's Role in it; "+
			"node-manager install makes both: %w", namespace.Name, err)
	}
	return nil
}
