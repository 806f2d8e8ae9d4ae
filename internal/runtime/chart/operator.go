package chart

import (
	"errors"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	helmengine "helm.sh/helm/v3/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/deploy"
	"github.com/nodemanager/node-manager/internal/core/order"
)

// RenderOperator renders the operator's chart, in apply order. manager stands where Helm
// puts its own name. The chart's lookups find nothing, as under helm template. served adds
// to the API versions that it sees.
func RenderOperator(
	values map[string]any, namespace, manager string, served []string,
) ([]*unstructured.Unstructured, error) {
	loaded, top, err := operatorValues(values, namespace)
	if err != nil {
		return nil, err
	}
	top["Release"].(map[string]any)["Service"] = manager
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, served)
	top["Capabilities"] = capabilities
	texts, err := helmengine.Render(loaded, top)
	if err != nil {
		return nil, err
	}
	manifests, err := parse(texts)
	objects := make([]*unstructured.Unstructured, len(manifests))
	for i, manifest := range manifests {
		objects[i] = manifest.Unstructured
	}
	return order.ForApply(objects), err
}

// CheckOperatorValues holds them to the chart's schema.
func CheckOperatorValues(values map[string]any) error {
	_, _, err := operatorValues(values, "")
	return err
}

func operatorValues(values map[string]any, namespace string) (*helmchart.Chart, chartutil.Values, error) {
	files, err := readAll(deploy.Chart, "chart")
	if err != nil {
		return nil, nil, err
	}
	loaded, err := load(files)
	if err != nil {
		return nil, nil, err
	}
	top, err := chartutil.ToRenderValues(loaded, values,
		chartutil.ReleaseOptions{Name: loaded.Name(), Namespace: namespace, IsUpgrade: true}, nil)
	if err != nil {
		// Helm lists the faults under two lines of heading.
		if _, faults, listed := strings.Cut(err.Error(), "\n- "); listed {
			err = errors.New(strings.NewReplacer("\n- ", "; ", "(root): ", "").Replace(strings.TrimSpace(faults)))
		}
	}
	return loaded, top, err
}
