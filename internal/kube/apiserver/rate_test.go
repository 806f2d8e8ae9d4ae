package apiserver

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestAFlowThatHasUsedUpItsRateHoldsNoOther(t *testing.T) {
	g, limits := NewWithT(t), newRates(0.001, 1)
	// A request that could not be sent by then fails at once.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, flow := range []Flow{Ordinary, Premises, Statuses} {
		g.Expect(limits.Wait(InFlow(ctx, flow))).To(Succeed())
		g.Expect(limits.Wait(InFlow(ctx, flow))).NotTo(Succeed())
	}
	g.Expect(limits.Wait(InFlow(InFlow(ctx, Urgent), Premises))).To(Succeed(), "an urgent write's premises are urgent")
}
