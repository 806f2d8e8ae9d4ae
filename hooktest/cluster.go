// Package hooktest tests the module's hooks, and hooks and templates of your own,
// with no server: objects go in as YAML, and values, metrics and manifests come
// out. Clusters share nothing, so tests may run in parallel.
//
//	cluster := hooktest.New(t)
//	cluster.Apply(nodeGroupYAML)
//	result := cluster.Run()
//	result.Value("internal.machineControllerManagerEnabled").Bool()
//
// It works with *testing.T, and with Ginkgo's GinkgoT().
package hooktest

import (
	"context"
	"errors"
	"slices"

	"github.com/deckhouse/deckhouse/pkg/log"
	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	"github.com/flant/addon-operator/pkg/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
	"github.com/nodemanager/node-manager/internal/runtime/offline"
)

// T is the part of testing.T that the harness uses.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Kind is one of the kinds that the module watches.
type Kind string

// The watched kinds.
const (
	NodeGroup             Kind = "NodeGroup.deckhouse.io"
	MCMMachineDeployment  Kind = "MachineDeployment.machine.sapcloud.io"
	MCMMachineSet         Kind = "MachineSet.machine.sapcloud.io"
	MCMMachine            Kind = "Machine.machine.sapcloud.io"
	CAPIMachineDeployment Kind = "MachineDeployment.cluster.x-k8s.io"
	CAPIMachinePool       Kind = "MachinePool.cluster.x-k8s.io"
	ClusterClass          Kind = "ClusterClass.cluster.x-k8s.io"
)

// Cluster is a fake cluster with the operator in it. It starts empty, with every
// kind installed. Change it, then call Run. Wrong input fails the test.
type Cluster struct {
	t         T
	options   offline.Options
	templates chart.Templates
	engine    *offline.Engine
	metrics   *metricsstorage.MetricStorage
	objects   []*unstructured.Unstructured
	// marks holds the kinds that are not synced.
	marks    map[kinds.Kind]facts.Status
	settings utils.Values
}

// New returns an empty cluster.
func New(t T, options ...Option) *Cluster {
	t.Helper()
	c := &Cluster{
		t:        t,
		marks:    map[kinds.Kind]facts.Status{},
		settings: utils.Values{},
	}
	for _, option := range options {
		must(t, option(c))
	}
	return c.Restart()
}

// Restart makes the operator forget its values and metrics, as a new process would.
func (c *Cluster) Restart() *Cluster {
	c.t.Helper()
	c.metrics = metricsstorage.NewMetricStorage(metricsstorage.WithNewRegistry(),
		metricsstorage.WithLogger(log.NewNop()))
	c.options.Metrics = c.metrics
	var err error
	c.engine, err = offline.New(c.options)
	must(c.t, err)
	return c
}

// Apply adds the objects, and replaces those that exist.
func (c *Cluster) Apply(manifests string) *Cluster {
	c.t.Helper()
	set := c.parse(manifests)
	c.remove(set)
	c.objects = append(c.objects, set.Objects...)
	return c
}

// Delete removes the objects. Only their kinds and names count.
func (c *Cluster) Delete(manifests string) *Cluster {
	c.t.Helper()
	set := c.parse(manifests)
	if removed := c.remove(set); removed < len(set.Objects) {
		c.t.Fatalf("hooktest: only %d of the %d objects to delete exist", removed, len(set.Objects))
	}
	return c
}

// Replace makes the objects all that the cluster holds.
func (c *Cluster) Replace(manifests string) *Cluster {
	c.t.Helper()
	c.objects = c.parse(manifests).Objects
	return c
}

// Settings replaces the settings with YAML whose keys are below nodeManager.
func (c *Cluster) Settings(text string) *Cluster {
	c.t.Helper()
	layers, err := settings.FromFile(input.File{Name: "settings", Data: []byte(text)})
	must(c.t, err)
	c.settings, err = settings.Merge(layers...)
	must(c.t, err)
	return c
}

// MarkNotInstalled hides the kinds' CRDs, and so their objects.
func (c *Cluster) MarkNotInstalled(marked ...Kind) *Cluster {
	c.t.Helper()
	return c.mark(marked, facts.Status{State: facts.NotInstalled, Known: true})
}

// MarkUnavailable makes listing the kinds fail.
func (c *Cluster) MarkUnavailable(marked ...Kind) *Cluster {
	c.t.Helper()
	return c.mark(marked, facts.Status{State: facts.Unavailable, Err: errors.New("the test marked it unavailable")})
}

// MarkSynced undoes MarkNotInstalled and MarkUnavailable.
func (c *Cluster) MarkSynced(marked ...Kind) *Cluster {
	c.t.Helper()
	return c.mark(marked, facts.Status{State: facts.Synced})
}

// Run runs every hook once, and fails the test if one of them fails.
func (c *Cluster) Run() Result {
	c.t.Helper()
	result, err := c.TryRun()
	must(c.t, err)
	return result
}

// TryRun is Run for a test that expects a hook to fail. That hook's values stay
// as they were.
func (c *Cluster) TryRun() (Result, error) {
	c.t.Helper()
	read, err := settings.Read(c.settings)
	must(c.t, err)
	state := apiserver.State{Facts: facts.Of(c.objects, read.Feeds()), Objects: c.objects}
	for kind, status := range c.marks {
		state.Facts[facts.Feed{Kind: kind}] = facts.Listing{Status: status}
	}
	outcome, err := c.engine.Run(context.Background(), state, c.settings)
	return newResult(c, outcome), err
}

func (c *Cluster) mark(marked []Kind, status facts.Status) *Cluster {
	c.t.Helper()
	for _, name := range marked {
		kind, ok := facts.Find(schema.ParseGroupKind(string(name)))
		if !ok {
			c.t.Fatalf("hooktest: %s is not a watched kind", name)
		}
		if c.marks[kind] = status; status.State == facts.Synced {
			delete(c.marks, kind)
		}
	}
	return c
}

func (c *Cluster) parse(manifests string) *input.Set {
	c.t.Helper()
	set, err := input.Parse(input.File{Name: "manifests", Data: []byte(manifests)})
	must(c.t, err)
	return set
}

func (c *Cluster) remove(set *input.Set) (removed int) {
	before := len(c.objects)
	c.objects = slices.DeleteFunc(c.objects, func(obj *unstructured.Unstructured) bool {
		return set.File(object.RefOf(obj)) != ""
	})
	return before - len(c.objects)
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("hooktest: %v", err)
	}
}
