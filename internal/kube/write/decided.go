package write

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// outdatedVersion makes an apply conflict with any object that exists, and does not keep it from creating one.
const outdatedVersion = "1"

// carryOutDecided checks the write's premises, and sends it. A conflict is no failure: it means that the
// object has changed, and the rules decide again once the watch has delivered that change.
func (e *Executor) carryOutDecided(ctx context.Context, w change.Write, reads *sharedReads) (wrote bool, err error) {
	const attempts = 3
	for range attempts {
		live, holds, err := e.check(ctx, w, reads)
		if !holds {
			return false, err
		}
		err = e.send(ctx, w, live)
		if !apierrors.IsConflict(err) {
			return err == nil, err
		}
		if live == nil {
			break
		}
	}
	return false, nil
}

// sharedReads lets creations that follow each other, as those of one group's zones do, rest on
// one read of their premise. What changes or deletes an object always reads its own.
type sharedReads struct {
	client *apiserver.Client
	reads  sync.Map
}

func (s *sharedReads) get(ctx context.Context, ref object.VersionedRef) (*unstructured.Unstructured, error) {
	read, _ := s.reads.LoadOrStore(ref, sync.OnceValues(func() (*unstructured.Unstructured, error) { return s.client.Get(ctx, ref) }))
	return read.(func() (*unstructured.Unstructured, error))()
}

// check returns the object itself, if a premise is about it.
func (e *Executor) check(ctx context.Context, w change.Write, reads *sharedReads) (itself *unstructured.Unstructured, holds bool, err error) {
	get := e.client.Get
	if w.Action == change.Create {
		get = reads.get
	}
	for _, premise := range w.Decided.Premises {
		live, err := get(ctx, premise.Ref)
		if live == nil || !premise.Holds(live) {
			return nil, false, err
		}
		if premise.Ref == w.Ref() {
			itself = live
		}
	}
	return itself, true, nil
}

func (e *Executor) send(ctx context.Context, w change.Write, live *unstructured.Unstructured) (err error) {
	if trial := w.Decided.Trial; trial != nil {
		if _, err := e.client.TryApply(ctx, trial, module.Name); err != nil {
			return err
		}
	}
	if w.Action == change.Apply {
		if live, err = e.handOverReplicas(ctx, live); err != nil {
			return err
		}
	}
	obj := w.Object.DeepCopy()
	obj.SetResourceVersion(versionOf(live))
	switch {
	case w.Action == change.Delete:
		err = e.client.Delete(ctx, w.Ref(), obj.GetUID(), false)
	case w.Action == change.Create:
		obj.SetResourceVersion(outdatedVersion)
		if obj, err = e.client.Apply(ctx, obj, module.Name); err == nil && w.Decided.Initial != nil && !(change.Write{Object: w.Decided.Initial}).HeldBy(obj) {
			initial := w.Decided.Initial.DeepCopy()
			initial.SetResourceVersion(obj.GetResourceVersion())
			_, _ = e.client.Merge(ctx, initial, module.Name)
		}
	case w.Action == change.Apply:
		_, err = e.client.Apply(ctx, obj, module.Name)
	case w.Decided.Status:
		if _, err = e.client.Merge(ctx, obj, module.Name, "status"); apierrors.IsNotFound(err) {
			return nil
		}
	default:
		_, err = e.client.Merge(ctx, obj, module.Name)
	}
	return err
}

// handOverReplicas gives a count that we have applied a second owner. Our applies leave the count out,
// and the API server removes a field that its only owner leaves out, which would empty an MCM pool.
func (e *Executor) handOverReplicas(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if live == nil || !object.Applied(live, module.Name, "replicas") {
		return live, nil
	}
	count := object.VersionedRefOf(live).Object()
	count.SetUID(live.GetUID())
	count.SetResourceVersion(live.GetResourceVersion())
	replicas, _, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	count.Object["spec"] = map[string]any{"replicas": replicas}
	return e.client.Apply(ctx, count, module.Name+"-replicas")
}
