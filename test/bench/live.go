package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

// contestant is an operator to measure.
type contestant struct {
	name string
	// home holds its fleet ConfigMap, and mcmHome its MCM Deployment.
	home, mcmHome string
	launch        func() (*testenv.Process, error)
}

// trial is one life of one contestant. No other operator runs beside it.
type trial struct {
	contestant
	*testenv.Server
	pid     int
	process *testenv.Process
}

// step is one measure, and how often it is taken.
type step struct {
	name   string
	times  int
	sample func(t trial, ctx context.Context, i int) (float64, error)
}

// The measures. Helm's history is full by the second sample of a change, so no median is taken on an empty one.
var (
	flag     = step{"a flag change while pools keep changing", 5, trial.flagChangeInChurn}
	change   = step{"a status change, until the fleet ConfigMap", 5, statusChangeIn("node-manager-fleet")}
	listed   = step{"a status change, until the list of pools", 5, statusChangeIn("pool-list")}
	noise    = step{"500 writes that change nothing derived", 3, trial.noise}
	idle     = step{"CPU while Nodes send heartbeats", 1, trial.heartbeats}
	peak     = step{"peak memory", 1, func(t trial, _ context.Context, _ int) (float64, error) { return testenv.PeakMiB(t.pid) }}
	scraped  = step{"peak memory after scrapes", 1, trial.scrape}
	creation = step{"provisioning", 1, trial.provision}
)

// figures has the samples of each step, by its name.
type figures map[string]samples

const startUp = "start-up"

var group = fixture.CloudGroup("switch", 0, 1)

// measure leaves the cluster as it found it, but for the pools' status and what provisioning makes.
func (c contestant) measure(ctx context.Context, server *testenv.Server, steps ...step) (figures, error) {
	began := time.Now()
	process, err := c.launch()
	if err != nil {
		return nil, err
	}
	defer process.Kill()
	if err := process.AwaitReady(ctx, timeout); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, process.Log())
	}
	f, t := figures{startUp: {time.Since(began).Seconds()}}, trial{c, server, process.PID(), process}
	for _, s := range steps {
		for i := range s.times {
			value, err := s.sample(t, ctx, i)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", c.name, s.name, err)
			}
			f[s.name] = append(f[s.name], value)
		}
		progress("%s: %s: %.2f", c.name, s.name, f[s.name])
	}
	return f, awaitIdle(ctx, t.pid)
}

// writes makes every status write differ from all before it.
var writes atomic.Int64

func (t trial) patchStatus(ctx context.Context, i int, path, value string) error {
	p, kind := pool(i), kinds.CAPIMachineDeployment
	if p.Kind != kind.Name {
		kind = kinds.CAPIMachinePool
	}
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/status/%s", "value": %s}]`, path, value)
	_, err := t.Dynamic.Resource(kind.Resource("v1beta2")).Namespace(namespace).Patch(ctx, p.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// loseAMachine takes a pool that has not been taken before, while there is one.
func (t trial) loseAMachine(ctx context.Context) error {
	n := int(writes.Add(1))
	i := n % pools
	return t.patchStatus(ctx, i, "readyReplicas", strconv.Itoa(pool(i).Replicas-1-n/pools%2))
}

func statusChangeIn(configMap string) func(trial, context.Context, int) (float64, error) {
	return func(t trial, ctx context.Context, _ int) (float64, error) {
		if err := awaitIdle(ctx, t.pid); err != nil {
			return 0, err
		}
		configMaps := t.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(t.home)
		return timeUntil(ctx, configMaps, configMap, apiwatch.Modified, func() error { return t.loseAMachine(ctx) })
	}
}

// heartbeats returns the percentage of a core over one minute, in which a fifth of the Nodes send one.
func (t trial) heartbeats(ctx context.Context, _ int) (float64, error) {
	const period, measured = 5 * time.Minute, time.Minute
	if err := awaitIdle(ctx, t.pid); err != nil {
		return 0, err
	}
	began, tick := time.Now(), time.Tick(period/nodes)
	before, err := cpuSeconds(t.pid)
	for i := 0; i < nodes*int(measured/time.Second)/int(period/time.Second) && err == nil; i++ {
		patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/status/conditions/0/lastHeartbeatTime", "value": %q}]`, (<-tick).Format(time.RFC3339))
		_, err = t.Client.CoreV1().Nodes().Patch(ctx, joined(i).Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	}
	after, readErr := cpuSeconds(t.pid)
	return 100 * (after - before) / time.Since(began).Seconds(), errors.Join(err, readErr)
}

func (t trial) scrape(ctx context.Context, _ int) (float64, error) {
	for range 5 {
		if body, err := t.process.Get(ctx, "/metrics/hooks"); err != nil || bytes.Count(body, []byte("\n")) < pools {
			return 0, errors.Join(err, errors.New("the pools have no series"))
		}
	}
	return testenv.PeakMiB(t.pid)
}

func (t trial) noise(ctx context.Context, round int) (float64, error) {
	if err := awaitIdle(ctx, t.pid); err != nil {
		return 0, err
	}
	before, err := cpuSeconds(t.pid)
	for i := 0; i < 500 && err == nil; i++ {
		err = t.patchStatus(ctx, i, "conditions/0/message", fmt.Sprintf(`"%s, round %d"`, t.name, round))
	}
	err = errors.Join(err, awaitIdle(ctx, t.pid))
	after, readErr := cpuSeconds(t.pid)
	return after - before, errors.Join(err, readErr)
}

// flagChangeInChurn changes five pools a second. Each sample waits for a different
// number of them, so that the samples fall at different points of a Helm run.
func (t trial) flagChangeInChurn(ctx context.Context, sample int) (float64, error) {
	churning, stop := context.WithCancel(ctx)
	warm, ended := make(chan struct{}), make(chan error)
	go func() {
		var err error
		for n, tick := 0, time.Tick(200*time.Millisecond); churning.Err() == nil; n++ {
			err = errors.Join(err, t.loseAMachine(ctx))
			if n == 10+7*sample {
				close(warm)
			}
			<-tick
		}
		ended <- err
	}()
	seconds, err := t.flagChange(ctx, func() error {
		select {
		case <-warm:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	stop()
	return seconds, errors.Join(err, <-ended)
}

// flagChange times the way from a new NodeGroup to MCM's Deployment, then undoes it.
func (t trial) flagChange(ctx context.Context, first func() error) (float64, error) {
	if err := first(); err != nil {
		return 0, err
	}
	const name = "machine-controller-manager"
	deployments := t.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(t.mcmHome)
	seconds, err := timeUntil(ctx, deployments, name, apiwatch.Added, func() error { return t.Create(ctx, group) })
	if err == nil {
		_, err = timeUntil(ctx, deployments, name, apiwatch.Deleted, func() error { return t.Delete(ctx, group) })
	}
	return seconds, err
}

// timeUntil returns the seconds from a cause to an event on one object.
func timeUntil(ctx context.Context, resource dynamic.ResourceInterface, name string, effect apiwatch.EventType, cause func() error) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + name}
	now, err := resource.List(ctx, options)
	if err != nil {
		return 0, err
	}
	options.ResourceVersion = now.GetResourceVersion()
	watcher, err := resource.Watch(ctx, options)
	if err != nil {
		return 0, err
	}
	defer watcher.Stop()
	began := time.Now()
	if err := cause(); err != nil {
		return 0, err
	}
	for event := range watcher.ResultChan() {
		if event.Type == effect {
			return time.Since(began).Seconds(), nil
		}
	}
	return 0, fmt.Errorf("%s was never %s", name, effect)
}
