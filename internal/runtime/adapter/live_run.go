package adapter

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/shell-operator/pkg/hook/controller"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/guard"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/release"
)

// liveRun is the cluster as one run of a hook has it.
type liveRun struct {
	live       *Live
	hook       *Hook
	controller *controller.HookController
}

func (r liveRun) Namespace() string { return r.live.namespace }

func (r liveRun) Lacks(ctx context.Context, ref object.VersionedRef) bool {
	live, err := r.live.Client.Metadata(ctx, ref)
	return err == nil && live == nil
}

func (r liveRun) MayManage(ctx context.Context, ref object.VersionedRef) (bool, error) {
	return r.recheck(r.live.Client.MayManage(ctx, ref))
}

func (r liveRun) MayWatch(ctx context.Context, resource schema.GroupResource, namespace string) (bool, error) {
	return r.recheck(r.live.Client.MayWatch(ctx, resource, namespace))
}

func (r liveRun) recheck(may bool, err error) (bool, error) {
	// No event tells of a right that is granted.
	if err == nil && !may {
		r.live.trigger(r.hook).fireAfter(30 * time.Second)
	}
	return may, err
}

func (r liveRun) Ask(namespaces []string, refs []object.Ref) { r.live.watcher.Ask(namespaces, refs) }

func (r liveRun) Watched() time.Time {
	r.live.mu.Lock()
	defer r.live.mu.Unlock()
	return r.live.watched
}

func (r liveRun) WakeAt(at time.Time) {
	if !at.IsZero() {
		r.live.trigger(r.hook).fireAfter(time.Until(at))
	}
}

func (r liveRun) GuardMachines(ctx context.Context, settings derive.Settings, wantsMCM bool) error {
	if r.live.KeepsRelease {
		return nil
	}
	stock := release.Stock{
		Guard: guard.Guard{Client: r.live.Client, Namespace: r.live.namespace}, History: r.live.History,
		Writes: r.live.Writes,
	}
	return stock.Prepare(ctx, settings, wantsMCM)
}

func (r liveRun) Released(ctx context.Context) (settings.Values, error) {
	return r.live.History.Values(ctx)
}

func (r liveRun) Write(ctx context.Context, writes ...change.Write) error {
	return r.live.Writes.Sync(ctx, r.hook.name, writes...).Err()
}

func (r liveRun) Declare(set string, writes ...change.Write) {
	trigger := r.live.trigger(r.hook)
	r.live.mu.Lock()
	defer r.live.mu.Unlock()
	if !r.live.retired[r.controller] {
		r.live.Writes.Declare(r.live.lifetime, set, trigger.changed, writes...)
	}
}

func (r liveRun) Failing(set string) map[object.VersionedRef]error { return r.live.Writes.Failing(set) }

func (r liveRun) Withdraw(set string, writes ...change.Write) {
	r.live.mu.Lock()
	defer r.live.mu.Unlock()
	clear(r.live.retired)
	for hook := range r.live.triggers {
		r.live.retired[hook.runtime.GetHookController()] = true
	}
	r.live.Writes.Declare(r.live.lifetime, set, nil, writes...)
}

func (r liveRun) Patches() (go_hook.PatchCollector, func(context.Context) error) {
	collector := objectpatch.NewPatchCollector()
	return collector, func(context.Context) error {
		if operations := collector.Operations(); len(operations) > 0 {
			return objectpatch.NewObjectPatcher(r.live.patcher, r.live.logger).ExecuteOperations(operations)
		}
		return nil
	}
}

// patcher is the client of shell-operator's object patcher. The runtime's own
// cannot be made from our configuration, and so would not stop with the Lease.
type patcher struct {
	kubernetes.Interface
	client *apiserver.Client
}

func newPatcher(config *rest.Config, client *apiserver.Client) (patcher, error) {
	typed, err := kubernetes.NewForConfig(config)
	return patcher{typed, client}, err
}

func (p patcher) Dynamic() dynamic.Interface { return p.client.Dynamic }

// GroupVersionResource takes a kind in any case, or its plural, as shell-operator does.
func (p patcher) GroupVersionResource(apiVersion, kind string) (schema.GroupVersionResource, error) {
	version := schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion()
	served, err := p.client.Served(version)
	for _, resource := range served {
		if strings.EqualFold(resource.Kind, kind) || resource.Name == kind {
			return version.WithResource(resource.Name), nil
		}
	}
	return schema.GroupVersionResource{}, cmp.Or(err, fmt.Errorf("%s has no kind %s", apiVersion, kind))
}
