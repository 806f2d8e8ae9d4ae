package release

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

func isMCMDeployment(ref object.VersionedRef) bool { return ref == module.MCMDeployment(ref.Namespace) }

// wanted is the aim, corrected by the two settings that cannot wait for Helm:
// the emergency brake, and mode External.
func (r *Release) wanted() []*unstructured.Unstructured {
	if r.aim == nil {
		return nil
	}
	return r.corrected(r.aim.objects)
}

func (r *Release) corrected(rendered []*unstructured.Unstructured) (objects []*unstructured.Unstructured) {
	settings := r.Settings()
	for _, obj := range rendered {
		switch ref := object.VersionedRefOf(obj); {
		case settings.MCM.Mode == derive.External && module.IsMCM(ref):
		case isMCMDeployment(ref):
			objects = append(objects, scaled(obj, settings.Settings))
		default:
			objects = append(objects, obj)
		}
	}
	return objects
}

func scaled(deployment *unstructured.Unstructured, settings derive.Settings) *unstructured.Unstructured {
	replicas := settings.MCM.Replicas
	if settings.Brake {
		replicas = 0
	}
	deployment = deployment.DeepCopy()
	// The chart renders spec as an object.
	_ = unstructured.SetNestedField(deployment.Object, replicas, "spec", "replicas")
	return deployment
}

// repair puts right what was deleted or changed by hand.
func (r *Release) repair(ctx context.Context) (done bool) {
	var writes []change.Write
	for _, obj := range r.wanted() {
		// A sweep may have taken it off the inventory, and the revision that would name it again may be lost.
		r.made.add(object.VersionedRefOf(obj))
		writes = append(writes, r.restore(obj))
	}
	// With no revision to go by, the brake still works.
	if settings := r.Settings(); r.aim == nil && settings.MCM.Mode != derive.External {
		for _, ref := range r.made.refs() {
			if isMCMDeployment(ref) {
				writes = append(writes, change.Write{
					Action: change.Amend, Object: scaled(ref.Object(), settings.Settings), Ours: r.marked,
				})
			}
		}
	}
	// MCM first: Helm may call the round off at any time.
	slices.SortStableFunc(writes, func(a, b change.Write) int { return rankOfMCM(a) - rankOfMCM(b) })

	failures := r.Writes.Sync(ctx, "repairs", writes...)
	for _, err := range failures {
		// The hooks may know more: that a namespace is to be made, or that a CRD has gone.
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			r.monitor.askForHelm()
		}
	}
	// Where the API server refuses what an upgrade asks for, the object is kept as it was deployed.
	var fallbacks []change.Write
	if i := slices.IndexFunc(r.revisions, revision.deployed); i > 0 {
		for _, obj := range r.corrected(r.revisions[i].objects) {
			if err := failures[object.VersionedRefOf(obj)]; apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
				apierrors.IsForbidden(err) {
				fallbacks = append(fallbacks, r.restore(obj))
			}
		}
	}
	r.Writes.Sync(ctx, "fallbacks", fallbacks...)
	return len(failures) == 0
}

func (r *Release) restore(obj *unstructured.Unstructured) change.Write {
	return change.Write{Action: change.Apply, Object: obj, Replaceable: module.IsMCM(object.VersionedRefOf(obj)),
		Ours: func(live metav1.Object) bool {
			return !module.Foreign(live, r.Guard.Namespace)
		}}
}

// reclaimMCM marks again what the release made of MCM, and is about to want back.
// Helm would refuse the whole upgrade for one object that has lost its annotations.
func (r *Release) reclaimMCM(ctx context.Context, next []*unstructured.Unstructured) error {
	var writes []change.Write
	for _, obj := range next {
		ref := object.VersionedRefOf(obj)
		if _, made := r.made[ref.Key()]; made && module.IsMCM(ref) && !slices.ContainsFunc(r.wanted(),
			func(w *unstructured.Unstructured) bool { return object.VersionedRefOf(w) == ref }) {
			marks := ref.Object()
			module.Mark(marks, r.Guard.Namespace)
			writes = append(writes, change.Write{
				Action: change.Amend, Object: marks, Ours: func(live metav1.Object) bool {
					return r.marked(live) || module.Disowned(live)
				},
			})
		}
	}
	return r.Writes.Sync(ctx, "reclaimed", writes...).Err()
}

func rankOfMCM(w change.Write) int {
	if module.IsMCM(w.Ref()) {
		return 0
	}
	return 1
}

func (r *Release) marked(live metav1.Object) bool { return module.Marked(live, r.Guard.Namespace) }
