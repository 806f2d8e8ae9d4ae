package offline

import (
	"context"
	"fmt"
	"slices"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// BoundCRDs names the CustomResourceDefinitions that the hooks bind to.
func (e *Engine) BoundCRDs() (names []string) {
	for _, binding := range e.plainBindings() {
		names = append(names, namedCRDs(binding)...)
	}
	return names
}

// Fetch reads from a cluster what the hooks' plain bindings select. What may not
// be read is an error, and does not pass for absent.
func (e *Engine) Fetch(ctx context.Context, client *apiserver.Client) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	seen := map[object.Ref]bool{}
	for _, binding := range e.plainBindings() {
		objects, err := fetch(ctx, client, binding)
		if err != nil {
			return nil, fmt.Errorf("binding %s: %w", binding.Name, err)
		}
		for _, obj := range objects {
			if obj != nil && !seen[object.RefOf(obj)] {
				seen[object.RefOf(obj)], all = true, append(all, obj)
			}
		}
	}
	return all, nil
}

func (e *Engine) plainBindings() (bindings []go_hook.KubernetesConfig) {
	for _, hook := range e.hooks {
		bindings = append(bindings, hook.GetConfig().Kubernetes...)
	}
	return slices.DeleteFunc(bindings, func(binding go_hook.KubernetesConfig) bool { return binding.Kind == "" })
}

func namedCRDs(binding go_hook.KubernetesConfig) []string {
	if binding.Kind != "CustomResourceDefinition" || binding.NameSelector == nil {
		return nil
	}
	return binding.NameSelector.MatchNames
}

// fetch asks for no more than the runtime would, so that the same rights do.
func fetch(
	ctx context.Context, client *apiserver.Client, binding go_hook.KubernetesConfig,
) (objects []*unstructured.Unstructured, err error) {
	for _, name := range namedCRDs(binding) {
		crd, err := client.ReadCRD(ctx, name)
		if objects = append(objects, crd); err != nil {
			return nil, err
		}
	}
	if len(objects) > 0 {
		return objects, nil
	}
	names, namespaces := []string{""}, []string{metav1.NamespaceAll}
	if selector := binding.NameSelector; selector != nil && len(selector.MatchNames) > 0 {
		names = selector.MatchNames
	}
	if selector := binding.NamespaceSelector; selector != nil && selector.LabelSelector != nil {
		if objects, err = client.ReadAll(ctx, schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, "",
			""); err != nil {
			return nil, err
		}
	} else if selector != nil && selector.NameSelector != nil && len(selector.NameSelector.MatchNames) > 0 {
		namespaces = selector.NameSelector.MatchNames
	}
	for _, namespace := range namespaces {
		for _, name := range names {
			found, err := client.ReadAll(ctx, schema.FromAPIVersionAndKind(binding.ApiVersion, binding.Kind), namespace,
				name)
			if objects = append(objects, found...); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}
