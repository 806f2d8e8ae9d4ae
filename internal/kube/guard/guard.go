// Package guard decides whether MCM may be taken from the namespace where it
// runs. It trusts no cache, no hook and no setting but the mode: it asks the API
// server each time.
package guard

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// Guard looks after the MCM of one release.
type Guard struct {
	Client *apiserver.Client
	// Namespace is the release's.
	Namespace string
}

// MayRemove returns nil only if the mode is External, or there is proof that
// the namespace holds none of MCM's objects.
func (g Guard) MayRemove(ctx context.Context, namespace string, mode derive.Mode) error {
	if mode == derive.External {
		return nil
	}
	// Owners first: whatever one of them makes meanwhile is in a later list.
	for _, kind := range kinds.OfMCM {
		first, err := g.Client.First(ctx, apiserver.Collection{
			Kind: kind, Version: kind.Versions()[0], Namespace: namespace,
		})
		// A proxy, or an API server that is starting, answers 404 too.
		if apierrors.IsNotFound(err) && g.notInstalled(ctx, kind) {
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot list %s in namespace %s: %w", kind, namespace, err)
		}
		if first != nil {
			return fmt.Errorf("%s/%s is still in namespace %s", kind.Name, first.GetName(), namespace)
		}
	}
	return nil
}

func (g Guard) notInstalled(ctx context.Context, kind kinds.Kind) bool {
	crd, err := g.Client.First(ctx, apiserver.CRD(kind.CRDName()))
	return err == nil && crd == nil
}

// Protects says why deleting an object could take machines with it. It is empty for any other object.
func (g Guard) Protects(ctx context.Context, ref object.VersionedRef, machineNamespace string) (why string, err error) {
	_, group, _ := strings.Cut(ref.Name, ".")
	switch isNamespace := ref == object.V1("", "Namespace", "", ref.Name); {
	case ref.Group == kinds.CRDs.Group &&
		(group == kinds.MCM || strings.HasSuffix(group, kinds.CAPI) || ref.Name == kinds.NodeGroup.CRDName()):
		return "every object of its kind would go with it", nil
	case module.HoldsMachines(ref.Ref):
		return "machines may go with it, and a template also drops an object when a value is only absent", nil
	case !isNamespace:
		return "", nil
	case ref.Name == machineNamespace || ref.Name == g.Namespace:
		return "it is the machine namespace, or the operator's", nil
	}
	for _, kind := range append(facts.Pools, kinds.MCMMachineSet, kinds.MCMMachine) {
		for _, version := range kind.Versions() {
			first, err := g.Client.First(ctx, apiserver.Collection{Kind: kind, Version: version, Namespace: ref.Name})
			if first != nil {
				return fmt.Sprintf("%s/%s is in it", kind.Name, first.GetName()), nil
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return "", fmt.Errorf("cannot tell whether it holds machines: %w", err)
			}
		}
	}
	return "", nil
}

// Locate returns the namespace in which the release runs MCM, or "" if it runs
// none. It looks where MCM's cluster-wide binding points, and where it is expected.
// What may not be read is not ours: Helm could not have made it.
func (g Guard) Locate(ctx context.Context, expected string) (string, error) {
	live, err := g.Client.Get(ctx, module.MCMBinding)
	if live != nil && module.Marked(live, g.Namespace) {
		var binding struct {
			Subjects []rbacv1.Subject `json:"subjects"`
		}
		if object.Decode(live.Object, &binding) == nil && len(binding.Subjects) > 0 &&
			binding.Subjects[0].Name == module.MCM {
			return cmp.Or(binding.Subjects[0].Namespace, expected), nil
		}
	}
	if err == nil || apierrors.IsForbidden(err) {
		live, err = g.Client.Metadata(ctx, module.MCMDeployment(expected))
	}
	switch {
	case err != nil && !apierrors.IsForbidden(err):
		return "", fmt.Errorf("cannot tell where MCM runs: %w", err)
	case live != nil && module.Marked(live, g.Namespace):
		return expected, nil
	default:
		return "", nil
	}
}

// MayMove returns nil unless going from one machineNamespace to the next settings
// would leave objects without the MCM that runs beside them, or pools without their groups.
func (g Guard) MayMove(ctx context.Context, from string, to derive.Settings) error {
	running, err := g.Locate(ctx, from)
	if err == nil && running != "" && running != to.MachineNamespace {
		err = g.MayRemove(ctx, running, to.MCM.Mode)
	}
	if err != nil {
		return fmt.Errorf("machineNamespace cannot become %s, which would take MCM from its machines: %w",
			to.MachineNamespace, err)
	}
	if from == to.MachineNamespace {
		return nil
	}
	for _, kind := range []kinds.Kind{kinds.MCMMachineDeployment, kinds.CAPIMachineDeployment} {
		listing := g.Client.Read(ctx, apiserver.Query{Feeds: []facts.Feed{{Kind: kind}}, Namespace: from}).Facts
		if err := listing.Require(kind); err != nil && to.Provisioning.Enabled {
			return fmt.Errorf("machineNamespace cannot become %s while provisioned pools may be in %s: %w",
				to.MachineNamespace, from, err)
		}
		for _, pool := range facts.All[fleet.Pool](listing) {
			if pool.Provisioned != nil {
				return fmt.Errorf("machineNamespace cannot become %s while pool %s of NodeGroup %s exists",
					to.MachineNamespace, pool.Path(), pool.Provisioned.Group)
			}
		}
	}
	return nil
}
