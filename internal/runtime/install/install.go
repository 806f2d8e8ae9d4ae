package install

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// Apply installs or upgrades the operator. It returns what it did, also if it
// failed half-way; installing again finishes the job.
func (p *Plan) Apply(ctx context.Context) ([]apply.Result, error) {
	writes, err := p.writes(ctx)
	if err == nil {
		err = p.tryValues(ctx, writes)
	}
	if err != nil {
		return nil, err
	}
	results, err := p.cluster.applier.InOrder(ctx, writes, false)
	if err != nil {
		return results, err
	}
	return append(results, p.releaseGroups(ctx, false)...), nil
}

// tryValues keeps values that the API server refuses from leaving an install half done. The chart's
// schema does not know all of a pod's fields. A namespace or a right that is lacking shows later.
func (p *Plan) tryValues(ctx context.Context, writes []change.Write) error {
	for _, w := range writes {
		if kind := w.Object.GetKind(); w.Action == change.Delete ||
			kind != "Deployment" && !strings.HasSuffix(kind, "Role") {
			continue
		}
		if err := p.cluster.applier.Try(ctx, w.Object); err != nil && !apierrors.IsNotFound(err) &&
			!apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// Diff returns what Apply would change, as a unified diff. It is empty if nothing would.
func (p *Plan) Diff(ctx context.Context) (diff string, err error) {
	writes, err := p.writes(ctx)
	if err != nil {
		return "", err
	}
	results, err := p.cluster.applier.InOrder(ctx, writes, true)
	for _, result := range results {
		diff += result.Diff
	}
	for _, result := range p.releaseGroups(ctx, true) {
		diff += "# " + result.Object.String() + " loses the operator's finalizer or status\n"
	}
	return diff, err
}

// writes apply the chart's objects, and then delete those of an earlier install that are not among them.
func (p *Plan) writes(ctx context.Context) (writes []change.Write, err error) {
	objects, err := p.Manifests()
	if err != nil {
		return nil, err
	}
	wanted := map[object.Ref]bool{}
	for _, obj := range objects {
		w := change.Write{Action: change.Apply, Object: obj}
		if wanted[w.Ref().Ref] = true; p.createOnly(w.Ref()) {
			w.Action = change.Create
		}
		// An edit to the settings since they were read is then a conflict, and is not lost.
		if w.Ref() == settings.ConfigMap(p.Namespace) {
			obj.SetResourceVersion(p.next.resourceVersion)
		}
		writes = append(writes, w)
	}
	installed, err := p.cluster.installed(ctx)
	unwanted := slices.DeleteFunc(installed, func(obj *unstructured.Unstructured) bool {
		return wanted[object.RefOf(obj)]
	})
	return append(writes, deletions(unwanted)...), err
}

func (p *Plan) createOnly(ref object.VersionedRef) bool {
	return order.RankOf(ref.Ref) <= order.Definitions && (ref != groupCRD || !p.ownCRD) ||
		ref == settings.ConfigMap(p.Namespace) && p.next.asStored
}

func (p *Plan) releaseGroups(ctx context.Context, dryRun bool) []apply.Result {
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
		resource, _, findErr := c.resource(ref.Object())
		live, err := c.client.Metadata(ctx, ref)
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
	namespace, err := c.client.Metadata(ctx, object.V1("", "Namespace", "", ref.Namespace))
	if namespace == nil || namespace.GetDeletionTimestamp() != nil {
		return clusterWide, err
	}
	return ref.Namespace, nil
}
