// Package probes serves the operator's health, readiness and metrics, in the place
// of the runtime's server, which mounts pprof and calls a dead queue healthy.
package probes

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	"github.com/deckhouse/deckhouse/pkg/metrics-storage/operation"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/nodemanager/node-manager/internal/core/series"
)

// Probes holds the two metric storages that the runtime is to be given.
type Probes struct {
	Metrics, HookMetrics metricsstorage.Storage

	routes *http.ServeMux
}

// New returns probes whose /healthz fails once a queue has stalled for so long. The series of fleet are
// served together with those that the runtime keeps for the hooks.
func New(logger *log.Logger, stallTimeout time.Duration, ready func() error, fleet prometheus.Gatherer) *Probes {
	queues := newQueueWatch(metricsstorage.NewMetricStorage(metricsstorage.WithLogger(logger)), stallTimeout)
	hooks := &wholeBatches{
		MetricStorage: metricsstorage.NewMetricStorage(metricsstorage.WithNewRegistry(),
			metricsstorage.WithLogger(logger)),
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(queues.check))
	mux.Handle("GET /readyz", probe(ready))
	mux.Handle("GET /metrics", queues.Handler())
	mux.Handle("GET /metrics/hooks", promhttp.HandlerFor(described(prometheus.Gatherers{fleet, hooks}),
		// A user's hook whose series clash with ours must not silence every alert.
		promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	return &Probes{Metrics: queues, HookMetrics: hooks, routes: mux}
}

// Routes serves them.
func (p *Probes) Routes() http.Handler { return p.routes }

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

// wholeBatches keeps a scrape from falling between the expiry of a hook's series
// and their return. It would see them vanish, and reset every pending alert.
type wholeBatches struct {
	*metricsstorage.MetricStorage
	mu sync.RWMutex
}

func (w *wholeBatches) ApplyBatchOperations(operations []operation.MetricOperation, labels map[string]string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.MetricStorage.ApplyBatchOperations(operations, labels)
}

func (w *wholeBatches) Gather() ([]*dto.MetricFamily, error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.MetricStorage.Gather()
}

// described adds the help, since a hook has no way to describe its metrics.
func described(hooks prometheus.Gatherer) prometheus.GathererFunc {
	return func() ([]*dto.MetricFamily, error) {
		families, err := hooks.Gather()
		for _, family := range families {
			if help, ours := series.Help[strings.TrimPrefix(family.GetName(), series.Prefix)]; ours {
				family.Help = &help
			}
		}
		return families, err
	}
}
