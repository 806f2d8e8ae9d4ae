package chart

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flant/addon-operator/pkg/utils"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	helmengine "helm.sh/helm/v3/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

// heritage is the label that addon-operator adds to all that it applies.
var heritage = labels.Set{"heritage": "addon-operator"}

// Manifest is a rendered object.
type Manifest struct {
	*unstructured.Unstructured
	// UserTemplate is the path of the user's own template that made it, if one did.
	UserTemplate string
}

// Render returns the objects that Helm would apply for a release in namespace, and
// those that the hooks write, in apply order. values are the module's, below nodeManager.
func Render(
	values utils.Values, written []*unstructured.Unstructured, namespace string, templates Templates,
) ([]*unstructured.Unstructured, error) {
	manifests, err := RenderManifests(values, namespace, templates)
	objects := make([]*unstructured.Unstructured, len(manifests))
	for i, manifest := range manifests {
		objects[i] = manifest.Unstructured
	}
	return order.ForApply(append(objects, written...)), err
}

// RenderManifests is Render with each object's origin, in no promised order.
func RenderManifests(values utils.Values, namespace string, templates Templates) ([]Manifest, error) {
	texts, err := renderTexts(values, namespace, templates)
	if err != nil {
		return nil, err
	}
	manifests, err := parse(texts)
	for _, manifest := range manifests {
		manifest.SetLabels(labels.Merge(manifest.GetLabels(), heritage))
	}
	return manifests, err
}

func parse(texts map[string]string) (manifests []Manifest, _ error) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		documents, err := input.YAMLDocuments([]byte(texts[name]))
		if err != nil {
			return nil, fmt.Errorf("%s renders invalid YAML: %w", name, err)
		}
		for i := 0; i < len(documents); i++ {
			content, _ := documents[i].(map[string]any)
			if items, isList := content["items"].([]any); isList && content["kind"] == "List" {
				documents = append(documents, items...)
				continue
			}
			obj := &unstructured.Unstructured{Object: content}
			if obj.GetAPIVersion() == "" || obj.GetKind() == "" || obj.GetName() == "" {
				return nil, fmt.Errorf("%s renders a document with no apiVersion, kind or metadata.name", name)
			}
			manifest := Manifest{Unstructured: obj}
			if path, fromUser := strings.CutPrefix(name, module.Name+"/"+userDir); fromUser {
				manifest.UserTemplate = path
			}
			manifests = append(manifests, manifest)
		}
	}
	return manifests, nil
}

func renderTexts(values utils.Values, namespace string, templates Templates) (map[string]string, error) {
	all, err := files(templates)
	if err != nil {
		return nil, err
	}
	loaded, err := load(all)
	if err != nil {
		return nil, err
	}
	// The runtime hands values to Helm as a YAML file. Taking the same way gives
	// templates the same types.
	encoded, err := utils.Values{utils.GlobalValuesKey: utils.Values{}, module.ValuesKey: values}.YamlBytes()
	if err != nil {
		return nil, err
	}
	helmValues, err := chartutil.ReadValues(encoded)
	if err != nil {
		return nil, err
	}
	release := chartutil.ReleaseOptions{Name: module.Name, Namespace: namespace, Revision: 1, IsUpgrade: true}
	top, err := chartutil.ToRenderValues(loaded, helmValues, release, nil)
	if err != nil {
		return nil, err
	}
	return helmengine.Render(loaded, top)
}

func load(files map[string][]byte) (*helmchart.Chart, error) {
	var buffered []*loader.BufferedFile
	for name, data := range files {
		buffered = append(buffered, &loader.BufferedFile{Name: name, Data: data})
	}
	return loader.LoadFiles(buffered)
}
