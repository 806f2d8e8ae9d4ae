package adapter

import (
	"context"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/kube/watch"
)

// Cluster is what a hook may ask of the cluster beyond its facts.
type Cluster interface {
	// Namespace is the operator's.
	Namespace() string
	// Lacks reports whether the object is known not to exist.
	Lacks(ctx context.Context, ref object.VersionedRef) bool
	// MayManage reports whether Helm has the rights for the object. If it has not,
	// the hook runs again from time to time.
	MayManage(ctx context.Context, ref object.VersionedRef) (bool, error)
	// MayWatch is MayManage for the right to watch a resource.
	MayWatch(ctx context.Context, resource schema.GroupResource, namespace string) (bool, error)
	// Ask has these objects read by name in the background, and no others but the templates that have our
	// finalizer. It looks for those in the namespaces. Their facts are of the kind Referent.
	Ask(namespaces []string, refs []object.Ref)
	// Watched is the time since which every change to a pool or a machine has been seen, and the engines
	// have run.
	Watched() time.Time
	// WakeAt has the hook run again by that time, unless it is zero.
	WakeAt(time.Time)
	// GuardMachines keeps the next Helm run from deleting what machines need. It removes MCM itself if that is
	// not wanted, and fails unless there is proof that it may. Under start it does nothing: the release does this.
	GuardMachines(ctx context.Context, settings derive.Settings, wantsMCM bool) error
	// Released returns the values of the last release, or nil if there is none.
	Released(ctx context.Context) (settings.Values, error)
	// Write carries out the writes now.
	Write(ctx context.Context, writes ...change.Write) error
	// Declare keeps the writes true in the background, in the place of the last set
	// of that name. It takes effect if the run succeeds.
	Declare(set string, writes ...change.Write)
	// Failing returns the writes of a set whose last attempt failed. The hook that
	// declared them runs again when that changes.
	Failing(set string) map[object.VersionedRef]error
	// Withdraw is Declare for a module that is being disabled. Runs that are still
	// under way cannot undo it.
	Withdraw(set string, writes ...change.Write)
}

// Run is a Cluster for one run of one hook.
type Run interface {
	Cluster
	// Patches returns the run's collector, and what carries its operations out.
	Patches() (go_hook.PatchCollector, func(context.Context) error)
}

// Source is where hooks run: in a cluster, or in memory.
type Source interface {
	Logger() *log.Logger
	// LargeValues is nil where the runtime holds all values itself.
	LargeValues() *LargeValues
	// Scraped is nil where the runtime holds all series itself.
	Scraped() *Scraped
	// Begin is called at the start of each run, before the store is read.
	Begin(hook *Hook, input *go_hook.HookInput, settings derive.Settings) (Run, *watch.Store, error)
	// End says whether the run has handed the runtime new values, or has failed.
	End(hook *Hook, patched bool, err error)
}

type sourceKey struct{}

// WithSource makes the hooks that run under the returned context use source.
func WithSource(ctx context.Context, source Source) context.Context {
	return context.WithValue(ctx, sourceKey{}, source)
}

func sourceOf(ctx context.Context) (Source, error) {
	if source, ok := ctx.Value(sourceKey{}).(Source); ok {
		return source, nil
	}
	return forBlankImport()
}
