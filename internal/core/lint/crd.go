package lint

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/openapi"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// faultsByCRD judges an object by its CRD. For a class or a Cluster that has none, it
// goes by the limits, and exact is false. Its paths are as written.
func (in *index) faultsByCRD(obj *unstructured.Unstructured, of subjects) (faults []openapi.Fault, exact bool) {
	schema := in.crds.Of(obj.GroupVersionKind())
	if exact = schema != nil; !exact && of&(classes|clusters) != 0 {
		// The limits make a valid schema of any object.
		schema, _ = limitsOf(obj)
	}
	if schema == nil {
		return nil, false
	}
	open := placeholderPaths("", obj.Object)
	hasWebhook := of == pools && obj.GroupVersionKind().Group == kinds.CAPI || obj.GetKind() == "KubeadmControlPlane"
	for _, fault := range faultsAsStored(schema, obj, exact) {
		fault.Path = strings.TrimPrefix(fault.Path, ".")
		defaulted := hasWebhook && isDefaulted(obj, fault)
		if !defaulted && (exact || fault.Kind != openapi.UnknownField) && !overlaps(fault.Path, open) {
			faults = append(faults, fault)
		}
	}
	return faults, exact
}

// isDefaulted reports whether Cluster API's webhook mends a fault before the CRD has its say.
func isDefaulted(pool *unstructured.Unstructured, fault openapi.Fault) bool {
	if fault.Kind == openapi.Missing {
		return fault.Path == "spec.selector" || strings.HasSuffix(fault.Path, "strategy.type")
	}
	value, _, _ := unstructured.NestedFieldNoCopy(pool.Object, strings.Split(fault.Path, ".")...)
	return fault.Kind != openapi.UnknownField && overlaps(fault.Path, []string{"spec.rollout.strategy"}) &&
		(value == "" || value != nil && (overlay.Difference{To: value}).Empty())
}

// faultsAsStored knows that an object of Cluster API in v1beta1 passes through its webhook's Go types before the
// CRD has its say. That drops what is empty.
func faultsAsStored(schema *openapi.Schema, obj *unstructured.Unstructured, exact bool) []openapi.Fault {
	faults, kind := schema.CheckObject(obj), obj.GroupVersionKind()
	converted := kind.Version == "v1beta1" && (kind.Group == kinds.CAPI || kind.Kind == "KubeadmControlPlane")
	if !exact || !converted || len(faults) == 0 {
		return faults
	}
	stored := obj.DeepCopy()
	var drop func(path string, value any)
	drop = func(path string, value any) {
		items, _ := value.([]any)
		for i, each := range items {
			drop(item(path, i), each)
		}
		fields, _ := value.(map[string]any)
		for name, field := range fields {
			at := func(f openapi.Fault) bool { return f.Path == path+"."+name && f.Kind != openapi.UnknownField }
			if (field == "" || (overlay.Difference{To: field}).Empty()) && slices.ContainsFunc(faults, at) {
				delete(fields, name)
			}
			drop(path+"."+name, field)
		}
	}
	drop("", stored.Object)
	return schema.CheckObject(stored)
}

// overlaps reports whether a path lies at, below or above one of the others.
func overlaps(path string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return path == "" || object.Within(path, other) || object.Within(other, path)
	})
}

// crdSchema comes after the other errors, which say more of the same mistake.
func crdSchema(c *checker) {
	if c.crds.Refuses(c.obj.GroupVersionKind()) {
		c.reportAsWritten("apiVersion", "the CRD does not serve this version; use one that it does")
	}
	for _, fault := range c.crdFaults {
		told := slices.Clone(c.opaque)
		for _, finding := range c.findings {
			if finding.Severity == Error {
				told = append(told, finding.Path)
			}
		}
		if overlaps(fault.Path, told) || fault.Kind == openapi.Missing && c.takesDefault(fault.Path) {
			continue
		}
		rule, advice := c.rule.Name, "the CRD would refuse it"
		switch {
		case fault.Kind == openapi.UnknownField:
			rule, fault.Message, advice = "unknown-field", "the CRD has no such field, and would reject or drop it",
				"remove or move it"
		case strings.Contains(fault.Path, ".taints["):
			rule = "invalid-taint"
		case fault.Kind == openapi.NotAChoice || strings.HasSuffix(fault.Path, "Range"):
			rule = "invalid-choice"
		}
		c.add(Finding{Severity: Error, Rule: rule, Path: fault.Path, Message: fault.Message + "; " + advice})
	}
}
