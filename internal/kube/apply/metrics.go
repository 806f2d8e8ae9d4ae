package apply

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/series"
)

var (
	failing = prometheus.NewDesc(series.Prefix+"write_failing", series.OwnHelp["write_failing"],
		[]string{"action", "object"}, nil)
	failures = prometheus.NewDesc(series.Prefix+"write_failures_total", series.OwnHelp["write_failures_total"],
		[]string{"action"}, nil)
)

// Describe implements prometheus.Collector.
func (a *Applier) Describe(to chan<- *prometheus.Desc) {
	to <- failing
	to <- failures
}

// Collect implements prometheus.Collector.
func (a *Applier) Collect(to chan<- prometheus.Metric) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Two owners may ask for the same write, and a series must not repeat.
	seen := map[[2]string]bool{}
	for _, attempts := range a.attempts {
		for ref, last := range attempts {
			if labels := [2]string{string(last.Action), ref.String()}; last.err != nil && !seen[labels] {
				seen[labels] = true
				to <- prometheus.MustNewConstMetric(failing, prometheus.GaugeValue, 1, labels[:]...)
			}
		}
	}
	for _, action := range []change.Action{change.Apply, change.Amend, change.Create, change.Store, change.Delete} {
		to <- prometheus.MustNewConstMetric(failures, prometheus.CounterValue, float64(a.failures[action]),
			string(action))
	}
}
