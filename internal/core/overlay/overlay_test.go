package overlay_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestWhatAFileLacksGoesOnlyIfItWasAppliedBefore(t *testing.T) {
	live := fixture.With("", `
metadata: {uid: u, labels: {added-by-a-webhook: a, kustomize.toolkit.fluxcd.io/name: fleet}}
spec: {version: v1, replicas: 3, zone: a, defaulted: true, timeout: 10m0s, variables: [{name: given, value: 1}, {name: old, value: 2}, {name: default, value: 3}]}`)
	file := fixture.Parse("spec: {version: v2, timeout: 600s, variables: [{name: given, value: 1}]}")
	const mine = `fieldsV1: {"f:spec": {"f:version": {}, "f:replicas": {}, "f:zone": {}, "f:variables": {'k:{"name":"given"}': {}, 'k:{"name":"old"}': {}}}}`
	const usual = "spec.variables[old] is removed, spec.version changes"
	for record, want := range map[string]string{
		"managedFields: [{manager: flux, operation: Apply, " + mine + "}]":                                                                           usual + ", spec.replicas is removed, spec.zone is removed",
		"managedFields: [{manager: flux, operation: Apply, " + mine + `}, {manager: other, operation: Apply, fieldsV1: {"f:spec": {"f:zone": {}}}}]`: usual + ", spec.replicas is removed",
		"managedFields: [{manager: kubectl-create, operation: Update, " + mine + "}]":                                                                usual + ", spec.zone is removed",
		`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"labels": {}}, "spec": {"version": "v1", "replicas": 3}}'}`:  "metadata.labels.added-by-a-webhook is removed, spec.variables[old] is removed, spec.variables[default] is removed, spec.version changes, spec.replicas is removed",
	} {
		before := fixture.Parse(fixture.With(live, "metadata: {"+record+"}"))
		var got []string
		for _, d := range overlay.Diff(overlay.Authored(before), overlay.Authored(overlay.Apply(before, file))) {
			got = append(got, d.String())
		}
		NewWithT(t).Expect(got).To(ConsistOf(strings.Split(want, ", ")), record)
	}
}

func TestAnEmptyObjectThatIsAddedWithinAnAtomicListIsAChange(t *testing.T) {
	live := fixture.Parse(`
metadata: {uid: u, managedFields: [{manager: m, operation: Apply, fieldsV1: {"f:spec": {"f:disks": {}}}}]}
spec: {disks: [{name: a}]}`)
	after := overlay.Apply(live, fixture.Parse("spec: {disks: [{name: a, encryption: {}}]}"))
	NewWithT(t).Expect(overlay.Diff(live.Object["spec"], after.Object["spec"])).To(ConsistOf(HaveField("Path", "disks[a].encryption")))
}

func TestAFileWithNoSpecLeavesWhatAControllerHasFilledIn(t *testing.T) {
	for manager, changes := range map[string]int{"manager": 0, "kubectl-create": 1} {
		live := fixture.Parse(`
metadata: {uid: u, managedFields: [{manager: ` + manager + `, operation: Update, fieldsV1: {"f:spec": {"f:host": {}}}}]}
spec: {host: a}`)
		NewWithT(t).Expect(overlay.Diff(live.Object["spec"], overlay.Apply(live, fixture.Parse("metadata: {name: a}")).Object["spec"])).To(HaveLen(changes), manager)
	}
}

func TestAFileInAnotherVersionDropsWhatWasAppliedUnderAnotherPath(t *testing.T) {
	live := fixture.Parse(`
apiVersion: example.com/v2
metadata: {uid: u, managedFields: [{manager: m, operation: Apply, apiVersion: example.com/v1, fieldsV1: {"f:spec": {"f:version": {}, "f:strategy": {}}}}]}
spec: {version: v1, replicas: 2, rollout: {strategy: OnDelete}}`)
	after := overlay.Apply(live, fixture.Parse("{apiVersion: example.com/v2, spec: {version: v1}}"))
	NewWithT(t).Expect(overlay.Diff(live.Object["spec"], after.Object["spec"])).To(ConsistOf(HaveField("Path", "rollout.strategy")))
}

func TestAClientSideApplyRemovesAnObjectWithWhatOthersHaveSetInIt(t *testing.T) {
	live := fixture.Parse(`
metadata:
  labels: {mine: a, theirs: b}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"labels": {"mine": "a"}}, "spec": {"goes": {}, "stays": {"mine": 1}}}'}
spec: {goes: {theirs: 1}, stays: {mine: 1, theirs: 1}}`)
	after := overlay.Apply(live, fixture.Parse("spec: {stays: {mine: 1}}"))
	NewWithT(t).Expect(overlay.Authored(after)).To(Equal(fixture.Parse("{metadata: {}, spec: {stays: {mine: 1, theirs: 1}}}").Object))
}
