package provisioning_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

func TestPlanSeesTheEditThatWaitsBehindAPausedCluster(t *testing.T) {
	s := newStory(t)
	s.operate("Orphan")
	group := s.groups("behind")["behind-capi"]
	before, running := s.machines("behind-capi"), rig.Cluster(rig.MachineNamespace, cluster, rig.Version)
	s.apply(running[:len(running)-len("---\n")] + "  paused: true\n")
	t.Cleanup(func() { _ = product.Apply(context.Background(), running) })
	s.Eventually(func() string { return s.kubectl("get", "ng", "behind-capi") }).Should(ContainSubstring("Paused"))
	s.apply(rig.With(group, cloud("classReference: {name: large}")))

	planned := s.plan(running)
	// The group's health checks have seen nothing during the pause.
	s.Expect(planned).To(And(HaveLen(2), HaveKeyWithValue("roll", HaveLen(2)), HaveKeyWithValue("unknown", ConsistOf(cluster))), product.Run(s.ctx, "plan", "-f", s.file(running)).Stdout)
	s.Expect(s.machines("behind-capi")).To(Equal(before))
	s.apply(running)
	s.Eventually(func() []string { return rig.Replaced(before, s.machines("behind-capi")) }).Should(ConsistOf(planned["roll"]))
}

func TestPlanSeesTheRolloutThatAnotherGroupSetsFree(t *testing.T) {
	s := newStory(t)
	s.operate("Delete")
	first := s.staged("earlier", "mcm", "spec: {disruptions: {approvalMode: Manual}}")
	next := s.staged("later", "mcm", "spec: {rollout: {after: [earlier-mcm]}}")
	before := first.manifest
	first.edit(first.images("new", rig.None))
	first.await("Waiting")
	next.edit(next.images("new", rig.None))
	next.Eventually(next.field("status.rollout.message")).Should(ContainSubstring("earlier-mcm"))

	s.Expect(s.plan(before)).To(HaveKeyWithValue("roll", HaveLen(3)))
	s.apply(before)
	s.Expect(next.follow()).To(Equal(zones))
}
