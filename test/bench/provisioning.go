package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/test/fixture"
	"github.com/nodemanager/node-manager/test/testenv"
)

const (
	groups, zones = 200, 3
	// An MCM pool is applied, and then scaled, because its replicas are never applied. Each group gets a status.
	neededWrites = groups*zones*2 + groups
)

func (b bench) measureProvisioning(ctx context.Context, server *testenv.Server) ([]row, error) {
	classes := fixture.MachineClassCRD() + fixture.MachineClasses(fixture.Namespace, "small", "b", "c")
	if err := server.Apply(ctx, fixture.CRDs(facts.Watched...)+fixture.NamespaceObject(fixture.Namespace)+classes); err != nil {
		return nil, err
	}
	f, err := b.operator(ctx, server, "provisioning", "provisioning: {enabled: true}", false).measure(ctx, server, creation)
	allowed := samples{float64(neededWrites-apiserver.Burst) / apiserver.QPS}
	return []row{{"200 NodeGroups in 3 zones, beside what the request rate allows (s)", f[creation.name], allowed, 1}}, err
}

// provision returns the seconds from the first group to the last write to any pool or group.
func (t trial) provision(ctx context.Context, _ int) (float64, error) {
	// Longer than any pause after which the operator would write again.
	const silence = 20 * time.Second
	poolEvents, poolsErr := follow(ctx, t.Dynamic.Resource(kinds.MCMMachineDeployment.Resource("v1alpha1")))
	groupEvents, groupsErr := follow(ctx, t.Dynamic.Resource(kinds.NodeGroup.Resource("v1")))
	if err := errors.Join(poolsErr, groupsErr, awaitIdle(ctx, t.pid)); err != nil {
		return 0, err
	}
	defer poolEvents.Stop()
	defer groupEvents.Stop()
	var manifests string
	for i := range groups {
		manifests += fixture.Cloud(fixture.MCMGroup(fmt.Sprint("group-", i)), "zones: [a, b, c], zoneClasses: {b: b, c: c}")
	}
	began, created := time.Now(), make(chan error, 1)
	go func() { created <- t.Create(ctx, manifests) }()
	finished := map[string]bool{}
	for last := began; ; last = time.Now() {
		var event apiwatch.Event
		select {
		case event = <-poolEvents.ResultChan():
		case event = <-groupEvents.ResultChan():
		case <-time.After(silence):
			if err := <-created; err != nil || len(finished) != groups*zones+groups {
				return 0, errors.Join(err, fmt.Errorf("only %d pools and groups were finished", len(finished)))
			}
			return last.Sub(began).Seconds(), nil
		}
		obj, ok := event.Object.(*unstructured.Unstructured)
		if !ok {
			return 0, fmt.Errorf("a watch has ended: %v", event.Object)
		}
		replicas, _, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
		if desired, _, _ := unstructured.NestedInt64(obj.Object, "status", "desired"); replicas == 1 || desired == zones {
			finished[obj.GetName()] = true
		}
	}
}

// follow resumes a watch that the API server closes, as it does in a burst.
func follow(ctx context.Context, resource dynamic.ResourceInterface) (apiwatch.Interface, error) {
	now, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return toolswatch.NewRetryWatcher(now.GetResourceVersion(), &cache.ListWatch{WatchFunc: func(options metav1.ListOptions) (apiwatch.Interface, error) {
		return resource.Watch(ctx, options)
	}})
}
