// Package release keeps the module's Helm release, and is the one place where any
// of its objects is deleted. Helm only creates and updates. What has left the
// chart is deleted here, until it is gone, and MCM only with the guard's consent.
// What was deleted or changed by hand is put right, even while Helm cannot run.
package release

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"helm.sh/helm/v3/pkg/action"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/guard"
	"github.com/nodemanager/node-manager/internal/kube/loop"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// Options are what a release is kept with.
type Options struct {
	Config   *rest.Config
	Guard    guard.Guard
	Refusals *guard.Refusals
	History  *History
	Writes   *apply.Applier
	Logger   apiserver.Logger
	// Settings returns those in force.
	Settings func() *settings.Stored
	// Expand puts into the runtime's values the long ones that it does not hold.
	Expand func(values map[string]any, read bool) error
	// OwnTemplatesOnly is set if the chart has none of a user's. Its own read no long value.
	OwnTemplatesOnly bool
}

// Release is the module's release in one namespace.
type Release struct {
	Options
	*loop.Loop
	monitor monitor

	// turn is held by Helm or by a round of repairs, never by both.
	turn sync.Mutex
	// yield ends the round that is under way.
	yield atomic.Pointer[context.CancelFunc]

	helmMu sync.Mutex
	helm   *action.Configuration

	revisions          []revision
	made               inventory
	searched, surveyed bool
	// aim is nil until a revision has been read. It outlives Secrets that are lost.
	aim *aim
}

// aim is what Helm last set out to do.
type aim struct {
	objects []*unstructured.Unstructured
	// reached is false while that upgrade has not succeeded.
	reached bool
}

// New makes no request.
func New(options Options) *Release { return &Release{Options: options, Loop: loop.New()} }

// Keep repairs and sweeps until ctx ends. The settings must be known by then.
func (r *Release) Keep(ctx context.Context) {
	r.Run(ctx, func(ctx context.Context) bool {
		r.turn.Lock()
		defer r.turn.Unlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		r.yield.Store(&cancel)
		return r.round(ctx)
	})
}

// takeTurn does not wait for a round, which is slow where templates render much.
func (r *Release) takeTurn() (done func()) {
	if yield := r.yield.Load(); yield != nil {
		(*yield)()
	}
	r.turn.Lock()
	return func() {
		r.turn.Unlock()
		r.Kick()
	}
}

func (r *Release) round(ctx context.Context) (done bool) {
	// With the records out of reach, the brake and the repairs go on from memory.
	before := r.deployedNow()
	err := r.survey(ctx)
	// Our own upgrades are surveyed at once, so this is someone's helm rollback.
	if now := r.deployedNow(); now != before && now != "" && r.surveyed {
		r.monitor.askForHelm()
	}
	r.surveyed = r.surveyed || err == nil
	if err == nil && r.Settings().Disabled {
		err = r.uninstall(ctx)
	}
	if err != nil && ctx.Err() == nil {
		r.Logger.Warn("Cannot keep the release's records; retrying", slog.String("error", err.Error()))
	}
	repaired := r.repair(ctx)
	return r.sweep(ctx, err == nil) && repaired && err == nil
}

// deployedNow identifies the newest revision, if it is deployed.
func (r *Release) deployedNow() types.UID {
	if len(r.revisions) == 0 || !r.revisions[0].deployed() {
		return ""
	}
	return r.revisions[0].secret.UID
}

// survey brings the aim and the inventory up to date with what is stored.
func (r *Release) survey(ctx context.Context) error {
	if r.made == nil {
		made, err := loadInventory(ctx, r.Guard.Client, r.Guard.Namespace)
		if err != nil {
			return err
		}
		r.made = made
	}
	revisions, err := r.History.read(ctx)
	if err != nil {
		return err
	}
	r.revisions = revisions
	r.made.learn(revisions)
	if len(revisions) > 0 && revisions[0].attempted() {
		r.aim = &aim{objects: revisions[0].objects, reached: revisions[0].deployed()}
	} else if !r.Settings().Disabled {
		r.monitor.askForHelm()
	}
	if !r.searched {
		r.searched = r.made.searchForMCM(ctx, r.Guard, r.Settings().MachineNamespace) == nil
	}
	return nil
}

func (r *Release) storeInventory(ctx context.Context) error {
	if r.made == nil {
		return errors.New("the inventory has not been read")
	}
	return r.Writes.Sync(ctx, "inventory", r.made.store(r.Guard.Namespace)).Err()
}
