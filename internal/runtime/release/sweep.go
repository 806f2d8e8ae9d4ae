package release

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// sweep deletes what the release has made and no longer wants. If the aim is not
// current, it may lack what is wanted, and only mode External deletes anything.
func (r *Release) sweep(ctx context.Context, current bool) (done bool) {
	settings, wanted, keep := r.Settings(), r.wanted(), inventory{}
	// A manifest may give a cluster-scoped object any namespace, or none.
	anywhere := map[object.Ref]bool{}
	for _, obj := range wanted {
		ref := object.VersionedRefOf(obj)
		keep.add(ref)
		anywhere[withoutNamespace(ref)] = true
	}
	current = current && r.aim != nil
	leftovers := slices.DeleteFunc(r.made.refs(), func(ref object.VersionedRef) bool {
		if _, kept := keep[ref.Key()]; kept {
			return true
		}
		if module.IsMCM(ref) {
			return !current && settings.MCM.Mode != derive.External
		}
		// What replaces it may be among what a failed upgrade did not make.
		return !current || !r.aim.reached
	})
	refusal := r.consent(ctx, leftovers, wanted)
	if ctx.Err() != nil {
		return false
	}
	if r.Refusals.Report("the release's inventory", refusal); refusal != nil {
		leftovers = slices.DeleteFunc(leftovers, module.IsMCM)
	}

	leftovers, writes := r.spareRunningMCM(ctx, leftovers)
	postponed := len(leftovers)
	leftovers = slices.DeleteFunc(leftovers, func(ref object.VersionedRef) bool { return r.stillRemoves(ref, keep) })
	postponed -= len(leftovers)
	for _, ref := range leftovers {
		why, err := r.Guard.Protects(ctx, ref, settings.MachineNamespace)
		if why != "" {
			r.Logger.Warn("An object has left the chart, and is not deleted", slog.String("object", ref.String()),
				slog.String("because", why))
			continue
		}
		writes = append(writes, change.Write{Action: change.Delete, Object: ref.Object(), Blocked: err,
			Ours: func(live metav1.Object) bool {
				return r.marked(live) && !module.Kept(live) &&
					(live.GetNamespace() != "" || !anywhere[withoutNamespace(ref)])
			}})
	}
	if settings.Disabled && current && len(r.revisions) == 0 {
		writes = append(writes, derive.WithdrawFleetConfigMap(r.Guard.Namespace))
	}
	failures := r.Writes.Sync(ctx, "leftovers", writes...)
	for _, ref := range leftovers {
		if failures[ref] == nil {
			delete(r.made, ref.Key())
		}
	}
	return r.storeInventory(ctx) == nil && len(failures) == 0 && r.searched && (postponed == 0 || len(leftovers) == 0)
}

// stillRemoves reports whether the object gives the right to delete others that are not yet gone.
func (r *Release) stillRemoves(ref object.VersionedRef, wanted inventory) bool {
	component, removes := strings.CutPrefix(ref.Name, module.RemovalPrefix)
	for key, other := range r.made {
		_, stays := wanted[key]
		ofComponent := other.Namespace == ref.Namespace && strings.HasPrefix(other.Name, component)
		if removes && ofComponent && (!stays || other.Kind == "Deployment" && other.Name == component) {
			return true
		}
	}
	return false
}

// spareRunningMCM leaves all of MCM where its Deployment will stay, because that would
// run on without its rights. One that has lost its annotations is reported.
func (r *Release) spareRunningMCM(
	ctx context.Context, leftovers []object.VersionedRef,
) (rest []object.VersionedRef, blocked []change.Write) {
	i := slices.IndexFunc(leftovers, isMCMDeployment)
	if i < 0 {
		return leftovers, nil
	}
	deployment := leftovers[i]
	// An error here is met again, and reported, by the deletion.
	live, _ := r.Guard.Client.Metadata(ctx, deployment)
	switch {
	case live != nil && module.Disowned(live):
		blocked = []change.Write{{Action: change.Delete, Object: deployment.Object(), Blocked: errDisowned}}
	case live == nil || !r.marked(live) || !module.Kept(live):
		return leftovers, nil
	}
	spared := module.MCMObjects(deployment.Namespace)
	return slices.DeleteFunc(leftovers, func(ref object.VersionedRef) bool {
		return slices.Contains(spared, ref)
	}), blocked
}

var errDisowned = errors.New("it has lost this release's annotations, so it stays with its rights; " +
	"delete it yourself once it has no machines, or another MCM runs them")

func withoutNamespace(ref object.VersionedRef) object.Ref {
	ref.Namespace = ""
	return ref.Ref
}

// consent asks the guard about each namespace in which going has an MCM, and
// staying has none.
func (r *Release) consent(
	ctx context.Context, going []object.VersionedRef, staying []*unstructured.Unstructured,
) error {
	asked := map[string]bool{}
	for _, ref := range going {
		runsThere := module.IsMCM(ref) && (ref.Kind == "Deployment" || ref.Kind == "ServiceAccount")
		stays := func(obj *unstructured.Unstructured) bool {
			return object.VersionedRefOf(obj) == module.MCMDeployment(ref.Namespace)
		}
		if !runsThere || asked[ref.Namespace] || slices.ContainsFunc(staying, stays) {
			continue
		}
		asked[ref.Namespace] = true
		if err := r.Guard.MayRemove(ctx, ref.Namespace, r.Settings().MCM.Mode); err != nil {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
	}
	return nil
}
