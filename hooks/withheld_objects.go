package hooks

import (
	"context"
	"errors"
	"strings"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Helm fails a whole release on one object that it may not get, and the operator
// may run on rights that were granted before the chart had that object.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 95},
	AllowFailure: true,
}, setWithheldObjects)

func setWithheldObjects(ctx context.Context, input *adapter.Input) (failure error) {
	var withheld []string
	withhold := func(name string, refs ...object.VersionedRef) {
		for _, ref := range refs {
			may, err := input.Cluster.MayManage(ctx, ref)
			if failure = errors.Join(failure, err); !may {
				withheld = append(withheld, name)
				return
			}
		}
	}
	if deploysMCM(input) && input.Values.Get(internal+monitoringKinds+`.#(=="PodMonitor")`).Exists() {
		withhold("PodMonitor/"+module.MCM,
			object.V1("monitoring.coreos.com", "PodMonitor", input.Cluster.Namespace(), module.MCM))
	}
	machines := input.Settings.MachineNamespace
	withholdRole := func(role object.VersionedRef) { withhold("Role/"+role.Name, role) }
	if deploysMCM(input) {
		withholdRole(module.RemovalRole(machines, module.MCM))
	}
	if autoscaler := input.Settings.Autoscaler; autoscaler.Enabled {
		withhold("Deployment/"+provision.AutoscalerName, autoscaler.Objects(machines)...)
		if withholdRole(module.RemovalRole(machines, provision.AutoscalerName)); autoscaler.Engine == fleet.CAPI {
			withholdRole(provision.PoolsRole(machines))
		}
	}
	if said := input.Values.Get(internal + "withheldObjects.#").Int(); len(withheld) > int(said) {
		input.Logger.Warn("The chart leaves these out for lack of rights, until you run node-manager install: " +
			strings.Join(withheld, ", "))
	}
	input.Set(derive.ValueIf(len(withheld) > 0, "withheldObjects", withheld))
	return failure
}
