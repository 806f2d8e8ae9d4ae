package apply

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
)

// follow carries out a write with what is known from the one before.
func (a *Applier) follow(
	ctx context.Context, w change.Write, last attempt, reads *sharedReads,
) (version string, wrote bool, err error) {
	if last.Action == w.Action && (last.Object == w.Object || reflect.DeepEqual(last.Object, w.Object)) {
		return a.carryOut(ctx, w, last.version, reads)
	}
	if last.SameFields && w.SameFields && last.version != "" {
		wanted := w.Object.DeepCopy()
		wanted.SetResourceVersion(last.version)
		if version, err := a.merge(ctx, wanted); err == nil {
			return version, true, nil
		}
	}
	return a.carryOut(ctx, w, "", reads)
}

// carryOut returns the resource version at which the object is as wanted. While
// it is still at settled, its metadata is all that is read.
func (a *Applier) carryOut(
	ctx context.Context, w change.Write, settled string, reads *sharedReads,
) (version string, wrote bool, err error) {
	if w.Blocked != nil {
		return "", false, fmt.Errorf("%s: %w", w.Ref(), w.Blocked)
	}
	if w.Decided != nil {
		wrote, err := a.carryOutDecided(ctx, w, reads)
		return "", wrote, err
	}
	live, err := a.client.Metadata(ctx, w.Ref())
	foreign := live != nil && w.Ours != nil && !w.Ours(live)
	switch {
	case err != nil:
		return "", false, err
	case w.Action == change.Delete && (live == nil || foreign):
		return "", false, nil
	case w.Action == change.Delete && live.GetDeletionTimestamp() != nil:
		return "", false, fmt.Errorf("%s: its deletion waits for finalizers %v", w.Ref(), live.GetFinalizers())
	case w.Action == change.Delete:
		return "", true, a.remove(ctx, w.Ref(), live.GetUID())
	case foreign:
		return "", false, fmt.Errorf("%s: belongs to someone else, and is left as it is", w.Ref())
	case live == nil && w.Action == change.Amend:
		return "", false, nil
	case live == nil:
		version, err = a.create(ctx, w.Object)
		return version, true, err
	case w.Action == change.Create || live.GetResourceVersion() == settled ||
		w.Action == change.Amend && w.HeldBy(live):
		return live.GetResourceVersion(), false, nil
	default:
		return a.update(ctx, w, live)
	}
}

func (a *Applier) update(
	ctx context.Context, w change.Write, seen *unstructured.Unstructured,
) (version string, wrote bool, err error) {
	live, err := a.client.Get(ctx, w.Ref())
	if err != nil || live != nil && w.HeldBy(live) {
		return versionOf(live), false, err
	}
	if live != nil && w.Replaces(live) {
		if err = a.remove(ctx, w.Ref(), seen.GetUID()); err == nil {
			version, err = a.create(ctx, w.Object)
		}
		return version, true, err
	}
	wanted := w.Object.DeepCopy()
	wanted.SetUID(seen.GetUID())
	wanted.SetResourceVersion(seen.GetResourceVersion())
	switch w.Action {
	case change.Store:
		version, err = a.replace(ctx, wanted)
	case change.Amend:
		version, err = a.merge(ctx, wanted)
	default:
		live, err = a.apply(ctx, wanted, metav1.ApplyOptions{})
		version = versionOf(live)
	}
	return version, version != seen.GetResourceVersion(), err
}
