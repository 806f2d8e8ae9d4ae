package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Once the module is disabled, nothing would release a finalizer or keep a status current.
var _ = adapter.Register(&go_hook.HookConfig{
	OnAfterDeleteHelm: &go_hook.OrderedConfig{Order: 20},
}, withdrawProvisioning, adapter.Whole(kinds.NodeGroup, kinds.Definition, kinds.Referent).Passive())

func withdrawProvisioning(_ context.Context, input *adapter.Input) error {
	input.Cluster.Ask(nil, nil)
	off := derive.From(input.Facts, input.Settings, time.Now()).Provisioning.Off()
	input.Cluster.Withdraw(rolloutWrites)
	input.Cluster.Withdraw(checkWrites)
	input.Cluster.Withdraw(poolWrites, off.Writes()...)
	input.Cluster.Withdraw(templateWrites, off.TemplateWrites()...)
	input.Cluster.Withdraw(statusWrites, off.Reports(fleet.Fleet{}, nil)...)
	return nil
}
