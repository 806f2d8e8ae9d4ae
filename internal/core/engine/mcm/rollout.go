package mcm

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// Replacing returns the changes for which MCM replaces machines. It does not compare the kind of a class.
func Replacing(from, to fleet.Template) (changes []fleet.TemplateChange) {
	compare := func(field, from, to string) {
		if from != to {
			changes = append(changes, fleet.TemplateChange{Part: fleet.ClassPart, Path: field, From: from, To: to})
		}
	}
	compare("spec.template.spec.class.name", from.Class.Name, to.Class.Name)
	compare("spec.template.spec.class.apiGroup", from.Class.APIGroup, to.Class.APIGroup)
	return changes
}

// Runs reports whether a pool with that template keeps the machines of a set.
func Runs(set fleet.MachineSet, template fleet.PoolTemplate) bool {
	return len(Replacing(set.Template, template.Template)) == 0 && set.Restart == template.Restart
}

// PoolFields is the closed list of a MachineDeployment. Replacing judges the class.
var PoolFields = effect.List{"spec.template.metadata": effect.Replaces,
	"spec.template.spec.providerID": effect.Replaces}.
	With(effect.InPlace, "metadata.labels", "metadata.annotations").
	With(effect.InPlace, effect.Below("spec",
		"minReadySeconds", "paused", "progressDeadlineSeconds", "revisionHistoryLimit", "selector", "strategy")...).
	With(effect.InPlace, effect.Below("spec.template.spec",
		"class.kind", "nodeTemplate", "drainTimeout", "maxEvictRetries")...).
	With(effect.StartsRepair, "spec.autoPreserveFailedMachineMax", "spec.template.spec.disableHealthTimeout",
		"spec.template.spec.nodeTemplate.metadata.annotations."+PreserveAnnotation).
	With(effect.Repairs, effect.Below("spec.template.spec", "healthTimeout", "creationTimeout",
		"inPlaceUpdateTimeout", "machinePreserveTimeout", "nodeConditions")...).
	With(effect.Separate, "spec.replicas", "spec.rollbackTo", "spec.template.spec.class.name",
		"spec.template.spec.class.apiGroup", "spec.template.metadata.labels.machine-template-hash").
	// This deletes the machines that it names.
	With(effect.Unknown, "metadata.annotations."+DeletionTrigger,
		"spec.template.spec.nodeTemplate.metadata.annotations."+DeletionTrigger)

// The annotations of a Node for which MCM replaces its machine, and keeps one that has failed.
const (
	DeletionTrigger    = "node." + kinds.MCM + "/trigger-deletion-by-mcm"
	PreserveAnnotation = "node." + kinds.MCM + "/preserve"
)

// IsDefault reports whether a difference is none to MCM, which takes what is empty for absent.
func IsDefault(_ object.VersionedRef, d overlay.Difference) bool {
	isBlank := func(value any) bool { return value == nil || reflect.DeepEqual(value, "") }
	if d.Within("spec.rollbackTo", "providerSpec") {
		return false
	}
	return d.Empty() || isBlank(d.From) && isBlank(d.To) &&
		d.Within("spec.template.metadata", "spec.template.spec.class", "spec.template.spec.providerID") &&
		!d.Within("spec.template.metadata.annotations")
}

// RollbackTo returns the MachineSet whose template spec.rollbackTo has MCM restore. It is nil if no set has
// that revision.
func RollbackTo(
	pool *unstructured.Unstructured, sets []*unstructured.Unstructured,
) (_ *unstructured.Unstructured, asked bool) {
	_, asked, _ = unstructured.NestedMap(pool.Object, "spec", "rollbackTo")
	wanted, _, _ := unstructured.NestedInt64(pool.Object, "spec", "rollbackTo", "revision")
	byRevision := map[int64]*unstructured.Unstructured{}
	for _, set := range sets {
		revision, _ := strconv.ParseInt(set.GetAnnotations()["deployment.kubernetes.io/revision"], 10, 64)
		byRevision[revision] = set
	}
	// Revision 0 means the one before the newest.
	if revisions := slices.Sorted(maps.Keys(byRevision)); wanted == 0 && len(revisions) > 1 {
		wanted = revisions[len(revisions)-2]
	}
	return byRevision[wanted], asked
}

// DefaultReplicas is 0: an MCM pool with no count is empty.
func DefaultReplicas(int64, fleet.Bounds) int64 { return 0 }

// Ignores reports whether an object is a MachineDeployment that fails MCM's validation, which leaves it alone then.
func Ignores(pool *unstructured.Unstructured) bool {
	if object.RefOf(pool).GroupKind() != kinds.MCMMachineDeployment.GroupKind() {
		return false
	}
	details, _ := Details(pool)
	strategy, class := details.Strategy, details.InfrastructureFrom
	hasPace := strategy.MaxSurge != nil && strategy.MaxUnavailable != nil
	valid := strategy.Type == "Recreate" ||
		hasPace && (strategy.Type == "RollingUpdate" || strategy.Type == "InPlaceUpdate")
	selector, _, _ := unstructured.NestedStringMap(pool.Object, "spec", "selector", "matchLabels")
	has, _, _ := unstructured.NestedStringMap(pool.Object, "spec", "template", "metadata", "labels")
	return !valid || class.Kind == "" || class.Name == "" || !labels.SelectorFromSet(selector).Matches(labels.Set(has))
}
