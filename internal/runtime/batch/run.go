package batch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/series"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// patience ends a run before the next tick. The runtime would wait for ever.
const patience = 20 * time.Second

// run reports a kind that cannot be read in its output, and does not fail for it.
func run(ctx context.Context, getenv func(string) string, stdout io.Writer) error {
	settings, written, err := readValues(getenv("VALUES_PATH"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	known := read(ctx, apiserver.Target{Kubeconfig: getenv("KUBE_CONFIG"), Context: getenv("KUBE_CONTEXT")},
		settings.Feeds())
	logger := slog.New(slog.NewJSONHandler(stdout, nil))
	for _, feed := range known.Feeds() {
		if err := known[feed].Err; err != nil {
			logger.Warn("A kind cannot be read", slog.String("kind", feed.Kind.String()),
				slog.String("error", err.Error()))
		}
	}
	outcome := derive.From(known, settings, time.Now())
	samples := append(outcome.Samples(), series.HookFailing(false), series.LastRun(time.Now()))
	return errors.Join(writeLines(getenv("VALUES_JSON_PATCH_PATH"), patch(known, outcome, written)),
		writeLines(getenv("METRICS_PATH"), gauges(samples)))
}

func read(ctx context.Context, target apiserver.Target, feeds []facts.Feed) facts.Facts {
	var client *apiserver.Client
	config, err := target.Config()
	if err == nil {
		client, err = apiserver.NewClient(config)
	}
	if err == nil {
		return client.Read(ctx, apiserver.Query{Feeds: feeds}).Facts
	}
	known := facts.Facts{}
	for _, feed := range feeds {
		known[feed] = facts.Listing{Status: facts.Status{State: facts.Unavailable, Err: err}}
	}
	return known
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// patch writes the values of the operator's hooks. What rests on a kind that cannot be read stays as the last
// run left it, since one run cannot tell a lasting refusal from that of an API server which is starting.
func patch(known facts.Facts, outcome derive.Outcome, written map[string]json.RawMessage) (operations []operation) {
	outcome.FleetCertainty = min(outcome.FleetCertainty, facts.Pending)
	values, _ := outcome.FleetValues()
	if outcome.ClassCertainty.Known() {
		classes, _ := derive.ClassValues(known)
		values = append(values, classes...)
	}
	unread := outcome.Unread
	for _, value := range slices.Concat(unread.Values(), outcome.MCM.Values(), values) {
		if path := "/" + ValuesKey + "/internal/" + value.Key; value.Content != nil {
			operations = append(operations, operation{"add", path, value.Content})
		} else if written[value.Key] != nil {
			operations = append(operations, operation{Op: "remove", Path: path})
		}
	}
	return operations
}

type gauge struct {
	// Writing to a group drops all its old series.
	Group  string        `json:"group"`
	Action string        `json:"action"`
	Name   string        `json:"name"`
	Labels series.Labels `json:"labels,omitempty"`
	Value  float64       `json:"value"`
}

func gauges(samples []series.Sample) []gauge {
	all := make([]gauge, len(samples))
	for i, sample := range samples {
		all[i] = gauge{Name, "set", sample.Name, sample.Labels, sample.Value}
	}
	return all
}
