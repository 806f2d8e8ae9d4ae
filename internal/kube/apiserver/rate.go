package apiserver

import (
	"context"

	"k8s.io/client-go/util/flowcontrol"
)

// urgentFactor is how many times the ordinary rate urgent requests have. With 500 groups in a rollout, one step
// of each takes 3,500 requests.
const urgentFactor = 10

type urgentKey struct{}

// Urgently has the requests under the returned context wait for no ordinary one.
func Urgently(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// rates has one for ordinary requests, and one for urgent ones.
type rates struct {
	flowcontrol.RateLimiter
	urgent flowcontrol.RateLimiter
}

func newRates(qps float32, burst int) rates {
	return rates{
		flowcontrol.NewTokenBucketRateLimiter(qps, burst),
		flowcontrol.NewTokenBucketRateLimiter(qps*urgentFactor, burst*urgentFactor),
	}
}

func (r rates) Wait(ctx context.Context) error {
	if ctx.Value(urgentKey{}) != nil {
		return r.urgent.Wait(ctx)
	}
	return r.RateLimiter.Wait(ctx)
}
