// Package apply is the one way in which node-manager writes objects. The rules describe writes as data, and
// an Applier carries them out: once for install, or again and again for the operator. It writes only what
// differs, never to an object that has changed since it was read, and reports each failure.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/loop"
)

// Applier keeps writes by owner. An owner is whoever asks for a set of them, and each set replaces its last.
type Applier struct {
	client *apiserver.Client
	// manager owns the fields that it sets.
	manager       string
	logger        apiserver.Logger
	eventWarnings rate.Sometimes

	mu       sync.Mutex
	attempts map[string]map[object.VersionedRef]attempt
	declared map[string]*declaration
	failures map[change.Action]int
}

// attempt is how a write last went.
type attempt struct {
	change.Write
	// version is the resource version at which the object was as wanted.
	version string
	err     error
	at      time.Time
}

type declaration struct {
	*loop.Loop
	writes []change.Write
	// failures are those of the last round.
	failures Failures
	changed  func()
}

// New returns an applier with no writes.
func New(client *apiserver.Client, manager string, logger apiserver.Logger) *Applier {
	return &Applier{
		client: client, manager: manager, logger: logger, eventWarnings: rate.Sometimes{Interval: 10 * time.Minute},
		attempts: map[string]map[object.VersionedRef]attempt{}, declared: map[string]*declaration{},
		failures: map[change.Action]int{},
	}
}

// Declare keeps the writes true in the background, until ctx ends or the owner
// declares others. It does not wait. changed, if set, is called when they fail in
// another way than before, or no longer do.
func (a *Applier) Declare(ctx context.Context, owner string, changed func(), writes ...change.Write) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if d := a.declared[owner]; d != nil {
		d.writes, d.changed = writes, changed
		d.Kick()
		return
	}
	d := &declaration{Loop: loop.New(), writes: writes, changed: changed}
	a.declared[owner] = d
	go d.Run(ctx, func(ctx context.Context) bool {
		a.mu.Lock()
		writes := d.writes
		a.mu.Unlock()
		failures := a.Sync(ctx, owner, writes...)
		a.mu.Lock()
		before, changed := d.failures, d.changed
		d.failures = failures
		a.mu.Unlock()
		if changed != nil &&
			!maps.EqualFunc(before, failures, func(x, y error) bool { return x.Error() == y.Error() }) {
			changed()
		}
		return len(failures) == 0
	})
}

// Failing returns those of an owner's declared writes whose last attempt failed.
func (a *Applier) Failing(owner string) Failures {
	a.mu.Lock()
	defer a.mu.Unlock()
	if d := a.declared[owner]; d != nil {
		return d.failures
	}
	return nil
}

// Failures are the writes that did not succeed.
type Failures map[object.VersionedRef]error

// Err is nil if there are none.
func (f Failures) Err() (err error) {
	for _, failure := range f {
		err = errors.Join(err, failure)
	}
	return err
}

// Sync tries each write once, and one that fails does not stop the rest. Those of
// one kind go together, and kinds in the order given.
func (a *Applier) Sync(ctx context.Context, owner string, writes ...change.Write) Failures {
	a.mu.Lock()
	before := maps.Clone(a.attempts[owner])
	a.mu.Unlock()

	attempts, reads := make([]attempt, len(writes)), &sharedReads{client: a.client}
	var group errgroup.Group
	group.SetLimit(8)
	for i, w := range writes {
		if i > 0 && w.Object.GetKind() != writes[i-1].Object.GetKind() {
			_ = group.Wait()
		}
		group.Go(func() error {
			attempts[i] = a.attempt(ctx, w, before[w.Ref()], reads)
			return nil
		})
	}
	_ = group.Wait()

	after, failures := map[object.VersionedRef]attempt{}, Failures{}
	for _, tried := range attempts {
		after[tried.Ref()] = tried
		if err := cmp.Or(tried.err, ctx.Err()); err != nil {
			failures[tried.Ref()] = err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.attempts[owner] = after
	return failures
}

func (a *Applier) attempt(ctx context.Context, w change.Write, last attempt, reads *sharedReads) attempt {
	if w.Seldom && last.Action == w.Action && last.version != "" && time.Since(last.at) < time.Minute {
		return last
	}
	if w.Urgent {
		ctx = apiserver.InFlow(ctx, apiserver.Urgent)
	}
	version, wrote, err := a.follow(ctx, w, last, reads)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		version, wrote, err = a.carryOut(ctx, w, "", reads)
	}
	err = explained(err)
	switch about := []any{slog.String("action", string(w.Action)), slog.String("object", w.Ref().String())}; {
	case ctx.Err() != nil:
		// Being called off is no news of the object.
		return attempt{Write: w, err: last.err}
	case w.Optional && apierrors.IsForbidden(err):
		if last.err == nil {
			a.logger.Warn("A write is left out for lack of rights", append(about, slog.String("error", err.Error()))...)
		}
	case err != nil:
		a.mu.Lock()
		a.failures[w.Action]++
		a.mu.Unlock()
		if last.err == nil || last.err.Error() != err.Error() {
			a.logger.Error("A write failed; retrying", append(about, slog.String("error", err.Error()))...)
		}
	case wrote:
		a.logger.Info("Wrote an object", about...)
	}
	return attempt{Write: w, version: version, err: err, at: time.Now()}
}

func explained(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; if the operator lacks a right, run node-manager install, or under Helm, helm upgrade",
			err)
	}
	return err
}
