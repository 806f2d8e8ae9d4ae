package class_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/test/fixture"
)

func classWith(fields string) class.Class {
	return capi.ReadSummary(fixture.Parse(fixture.Object(fixture.V1beta2, "ClusterClass", "a", "b", fields))).Class()
}

func TestAClassIsJudgedByWhatItsControllerSays(t *testing.T) {
	for fields, reason := range map[string]string{
		"":                                "NotReconciled",
		"status: {observedGeneration: 1}": "Ready",
		"{metadata: {generation: 2}, status: {observedGeneration: 1}}": "NotObserved",
		fixture.Conditions("VariablesReady=False"):                     "VariablesNotReady",
		fixture.Conditions("RefVersionsUpToDate=Unknown"):              class.TemplatesUnresolved,
		"spec: {variables: 3}":                                         "Unreadable",
	} {
		NewWithT(t).Expect(classWith(fields).Reason).To(Equal(reason), fields)
	}
}

func TestAVariableThatOnlyTheStatusStillHasInlineIsGone(t *testing.T) {
	NewWithT(t).Expect(classWith(`
spec: {variables: [{name: size, required: true, schema: {openAPIV3Schema: {type: integer}}}]}
status: {variables: [{name: old, definitions: [{from: inline}]}, {name: found, definitions: [{from: extension}]}]}`).Variables).
		To(Equal([]class.Variable{{Name: "found"}, {Name: "size", Type: "integer", Required: true}}))
}
