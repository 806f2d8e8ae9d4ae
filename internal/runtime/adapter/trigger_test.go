package adapter

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// ringTimes plays changes at the given times, on a fake clock, to a trigger whose
// hook runs as soon as it fires.
func ringTimes(t *testing.T, hold time.Duration, play func(*trigger), changes ...time.Duration) (fires []time.Duration) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		start, b, fired := time.Now(), &trigger{hold: hold}, make(chan struct{})
		fire := func() { fired <- struct{}{} }
		b.started(fire)
		for _, at := range changes {
			time.AfterFunc(at, func() { play(b) })
		}
		for end := time.After(time.Hour); ; {
			select {
			case <-fired:
				fires = append(fires, time.Since(start))
				b.started(fire)
			case <-end:
				return
			}
		}
	})
	return fires
}

const ms = time.Millisecond

func TestLoneChangesRingAtOnce(t *testing.T) {
	NewWithT(t).Expect(ringTimes(t, 5*time.Second, (*trigger).changed, 10*ms, 3000*ms)).To(HaveExactElements(10*ms, 3000*ms))
}

func TestAnDelayedTriggerWaitsForQuietAfterALoneChangeToo(t *testing.T) {
	delayed := func(b *trigger) { b.delayed = true; b.changed() }
	NewWithT(t).Expect(ringTimes(t, 5*time.Second, delayed, 10*ms, 3000*ms)).To(HaveExactElements(1010*ms, 4000*ms))
}

func TestABurstFiresAtItsStartAtEachHoldAndAtItsEnd(t *testing.T) {
	var burst []time.Duration
	for at := 300 * ms; at <= 7500*ms; at += 300 * ms {
		burst = append(burst, at)
	}
	NewWithT(t).Expect(ringTimes(t, 5*time.Second, (*trigger).changed, burst...)).To(HaveExactElements(300*ms, 5600*ms, 8500*ms))
}

func TestWithoutAHoldNothingIsPutOff(t *testing.T) {
	NewWithT(t).Expect(ringTimes(t, 0, (*trigger).changed, 10*ms, 20*ms)).To(HaveExactElements(10*ms, 20*ms))
}

func TestAFailedRunIsRetried(t *testing.T) {
	NewWithT(t).Expect(ringTimes(t, 0, func(b *trigger) { b.fireAfter(retryAfter) }, 0)).To(HaveExactElements(retryAfter))
}
