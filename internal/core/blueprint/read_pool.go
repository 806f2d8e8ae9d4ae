package blueprint

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// ReadBuilt reads a MachineDeployment of either engine. It returns nil for one that is not ours.
func ReadBuilt(obj *unstructured.Unstructured) *Built {
	if obj.GetKind() != "MachineDeployment" || !IsOurs(obj) {
		return nil
	}
	var spec deployment
	content, _ := obj.Object["spec"].(map[string]any)
	// A field that does not fit stays empty, and so counts as one to put right.
	_ = object.Decode(content, &spec)
	api, annotations, machine := obj.GroupVersionKind().Group, obj.GetAnnotations(), spec.Template.Spec
	strategy, node := cmp.Or(spec.Strategy, spec.Rollout.Strategy), machine.Node.Metadata
	pace := strategy.Pace
	if api == kinds.CAPI {
		node = metadata{maps.Clone(spec.Template.Metadata.Labels), spec.Template.Metadata.Annotations}
		maps.DeleteFunc(node.Labels, func(key, _ string) bool { return key == clusterLabel || key == deploymentLabel })
	}
	built := &Built{UID: string(obj.GetUID()), Digest: annotations[digestAnnotation], DeletedWith: annotations[DeletedWithAnnotation], Strategy: strategy.Type, Pool: Pool{
		API: api, Group: obj.GetLabels()[groupLabel], Zone: annotations[zoneAnnotation], Surge: count(pace.Surge.String()), Unavailable: count(pace.Unavailable.String()),
		Min: count(annotations[boundsPrefix[api]+"min-size"]), Max: count(annotations[boundsPrefix[api]+"max-size"]),
		Drain: machine.Deletion.Drain, Class: cmp.Or(machine.Class, machine.Infrastructure.plain()), Node: Node{Labels: node.Labels, Annotations: node.Annotations},
		Cluster: spec.Cluster, Version: machine.Version, FailureDomain: machine.FailureDomain,
		Bootstrap: Bootstrap{machine.Bootstrap.Config.plain(), machine.Bootstrap.DataSecretName}, Capacity: map[string]string{},
	}}
	selector := built.selector()
	built.Selects = maps.Equal(spec.Selector.Labels, selector) && len(spec.Selector.Expressions) == 0 &&
		labels.SelectorFromValidatedSet(selector).Matches(labels.Set(spec.Template.Metadata.Labels))
	built.OtherTimeouts = machine.Deletion.VolumeDetach != nil || machine.Deletion.NodeDeletion != nil
	for _, each := range append(machine.Taints, machine.Node.Spec.Taints...) {
		built.Node.Taints = append(built.Node.Taints, each.Taint)
	}
	for key, value := range annotations {
		if name, is := strings.CutPrefix(key, capacityPrefix); is {
			built.Capacity[name] = value
		}
	}
	if drain, err := time.ParseDuration(cmp.Or(machine.DrainTimeout, machine.NodeDrainTimeout)); err == nil {
		built.Drain = ptr.To(int64(drain / time.Second))
	}
	if replicas, has, _ := unstructured.NestedInt64(content, "replicas"); has {
		built.Replicas = &replicas
	}
	return built
}

// count is -1 for what is none, so that it differs from any that is wanted.
func count(written string) int64 {
	if n, err := strconv.ParseInt(written, 10, 32); err == nil {
		return n
	}
	return -1
}
