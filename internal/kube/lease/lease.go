// Package lease lets one operator at a time work, and stops the writes of one
// that can no longer be sure that it is that one.
package lease

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

const (
	duration      = 15 * time.Second
	renewDeadline = 10 * time.Second
	// requestTimeout leaves time for a second try before the deadline.
	requestTimeout = 4 * time.Second
)

// ErrLost is the end of a leader's work.
var ErrLost = errors.New("lost the Lease, so another operator may be at work")

// Lease is one operator's side of the election.
type Lease struct {
	lock    *renewals
	elector *leaderelection.LeaderElector
	elected chan struct{}
	logger  apiserver.Logger
}

// New makes no request.
func New(config *rest.Config, namespace string, logger apiserver.Logger) (*Lease, error) {
	host, hostErr := os.Hostname()
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	client, err := coordination.NewForConfig(config)
	if err := errors.Join(hostErr, err); err != nil {
		return nil, err
	}
	l := &Lease{logger: logger, elected: make(chan struct{}), lock: &renewals{Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: module.Name},
		Client:     client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}}}
	l.elector, err = leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l.lock, LeaseDuration: duration, RenewDeadline: renewDeadline, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(l.elected) },
			OnStoppedLeading: func() {},
			OnNewLeader: func(leader string) {
				logger.Info("The Lease has a new holder",
					slog.String("holder", leader))
			},
		},
	})
	return l, err
}

// Lead waits for the Lease, then works until ctx ends. If it loses the Lease it
// returns at once, for the process to exit: Helm cannot be interrupted.
func (l *Lease) Lead(ctx context.Context, work func(context.Context) error) error {
	// The Lease is renewed until the work has stopped, not only until the signal.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		l.elector.Run(electing)
	}()
	select {
	case <-ctx.Done():
		return nil
	case <-l.elected:
	}

	worked := make(chan error, 1)
	go func() { worked <- work(ctx) }()
	for check := time.Tick(100 * time.Millisecond); l.lock.held(); {
		select {
		case <-check:
		case <-ended:
			return ErrLost
		case err := <-worked:
			resign()
			<-ended
			l.release(context.WithoutCancel(ctx))
			return err
		}
	}
	return ErrLost
}

// release spares a standby the wait for the Lease to expire. client-go's own
// ReleaseOnCancel also runs when renewal has failed, and then holds back the news
// of the loss until after the Lease has expired.
func (l *Lease) release(ctx context.Context) {
	l.lock.giveUp()
	record, _, err := l.lock.Get(ctx)
	if err == nil && record.HolderIdentity == l.lock.Identity() {
		record.HolderIdentity = ""
		err = l.lock.Interface.Update(ctx, *record)
	}
	if err != nil {
		l.logger.Warn("Cannot release the Lease; it will expire", slog.String("error", err.Error()))
	}
}

// StandsBy reports whether another operator leads.
func (l *Lease) StandsBy() bool { return l.elector.GetLeader() != "" && !l.elector.IsLeader() }
