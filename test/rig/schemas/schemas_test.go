// Package schemas_test holds plan to the real controllers, for every change to every field of their schemas.
package schemas_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodemanager/node-manager/test/rig"
)

var (
	product rig.Product

	sampleSize = flag.Int("sample", 6, "how many changes to try for each kind and version; 0 tries them all")
	seed       = flag.Uint64("seed", 1, "picks the sample")
	only       = flag.String("only", "", "a regular expression that picks the changes, such as 'alter spec.replicas'")
)

func TestMain(m *testing.M) {
	if err := runOnRig(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// benches is how many changes are tried at a time.
const benches = 8

func runOnRig(m *testing.M) (err error) {
	if product.Program = os.Getenv("NODE_MANAGER_BINARY"); product.Program == "" {
		return errors.New("NODE_MANAGER_BINARY must name the program to test; make test-plan sets it")
	}
	dir, err := os.MkdirTemp("", "node-manager-rig-")
	if err != nil {
		return err
	}
	ctx := context.Background()
	product.Rig, err = rig.Start(ctx, dir)
	defer func() { err = errors.Join(err, product.Stop()) }()
	if err != nil {
		return err
	}
	// Without that gate, no change to a taint would be admitted.
	if err := errors.Join(rig.AllowTaints(true), product.Define(spareKinds()...)); err != nil {
		return err
	}
	manifests := rig.MachineClass("first") + rig.MachineClass("spare") + surroundings("classes") + surroundings("more-classes")
	for i := range benches {
		manifests += surroundings(fmt.Sprint("bench-", i)) + rig.Cluster(fmt.Sprint("bench-", i), "main", rig.Version)
	}
	if err := rig.Until(ctx, rig.Patience, func() error { return product.Apply(ctx, manifests) }); err != nil {
		return err
	}
	if m.Run() != 0 {
		return fmt.Errorf("the logs are kept in %s", dir)
	}
	return os.RemoveAll(dir)
}

func (s subject) changes(t *testing.T) []change {
	var crd apiextensionsv1.CustomResourceDefinition
	NewWithT(t).Expect(product.Client.Get(t.Context(), client.ObjectKey{Name: s.crd}, &crd)).To(Succeed())
	i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == s.version })
	return changesOf(crd.Spec.Versions[i].Schema.OpenAPIV3Schema.Properties["spec"])
}

const unlisted = "plan has no rule for that"

// This needs no controller, so it covers all fields also where only a sample is applied.
func TestTheClosedListsHaveEveryField(t *testing.T) {
	for _, s := range subjects {
		g, dir := NewWithT(t), t.TempDir()
		var before, after []object
		for i, c := range s.changes(t) {
			if c.verb == "alter" {
				from, to := c.states(s.object("bench-0", fmt.Sprint("field-", i)), nil)
				before, after = append(before, from), append(after, to)
			}
		}
		against, againstErr := save(filepath.Join(dir, "before.json"), before...)
		files, filesErr := save(filepath.Join(dir, "after.json"), after...)
		g.Expect(errors.Join(againstErr, filesErr, os.WriteFile(filepath.Join(dir, "classes.yaml"), []byte(surroundings("bench-0")), 0o600))).To(Succeed())
		rows, err := plan(t.Context(), "--against", against, "--against", filepath.Join(dir, "classes.yaml"), "-f", files)
		g.Expect(rows, err).NotTo(BeEmpty())
		for _, r := range rows {
			if strings.Contains(r.Why, unlisted) {
				t.Errorf("%s: %s", s, r.Why)
			}
		}
	}
}

// pick leaves the changes that the flags ask for.
func pick(changes []change) []change {
	changes = slices.DeleteFunc(changes, func(c change) bool { return !regexp.MustCompile(*only).MatchString(c.String()) })
	if *sampleSize > 0 {
		rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
		changes = changes[:min(*sampleSize, len(changes))]
	}
	return changes
}

func TestPlanMissesNoMachineAndRaisesNoFalseAlarm(t *testing.T) {
	var mu sync.Mutex
	total := map[outcome]int{}
	for _, s := range subjects {
		t.Run(s.String(), func(t *testing.T) {
			changes := pick(s.changes(t))
			t.Logf("%d changes", len(changes))
			counts, next := map[outcome]int{}, make(chan change, len(changes))
			for _, c := range changes {
				next <- c
			}
			close(next)
			var all sync.WaitGroup
			planner, n := &planner{dir: t.TempDir()}, benches
			// A control plane has no controller here, and so costs little.
			if s.crd == planes {
				n *= 4
			}
			for i := range n {
				b := &bench{subject: s, namespace: fmt.Sprint("bench-", i%benches), prefix: fmt.Sprintf("%s-%d", s.version, i), planner: planner}
				all.Go(func() {
					defer b.discard(t.Context())
					for c := range next {
						result, detail, err := b.try(t.Context(), c)
						if err != nil {
							b.discard(t.Context())
							t.Errorf("%s: %v", c, err)
							continue
						}
						t.Logf("%s: %s %s", c, result, detail)
						mu.Lock()
						counts[result]++
						total[result]++
						mu.Unlock()
					}
				})
			}
			all.Wait()
			t.Log(summary(counts))
		})
	}
	t.Log("in all,", summary(total))
	// A sample is too small for a share.
	if admitted := total[kept] + total[foreseen] + total[unknown]; *sampleSize == 0 && *only == "" && total[unknown]*20 >= admitted {
		t.Errorf("%d of the %d changes that were admitted are unknown, which is 5%% or more", total[unknown], admitted)
	}
}

func summary(counts map[outcome]int) string {
	var parts []string
	for _, result := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", result, counts[result]))
	}
	return strings.Join(parts, "; ")
}
