package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

const rollingGroups, soak = 500, 60 * time.Second

func rollingGroup(i int) string {
	return fixture.With(fixture.Cloud(fixture.MCMGroup(fmt.Sprint("group-", i)), "zones: [a, b, c], zoneClasses: null"), "spec: {rollout: {soak: "+soak.String()+"}}")
}

// settledGroups each have their pools, with one ready machine in each.
func settledGroups() string {
	var all strings.Builder
	for i := range rollingGroups {
		all.WriteString(rollingGroup(i))
		for _, pool := range engine.Pools(nodegroup.Read(fixture.Parse(rollingGroup(i)))) {
			// A manifest can be encoded.
			encoded, _ := text.YAML(engine.Of(pool.API).Manifest(pool, fixture.Namespace, "v1alpha1").Object)
			name := pool.Name()
			label := "metadata: {labels: {name: " + name + "}}"
			all.WriteString(fixture.With(fixture.MCMPool(name, 1, 1), string(encoded)) +
				fixture.With(fixture.MachineSet(name, name), "{"+label+", spec: {template: {spec: {class: {name: small}}}}, status: {replicas: 1}}") +
				fixture.With(fixture.Machine(name, name, "Running"), label))
		}
	}
	return all.String()
}

func (b bench) measureRollouts(ctx context.Context, server *testenv.Server) ([]row, error) {
	classes := fixture.MachineClassCRD() + fixture.NamespaceObject(fixture.Namespace) + fixture.MachineClasses(fixture.Namespace, "small", "next")
	if err := errors.Join(server.Apply(ctx, classes), fill(ctx, server, settledGroups())); err != nil {
		return nil, err
	}
	var r rollouts
	play := step{"rollouts", 1, func(t trial, ctx context.Context, _ int) (float64, error) { return r.play(ctx, t) }}
	_, err := b.operator(ctx, server, "rollouts", "provisioning: {enabled: true}", false).measure(ctx, server, play)
	if err != nil {
		return nil, err
	}
	return []row{
		{"500 groups roll at once: from a soak's end to the next zone's start (s)", r.delays, nil, 0},
		{"the longest of those (s)", samples{slices.Max(r.delays)}, nil, 5},
		// A ceiling of 0 would be none.
		{"writes to a pool or a group that took no step", samples{r.idleWrites}, nil, 0.5},
	}, nil
}

// rollouts plays an engine that replaces a machine in an instant, so that all soaks end close together.
type rollouts struct {
	delays     samples
	idleWrites float64

	// These have what was last seen of each pool, and of each group.
	pools    map[string]fleet.Pool
	groups   map[string]nodegroup.Group
	soakEnds map[string]time.Time
}

func (r *rollouts) play(ctx context.Context, t trial) (float64, error) {
	r.pools, r.groups, r.soakEnds = map[string]fleet.Pool{}, map[string]nodegroup.Group{}, map[string]time.Time{}
	pools, groups := t.Dynamic.Resource(kinds.MCMMachineDeployment.Resource("v1alpha1")), t.Dynamic.Resource(kinds.NodeGroup.Resource("v1"))
	idleErr := awaitIdle(ctx, t.pid)
	poolEvents, poolsErr := follow(ctx, pools)
	groupEvents, groupsErr := follow(ctx, groups)
	if err := errors.Join(idleErr, poolsErr, groupsErr); err != nil {
		return 0, err
	}
	defer poolEvents.Stop()
	defer groupEvents.Stop()
	began, work := time.Now(), errgroup.Group{}
	work.Go(func() error {
		return testenv.InParallel(rollingGroups, func(i int) error {
			_, err := groups.Patch(ctx, fmt.Sprint("group-", i), types.MergePatchType, []byte(`{"spec": {"cloudInstances": {"classReference": {"name": "next"}}}}`), metav1.PatchOptions{})
			return err
		})
	})
	for len(r.delays) < 2*rollingGroups {
		var event apiwatch.Event
		select {
		case event = <-poolEvents.ResultChan():
		case event = <-groupEvents.ResultChan():
		case <-time.After(3 * soak):
			return 0, errors.Join(work.Wait(), fmt.Errorf("only %d zones have followed another", len(r.delays)))
		}
		switch obj, ok := event.Object.(*unstructured.Unstructured); {
		case !ok:
			return 0, fmt.Errorf("a watch has ended: %v", event.Object)
		case obj.GetKind() == kinds.NodeGroup.Name:
			r.sawGroup(nodegroup.Read(obj))
		case r.sawPool(engine.Of(kinds.MCM).ReadPool(obj)):
			work.Go(func() error { return t.replaceMachine(ctx, obj) })
		}
	}
	return time.Since(began).Seconds(), work.Wait()
}

// sawPool reports whether the pool's zone has started.
func (r *rollouts) sawPool(pool fleet.Pool) (started bool) {
	before, record := r.pools[pool.Name], pool.Provisioned.Rollout
	if r.pools[pool.Name] = pool; record == nil {
		return false
	}
	if started = pool.Class.Name == "next" && before.Class.Name != "next"; started && !r.soakEnds[pool.GroupLabel].IsZero() {
		r.delays = append(r.delays, time.Since(r.soakEnds[pool.GroupLabel]).Seconds())
	}
	if record.Phase == fleet.PhaseSoaking {
		if before.Provisioned != nil && before.Provisioned.Rollout.Phase == record.Phase {
			r.idleWrites++
		}
		r.soakEnds[pool.GroupLabel] = record.HealthySince.Add(soak)
	}
	if before.Provisioned != nil && pool.Class.Name != "next" {
		r.idleWrites++
	}
	return started
}

func (r *rollouts) sawGroup(group nodegroup.Group) {
	before := r.groups[group.Name].Status.Rollout
	if r.groups[group.Name] = group; before != nil && before.Phase == fleet.PhaseSoaking && reflect.DeepEqual(before, group.Status.Rollout) {
		r.idleWrites++
	}
}

func (t trial) replaceMachine(ctx context.Context, pool *unstructured.Unstructured) error {
	patch := func(kind kinds.Kind, content string, subresource ...string) error {
		_, err := t.Dynamic.Resource(kind.Resource("v1alpha1")).Namespace(fixture.Namespace).Patch(ctx, pool.GetName(), types.MergePatchType, []byte(content), metav1.PatchOptions{}, subresource...)
		return err
	}
	return errors.Join(patch(kinds.MCMMachineSet, `{"spec": {"template": {"spec": {"class": {"name": "next"}}}}}`),
		patch(kinds.MCMMachineDeployment, fmt.Sprintf(`{"status": {"observedGeneration": %d}}`, pool.GetGeneration()), "status"))
}
