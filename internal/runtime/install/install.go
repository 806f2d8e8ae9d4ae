package install

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// Apply installs or upgrades the operator. It returns what it did, also if it
// failed half-way; installing again finishes the job.
func (p *Plan) Apply(ctx context.Context) ([]apply.Change, error) {
	wanted, unwanted, err := p.compare(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.tryValues(ctx, wanted); err != nil {
		return nil, err
	}
	changes, err := p.cluster.applier.Apply(ctx, wanted, apply.Options{CreateOnly: p.createOnly})
	if err != nil {
		return changes, err
	}
	pruned, err := p.cluster.applier.Delete(ctx, unwanted, false)
	if changes = append(changes, pruned...); err != nil {
		return changes, err
	}
	return append(changes, p.releaseGroups(ctx, false)...), nil
}

// tryValues keeps values that the API server refuses from leaving an install half done. The chart's
// schema does not know all of a pod's fields. A namespace or a right that is lacking shows later.
func (p *Plan) tryValues(ctx context.Context, wanted []*unstructured.Unstructured) error {
	for _, obj := range wanted {
		if obj.GetKind() != "Deployment" && !strings.HasSuffix(obj.GetKind(), "Role") {
			continue
		}
		if _, err := p.cluster.applier.TryApply(ctx, obj, apply.FieldManager); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// Diff returns what Apply would change, as a unified diff. It is empty if nothing would.
func (p *Plan) Diff(ctx context.Context) (string, error) {
	wanted, unwanted, err := p.compare(ctx)
	if err != nil {
		return "", err
	}
	diff, err := p.cluster.applier.Preview(ctx, wanted, apply.Options{CreateOnly: p.createOnly})
	for _, obj := range unwanted {
		diff += apply.Diff(object.VersionedRefOf(obj), obj, nil)
	}
	for _, change := range p.releaseGroups(ctx, true) {
		diff += "# " + change.Object.String() + " loses the operator's finalizer or status\n"
	}
	return diff, err
}

// compare returns the chart's objects, and those of an earlier install that are not among them.
func (p *Plan) compare(ctx context.Context) (wanted, unwanted []*unstructured.Unstructured, err error) {
	if wanted, err = p.Manifests(); err != nil {
		return nil, nil, err
	}
	for _, obj := range wanted {
		// An edit to the settings since they were read is then a conflict, and is not lost.
		if object.VersionedRefOf(obj) == settings.ConfigMap(p.Namespace) {
			obj.SetResourceVersion(p.next.resourceVersion)
		}
	}
	installed, err := p.cluster.installed(ctx)
	return wanted, slices.DeleteFunc(installed, func(obj *unstructured.Unstructured) bool {
		return slices.ContainsFunc(wanted, func(w *unstructured.Unstructured) bool {
			return object.VersionedRefOf(w).Key() == object.VersionedRefOf(obj).Key()
		})
	}), err
}

func (p *Plan) createOnly(ref object.VersionedRef) bool {
	return order.RankOf(ref.Ref) <= order.Definitions && (ref != groupCRD || !p.ownCRD) || ref == settings.ConfigMap(p.Namespace) && p.next.asStored
}

func (p *Plan) releaseGroups(ctx context.Context, dryRun bool) []apply.Change {
	released, err := p.cluster.releaseGroups(ctx, p.known.Provisioning, dryRun)
	if err != nil {
		p.Warn("NodeGroups may keep a finalizer or a status that the operator no longer looks after: " + err.Error())
	}
	return released
}

// grantLeftovers lets the operator delete what its release holds and it will no
// longer render, as after a switch to mode External, and see that it has gone.
// The next install takes these rights away.
func (c *connection) grantLeftovers(ctx context.Context, r rights) error {
	released, err := c.released(ctx)
	if err != nil {
		return err
	}
	for _, ref := range released {
		resource, _, findErr := c.resource(ctx, ref.Object())
		live, err := c.applier.Metadata(ctx, ref)
		if err := errors.Join(findErr, err); err != nil {
			return err
		}
		if live != nil && module.Marked(live, c.namespace) {
			r.grant(live.GetNamespace(), ref.Group, resource.Plural, ref.Name, "get", "delete")
			continue
		}
		scope, err := c.scopeOf(ctx, ref, resource)
		if err != nil {
			return err
		}
		r.grant(scope, ref.Group, resource.Plural, ref.Name, "get")
	}
	return nil
}

// scopeOf is the object's namespace, if there is one to hold a Role.
func (c *connection) scopeOf(ctx context.Context, ref object.VersionedRef, resource order.Resource) (string, error) {
	if !resource.Namespaced {
		return clusterWide, nil
	}
	namespace, err := c.applier.Metadata(ctx, object.V1("", "Namespace", "", ref.Namespace))
	if namespace == nil || namespace.GetDeletionTimestamp() != nil {
		return clusterWide, err
	}
	return ref.Namespace, nil
}
