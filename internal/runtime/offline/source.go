package offline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/kube/watch"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// source is a cluster that has a fixed state, no release, and every right. It
// notes what is written to it, and changes nothing.
type source struct {
	logger    *log.Logger
	namespace string
	store     *watch.Store
	declared  map[string][]change.Write

	settings derive.Settings
	state    apiserver.State
	notes    []object.Note
	created  []*unstructured.Unstructured
	// failure is that of an optional hook, which does not return it.
	failure error
}

func newSource(logger *log.Logger, namespace string) *source {
	s := &source{logger: logger, namespace: namespace, declared: map[string][]change.Write{}}
	s.store = watch.NewStore(func(change watch.Change) { s.notes = append(s.notes, change.Notes()...) })
	return s
}

func (s *source) load(state apiserver.State) {
	s.state, s.notes, s.created = state, nil, nil
	s.store.Load(state.Facts)
	slices.SortFunc(s.notes, func(a, b object.Note) int {
		return cmp.Or(object.Compare(a.Object, b.Object), cmp.Compare(a.Message, b.Message))
	})
}

// written returns the objects that hooks keep in the cluster themselves.
func (s *source) written() (objects []*unstructured.Unstructured) {
	for _, write := range slices.Concat(slices.Collect(maps.Values(s.declared))...) {
		if write.Action == change.Apply && write.Decided == nil {
			objects = append(objects, write.Object)
		}
	}
	return objects
}

func (s *source) Logger() *log.Logger { return s.logger }

func (*source) LargeValues() *adapter.LargeValues { return nil }

func (*source) Scraped() *adapter.Scraped { return nil }

func (s *source) Begin(
	_ *adapter.Hook, _ *go_hook.HookInput, settings derive.Settings,
) (adapter.Run, *watch.Store, error) {
	s.settings = settings
	return s, s.store, nil
}

func (s *source) End(_ *adapter.Hook, _ bool, err error) { s.failure = err }

func (s *source) Namespace() string { return s.namespace }

func (s *source) Lacks(_ context.Context, ref object.VersionedRef) bool {
	return !slices.ContainsFunc(s.state.Objects, func(obj *unstructured.Unstructured) bool {
		return object.RefOf(obj) == ref.Ref
	})
}

func (*source) MayManage(context.Context, object.VersionedRef) (bool, error) { return true, nil }

func (*source) MayWatch(context.Context, schema.GroupResource, string) (bool, error) {
	return true, nil
}

func (*source) Ask([]string, []object.Ref) {}

func (*source) Watched() time.Time { return time.Time{} }

func (*source) WakeAt(time.Time) {}

func (*source) GuardMachines(context.Context, derive.Settings, bool) error { return nil }

func (*source) Released(context.Context) (settings.Values, error) { return nil, nil }

func (s *source) Write(_ context.Context, writes ...change.Write) error {
	for _, write := range writes {
		if write.Action == change.Create {
			s.created = append(s.created, write.Object)
		}
	}
	return nil
}

func (s *source) Declare(set string, writes ...change.Write) { s.declared[set] = writes }

func (*source) Failing(string) map[object.VersionedRef]error { return nil }

func (s *source) Withdraw(set string, writes ...change.Write) { s.Declare(set, writes...) }

func (s *source) Patches() (go_hook.PatchCollector, func(context.Context) error) {
	recorder := newObjectRecorder()
	return recorder, func(context.Context) error {
		if recorder.err == nil {
			s.created = append(s.created, recorder.created...)
		}
		return recorder.err
	}
}
