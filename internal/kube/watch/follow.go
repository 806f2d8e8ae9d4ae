package watch

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// refusedAfter is how long a kind must be forbidden to count as staying so. An API
// server that has just started forbids everything until it has read the roles.
const refusedAfter = 30 * time.Second

// follow keeps a feed current until ctx ends. One stream reads the CRD, and starts
// and stops a second that reads the objects.
func (w *Watcher) follow(ctx context.Context, feed facts.Feed) {
	objects := &objectSink{store: w.store, feed: feed, logger: w.logger}
	attach := func(version string) (detach func()) {
		objects.version = version
		return start(ctx, stream[facts.Fact]{w.client,
			apiserver.Collection{Kind: feed.Kind, Version: version, Name: feed.Name}, objects}.run)
	}
	crd := &crdSink{objects: objects, attach: attach}
	if feed.Kind.BuiltIn() {
		crd.detach = attach(feed.Kind.Versions()[0])
		<-ctx.Done()
	} else {
		stream[*unstructured.Unstructured]{w.client, apiserver.CRD(feed.Kind.CRDName()), crd}.run(ctx)
	}
	if crd.detach != nil {
		crd.detach()
	}
}

type objectSink struct {
	store   *Store
	feed    facts.Feed
	logger  apiserver.Logger
	version string
	// complaint is the last error logged, so that retries do not repeat it.
	complaint      string
	forbiddenSince time.Time
}

func (s *objectSink) about() slog.Attr { return slog.String("kind", s.feed.Kind.String()) }

func (s *objectSink) Interrupted() { s.store.markListing(s.feed) }

func (s *objectSink) Read(obj *unstructured.Unstructured) facts.Fact { return s.feed.Read(obj) }

func (s *objectSink) Listed(items []facts.Fact) {
	s.logger.Info("Watching a kind", s.about(), slog.String("version", s.version))
	s.replace(facts.Listing{Status: facts.Status{State: facts.Synced, Version: s.version, Known: true}, Items: items})
}

func (s *objectSink) notInstalled() {
	s.logger.Info("A kind is not installed", s.about())
	s.replace(facts.Listing{Status: facts.Status{State: facts.NotInstalled, Known: true}})
}

func (s *objectSink) replace(listing facts.Listing) {
	s.complaint, s.forbiddenSince = "", time.Time{}
	s.store.replace(s.feed, listing)
}

func (s *objectSink) Update(obj *unstructured.Unstructured, deleted bool) {
	var fact facts.Fact
	if !deleted {
		fact = s.Read(obj)
	}
	s.store.update(s.feed, object.RefOf(obj), fact)
}

func (s *objectSink) Broken(err error) {
	forbidden := apierrors.IsForbidden(err)
	if !forbidden {
		s.forbiddenSince = time.Time{}
	} else if s.forbiddenSince.IsZero() {
		s.forbiddenSince = time.Now()
	}
	if s.complaint != err.Error() {
		s.complaint = err.Error()
		if s.feed.IsEvidence() {
			s.logger.Warn("Evidence cannot be read; retrying", s.about(), slog.String("error", s.complaint))
		} else {
			s.logger.Error("A kind is unavailable; retrying", s.about(), slog.String("error", s.complaint))
		}
	}
	s.store.markUnavailable(s.feed, err, forbidden && time.Since(s.forbiddenSince) >= refusedAfter)
}

// crdSink speaks for the kind only while no object stream is attached: one that
// works is proof enough, and one that fails says so itself.
type crdSink struct {
	objects *objectSink
	attach  func(version string) (detach func())
	detach  func()
}

func (s *crdSink) Interrupted() {
	if s.detach == nil {
		s.objects.Interrupted()
	}
}

func (s *crdSink) Broken(err error) {
	if s.detach == nil {
		s.objects.Broken(fmt.Errorf("cannot tell whether its CRD exists: %w", err))
	}
}

func (s *crdSink) Read(crd *unstructured.Unstructured) *unstructured.Unstructured { return crd }

func (s *crdSink) Listed(found []*unstructured.Unstructured) {
	if len(found) == 0 {
		s.Update(nil, true)
	} else {
		s.Update(found[0], false)
	}
}

func (s *crdSink) Update(crd *unstructured.Unstructured, deleted bool) {
	var version string
	var err error
	if !deleted {
		version, err = s.objects.feed.Kind.VersionToRead(crd)
	}
	if s.detach != nil {
		if version == s.objects.version {
			return
		}
		s.detach()
		s.detach = nil
	}
	switch {
	case err != nil:
		s.objects.Broken(err)
	case version == "":
		s.objects.notInstalled()
	default:
		s.detach = s.attach(version)
	}
}
