package hooks

import (
	"context"
	"slices"

	objectpatch "github.com/deckhouse/module-sdk/pkg/object-patch"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Templates cannot ask .Capabilities for these: Helm reads them only once.
var _ = adapter.Register(&go_hook.HookConfig{
	OnBeforeHelm: &go_hook.OrderedConfig{Order: 40},
	AllowFailure: true,
	Kubernetes: []go_hook.KubernetesConfig{{
		Name:         "crds",
		ApiVersion:   "apiextensions.k8s.io/v1",
		Kind:         "CustomResourceDefinition",
		NameSelector: &types.NameSelector{MatchNames: []string{podMonitors, prometheusRules}},
		FilterFunc:   filterServedKind,
	}},
}, setMonitoringKinds)

const (
	podMonitors     = "podmonitors.monitoring.coreos.com"
	prometheusRules = "prometheusrules.monitoring.coreos.com"
)

// filterServedKind takes a CRD with no status, as a file has it, for served.
func filterServedKind(obj *unstructured.Unstructured) (go_hook.FilterResult, error) {
	crd, _ := kinds.ReadCRD(obj)
	if obj.GetDeletionTimestamp() != nil || obj.GetUID() != "" && !crd.Established() {
		return nil, nil
	}
	return map[string]string{podMonitors: "PodMonitor", prometheusRules: "PrometheusRule"}[obj.GetName()], nil
}

func setMonitoringKinds(_ context.Context, input *adapter.Input) error {
	served, err := objectpatch.UnmarshalToStruct[string](input.Snapshots, "crds")
	slices.Sort(served)
	input.Set(derive.ValueIf(len(served) > 0, monitoringKinds, served))
	return err
}
