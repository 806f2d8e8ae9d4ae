// Command bench measures the operator beside a baseline, on a real API server.
// It runs on Linux, from the repository's root. docs/performance.md has the method.
// Arguments pick some of its parts: fleet, provisioning, rollouts and offline.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

const timeout = 10 * time.Minute

// bench has the built programs, and a folder for all that they write.
type bench struct{ dir, ours, plugin, baseline string }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		progress("error: %v", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "node-manager-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	progress("building")
	b := bench{dir: dir}
	for pkg, program := range map[string]*string{"cmd/node-manager": &b.ours, "cmd/kubectl-node_fleet": &b.plugin, "test/bench/baseline": &b.baseline} {
		if *program, err = testenv.Build(ctx, dir, pkg); err != nil {
			return err
		}
	}
	var rows []row
	for _, part := range []struct {
		name    string
		measure func(context.Context) ([]row, error)
	}{{"fleet", b.onServer(b.measureFleet)}, {"provisioning", b.onServer(b.measureProvisioning)}, {"rollouts", b.onServer(b.measureRollouts)}, {"offline", b.measureOffline}} {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], part.name) {
			continue
		}
		measured, err := part.measure(ctx)
		if err != nil {
			return err
		}
		rows = append(rows, measured...)
	}
	within, err := printTable(rows)
	if !within {
		return errors.New("a figure is above its ceiling")
	}
	return err
}

func (b bench) onServer(measure func(context.Context, *testenv.Server) ([]row, error)) func(context.Context) ([]row, error) {
	return func(ctx context.Context) (_ []row, err error) {
		dir, err := os.MkdirTemp(b.dir, "")
		if err != nil {
			return nil, err
		}
		server, err := testenv.Start(dir)
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		return measure(ctx, server)
	}
}

func (b bench) measureFleet(ctx context.Context, server *testenv.Server) (_ []row, err error) {
	measure := func(c contestant, steps ...step) (f figures) {
		if err == nil {
			f, err = c.measure(ctx, server, steps...)
		}
		return f
	}
	err = fill(ctx, server, largeFleet())
	ours := measure(b.operator(ctx, server, "ours", "{}", false), flag, change, noise, peak, scraped)
	base := measure(b.stock(ctx, server, "baseline", false), flag, change, noise, peak)
	oursListing := measure(b.operator(ctx, server, "ours-listing", "{}", true), listed, peak)
	baseListing := measure(b.stock(ctx, server, "baseline-listing", true), listed, peak)
	floor, floorErr := measureFloor(ctx, server)
	if err = errors.Join(err, floorErr); err == nil {
		err = fill(ctx, server, evidence())
	}
	informed := measure(b.operator(ctx, server, "ours-with-evidence", "{}", false), flag, change, noise, idle, peak, scraped)
	return []row{
		{"one status change, until it is in the fleet ConfigMap (s)", ours[change.name], base[change.name], 0.1},
		{"the same, until a list of the pools is applied (s)", oursListing[listed.name], baseListing[listed.name], 0.7},
		{"peak memory (MiB)", ours[peak.name], base[peak.name], 0.2},
		{"CPU for 500 writes that change nothing derived (s)", ours[noise.name], base[noise.name], 0.6},
		{"a flag change until MCM is deployed, while pools change (s)", ours[flag.name], base[flag.name], 0.25},
		{"with evidence: peak memory, beside our own without (MiB)", informed[peak.name], ours[peak.name], 1.3},
		{"with evidence: CPU while Nodes send heartbeats (% of a core)", informed[idle.name], nil, 5},
		{"with evidence: one status change (s)", informed[change.name], nil, 0},
		{"peak memory after five scrapes of the metrics (MiB)", ours[scraped.name], nil, 0},
		{"with evidence: the same (MiB)", informed[scraped.name], nil, 0},
		{"with the list of pools: peak memory (MiB)", oursListing[peak.name], baseListing[peak.name], 0},
		{"start-up to ready (s)", ours[startUp], base[startUp], 0},
		{"the floor: a bare watch and one ConfigMap update (s)", floor, nil, 0},
	}, err
}

// fill stores each object with its status in one write, then restores the subresource.
func fill(ctx context.Context, server *testenv.Server, objects string) error {
	progress("filling the cluster")
	crds := fixture.CRDs(append(facts.Watched, kinds.Cluster, kinds.CAPIMachineSet, kinds.CAPIMachine)...)
	if err := server.Apply(ctx, fixture.WithoutStatusSubresource(crds)+fixture.NamespaceObject(namespace)); err != nil {
		return err
	}
	// The server takes a moment to notice a changed CRD, and would drop the status.
	probe := fixture.Parse(fixture.With(fixture.NewMachine("probe", "p"), "metadata: {namespace: "+namespace+"}"))
	err := testenv.Until(ctx, timeout, func() error {
		created, err := server.Resource(probe).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && created.Object["status"] == nil {
			return errors.New("the status is dropped")
		}
		return err
	})
	return errors.Join(err, server.Create(ctx, objects), server.Apply(ctx, crds))
}
