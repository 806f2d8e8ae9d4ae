package loop_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/kube/loop"
)

func TestFailedWorkIsRetriedSoonAndAKickDuringWorkIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		rounds, began := loop.New(), time.Now()
		var runs []time.Duration
		rounds.Run(ctx, func(context.Context) (done bool) {
			switch runs = append(runs, time.Since(began)); len(runs) {
			case 3:
				rounds.Kick()
			case 5:
				stop()
			}
			return len(runs) > 2
		})
		const retried = 1500 * time.Millisecond
		NewWithT(t).Expect(runs).To(Equal([]time.Duration{0, 500 * time.Millisecond, retried, retried, retried + loop.Interval}))
	})
}
