package e2e

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/fixture"
)

func TestOneOfTwoOperatorsWorks(t *testing.T) {
	w := newWorld(t, machine+fixture.CAPIPool("p", 3, 3))
	leader := w.start("--leader-elect")
	standby := w.start("--leader-elect")
	check := w.guard(1)
	w.apply(fixture.CAPIPool("p", 3, 2))
	w.awaitPublished(readyOfFirstPool, "2")
	leader.idle()
	w.Expect(standby.allRuns()).To(BeZero())
	revision := w.revision()

	leader.Kill()
	w.Eventually(standby.allRuns).Should(BeNumerically(">", 0))
	standby.ready().idle()
	w.Expect(w.revision()).To(Equal(revision))
	w.apply(fixture.CAPIPool("p", 3, 1))
	w.awaitPublished(readyOfFirstPool, "1")
	check()

	w.apply(fixture.Object("coordination.k8s.io/v1", "Lease", home, home, "spec: {holderIdentity: another, leaseDurationSeconds: 3600}"))
	w.Eventually(standby.Done()).Should(BeClosed())
	w.Expect(standby.Stop()).To(Equal(2))
	w.Expect(standby.Log()).To(ContainSubstring("lost the Lease"))
}
