package provisioning_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

// edits has every field of a group that is read, but for the kinds and API groups, of which the rig
// has only one each. They are made one after another. Those of capi are not made with MCM.
var edits = []struct {
	patch string
	rolls int
}{
	{cloud("classReference: {name: large}"), 2},
	{cloud("zoneClasses: {b: huge}"), 1},
	{cloud("zoneClasses: {a: large}, zones: [b, a]"), 0},
	{cloud("maxSurgePerZone: 2"), 0},
	{cloud("maxUnavailablePerZone: 1"), 0},
	{cloud("priority: 10"), 0},
	{cloud("maxPerZone: 5"), 0},
	{"spec: {nodeDrainTimeoutSecond: 600}", 0},
	{"spec: {nodeTemplate: {labels: {node.cluster.x-k8s.io/tier: web, old: x}}}", 0},
	{"spec: {nodeTemplate: {annotations: {node.cluster.x-k8s.io/note: any text}}}", 0},
	{"spec: {nodeTemplate: {taints: [{key: dedicated, value: web, effect: NoSchedule}]}}", 0},
	{"spec: {nodeDrainTimeoutSecond: null, nodeTemplate: {labels: {old: null}}}", 0},
	{cloud(`capi: {capacity: {cpu: "4", memory: 16Gi}}`), 0},
	{cloud("capi: {version: 1.33.4, bootstrap: {apiGroup: bootstrap.cluster.x-k8s.io}}, classReference: {apiGroup: infrastructure.cluster.x-k8s.io}"), 0},
	{cloud("capi: {version: v1.33.3}"), 2},
	{cloud("capi: {bootstrap: {name: other}}"), 2},
	{cloud("capi: {bootstrap: {apiGroup: null, kind: null, name: null, dataSecretName: join}}"), 2},
	{cloud("minPerZone: 2"), 0},
	{cloud("zones: [a, b, c], minPerZone: 1"), 0},
}

func TestPlanSaysRollExactlyWhenMachinesAreReplaced(t *testing.T) {
	newStory(t).allowTaints()
	s := newStory(t)
	s.operate("Orphan")
	for name, group := range s.groups("edit") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t)
			settled := s.machines(name)
			s.Expect(settled).To(And(HaveLen(2), HaveEach(HaveLen(1))))
			s.Expect(s.kubectl("get", "ng", name)).To(MatchRegexp(name + ` +CloudEphemeral +1 +3 +2 +2 +2 +Healthy`))
			for _, edit := range edits {
				if strings.HasSuffix(name, "mcm") && strings.Contains(edit.patch, "capi") {
					continue
				}
				group = rig.With(group, edit.patch)
				before, planned := s.machines(name), s.plan(group)
				// A rollout that began late would show here.
				s.Expect(before).To(Equal(settled), "before %s", edit.patch)
				s.apply(group)
				// At once, and with no polling: the condition must not be true a moment too early.
				s.awaitReady(name)
				settled = s.machines(name)
				s.Expect(rig.Replaced(before, settled)).To(And(ConsistOf(planned["roll"]), HaveLen(edit.rolls)), edit.patch)
				s.Expect(s.plan(group)).To(BeEmpty(), edit.patch)
			}
			s.Eventually(func() string { return s.kubectl("get", "nodes", "-l", "node-role.kubernetes.io/"+name, "-o", "json") }).Should(And(
				ContainSubstring(`"node.cluster.x-k8s.io/tier": "web"`), ContainSubstring("any text"), ContainSubstring(`"dedicated"`), Not(ContainSubstring(`"old"`))))
		})
	}
}

func (s story) poolWrites() int {
	return len(regexp.MustCompile(`(?m)^.*Wrote an object.*MachineDeployment\.|^.*MachineDeployment\..*Wrote an object`).FindAllString(product.OperatorLog(), -1))
}

// settledPoolWrites waits out a write that the operator repeats because its watch had not yet shown the first.
func (s story) settledPoolWrites() (writes int) {
	s.t.Helper()
	s.Eventually(func() bool {
		before := writes
		writes = s.poolWrites()
		return writes == before
	}).MustPassRepeatedly(12).Should(BeTrue())
	return writes
}

