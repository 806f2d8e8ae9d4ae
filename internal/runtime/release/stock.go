package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/guard"
)

// Stock is the release in another addon-operator, whose own Helm deletes whatever leaves the chart
// unless it is annotated to be kept.
type Stock struct {
	Guard   guard.Guard
	History *History
	Writes  *apply.Applier
}

// Prepare is run before Helm. An error must hold Helm back.
func (s Stock) Prepare(ctx context.Context, settings derive.Settings, wantsMCM bool) error {
	return errors.Join(s.keepPools(ctx, settings), s.removeMCM(ctx, settings, wantsMCM))
}

// keepPools annotates what users' templates have rendered, and machines depend on.
func (s Stock) keepPools(ctx context.Context, settings derive.Settings) error {
	revisions, err := s.History.read(ctx)
	made := inventory{}
	made.learn(revisions)
	var writes []change.Write
	for _, ref := range made.refs() {
		if module.HoldsMachines(ref.Ref) {
			writes = append(writes, keep(ref))
		}
	}
	if settings.Fleet.ConfigMap {
		writes = append(writes, keepFleetConfigMap(s.Guard.Namespace))
	}
	return errors.Join(err, s.Writes.Sync(ctx, "kept", writes...).Err())
}

func keep(ref object.VersionedRef) change.Write {
	obj := ref.Object()
	module.Keep(obj)
	return change.Write{Action: change.Amend, Object: obj}
}

// removeMCM does what Helm may not, since the chart has it keep MCM's objects.
func (s Stock) removeMCM(ctx context.Context, settings derive.Settings, wanted bool) error {
	running, err := s.Guard.Locate(ctx, settings.MachineNamespace)
	if err != nil || running == "" || wanted && running == settings.MachineNamespace {
		return err
	}
	if err := s.Guard.MayRemove(ctx, running, settings.MCM.Mode); err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	if deployment, err := s.Guard.Client.Metadata(ctx, module.MCMDeployment(running)); err != nil ||
		deployment != nil && module.Kept(deployment) {
		return err
	}
	// The binding goes last, because it is by that that MCM is found again after a failure.
	refs := slices.DeleteFunc(module.MCMObjects(running), func(ref object.VersionedRef) bool {
		return ref == module.MCMBinding
	})
	for _, ref := range append(refs, module.MCMBinding) {
		removal := change.Write{Action: change.Delete, Object: ref.Object(), Ours: func(live metav1.Object) bool {
			return module.Marked(live, s.Guard.Namespace) && !module.Kept(live)
		}}
		if err := s.Writes.Sync(ctx, "leftovers", removal).Err(); err != nil {
			return err
		}
	}
	return nil
}
