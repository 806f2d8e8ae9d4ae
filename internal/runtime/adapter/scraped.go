package adapter

import (
	"maps"
	"slices"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/series"
)

// Scraped makes the hooks' series when they are scraped. The runtime would copy each one's labels four times
// in each run, and keep them, which for a large fleet takes more memory than all the facts.
//
// It needs an HTTP server of our own, so under a stock addon-operator it is nil, and the runtime keeps the series.
type Scraped struct {
	// byHook has a func() []series.Sample for each hook whose last run emitted one.
	byHook sync.Map
}

func (s *Scraped) expire(hook string) {
	if s != nil {
		s.byHook.Delete(hook)
	}
}

// Gather implements prometheus.Gatherer. It adds the two labels that the runtime would.
func (s *Scraped) Gather() ([]*dto.MetricFamily, error) {
	families, pairs := map[string]*dto.MetricFamily{}, map[[2]string]*dto.LabelPair{}
	// Most series repeat the labels of others.
	pair := func(name, value string) *dto.LabelPair {
		key := [2]string{name, value}
		if pairs[key] == nil {
			pairs[key] = &dto.LabelPair{Name: ptr.To(name), Value: ptr.To(value)}
		}
		return pairs[key]
	}
	for hook, samples := range s.byHook.Range {
		for _, sample := range samples.(func() []series.Sample)() {
			labels := make([]*dto.LabelPair, 0, len(sample.Labels)+2)
			labels = append(labels, pair("hook", hook.(string)), pair("module", module.Name))
			for name, value := range sample.Labels {
				labels = append(labels, pair(name, value))
			}
			slices.SortFunc(labels, func(a, b *dto.LabelPair) int { return strings.Compare(*a.Name, *b.Name) })
			family := families[sample.Name]
			if family == nil {
				family = &dto.MetricFamily{Name: ptr.To(sample.Name), Type: dto.MetricType_GAUGE.Enum()}
				families[sample.Name] = family
			}
			family.Metric = append(family.Metric,
				&dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: ptr.To(sample.Value)}})
		}
	}
	return slices.Collect(maps.Values(families)), nil
}
