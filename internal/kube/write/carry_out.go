package write

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/module"
)

// follow carries out a write with what is known from the one before.
func (e *Executor) follow(ctx context.Context, w change.Write, last attempt, reads *sharedReads) (version string, wrote bool, err error) {
	if last.Action == w.Action && (last.Object == w.Object || reflect.DeepEqual(last.Object, w.Object)) {
		return e.carryOut(ctx, w, last.version, reads)
	}
	if last.SameFields && w.SameFields && last.version != "" {
		wanted := w.Object.DeepCopy()
		wanted.SetResourceVersion(last.version)
		if live, err := e.client.Merge(ctx, wanted, module.Name); err == nil {
			return live.GetResourceVersion(), true, nil
		}
	}
	return e.carryOut(ctx, w, "", reads)
}

// carryOut returns the resource version at which the object is as wanted. While
// it is still at settled, its metadata is all that is read.
func (e *Executor) carryOut(ctx context.Context, w change.Write, settled string, reads *sharedReads) (version string, wrote bool, err error) {
	if w.Blocked != nil {
		return "", false, fmt.Errorf("%s: %w", w.Ref(), w.Blocked)
	}
	if w.Decided != nil {
		wrote, err := e.carryOutDecided(ctx, w, reads)
		return "", wrote, err
	}
	live, err := e.client.Metadata(ctx, w.Ref())
	foreign := live != nil && w.Ours != nil && !w.Ours(live)
	switch {
	case err != nil:
		return "", false, err
	case w.Action == change.Delete && (live == nil || foreign):
		return "", false, nil
	case w.Action == change.Delete && live.GetDeletionTimestamp() != nil:
		return "", false, fmt.Errorf("%s: its deletion waits for finalizers %v", w.Ref(), live.GetFinalizers())
	case w.Action == change.Delete:
		return "", true, e.client.Delete(ctx, w.Ref(), live.GetUID(), false)
	case foreign:
		return "", false, fmt.Errorf("%s: belongs to someone else, and is left as it is", w.Ref())
	case live == nil && w.Action == change.Amend:
		return "", false, nil
	case live == nil:
		created, err := e.client.Create(ctx, w.Object, module.Name)
		return versionOf(created), true, err
	case w.Action == change.Create || live.GetResourceVersion() == settled || w.Action == change.Amend && w.HeldBy(live):
		return live.GetResourceVersion(), false, nil
	default:
		return e.update(ctx, w, live)
	}
}

func (e *Executor) update(ctx context.Context, w change.Write, seen *unstructured.Unstructured) (version string, wrote bool, err error) {
	live, err := e.client.Get(ctx, w.Ref())
	if err != nil || live != nil && w.HeldBy(live) {
		return versionOf(live), false, err
	}
	if live != nil && w.Replaces(live) {
		if err = e.client.Delete(ctx, w.Ref(), seen.GetUID(), false); err == nil {
			live, err = e.client.Create(ctx, w.Object, module.Name)
		}
		return versionOf(live), true, err
	}
	wanted := w.Object.DeepCopy()
	wanted.SetUID(seen.GetUID())
	wanted.SetResourceVersion(seen.GetResourceVersion())
	switch w.Action {
	case change.Store:
		live, err = e.client.Update(ctx, wanted, module.Name)
	case change.Amend:
		live, err = e.client.Merge(ctx, wanted, module.Name)
	default:
		live, err = e.client.Apply(ctx, wanted, module.Name)
	}
	return versionOf(live), versionOf(live) != seen.GetResourceVersion(), err
}

func versionOf(obj *unstructured.Unstructured) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}
