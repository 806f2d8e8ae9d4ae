package engine

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Candidate reads a MachineDeployment as a group would find it once it had taken it over.
func Candidate(obj *unstructured.Unstructured) fleet.Candidate {
	rules, marked := Of(obj.GroupVersionKind().Group), obj.DeepCopy()
	annotations := labels.Merge(obj.GetAnnotations(), labels.Set{
		fleet.AdoptedAnnotation: fleet.PoolSpec{Adopted: obj.GetName()}.AdoptedMark(),
	})
	for _, key := range []string{
		fleet.DigestAnnotation, fleet.RolloutAnnotation, fleet.DeletedWithAnnotation, fleet.RepairAnnotation,
	} {
		delete(annotations, key)
	}
	marked.SetAnnotations(annotations)
	refusal := rules.PrepareAdoption(marked)
	candidate := fleet.Candidate{
		Pool: rules.ReadPool(marked), Autoscaled: object.WrittenBy(obj, "autoscaler", "replicas"),
	}
	candidate.Selector, _, _ = unstructured.NestedStringMap(obj.Object, "spec", "selector", "matchLabels")
	if pool := &candidate.Pool; pool.Provisioned != nil {
		pool.Provisioned.Adoption.Pending, pool.SpecReplicas = true, pool.Replicas.Desired
	}
	candidate.Refusal = cmp.Or(candidate.Pool.Problem, managedElsewhere(obj), refusal, undescribable(candidate.Pool))
	return candidate
}

// managedElsewhere names the sign of a controller that would undo what a group does.
func managedElsewhere(pool *unstructured.Unstructured) string {
	const gardenerLabel = "worker.gardener.cloud/pool"
	if _, is := pool.GetLabels()[capi.OwnedLabel]; is {
		return "metadata.labels: it has " + capi.OwnedLabel + ", so its Cluster's topology manages it"
	}
	if pool.GetLabels()["heritage"] == "deckhouse" {
		return "metadata.labels: it has heritage=deckhouse, so Deckhouse manages it"
	}
	if object.Text(pool, "spec", "template", "spec", "nodeTemplate", "metadata", "labels", gardenerLabel) != "" {
		return "spec.template.spec.nodeTemplate: it has the label " + gardenerLabel + ", so Gardener manages it"
	}
	for _, owner := range pool.GetOwnerReferences() {
		if owner.Kind != kinds.Cluster.Name {
			return fmt.Sprintf("metadata.ownerReferences: %s %s manages it", owner.Kind, owner.Name)
		}
	}
	return ""
}

// undescribable names what no group may have.
func undescribable(pool fleet.Pool) string {
	switch {
	case pool.Provisioned == nil:
		return "kind: only a MachineDeployment can be taken over"
	case pool.Deleting:
		return "metadata.deletionTimestamp: it is being deleted"
	case pool.Strategy != fleet.RollingUpdate:
		return fmt.Sprintf("strategy.type: it is %s, and a group's pools have RollingUpdate; "+
			"to set that replaces the machines that are outdated", cmp.Or(pool.Strategy, "missing"))
	case pool.Provisioned.ForcesDeletion:
		return "spec.template.metadata.labels: with force-deletion no pod is evicted, which no group allows"
	case pool.Provisioned.SkipsEviction:
		return "spec.template: with exclude-node-draining or maxEvictRetries: 0 no pod is evicted; remove that first"
	default:
		return ""
	}
}
