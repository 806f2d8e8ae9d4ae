package hooks

import (
	"context"
	"maps"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Separate sets of writes, so that many pools to make delay neither a rollout nor a group's status.
const (
	poolWrites, rolloutWrites, statusWrites = "pools", "rollouts", "statuses"
	templateWrites, checkWrites             = "templates", "health-checks"
)

// In a queue of its own, so that pools follow their groups while Helm is slow or failing.
var _ = adapter.Register(&go_hook.HookConfig{
	Queue:        "/modules/node-manager/provisioning",
	AllowFailure: true,
	Settings:     &go_hook.HookConfigSettings{ExecutionMinInterval: time.Second},
}, provisionPools,
	adapter.Whole(kinds.NodeGroup, kinds.CAPIMachineSet, kinds.Referent),
	adapter.Filtered(filterGroupPool, facts.Pools...),
	adapter.Filtered(derive.ForGroups, facts.Fleet...),
	adapter.Filtered(derive.ForGroups, facts.Evidence...),
)

// filterGroupPool keeps the whole of a group's pool, since the group's status repeats its message. Of any
// other pool it keeps what can stand in a group's way.
func filterGroupPool(pool fleet.Pool) fleet.Pool {
	if pool.GroupLabel != "" {
		return pool
	}
	return fleet.Pool{Record: pool.Record, Marks: pool.Marks}
}

// provisionPools makes and changes the groups' pools, keeps their templates, and writes the groups' status.
func provisionPools(_ context.Context, input *adapter.Input) error {
	var namespaces []string
	if input.Settings.Inferring(input.Facts).Provisioning.Enabled {
		namespaces = append([]string{input.Settings.MachineNamespace}, input.Settings.Provisioning.Namespaces...)
	}
	if !input.Settings.Provisioning.Enabled {
		// All that is left to do is to take back our finalizers and statuses, so no pool is judged.
		input.Facts = facts.Facts{
			{Kind: kinds.NodeGroup}: input.Facts.Kind(kinds.NodeGroup), facts.Referents: input.Facts[facts.Referents],
		}
	}
	outcome := derive.From(input.Facts, input.Settings, time.Now())
	plan, failing := outcome.Provisioning, map[object.VersionedRef]error{}
	for _, set := range []string{poolWrites, rolloutWrites, templateWrites, checkWrites} {
		maps.Copy(failing, input.Cluster.Failing(set))
	}
	input.Cluster.Ask(namespaces, plan.Needs())
	byUrgency := map[bool][]change.Write{}
	for _, write := range plan.Writes() {
		byUrgency[write.Urgent] = append(byUrgency[write.Urgent], write)
	}
	input.Cluster.Declare(rolloutWrites, byUrgency[true]...)
	input.Cluster.Declare(poolWrites, byUrgency[false]...)
	input.Cluster.Declare(templateWrites, plan.TemplateWrites()...)
	input.Cluster.Declare(checkWrites, plan.CheckWrites()...)
	input.Cluster.Declare(statusWrites, plan.Reports(outcome.Doubted(), failing)...)
	input.Cluster.WakeAt(plan.Wake())
	return nil
}
