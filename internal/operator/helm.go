package operator

import (
	"errors"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/helm"
	helmclient "github.com/flant/addon-operator/pkg/helm/client"

	"github.com/nodemanager/node-manager/internal/chart"
)

func (o *operator) guardHelm(factory *helm.ClientFactory) {
	newClient := factory.NewClientFn
	factory.NewClientFn = func(logger *log.Logger, labels map[string]string) helmclient.HelmClient {
		return guardedHelm{HelmClient: newClient(logger, labels), operator: o}
	}
}

type guardedHelm struct {
	helmclient.HelmClient
	operator *operator
}

// ListReleasesNames hides other releases: the runtime uninstalls every one that
// it sees and has no module for.
func (h guardedHelm) ListReleasesNames() ([]string, error) {
	exists, err := h.IsReleaseExists(chart.Name)
	if !exists {
		return nil, err
	}
	return []string{chart.Name}, nil
}

// UpgradeRelease first mends Helm's record of what exists.
func (h guardedHelm) UpgradeRelease(name, path string, valuesPaths, setValues []string, labels map[string]string, namespace string) error {
	if err := h.operator.adoptUnfinishedObjects(); err != nil {
		return err
	}
	err := h.HelmClient.UpgradeRelease(name, path, valuesPaths, setValues, labels, namespace)
	if err == nil {
		return nil
	}
	if forgot, forgetErr := h.operator.forgetUnservedObjects(); !forgot {
		return errors.Join(err, forgetErr)
	}
	return h.HelmClient.UpgradeRelease(name, path, valuesPaths, setValues, labels, namespace)
}
