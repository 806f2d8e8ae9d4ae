package apiserver

import (
	"context"

	"k8s.io/client-go/util/flowcontrol"
)

// Flow is a class of requests that has a rate of its own, so that none of them waits for another class.
type Flow int

// The flows.
const (
	Ordinary Flow = iota
	// Premises are the reads that come just before a write.
	Premises
	// Statuses are written while a thousand pools wait for their turn.
	Statuses
	// Urgent requests have urgentFactor times the rate.
	Urgent
)

// With 500 groups in a rollout, one step of each takes 3,500 requests.
const urgentFactor = 10

type flowKey struct{}

// InFlow puts the requests under the returned context into that flow, unless they are urgent already.
func InFlow(ctx context.Context, flow Flow) context.Context {
	return context.WithValue(ctx, flowKey{}, max(flow, flowOf(ctx)))
}

func flowOf(ctx context.Context) Flow {
	flow, _ := ctx.Value(flowKey{}).(Flow)
	return flow
}

// rates has one for each flow.
type rates struct {
	flowcontrol.RateLimiter
	byFlow [Urgent + 1]flowcontrol.RateLimiter
}

func newRates(qps float32, burst int) (r rates) {
	for flow := range Urgent {
		r.byFlow[flow] = flowcontrol.NewTokenBucketRateLimiter(qps, burst)
	}
	r.byFlow[Urgent] = flowcontrol.NewTokenBucketRateLimiter(qps*urgentFactor, burst*urgentFactor)
	r.RateLimiter = r.byFlow[Ordinary]
	return r
}

func (r rates) Wait(ctx context.Context) error { return r.byFlow[flowOf(ctx)].Wait(ctx) }
