package provision_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/readers"
	"github.com/nodemanager/node-manager/test/fixture"
)

var (
	adopting = fixture.Cloud(fixture.CAPIGroup("web"), "zones: [a], pools: {a: web-theirs}")
	theirs   = fixture.Object(fixture.V1beta2, "MachineDeployment", fixture.Namespace, "web-theirs", `
spec:
  clusterName: main
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      version: v1.34.1
      failureDomain: a
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudMachineTemplate, name: small}
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: BootTemplate, name: workers}}`)
	adopted = built(adopting, `
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous`)
)

// decideOn answers for the pools among the objects, and takes every template to exist.
func decideOn(policy, objects string, namespaces ...string) provision.Plan {
	known, settings := read(policy, objects)
	settings.Home, settings.Provisioning.Namespaces = "", namespaces
	return derive.Reading(known, settings, noon, func(needs []object.Ref) (referents []fleet.Referent) {
		for _, ref := range needs {
			found := ref.In("v1").Object()
			for _, obj := range fixture.ParseAll(objects) {
				if object.RefOf(obj) == ref {
					found = obj
				}
			}
			referents = append(referents, readers.Referent(ref, found))
		}
		return referents
	}).Provisioning
}

func TestATakeOverTouchesNoMachine(t *testing.T) {
	other := fixture.With(adopting, "metadata: {name: db}")
	pool := func(patch string) string { return adopting + fixture.With(theirs, patch) }
	group := func(patch string) string { return fixture.Cloud(adopting, patch) + theirs }
	for name, test := range map[string]struct{ objects, says string }{
		"another class":          {group("classReference: {name: large}"), "classReference.name: is large, and pool web-theirs has small"},
		"another version":        {group("capi: {version: v1.34.2}"), "capi.version: is v1.34.2"},
		"no version":             {group("capi: {version: null}"), "capi.version: is none"},
		"another bootstrap":      {group("capi: {zoneBootstraps: {a: other}}"), "capi.bootstrap.name: is other"},
		"no failure domain":      {pool("spec: {template: {spec: {failureDomain: null}}}"), "capi.failureDomains: is a, and pool web-theirs has none"},
		"another Cluster":        {pool("spec: {clusterName: test}"), "is of Cluster test"},
		"too many machines":      {group("maxPerZone: 1"), "maxPerZone: is 1, and pool web-theirs has 2"},
		"too few":                {group("minPerZone: 3"), "changes no count"},
		"a taint that evicts":    {fixture.With(adopting, "spec: {nodeTemplate: {taints: [{key: a, effect: NoExecute}]}}") + theirs, "moves no pod"},
		"outdated machines wait": {pool("spec: {rollout: {strategy: {type: OnDelete}}}"), "it is OnDelete"},
		"a topology's":           {pool(`metadata: {labels: {topology.cluster.x-k8s.io/owned: ""}}`), "topology manages it"},
		"Deckhouse's":            {pool("metadata: {labels: {heritage: deckhouse}}"), "Deckhouse manages it"},
		"Gardener's":             {pool("metadata: {ownerReferences: [{kind: Worker, name: w}]}"), "Worker w manages it"},
		"named twice":            {adopting + other + theirs, "NodeGroup db names pool web-theirs too"},
		"another group's":        {adopting + other + adopted, "NodeGroup web manages pool web-theirs"},
		"no such pool":           {adopting, "web-theirs does not exist"},
		"one of two is missing":  {group("zones: [a, b], pools: {b: lost}"), "lost does not exist"},
		"the name is dropped":    {fixture.Cloud(adopting, "pools: null") + adopted, "has the adopted pool web-theirs"},
		"the zone is renamed":    {fixture.Cloud(adopting, "zones: [b], pools: {a: null, b: web-theirs}") + adopted, "cannot be renamed"},
		"a zone with its own":    {adopting + theirs + built(fixture.Cloud(adopting, "pools: null")), "the group's own"},
		"an unlisted namespace":  {group("namespace: shop"), "shop is not in the setting provisioning.namespaces"},
		"another namespace":      {fixture.Cloud(adopting, "namespace: bank") + adopted, "cannot move there"},
	} {
		plan := decideOn("Orphan", test.objects+cluster, "bank")
		NewWithT(t).Expect(strings.Join(plan.Warnings(), "\n")).To(ContainSubstring(test.says), name)
		for _, write := range plan.Writes() {
			NewWithT(t).Expect(brief([]change.Write{write})).To(HavePrefix("unmark"), name)
		}
	}
}

// amended is what the first write does to the live pool.
func amended(g *WithT, plan provision.Plan, live string) *unstructured.Unstructured {
	write := plan.Writes()[0]
	g.Expect(write.Decided.Premises[len(write.Decided.Premises)-1].Holds(fixture.Parse(live))).To(BeTrue())
	return write.Decided.Amendment(fixture.Parse(live))
}

func TestAPoolIsMarkedThenAppliedWithoutItsSelectorAndAtLastReleased(t *testing.T) {
	g := NewWithT(t)
	plan := decideOn("Orphan", adopting+theirs+cluster)
	patch := amended(g, plan, theirs)
	g.Expect(patch.Object).NotTo(HaveKey("spec"))
	g.Expect(object.Text(patch, "metadata", "annotations", fleet.AdoptedAnnotation)).To(Equal("web/web-theirs/a"))
	edited := fixture.Parse(fixture.With(theirs, "spec: {template: {spec: {version: v1.34.2}}}"))
	g.Expect(plan.Writes()[0].Decided.Premises[1].Holds(edited)).To(BeFalse())

	marked := fixture.With(adopted, "metadata: {annotations: {node-manager/digest: null, node-manager/deleted-with: null}}")
	applied := decideOn("Orphan", adopting+marked+cluster).Writes()[0]
	g.Expect(applied.Action).To(Equal(change.Apply))
	g.Expect(applied.Object.Object["spec"]).NotTo(Or(HaveKey("selector"), HaveKey("replicas")))

	g.Expect(amended(g, decideOn("Orphan", adopted+cluster), adopted).Object).To(
		HaveKeyWithValue("metadata", HaveKeyWithValue("annotations", HaveKeyWithValue(fleet.AdoptedAnnotation, BeNil()))))
}

func TestAPoolThatMovesToAnotherGroupIsNotDeleted(t *testing.T) {
	g := NewWithT(t)
	leaving := fixture.With(adopting, `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`)
	g.Expect(brief(decideOn("Delete", leaving+adopted+cluster).Writes())).To(ContainSubstring("delete"))
	g.Expect(brief(decideOn("Delete", leaving+adopted+cluster+fixture.With(adopting, "metadata: {name: db}")).Writes())).NotTo(ContainSubstring("delete"))
}
