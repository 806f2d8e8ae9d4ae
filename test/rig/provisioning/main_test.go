// Package provisioning_test has a rig of its own, since it restarts the operator and deletes CRDs.
package provisioning_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

const cluster = "main"

var (
	product rig.Product
	// stop ends the operator that runs.
	stop = func() {}
	// engines has the Cluster of each, which MCM has none of.
	engines = map[string]string{"capi": cluster, "mcm": ""}
)

func TestMain(m *testing.M) {
	if err := runOnRig(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnRig(m *testing.M) (err error) {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "node-manager-rig-")
	if err != nil {
		return err
	}
	product.Program = os.Getenv("NODE_MANAGER_BINARY")
	product.Rig, err = rig.Start(ctx, dir)
	defer func() { err = errors.Join(err, product.Stop()) }()
	if err != nil {
		return err
	}
	manifests := rig.Cluster(rig.MachineNamespace, cluster, rig.Version) +
		"{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: SimConfigTemplate, metadata: {namespace: " + rig.MachineNamespace + ", name: other}, spec: {template: {spec: {}}}}\n---\n"
	for _, image := range []string{"small", "large", "huge"} {
		manifests += rig.MachineClass(image) + rig.MachineTemplate(rig.MachineNamespace, image)
	}
	if err := product.Apply(ctx, "---\n"+manifests); err != nil {
		return err
	}
	code := m.Run()
	if stop(); code != 0 {
		return fmt.Errorf("the logs are kept in %s", dir)
	}
	return os.RemoveAll(dir)
}

type story struct {
	*WithT
	t   *testing.T
	ctx context.Context
}

func newStory(t *testing.T) story {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(rig.Patience)
	g.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	g.SetDefaultConsistentlyDuration(4 * time.Second)
	g.SetDefaultConsistentlyPollingInterval(250 * time.Millisecond)
	return story{g, t, t.Context()}
}

// operate installs and starts the operator anew, on its ServiceAccount's rights.
func (s story) operate(policy string, settings ...string) {
	s.t.Helper()
	stop()
	var err error
	stop, err = product.Operate(context.Background(), "--set", strings.Join(append(settings, "provisioning.enabled=true,provisioning.deletionPolicy="+policy), ","))
	s.Expect(err).NotTo(HaveOccurred())
}

func (s story) restart() {
	s.t.Helper()
	stop()
	var err error
	stop, err = product.StartOperator(context.Background())
	s.Expect(err).NotTo(HaveOccurred())
}

// kill gives the operator no time to finish anything, and starts another. That takes over the Lease at once.
func (s story) kill() {
	s.t.Helper()
	s.Expect(product.KillOperator()).To(Succeed())
	stop()
	s.kubectl("-n", rig.Home, "delete", "lease", rig.Home, "--ignore-not-found")
	s.restart()
}

func (s story) apply(manifests string) {
	s.t.Helper()
	s.Expect(product.Apply(s.ctx, manifests)).To(Succeed())
}

func (s story) kubectl(args ...string) string {
	s.t.Helper()
	out, err := product.Kubectl(s.ctx, append([]string{"-n", rig.MachineNamespace}, args...)...)
	s.Expect(err).NotTo(HaveOccurred())
	return out
}

func (s story) awaitReady(groups ...string) {
	s.t.Helper()
	s.kubectl(append([]string{"wait", "--for=condition=Ready", "--timeout=3m", "ng"}, groups...)...)
}

// groups makes one ready on each engine, named with the prefix. They and their pools go with the test.
func (s story) groups(prefix string) map[string]string {
	s.t.Helper()
	groups := map[string]string{}
	for engine, cluster := range engines {
		groups[prefix+"-"+engine] = rig.Group(prefix+"-"+engine, cluster, "small")
		s.apply(groups[prefix+"-"+engine])
	}
	s.awaitReady(prefix+"-capi", prefix+"-mcm")
	s.clearAfterwards()
	return groups
}

// clearAfterwards deletes all groups and pools when the test ends.
func (s story) clearAfterwards() {
	s.t.Cleanup(func() {
		s.ctx = context.Background()
		_, _ = product.Kubectl(s.ctx, "delete", "ng", "--all", "--wait=false")
		s.kubectl("delete", "machinedeployments."+rig.CAPI.Group+",machinedeployments."+rig.MCM.Group, "--all", "--wait=false")
	})
}

// machines are those of the pools whose names begin so.
func (s story) machines(prefix string) map[string][]string {
	s.t.Helper()
	all, err := product.Machines(s.ctx, rig.MachineNamespace)
	s.Expect(err).NotTo(HaveOccurred())
	maps.DeleteFunc(all, func(pool string, _ []string) bool { return !strings.HasPrefix(pool, prefix) })
	return all
}

// pool is the kind and the name of a group's pool, for kubectl.
func (s story) pool(group, zone string) string {
	s.t.Helper()
	engine := map[bool]string{true: rig.CAPI.Group, false: rig.MCM.Group}[strings.HasSuffix(group, "capi")]
	return regexp.MustCompile(`\S+/` + group + "-" + zone + `-\w+`).FindString(s.kubectl("get", "machinedeployments."+engine, "-o", "name"))
}

func (s story) file(manifests string) string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "groups.yaml")
	s.Expect(os.WriteFile(file, []byte(manifests), 0o600)).To(Succeed())
	return file
}

// plan returns the pools that would get each action.
func (s story) plan(manifests string) map[string][]string {
	s.t.Helper()
	result := product.Run(s.ctx, "plan", "-f", s.file(manifests), "-o", "json")
	var changes []struct{ Action, Name string }
	s.Expect(json.Unmarshal([]byte(result.Stdout), &changes)).To(Succeed(), result.Stderr)
	byAction := map[string][]string{}
	for _, change := range changes {
		byAction[change.Action] = append(byAction[change.Action], change.Name)
	}
	return byAction
}

func cloud(patch string) string { return "spec: {cloudInstances: {" + patch + "}}" }

// allowTaints turns on the feature gate that a group's taints need with Cluster API, until the test ends.
func (s story) allowTaints() {
	s.Expect(rig.AllowTaints(true)).To(Succeed())
	s.t.Cleanup(func() { s.Expect(rig.AllowTaints(false)).To(Succeed()) })
}
