package hooks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Helm fails a whole release on one object that it may not get. The operator lacks that right after a setting
// has been switched on, or its image has been changed, without a new install.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 95},
	AllowFailure: true,
}, setWithheldObjects)

// setWithheldObjects writes withheldObjects, which the chart then leaves out.
func setWithheldObjects(ctx context.Context, input *adapter.Input) (failure error) {
	var withheld []string
	for _, objects := range needingRights(input) {
		lacksRight := func(ref object.VersionedRef) bool {
			may, err := input.Cluster.MayManage(ctx, ref)
			failure = errors.Join(failure, err)
			return !may
		}
		if slices.ContainsFunc(objects, lacksRight) {
			withheld = append(withheld, objects[0].Kind+"/"+objects[0].Name)
		}
	}
	if said := input.Values.Get(internal + "withheldObjects.#").Int(); len(withheld) > int(said) {
		input.Logger.Warn("The chart leaves these out for lack of rights, until you run node-manager install: " +
			strings.Join(withheld, ", "))
	}
	input.Set(derive.ValueIf(len(withheld) > 0, "withheldObjects", withheld))
	return failure
}

// needingRights lists the parts of the chart that can be left out. Each goes by the name of its first object.
func needingRights(input *adapter.Input) (parts [][]object.VersionedRef) {
	add := func(objects ...object.VersionedRef) { parts = append(parts, objects) }
	machines, autoscaler := input.Settings.MachineNamespace, input.Settings.Autoscaler
	if deploysMCM(input) {
		if input.Values.Get(internal + monitoringKinds + `.#(=="PodMonitor")`).Exists() {
			add(object.V1("monitoring.coreos.com", "PodMonitor", input.Cluster.Namespace(), module.MCM))
		}
		add(module.RemovalRole(machines, module.MCM))
	}
	if autoscaler.Enabled {
		add(autoscaler.Objects(machines)...)
		add(module.RemovalRole(machines, provision.AutoscalerName))
		if autoscaler.Engine == fleet.CAPI {
			add(provision.PoolsRole(machines))
		}
	}
	return parts
}
