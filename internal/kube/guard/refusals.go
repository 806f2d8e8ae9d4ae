package guard

import (
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nodemanager/node-manager/internal/core/series"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// Refusals tells the user of each refusal that stands, in the log and as a metric.
type Refusals struct {
	prometheus.Gauge
	logger apiserver.Logger

	mu       sync.Mutex
	standing map[string]string
}

// NewRefusals starts with none.
func NewRefusals(logger apiserver.Logger) *Refusals {
	return &Refusals{logger: logger, standing: map[string]string{}, Gauge: prometheus.NewGauge(prometheus.GaugeOpts{
		Name: series.Prefix + "mcm_removal_refused",
		Help: series.OwnHelp["mcm_removal_refused"],
	})}
}

// Report replaces the refusal that was given to one asker. With nil there is none.
func (r *Refusals) Report(asker string, refusal error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if refusal == nil {
		delete(r.standing, asker)
	} else if r.standing[asker] != refusal.Error() {
		r.standing[asker] = refusal.Error()
		r.logger.Error("MCM stays, although its removal was asked for", slog.String("by", asker),
			slog.String("reason", refusal.Error()))
	}
	r.Set(float64(min(len(r.standing), 1)))
}
