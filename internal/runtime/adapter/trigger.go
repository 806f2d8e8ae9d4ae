package adapter

import (
	"sync"
	"time"
)

const (
	// quiet is the pause that ends a burst of changes.
	quiet = time.Second
	// retryAfter is the wait before a failed run is tried again.
	retryAfter = 5 * time.Second
)

// trigger decides when the runtime is asked to run one hook. A lone change fires it at once. During a burst
// of changes it fires when the burst ends, or has gone on for hold.
type trigger struct {
	hold time.Duration
	// delayed has a lone change wait for the pause too.
	delayed bool

	mu sync.Mutex
	// fire is nil until the hook's first run, which the runtime makes by itself.
	fire         func()
	fired        bool
	timer        *time.Timer
	lastChange   time.Time
	waitingSince time.Time
}

func (t *trigger) changed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	lone := now.Sub(t.lastChange) >= quiet
	t.lastChange = now
	if t.waitingSince.IsZero() {
		t.waitingSince = now
	}
	if lone && !t.delayed {
		t.fireIn(0)
	} else {
		t.fireIn(min(quiet, t.hold-now.Sub(t.waitingSince)))
	}
}

// fireAfter fires after the delay, unless the hook runs before then.
func (t *trigger) fireAfter(delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer == nil {
		t.fireIn(delay)
	}
}

// started is called before a run reads its facts, so that the run covers every change so far, and any
// later one fires the trigger again.
func (t *trigger) started(fire func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopTimer()
	t.fire, t.fired, t.waitingSince = fire, false, time.Time{}
}

func (t *trigger) fireIn(delay time.Duration) {
	if t.fire == nil || t.fired {
		return
	}
	t.stopTimer()
	// The runtime's channel may be full, and callers hold the store's lock.
	if fire := t.fire; delay <= 0 {
		t.fired = true
		go fire()
	} else {
		t.timer = time.AfterFunc(delay, fire)
	}
}

func (t *trigger) stopTimer() {
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
}
