package apply

import (
	"context"
	"log/slog"
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// outdatedVersion makes an apply conflict with any object that exists, and does not keep it from creating one.
const outdatedVersion = "1"

// carryOutDecided checks the write's premises, and sends it. A conflict is no failure: it means that the
// object has changed, and the rules decide again once the watch has delivered that change.
func (a *Applier) carryOutDecided(ctx context.Context, w change.Write, reads *sharedReads) (wrote bool, err error) {
	const attempts = 3
	for range attempts {
		live, holds, err := a.check(ctx, w, reads)
		if !holds {
			return false, err
		}
		if err = a.send(ctx, w, live); err == nil {
			a.tell(ctx, w.Decided.Events)
		}
		if !apierrors.IsConflict(err) {
			return err == nil, err
		}
		if live == nil {
			break
		}
	}
	return false, nil
}

func (a *Applier) tell(ctx context.Context, events []*unstructured.Unstructured) {
	// Events go at the rate of urgent requests, so that they take no request from the pools.
	ctx = apiserver.InFlow(ctx, apiserver.Urgent)
	for _, event := range events {
		if _, err := a.create(ctx, event); err != nil && !apierrors.IsAlreadyExists(err) {
			a.eventWarnings.Do(func() {
				a.logger.Warn("An Event was lost",
					slog.String("error", explained(err).Error()))
			})
		}
	}
}

// sharedReads lets creations that follow each other, as those of one group's zones do, rest on
// one read of their premise. What changes or deletes an object always reads its own.
type sharedReads struct {
	client *apiserver.Client
	reads  sync.Map
}

func (s *sharedReads) get(ctx context.Context, ref object.VersionedRef) (*unstructured.Unstructured, error) {
	read, _ := s.reads.LoadOrStore(ref, sync.OnceValues(func() (*unstructured.Unstructured, error) {
		return s.client.Get(ctx, ref)
	}))
	return read.(func() (*unstructured.Unstructured, error))()
}

// check returns the object itself, if a premise is about it.
func (a *Applier) check(
	ctx context.Context, w change.Write, reads *sharedReads,
) (itself *unstructured.Unstructured, holds bool, err error) {
	ctx, get := apiserver.InFlow(ctx, apiserver.Premises), a.client.Get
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

func (a *Applier) send(ctx context.Context, w change.Write, live *unstructured.Unstructured) (err error) {
	if trial := w.Decided.Trial; trial != nil {
		if err := a.Try(ctx, trial); err != nil {
			return err
		}
	}
	if w.Action == change.Apply {
		if live, err = a.handOverReplicas(ctx, live); err != nil {
			return err
		}
	}
	obj := w.Object.DeepCopy()
	if amendment := w.Decided.Amendment; amendment != nil {
		obj = amendment(live)
	}
	if source := w.Decided.ContentOf; source.Name != "" {
		original, err := a.client.Get(ctx, source)
		if original == nil {
			return err
		}
		delete(original.Object, "status")
		maps.Copy(original.Object, obj.Object)
		obj = original
	}
	obj.SetResourceVersion(versionOf(live))
	switch {
	case w.Action == change.Delete:
		err = a.remove(ctx, w.Ref(), obj.GetUID())
	case w.Action == change.Create:
		obj.SetResourceVersion(outdatedVersion)
		if obj, err = a.apply(ctx, obj, metav1.ApplyOptions{}); err == nil && w.Decided.Initial != nil &&
			!(change.Write{Object: w.Decided.Initial}).HeldBy(obj) {
			initial := w.Decided.Initial.DeepCopy()
			initial.SetResourceVersion(obj.GetResourceVersion())
			_, _ = a.merge(ctx, initial)
		}
	case w.Action == change.Apply:
		_, err = a.apply(ctx, obj, metav1.ApplyOptions{})
	case w.Decided.Status:
		if _, err = a.merge(apiserver.InFlow(ctx, apiserver.Statuses), obj, "status"); apierrors.IsNotFound(err) {
			return nil
		}
	default:
		_, err = a.merge(ctx, obj)
	}
	return err
}

// handOverReplicas gives a count that we have applied a second owner. Our applies leave the count out,
// and the API server removes a field that its only owner leaves out, which would empty an MCM pool.
func (a *Applier) handOverReplicas(
	ctx context.Context, live *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if live == nil || !object.Applied(live, a.manager, "replicas") {
		return live, nil
	}
	count := object.VersionedRefOf(live).Object()
	count.SetUID(live.GetUID())
	count.SetResourceVersion(live.GetResourceVersion())
	replicas, _, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	count.Object["spec"] = map[string]any{"replicas": replicas}
	return a.apply(ctx, count, metav1.ApplyOptions{FieldManager: a.manager + "-replicas"})
}
