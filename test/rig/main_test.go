package rig_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/rig"
)

// product is shared. Each test has names, images and a namespace of its own.
var product rig.Product

func TestMain(m *testing.M) {
	if err := runOnRig(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnRig(m *testing.M) (err error) {
	if product.Program = os.Getenv("NODE_MANAGER_BINARY"); product.Program == "" {
		return errors.New("NODE_MANAGER_BINARY must name the program to test; make test-real sets it")
	}
	dir, err := os.MkdirTemp("", "node-manager-rig-")
	if err != nil {
		return err
	}
	product.Rig, err = rig.Start(context.Background(), dir)
	defer func() { err = errors.Join(err, product.Stop()) }()
	if err != nil {
		return err
	}
	// The classes that lint and plan are tried on have taints.
	if err := rig.AllowTaints(true); err != nil {
		return err
	}
	stop, err := product.Operate(context.Background())
	if err != nil {
		return err
	}
	code := m.Run()
	if stop(); code != 0 {
		return fmt.Errorf("the logs are kept in %s", dir)
	}
	return os.RemoveAll(dir)
}

// story is one test, with a pool that it has brought up.
type story struct {
	*WithT
	t    *testing.T
	ctx  context.Context
	pool rig.Pool
}

func newStory(t *testing.T) *story {
	t.Helper()
	t.Parallel()
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(rig.Patience)
	g.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	return &story{WithT: g, t: t, ctx: t.Context()}
}

// withCluster makes the pool Cluster API's. Its namespace, Cluster and image all have its name.
func (s *story) withCluster(name string) *story {
	s.pool = rig.Pool{Namespace: name, Cluster: name, Name: name, Image: name, Replicas: 2}
	s.apply(rig.Cluster(name, name, rig.Version))
	return s
}

func (s *story) withHealthyPool() *story {
	s.t.Helper()
	s.apply(s.pool.Manifests())
	s.awaitHealthy()
	return s
}

// onBothEngines tells the story for a healthy pool of two machines.
func onBothEngines(t *testing.T, name string, tell func(*story)) {
	t.Helper()
	t.Parallel()
	t.Run("CAPI", func(t *testing.T) { tell(newStory(t).withCluster(name + "-capi").withHealthyPool()) })
	t.Run("MCM", func(t *testing.T) {
		s := newStory(t)
		s.pool = rig.Pool{Namespace: rig.MachineNamespace, Name: name + "-mcm", Image: name + "-mcm", Replicas: 2}
		tell(s.withHealthyPool())
	})
}

func (s *story) apply(manifests string) {
	s.t.Helper()
	s.Expect(product.Apply(s.ctx, manifests)).To(Succeed())
}

func (s *story) scale(replicas int) {
	s.t.Helper()
	s.pool.Replicas = replicas
	s.apply(s.pool.Manifests())
}

// roll changes the pool's image.
func (s *story) roll(fault rig.Fault) (old string) {
	s.t.Helper()
	old, s.pool.Image = s.pool.Image, s.pool.Image+"-next"
	product.Cloud.Set(s.pool.Image, fault)
	s.apply(s.pool.Manifests())
	return old
}

func (s *story) status(args ...string) rig.Result {
	return product.Run(s.ctx, append([]string{"status", "-n", s.pool.Namespace}, args...)...)
}

// published is the verdict on the pool in the operator's ConfigMap, and the machines at fault.
func (s *story) published() string {
	pool := gjson.Get(product.Published(s.ctx), fmt.Sprintf("pools.#(name==%q)", s.pool.Name))
	words := []string{pool.Get("health").Str, pool.Get("reason").Str}
	for _, machine := range pool.Get("machines.#.name").Array() {
		words = append(words, machine.Str)
	}
	return strings.Join(words, " ")
}

func (s *story) awaitHealthy() {
	s.t.Helper()
	s.Eventually(func() []string { return product.Cloud.VMs(s.pool.Image) }).Should(HaveLen(s.pool.Replicas))
	s.Eventually(s.published).Should(Equal("Healthy Ready"))
	s.Expect(s.status(s.name(), "--wait", "2m", "--settle", "2s").Err()).To(Succeed())
}

// expectNamed waits until the operator publishes the verdict and status prints the
// cause, both regular expressions, and logs how long that took from now.
func (s *story) expectNamed(verdict, cause string) {
	s.t.Helper()
	began := time.Now()
	s.Eventually(s.published).Should(MatchRegexp("^" + verdict + "$"))
	published := time.Since(began)
	s.Eventually(func() string { return s.status("--unhealthy").Stdout }).Should(MatchRegexp(cause))
	s.t.Logf("published after %.1f s, and in status after %.1f s", published.Seconds(), time.Since(began).Seconds())
}

// name picks the pool from a group or a cluster of the same name.
func (s *story) name() string {
	if s.pool.Group != "" {
		return "machinedeployment/" + s.pool.Name
	}
	return s.pool.Name
}
