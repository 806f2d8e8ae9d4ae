package hooktest

import (
	"encoding/json"
	"sync"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
	"github.com/nodemanager/node-manager/internal/runtime/offline"
)

// Result is the state after one run. Later steps do not change it.
type Result struct {
	// Warnings are those that hooks logged, and those about objects that have
	// turned bad since the run before.
	Warnings []string
	// Created holds the objects that hooks asked to create. They are not added
	// to the cluster, and hooks' patches and deletions are not carried out.
	Created []*unstructured.Unstructured

	t      T
	values gjson.Result
	series map[string][]Series
	render func() ([]*unstructured.Unstructured, error)
}

// Series is one series of a metric.
type Series struct {
	Labels map[string]string
	Value  float64
}

func newResult(c *Cluster, outcome offline.Result) Result {
	c.t.Helper()
	encoded, err := json.Marshal(outcome.Values)
	must(c.t, err)
	result := Result{
		Warnings: outcome.Warnings,
		Created:  outcome.Created,
		t:        c.t,
		values:   gjson.ParseBytes(encoded),
		series:   map[string][]Series{},
		render: sync.OnceValues(func() ([]*unstructured.Unstructured, error) {
			objects, err := chart.Render(outcome.Values, outcome.Written, module.Name, c.templates)
			return append(objects, outcome.Pools...), err
		}),
	}
	for _, note := range outcome.Notes {
		result.Warnings = append(result.Warnings, note.String())
	}
	families, err := c.metrics.Gather()
	must(c.t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			series := Series{
				Labels: map[string]string{}, Value: metric.GetGauge().GetValue() + metric.GetCounter().GetValue(),
			}
			for _, label := range metric.GetLabel() {
				series.Labels[label.GetName()] = label.GetValue()
			}
			result.series[family.GetName()] = append(result.series[family.GetName()], series)
		}
	}
	return result
}

// Value returns what is at a gjson path below nodeManager, such as
// "internal.fleet.pools.0.health".
func (r Result) Value(path string) gjson.Result { return r.values.Get(path) }

// Metric returns the series of a metric that have all the given labels.
func (r Result) Metric(name string, with map[string]string) []Series {
	selector := labels.SelectorFromValidatedSet(with)
	var matching []Series
	for _, series := range r.series[name] {
		if selector.Matches(labels.Set(series.Labels)) {
			matching = append(matching, series)
		}
	}
	return matching
}

// Manifests renders the chart with the values, and adds the fleet ConfigMap, in
// apply order and for namespace node-manager. Any pools that are provisioned follow.
// A template that does not render fails the test.
func (r Result) Manifests() []*unstructured.Unstructured {
	r.t.Helper()
	objects, err := r.render()
	must(r.t, err)
	return objects
}

// Manifest returns the rendered object of that kind and name, to be read with
// gjson paths. If there is none, its Exists method returns false.
func (r Result) Manifest(kind, name string) gjson.Result {
	r.t.Helper()
	for _, obj := range r.Manifests() {
		if obj.GetKind() == kind && obj.GetName() == name {
			encoded, err := json.Marshal(obj)
			must(r.t, err)
			return gjson.ParseBytes(encoded)
		}
	}
	return gjson.Result{}
}
