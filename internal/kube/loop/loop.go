// Package loop repeats work that keeps something true.
package loop

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Interval is the longest pause. What was changed by hand is put right within it.
const Interval = 15 * time.Second

// Loop runs its work when it is kicked, and at intervals. Its queue has one key, since the work covers everything.
type Loop struct {
	queue workqueue.TypedRateLimitingInterface[struct{}]
}

// New returns a loop that does not run yet.
func New() *Loop {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[struct{}](500*time.Millisecond, Interval)
	return &Loop{workqueue.NewTypedRateLimitingQueue(retries)}
}

// Kick asks for a run that starts after this call. It never blocks.
func (l *Loop) Kick() { l.queue.Add(struct{}{}) }

// Run works at once, and then until ctx ends. Work that is not done is tried again sooner.
func (l *Loop) Run(ctx context.Context, work func(context.Context) (done bool)) {
	defer context.AfterFunc(ctx, l.queue.ShutDown)()
	l.Kick()
	for key, stopped := l.queue.Get(); !stopped && ctx.Err() == nil; key, stopped = l.queue.Get() {
		if work(ctx) {
			l.queue.Forget(key)
			l.queue.AddAfter(key, Interval)
		} else {
			l.queue.AddRateLimited(key)
		}
		l.queue.Done(key)
	}
}
