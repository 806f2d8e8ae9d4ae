package capi

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// PrepareAdoption fills in what the webhook would, and says what no group can describe of the pool.
func PrepareAdoption(pool *unstructured.Unstructured) (refusal string) {
	strategy := "spec.rollout.strategy."
	if isV1beta1(pool) {
		strategy = "spec.strategy."
	}
	for field, value := range map[string]any{
		"type": fleet.RollingUpdate, "rollingUpdate.maxSurge": int64(1), "rollingUpdate.maxUnavailable": int64(0),
	} {
		path := strings.Split(strategy+field, ".")
		if found, _, _ := unstructured.NestedFieldNoCopy(pool.Object, path...); found == nil {
			// If something else than an object is on the way, the pool has no strategy, and is refused for that.
			_ = unstructured.SetNestedField(pool.Object, value, path...)
		}
	}
	// A group has no field for a taint that is set only once, so that stays the pool's own.
	taintsPath := []string{"spec", "template", "spec", "taints"}
	if taints, found, _ := unstructured.NestedSlice(pool.Object, taintsPath...); found {
		_ = unstructured.SetNestedSlice(pool.Object, slices.DeleteFunc(taints, func(taint any) bool {
			fields, _ := taint.(map[string]any)
			return fields["propagation"] != "Always"
		}), taintsPath...)
	}
	for _, ref := range []string{"spec.template.spec.infrastructureRef.", "spec.template.spec.bootstrap.configRef."} {
		for _, field := range []string{"uid", "resourceVersion", "fieldPath"} {
			if object.Text(pool, strings.Split(ref+field, ".")...) != "" {
				return ref + field + ": a group's references do not have this, and to remove it replaces the machines"
			}
		}
	}
	if bootstrap := readTemplate(pool).Bootstrap; bootstrap.Name != "" && bootstrap.DataSecretName != "" {
		return "spec.template.spec.bootstrap: it has both configRef and dataSecretName, and a group has one of them"
	}
	return ""
}
