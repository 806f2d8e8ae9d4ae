package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

const (
	// watchLifetime is short because rights are checked only when a watch opens.
	watchLifetime = 30 * time.Second
	firstRetry    = 250 * time.Millisecond
	slowestRetry  = 8 * time.Second
	// toleratedFailures keeps a blip, such as the moment between a version being
	// withdrawn and the CRD event that says so, from showing as an outage.
	toleratedFailures = 2
)

// sink receives a stream. Apart from Read, no two of its methods run at once.
type sink[T any] interface {
	// Interrupted says that the stream is about to be listed anew.
	Interrupted()
	// Read cuts a listed object down, and Listed takes the whole list.
	Read(obj *unstructured.Unstructured) T
	Listed(items []T)
	Update(obj *unstructured.Unstructured, deleted bool)
	// Broken says that the collection cannot be read, until it is next listed.
	Broken(err error)
}

// stream keeps a sink equal to a collection. Unlike client-go's reflector it
// says when it has lost touch, and never holds more than one whole object.
type stream[T any] struct {
	client *apiserver.Client
	of     apiserver.Collection
	sink   sink[T]
}

// run returns when ctx ends.
func (s stream[T]) run(ctx context.Context) {
	s.sink.Interrupted()
	for failures := 0; ; failures++ {
		began := time.Now()
		synced, err := s.listAndWatch(ctx)
		if ctx.Err() != nil {
			return
		}
		if synced && time.Since(began) > slowestRetry {
			failures = 0
		}
		if failures >= toleratedFailures {
			s.sink.Broken(err)
		} else if synced {
			s.sink.Interrupted()
		}
		select {
		case <-time.After(wait.Jitter(min(firstRetry<<min(failures, 8), slowestRetry), 0.2)):
		case <-ctx.Done():
			return
		}
	}
}

func (s stream[T]) listAndWatch(ctx context.Context) (synced bool, err error) {
	progress, stop := s.complainIfSlow()
	items, version, err := apiserver.List(ctx, s.client, s.of, func(obj *unstructured.Unstructured) T {
		progress()
		return s.sink.Read(obj)
	})
	defer stop()
	for err == nil {
		version, err = s.watch(ctx, version, func() {
			// The list counts only once the watch is open too, or a missing right to
			// watch would show as a kind that comes and goes.
			if !synced {
				stop()
				s.sink.Listed(items)
				synced, items = true, nil
			}
		})
	}
	return synced, err
}

// complainIfSlow reports the stream broken while the API server keeps it
// waiting. The request goes on, and may yet succeed.
func (s stream[T]) complainIfSlow() (progress, stop func()) {
	var mu sync.Mutex
	stopped := false
	timer := time.AfterFunc(apiserver.Patience, func() {
		mu.Lock()
		defer mu.Unlock()
		if !stopped {
			s.sink.Broken(fmt.Errorf("the API server has not answered for %s", apiserver.Patience))
		}
	})
	return func() { timer.Reset(apiserver.Patience) }, func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}

func (s stream[T]) watch(ctx context.Context, version string, opened func()) (string, error) {
	// The deadline ends a watch that the server, or the network, has forgotten.
	ctx, cancel := context.WithTimeout(ctx, watchLifetime+apiserver.Patience)
	defer cancel()
	events, err := s.client.Watch(ctx, s.of, version, watchLifetime)
	if err != nil {
		return "", err
	}
	defer events.Close()
	opened()
	version, err = s.follow(events, version)
	return version, cmp.Or(ctx.Err(), err)
}

// follow returns the version to go on from when a watch that worked has ended or
// was cut off. If the next cannot be opened, the server may have been away, and
// its resource versions may have gone back: only a new list is safe then.
func (s stream[T]) follow(watch io.Reader, version string) (string, error) {
	began, events := time.Now(), newEvents(watch)
	for from := version; ; {
		change, obj, err := events.next()
		switch {
		case err != nil && (version != from || time.Since(began) >= time.Second):
			return version, nil
		case err != nil:
			return "", fmt.Errorf("the watch was cut off: %w", err)
		case change == apiwatch.Error:
			return "", apierrors.FromObject(obj)
		case change != apiwatch.Bookmark:
			s.sink.Update(obj, change == apiwatch.Deleted)
		}
		version = obj.GetResourceVersion()
	}
}
