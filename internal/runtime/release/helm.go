package release

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flant/addon-operator/pkg/helm/post_renderer"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/postrender"
	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const (
	// historyMax is short because every upgrade decodes each stored revision
	// several times, and a rollback would be undone by the next run anyway.
	historyMax = 2
	// hookTimeout bounds the Helm hooks of users' templates.
	hookTimeout = 5 * time.Minute
	byHelm      = "the chart"
)

var errRefused = errors.New("MCM may not be removed")

// job is a chart, and what it is to be rendered with.
type job struct {
	load   func() (*chart.Chart, chartutil.Values, error)
	labels map[string]string
}

func (j job) postRenderer() postrender.PostRenderer { return post_renderer.NewPostRenderer(j.labels) }

// withHelm tries once more with a new client, because Helm keeps the cluster's
// kinds from its first look.
func (r *Release) withHelm(work func(*action.Configuration) error) (err error) {
	r.helmMu.Lock()
	defer r.helmMu.Unlock()
	if r.helm != nil {
		if err = work(r.helm); err == nil || errors.Is(err, errRefused) {
			return err
		}
	}
	if r.helm, err = configureHelm(r.Config, r.Guard.Namespace); err != nil {
		return err
	}
	return work(r.helm)
}

func (r *Release) render(j job) (manifest string, err error) {
	err = r.withHelm(func(helm *action.Configuration) error {
		loaded, values, err := j.load()
		if err != nil {
			return err
		}
		dryRun := action.NewInstall(helm)
		dryRun.ReleaseName, dryRun.Namespace, dryRun.PostRenderer = module.Name, r.Guard.Namespace, j.postRenderer()
		dryRun.DryRun, dryRun.IsUpgrade, dryRun.Replace, dryRun.DisableOpenAPIValidation = true, true, true, true
		rendered, err := dryRun.Run(loaded, values)
		if err == nil {
			manifest = rendered.Manifest
		}
		return err
	})
	return manifest, err
}

func (r *Release) upgrade(ctx context.Context, j job, releaseLabels map[string]string) error {
	defer r.takeTurn()()
	guarded := guardedRender{j.postRenderer(), r.Guard.Namespace, func(next []*unstructured.Unstructured) error {
		if err := r.approve(ctx, next); err != nil {
			return err
		}
		return r.reclaimMCM(ctx, next)
	}}
	err := r.withHelm(func(helm *action.Configuration) error {
		loaded, values, err := j.load()
		if err != nil {
			return err
		}
		remaining, err := r.clearHistory(ctx)
		if err != nil {
			return err
		}
		if remaining == 0 {
			install := action.NewInstall(helm)
			install.ReleaseName, install.Namespace, install.Labels = module.Name, r.Guard.Namespace, releaseLabels
			install.PostRenderer, install.SkipCRDs, install.Timeout = guarded, true, hookTimeout
			_, err = install.Run(loaded, values)
			return err
		}
		upgrade := action.NewUpgrade(helm)
		upgrade.Namespace, upgrade.Labels, upgrade.MaxHistory = r.Guard.Namespace, releaseLabels, historyMax
		upgrade.PostRenderer, upgrade.SkipCRDs, upgrade.Timeout = guarded, true, hookTimeout
		_, err = upgrade.Run(module.Name, loaded, values)
		return err
	})
	if err != nil {
		return fmt.Errorf("helm upgrade: %w", err)
	}
	r.Logger.Info("Upgraded the release")
	// What cannot be deleted now is retried, and is no fault of the upgrade.
	r.sweep(ctx, r.survey(ctx) == nil)
	return nil
}

// approve is the guard in front of Helm. An upgrade deletes nothing, but it would
// end the repair of an MCM that it drops, and could point its rights elsewhere.
func (r *Release) approve(ctx context.Context, next []*unstructured.Unstructured) error {
	going := r.made.refs()
	if r.aim != nil {
		going = nil
		for _, obj := range r.aim.objects {
			going = append(going, object.VersionedRefOf(obj))
		}
	}
	refusal := r.consent(ctx, going, next)
	if ctx.Err() == nil {
		r.Refusals.Report(byHelm, refusal)
	}
	return refusal
}

// guardedRender sees the very manifest that Helm is about to store and apply.
type guardedRender struct {
	postrender.PostRenderer
	namespace string
	approve   func([]*unstructured.Unstructured) error
}

func (g guardedRender) Run(manifest *bytes.Buffer) (*bytes.Buffer, error) {
	manifest, err := g.PostRenderer.Run(manifest)
	if err != nil {
		return nil, err
	}
	objects, err := objectsOf(manifest.Bytes(), g.namespace)
	if err != nil {
		return nil, err
	}
	return manifest, g.approve(objects)
}

// clearHistory deletes the revisions that are corrupt or were interrupted, once
// the inventory has what they made.
func (r *Release) clearHistory(ctx context.Context) (remaining int, err error) {
	if err := r.survey(ctx); err != nil {
		return 0, err
	}
	if err := r.storeInventory(ctx); err != nil {
		return 0, err
	}
	for _, revision := range r.revisions {
		if !revision.obstructs() {
			remaining++
			continue
		}
		r.Logger.Warn("Deleting a revision that is corrupt or was interrupted",
			slog.String("secret", revision.secret.Name))
		secret := object.V1("", "Secret", r.Guard.Namespace, revision.secret.Name).Object()
		same := func(live metav1.Object) bool { return live.GetUID() == revision.secret.UID }
		deletion := change.Write{Action: change.Delete, Object: secret, Ours: same}
		if err := r.Writes.Sync(ctx, "history", deletion).Err(); err != nil {
			return 0, err
		}
	}
	return remaining, nil
}

// uninstall ends the release, for a module that is disabled. A sweep then deletes its objects.
func (r *Release) uninstall(ctx context.Context) error {
	if err := r.approve(ctx, nil); err != nil {
		return err
	}
	remaining, err := r.clearHistory(ctx)
	if remaining > 0 {
		err = r.withHelm(func(helm *action.Configuration) error {
			uninstall := action.NewUninstall(helm)
			uninstall.Timeout = hookTimeout
			_, err := uninstall.Run(module.Name)
			return err
		})
	}
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return err
	}
	r.revisions, r.aim = nil, &aim{reached: true}
	return nil
}
