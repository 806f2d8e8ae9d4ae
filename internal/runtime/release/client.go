package release

import (
	"context"
	"errors"
	"maps"
	"strconv"

	helmclient "github.com/flant/addon-operator/pkg/helm/client"
	"github.com/flant/addon-operator/pkg/utils"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/nodemanager/node-manager/internal/core/module"
)

// Client is the release as addon-operator's Helm client. It knows no other release.
func (r *Release) Client(ctx context.Context, labels map[string]string) helmclient.HelmClient {
	return &client{ctx: ctx, release: r, labels: labels}
}

type client struct {
	ctx     context.Context
	release *Release
	labels  map[string]string
}

// job takes the one file in which the runtime hands over the values.
func (c *client) job(dir string, valuesFiles []string, whole bool) job {
	return job{labels: c.labels, load: func() (*chart.Chart, chartutil.Values, error) {
		loaded, chartErr := loader.Load(dir)
		values, valuesErr := chartutil.ReadValuesFile(valuesFiles[0])
		if valuesErr == nil && whole {
			valuesErr = c.release.Expand(values, !c.release.OwnTemplatesOnly)
		}
		return loaded, values, errors.Join(chartErr, valuesErr)
	}}
}

func (c *client) Render(_, dir string, valuesFiles, _ []string, _ map[string]string, _ string, _ bool) (string, error) {
	return c.release.render(c.job(dir, valuesFiles, !c.release.OwnTemplatesOnly))
}

func (c *client) UpgradeRelease(
	_, dir string, valuesFiles, _ []string, releaseLabels map[string]string, _ string,
) error {
	return c.release.upgrade(c.ctx, c.job(dir, valuesFiles, true), releaseLabels)
}

func (c *client) DeleteRelease(string) error {
	defer c.release.takeTurn()()
	if err := c.release.survey(c.ctx); err != nil {
		return err
	}
	return c.release.uninstall(c.ctx)
}

// newest has number 0 if there is no revision.
func (c *client) newest() (revision, error) {
	revisions, err := c.release.History.read(c.ctx)
	if len(revisions) == 0 {
		return revision{}, err
	}
	return revisions[0], nil
}

func (c *client) LastReleaseStatus(string) (number, status string, err error) {
	newest, err := c.newest()
	if err != nil {
		return "", "", err
	}
	return strconv.Itoa(newest.number), newest.status.String(), nil
}

func (c *client) IsReleaseExists(string) (bool, error) {
	newest, err := c.newest()
	return newest.number > 0, err
}

func (c *client) GetReleaseChecksum(name string) (string, error) {
	return c.GetReleaseLabels(name, "moduleChecksum")
}

func (c *client) GetReleaseLabels(_, label string) (string, error) {
	newest, err := c.newest()
	return newest.secret.Labels[label], err
}

func (c *client) GetReleaseValues(string) (utils.Values, error) {
	values, err := c.release.History.Values(c.ctx)
	return utils.Values{module.ValuesKey: values}, err
}

// ListReleasesNames names none. The runtime asks only in order to uninstall those
// that it has no module for, and blocks its main queue until it has an answer.
func (*client) ListReleasesNames() ([]string, error) { return nil, nil }

func (*client) WithLogLabels(map[string]string) {}

func (c *client) WithExtraLabels(labels map[string]string) { maps.Copy(c.labels, labels) }
