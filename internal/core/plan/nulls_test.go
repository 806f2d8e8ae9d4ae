package plan_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestAKeyWithNoValueMayBeStored(t *testing.T) {
	// A merge patch cannot write a null.
	unset := func(document string) string { return strings.Replace(document, "UNSET", "null", 1) }
	const annotation = "template: {metadata: {annotations: {a: UNSET}}}"
	mcm := unset(spec(mcmPool, annotation))
	expectPlan(t, mcmPool, mcm, "", "unknown p 3")
	expectPlan(t, mcm, mcmPool, "", "unknown p 3")
	expectPlan(t, mcm, annotated(mcm, "team: shop"), "", "update p 0")
	expectPlan(t, mcmPool, unset(machine(spec(mcmPool, annotation), "class: {name: large}")), "", "roll p 3")
	expectPlan(t, mcmPool, unset(spec(mcmPool, "template: {metadata: {creationTimestamp: UNSET}}")), "", "")
	expectPlan(t, capiPool, unset(spec(capiPool, annotation)), "", "")

	class := spec(kubeadmClass, "variables: [{name: v, required: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}], "+
		"patches: [{name: copy, definitions: [{selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1, "+
		"kind: CloudMachineTemplate, matchResources: {machineDeploymentClass: {names: [worker]}}}, "+
		"jsonPatches: [{op: add, path: /spec/template/spec/tags, valueFrom: {variable: v}}]}]}]")
	with := func(value string) string {
		return unset(fixture.With(kubeadmCluster, "spec: {topology: {variables: [{name: v, value: "+value+"}]}}"))
	}
	expectPlan(t, kubeadmTemplates()+class+with("{a: 1}"), with("{a: 1, b: UNSET}"), "", "unknown shop-web 2")
	expectPlan(t, kubeadmTemplates()+class+with("{a: 1, b: UNSET}"), with("{a: 1}"), "", "unknown shop-web 2")
	expectPlan(t, with("{a: 1, b: UNSET}"), with("{a: 1}"), "", "unknown shop 0")

	in := input(class+with("{a: 1}"), with("{a: 1, b: UNSET}"), "")
	in.Live = true
	NewWithT(t).Expect(plan.Needs(in)).To(ContainElement(HaveField("Name", "small")))

	// This is how MCM stores such an annotation.
	blank := fixture.With(spec(mcmPool, "template: {metadata: {annotations: {a: ''}}}"), "metadata: {managedFields: [{manager: kubectl, "+
		"operation: Apply, apiVersion: "+fixture.MCM+", fieldsType: FieldsV1, fieldsV1: {'f:spec': {'f:replicas': {}}}}]}")
	for _, file := range []string{mcm, mcmPool} {
		in = input(blank, file, "")
		in.Live = true
		expectChanges(t, in, "unknown p 3")
	}
}

func TestALabelWithNoValueNeitherHidesAnotherNorIsWaitedFor(t *testing.T) {
	const record = `kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"labels": {"unset": null, "team": "shop"}}}'`
	live := fixture.With(capiPool, "metadata: {labels: {team: shop}, annotations: {"+record+"}}")
	in := input(live, fixture.With(capiPool, "metadata: {labels: {unset: ''}}"), "")
	in.Live = true
	g := NewWithT(t)
	g.Expect(expectChanges(t, in, "update p 0")).To(ConsistOf(HaveField("Why", ContainSubstring("labels.team is removed"))))
	g.Expect(plan.Expect(in).Unmet).To(ConsistOf(""))
}
