package install

import (
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// Uninstall deletes the operator and its rights, and takes its finalizer and status from
// the NodeGroups. It also returns, as kept, what stays behind: the release's objects, the
// settings, the namespaces and the NodeGroup CRD.
func Uninstall(ctx context.Context, config *rest.Config, home string, dryRun bool) ([]apply.Result, error) {
	c, err := connect(ctx, config, home)
	if err == nil {
		err = c.checkOwner(ctx)
	}
	if err != nil {
		return nil, err
	}
	installed, err := c.installed(ctx)
	if err != nil {
		return nil, err
	}
	inventory, err := c.released(ctx)
	if err != nil {
		return nil, err
	}
	released, err := c.existing(ctx, append(inventory, object.V1("", "ConfigMap", home, module.FleetConfigMap))...)
	if err != nil {
		return nil, err
	}
	lasting := []object.VersionedRef{settings.ConfigMap(home), object.V1("", "Namespace", "", home), groupCRD}
	for _, obj := range slices.Concat(installed, released) {
		if namespace := object.V1("", "Namespace", "", obj.GetNamespace()); namespace.Name != "" &&
			!slices.Contains(lasting, namespace) {
			lasting = append(lasting, namespace)
		}
	}
	kept, err := c.existing(ctx, lasting...)
	if err != nil {
		return nil, err
	}

	changes, err := c.applier.InOrder(ctx, deletions(installed), dryRun)
	if err != nil {
		return changes, err
	}
	// After the operator has lost its rights, or it would put them back.
	groups, err := c.releaseGroups(ctx, provision.Settings{}, dryRun)
	if changes = append(changes, groups...); err != nil {
		return changes, err
	}
	for _, obj := range order.ForDelete(slices.Concat(released, kept)) {
		changes = append(changes, apply.Result{Object: object.VersionedRefOf(obj), Action: apply.Kept})
	}
	return changes, nil
}

// ReleaseGroups is the part of Uninstall that Helm cannot do: it takes the operator's finalizer
// and status from the NodeGroups. It needs no right to anything else.
func ReleaseGroups(ctx context.Context, config *rest.Config, dryRun bool) ([]apply.Result, error) {
	c, err := connect(ctx, config, "")
	if err != nil {
		return nil, err
	}
	return c.releaseGroups(ctx, provision.Settings{}, dryRun)
}
