package hooks

import (
	"context"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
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
	adapter.Whole(kinds.NodeGroup, kinds.CAPIMachineSet, kinds.Referent),
	adapter.Filtered(filterGroupPool, facts.Pools...),
	adapter.Filtered(derive.ForConfigMap, facts.Fleet...),
	adapter.Filtered(derive.ForConfigMap, facts.Evidence...),
)

// filterGroupPool keeps the whole of a group's pool, since the group's status repeats its message. Of any
// other pool it keeps what can stand in a group's way.
func filterGroupPool(pool fleet.Pool) fleet.Pool {
	if pool.GroupLabel != "" {
		return pool
	}
	return fleet.Pool{Record: pool.Record, Marks: pool.Marks}
}

// provisionPools makes and changes the groups' pools, and writes the groups' status.
func provisionPools(_ context.Context, input *adapter.Input) error {
	if !input.Settings.Provisioning.Enabled {
		// All that is left to do is to take our finalizer and status off the groups, so no pool is judged.
		input.Facts = facts.Facts{{Kind: kinds.NodeGroup}: input.Facts.Kind(kinds.NodeGroup)}
	}
	outcome := derive.From(input.Facts, input.Settings)
	plan, failing := outcome.Provisioning, input.Cluster.Failing(poolWrites)
	input.Cluster.Ask(plan.Needs())
	input.Cluster.Declare(poolWrites, plan.Writes()...)
	input.Cluster.Declare(statusWrites, plan.Reports(outcome.Doubted(), failing, time.Now())...)
	return nil
}
