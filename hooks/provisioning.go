package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Two sets of writes, so that many pools to make do not delay a group's status.
const poolWrites, statusWrites = "pools", "statuses"

// In a queue of its own, so that pools follow their groups while Helm is slow or failing.
var _ = adapter.Register(&go_hook.HookConfig{
	Queue:        "/modules/node-manager/provisioning",
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: time.Second},
}, provisionPools,
	adapter.Whole(kinds.NodeGroup, kinds.Referent),
	adapter.Filtered(derive.ForConfigMap, facts.Fleet...),
	adapter.Filtered(derive.ForConfigMap, facts.Evidence...),
)

func provisionPools(_ context.Context, input *adapter.Input) error {
	input.Cluster.Ask(input.Provisioning.Needs())
	input.Cluster.Declare(poolWrites, input.Provisioning.Writes()...)
	input.Cluster.Declare(statusWrites,
		input.Provisioning.Reports(input.Doubted(), input.Cluster.Failing(poolWrites), time.Now())...)
	return nil
}
