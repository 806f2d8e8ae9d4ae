package status

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const defaultSettle = 10 * time.Second

// await looks again until all has stayed Healthy for a while: just after a change,
// a status can still be the one from before. An API server that goes away meanwhile
// is one more thing to wait for.
func (s *statusCommand) await(deadline time.Time, seen snapshot) (snapshot, string) {
	ctx, cancel := context.WithDeadline(s.cmd.Context(), deadline)
	defer cancel()
	gate := gate{fails: func(health fleet.Health) bool { return health != fleet.Healthy }, stuckAfter: s.stuckAfter}
	objection, said, pause := gate.objection(seen), "", time.Second
	// Both are times of looks, so that a pass rests on one that began after the wait.
	looked, healthySince, faultySince := time.Now(), time.Time{}, time.Time{}
	for {
		awaited := objection
		if faultySince = cmp.Or(faultySince, looked); !needsPerson(seen) {
			faultySince = time.Time{}
		}
		switch {
		case gate.anyStuck(seen):
			return seen, "stuck: " + objection
		case rolloutFailed(seen):
			return seen, "a rollout has failed: " + objection
		case objection != "" && !faultySince.IsZero() && looked.Sub(faultySince) >= s.settle:
			return seen, "someone must act: " + objection
		case objection != "":
			healthySince = time.Time{}
		case healthySince.IsZero():
			healthySince = looked
		}
		if objection == "" {
			if looked.Sub(healthySince) >= s.settle {
				return seen, ""
			}
			awaited, pause = fmt.Sprintf("all is Healthy, but has not yet stayed so for %s", s.settle),
				min(pause, s.settle-time.Since(healthySince))
		}
		if awaited != said {
			said = awaited
			s.cmd.PrintErrln("waiting:", text.Line(awaited))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return seen, fmt.Sprintf("timed out after %s: %s", s.wait, awaited)
		}
		began := time.Now()
		next, err := s.look(ctx)
		// Each look lists everything: leave a large cluster time for other work.
		pause = max(time.Second, 2*time.Since(began))
		switch {
		// The client's rate limiter gives up just before the deadline, not at it.
		case time.Until(deadline) < 100*time.Millisecond:
		case err != nil:
			objection = err.Error()
		default:
			seen, objection, looked = next, gate.objection(next), began
		}
	}
}
