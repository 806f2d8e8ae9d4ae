package operator

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/helm"
	helmclient "github.com/flant/addon-operator/pkg/helm/client"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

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

// UpgradeRelease survives the removal of a CRD, such as the Prometheus
// Operator's. Helm refuses for ever to upgrade a release that holds an object of
// a kind that is no longer served, and MCM would stop following its machines.
func (h guardedHelm) UpgradeRelease(name, path string, valuesPaths, setValues []string, labels map[string]string, namespace string) error {
	err := h.HelmClient.UpgradeRelease(name, path, valuesPaths, setValues, labels, namespace)
	if err == nil {
		return nil
	}
	if forgot, forgetErr := h.operator.forgetUnservedObjects(); !forgot {
		return errors.Join(err, forgetErr)
	}
	return h.HelmClient.UpgradeRelease(name, path, valuesPaths, setValues, labels, namespace)
}

func (o *operator) forgetUnservedObjects() (forgot bool, err error) {
	releases := storage.Init(driver.NewSecrets(o.client.CoreV1().Secrets(o.Namespace)))
	deployed, err := releases.Deployed(chart.Name)
	if errors.Is(err, driver.ErrNoDeployedReleases) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	documents := releaseutil.SplitManifests(deployed.Manifest)
	keys := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	var kept []string
	for _, key := range keys {
		var head metav1.TypeMeta
		if yaml.Unmarshal([]byte(documents[key]), &head) == nil && o.isUnserved(head) {
			o.logger.Warn("Dropping an object from the release, because its kind is no longer served", slog.String("kind", head.GroupVersionKind().String()))
			continue
		}
		kept = append(kept, documents[key])
	}
	if len(kept) == len(documents) {
		return false, nil
	}
	deployed.Manifest = strings.Join(kept, "\n---\n") + "\n"
	err = releases.Update(deployed)
	return err == nil, err
}

// isUnserved is true only on the API server's own word.
func (o *operator) isUnserved(head metav1.TypeMeta) bool {
	if head.Kind == "" {
		return false
	}
	served, err := o.client.Discovery().ServerResourcesForGroupVersion(head.APIVersion)
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return !slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool { return resource.Kind == head.Kind })
}
