package offline

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// plainSnapshots stands in for the runtime's own monitors, which serve every
// binding in a hook's config.
func plainSnapshots(config *go_hook.HookConfig, state apiserver.State) (go_hook.Snapshots, error) {
	snapshots := go_hook.Snapshots{}
	for _, binding := range config.Kubernetes {
		if binding.Kind == "" {
			continue
		}
		objects, err := selectObjects(binding, state)
		if err != nil {
			return nil, fmt.Errorf("binding %s: %w", binding.Name, err)
		}
		for _, obj := range objects {
			result, err := binding.FilterFunc(obj.DeepCopy())
			if err != nil {
				return nil, fmt.Errorf("binding %s: %s: %w", binding.Name, object.RefOf(obj), err)
			}
			if value := reflect.ValueOf(result); value.IsValid() &&
				(value.Kind() != reflect.Pointer || !value.IsNil()) {
				snapshots[binding.Name] = append(snapshots[binding.Name], &go_hook.Wrapped{Wrapped: result})
			}
		}
	}
	return snapshots, nil
}

func selectObjects(binding go_hook.KubernetesConfig, state apiserver.State) ([]*unstructured.Unstructured, error) {
	groupKind := schema.FromAPIVersionAndKind(binding.ApiVersion, binding.Kind).GroupKind()
	if kind, ok := facts.Find(groupKind); ok && state.Facts.Kind(kind).State != facts.Synced {
		return nil, fmt.Errorf("%s cannot be listed, and addon-operator waits for a plain binding until it can", kind)
	}
	matches, err := matcher(binding, state)
	if err != nil {
		return nil, err
	}
	objects := slices.DeleteFunc(state.Of(groupKind), func(obj *unstructured.Unstructured) bool {
		return !matches(obj)
	})
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int {
		return object.Compare(object.RefOf(a), object.RefOf(b))
	})
	return objects, nil
}

func matcher(binding go_hook.KubernetesConfig, state apiserver.State) (func(*unstructured.Unstructured) bool, error) {
	var namespaces eventtypes.NamespaceSelector
	if binding.NamespaceSelector != nil {
		namespaces = *binding.NamespaceSelector
	}
	byLabels, err := labelSelector(binding.LabelSelector)
	if err != nil {
		return nil, err
	}
	byNamespaceLabels, err := labelSelector(namespaces.LabelSelector)
	if err != nil {
		return nil, err
	}
	formatted, err := kubeevents.FormatFieldSelector(binding.FieldSelector)
	if err != nil {
		return nil, err
	}
	byFields, err := fields.ParseSelector(formatted)
	if err != nil {
		return nil, err
	}
	inNamespace := func(name string) bool {
		if namespaces.LabelSelector == nil {
			return named(namespaces.NameSelector, name)
		}
		namespace := findNamespace(state, name)
		return namespace != nil && byNamespaceLabels.Matches(labels.Set(namespace.GetLabels()))
	}
	return func(obj *unstructured.Unstructured) bool {
		return named(binding.NameSelector, obj.GetName()) && inNamespace(obj.GetNamespace()) &&
			byLabels.Matches(labels.Set(obj.GetLabels())) && byFields.Matches(objectFields{obj})
	}, nil
}

func labelSelector(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}

func named(selector *eventtypes.NameSelector, name string) bool {
	return selector == nil || len(selector.MatchNames) == 0 || slices.Contains(selector.MatchNames, name)
}

func findNamespace(state apiserver.State, name string) *unstructured.Unstructured {
	for _, namespace := range state.Of(schema.GroupKind{Kind: "Namespace"}) {
		if namespace.GetName() == name {
			return namespace
		}
	}
	return nil
}

// objectFields lets a field selector read any path of an object.
type objectFields struct{ obj *unstructured.Unstructured }

func (f objectFields) Has(path string) bool { return f.Get(path) != "" }

func (f objectFields) Get(path string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(f.obj.Object, strings.Split(path, ".")...)
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
