package operator

import (
	"errors"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/helm"
	helmclient "github.com/flant/addon-operator/pkg/helm/client"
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

// ListReleasesNames names none. The runtime asks only in order to uninstall those
// that it has no module for, and blocks its main queue until it has an answer.
func (guardedHelm) ListReleasesNames() ([]string, error) { return nil, nil }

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
