package apply

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
)

// InOrder carries the writes out one after another, for a command that tells what it did. It stops at the
// first failure, and returns what it had done until then. Unlike Sync it always applies, which also removes
// the fields that an earlier apply had set. It deletes no Namespace and no CRD, since Machines would go with them.
func (a *Applier) InOrder(ctx context.Context, writes []change.Write, dryRun bool) (results []Result, err error) {
	for _, w := range writes {
		result, err := a.once(ctx, w, dryRun)
		if err == nil && !dryRun && w.Action != change.Delete && order.RankOf(w.Ref().Ref) == order.Definitions {
			err = a.awaitServed(ctx, w.Ref())
		}
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (a *Applier) once(ctx context.Context, w change.Write, dryRun bool) (Result, error) {
	var options metav1.ApplyOptions
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	ref := w.Ref()
	switch {
	case w.Action == change.Delete && order.RankOf(ref.Ref) <= order.Definitions:
		return Result{Object: ref, Action: Kept}, nil
	case w.Action == change.Delete:
		return compared(ref, w.Object, nil), a.remove(ctx, ref, w.Object.GetUID(), options.DryRun...)
	}
	before, err := a.client.Get(ctx, ref)
	after := before
	switch {
	case err != nil || before != nil && w.Action == change.Create:
	case before == nil && dryRun:
		// A new object is shown as it is, since its namespace may not exist yet.
		after = w.Object
	default:
		after, err = a.apply(ctx, w.Object, options)
	}
	return compared(ref, before, after), err
}

// awaitServed waits until a CRD's objects can be applied. Discovery lists a kind a moment after its CRD is established.
func (a *Applier) awaitServed(ctx context.Context, ref object.VersionedRef) error {
	served := func(ctx context.Context) (bool, error) {
		live, err := a.client.Get(ctx, ref)
		if live == nil {
			return false, err
		}
		crd, err := kinds.ReadCRD(live)
		if err != nil || !crd.Established() {
			return false, err
		}
		_, _, err = a.client.Resource(schema.GroupVersionKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	}
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, served); err != nil {
		return fmt.Errorf("%s: not established: %w", ref, err)
	}
	return nil
}