// awaitTheOperator returns once it has decided on all groups, as it shows by mending their status.
func (s story) awaitTheOperator(groups ...string) {
	s.t.Helper()
	for _, group := range groups {
		s.kubectl("patch", "ng", group, "--subresource=status", "--type=merge", "-p", `{"status": {"conditions": null}}`)
	}
	s.awaitReady(groups...)
}

func TestReplicasStayTheAutoscalers(t *testing.T) {
	s := newStory(t)
	s.allowTaints()
	s.operate("Orphan")
	groups, names := s.groups("keep"), []string{"keep-capi", "keep-mcm"}
	replicas := func() (all string) {
		for _, name := range names {
			all += s.kubectl("get", s.pool(name, "a"), "-o", "jsonpath={.spec.replicas}")
		}
		return all
	}
	edit := func(patch string) {
		for name := range groups {
			groups[name] = rig.With(groups[name], patch)
			s.apply(groups[name])
		}
		s.awaitReady(names...)
	}
	for _, name := range names {
		s.kubectl("patch", s.pool(name, "a"), "--subresource=scale", "--type=merge", "-p", `{"spec": {"replicas": 3}}`)
	}
	edit("spec: {nodeDrainTimeoutSecond: 600, nodeTemplate: {taints: [{key: a, effect: NoSchedule}]}}")
	s.Expect(replicas()).To(Equal("33"))

	machines, writes := s.machines("keep"), s.settledPoolWrites()
	s.Expect(writes).To(BeNumerically(">=", 8))
	for range 10 {
		s.restart()
		s.awaitTheOperator(names...)
	}
	store := func(version string) {
		patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/versions/0/storage", "value": %t}, {"op": "replace", "path": "/spec/versions/1/storage", "value": %t}]`, version == "v1beta1", version == "v1beta2")
		logged := len(product.OperatorLog())
		s.kubectl("patch", "crd", "machinedeployments."+rig.CAPI.Group, "--type=json", "-p", patch)
		s.Eventually(func() []string { return strings.Split(product.OperatorLog()[logged:], "\n") }).Should(ContainElement(And(ContainSubstring("MachineDeployment."+rig.CAPI.Group), ContainSubstring(version))))
		s.awaitTheOperator(names...)
	}
	store("v1beta1")
	s.Consistently(s.poolWrites).Should(Equal(writes))
	edit("spec: {nodeDrainTimeoutSecond: 300}")
	writes = s.settledPoolWrites()
	store("v1beta2")
	s.Consistently(s.poolWrites).Should(Equal(writes))
	s.Expect([]any{replicas(), s.machines("keep")}).To(HaveExactElements("33", machines))

	edit(cloud("maxPerZone: 2"))
	s.Expect(replicas()).To(Equal("22"))
	for pool, now := range s.machines("keep") {
		s.Expect(machines[pool]).To(ContainElements(now))
		s.Expect(len(now)).To(Equal(min(len(machines[pool]), 2)))
	}
}

func TestSomeoneElsesPoolOfTheSameNameIsLeftAlone(t *testing.T) {
	s := newStory(t)
	s.operate("Delete")
	for name, group := range s.groups("clash") {
		wider := rig.With(group, cloud("zones: [a, b, c]"))
		theirs := rig.Pool{Namespace: rig.MachineNamespace, Cluster: engines[strings.TrimPrefix(name, "clash-")], Name: s.plan(wider)["create"][0], Image: "large", Replicas: 0}
		s.apply(theirs.Deployment())
		s.apply(wider)
		s.Eventually(func() string { return s.kubectl("get", "ng", name) }).Should(MatchRegexp("Failed .*" + theirs.Name + " was made by someone else"))
		s.kubectl("delete", "ng", name)
		left := s.kubectl("get", s.pool(name, "c"), "-o", "json", "--show-managed-fields")
		s.Expect(left).To(And(ContainSubstring(`"name": "large"`), Not(ContainSubstring(`"node-manager"`)), Not(ContainSubstring("deletionTimestamp"))))
	}
}
