package rollout_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

func (w *world) history() []rollout.Revision {
	var pools []fleet.Pool
	for _, p := range w.pools {
		pools = append(pools, w.observe(p).Live)
	}
	return rollout.History(pools, w.decide().Status)
}

func outcome(outcome, change string, zones ...string) OmegaMatcher {
	return And(HaveField("Outcome", outcome), HaveField("Change", HaveSuffix(change)), HaveField("Zones", zones))
}

func TestARevisionThatNeverReachedEveryZoneIsNotDone(t *testing.T) {
	g, w := NewWithT(t), newWorld("{}", 1, 1, 1)
	w.ask("next")
	w.pass(1)
	w.annotate("node-manager/rollout-paused", "true")
	w.pass(30)
	g.Expect(w.String()).To(HaveSuffix("Done/next Waiting/first Waiting/first"))

	w.ask("last")
	g.Expect(w.history()).To(HaveExactElements(outcome("Superseded", "to next", "a")))

	w.annotate("node-manager/rollout-paused", "false")
	w.pass(60)
	w.ask("first")
	g.Expect(w.history()).To(HaveExactElements(outcome("Superseded", "to next", "a"), outcome("Done", "to last", "a", "b", "c")))
}
