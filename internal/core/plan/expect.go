package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// Expectation is how far a cluster has come towards some files.
type Expectation struct {
	// Touched has the files' objects, and the Clusters and pools that use one of them.
	Touched map[object.Ref]bool
	// Unmet has an entry for each of the files' objects that exists. It says what is still missing, or is empty.
	Unmet map[object.Ref]string
	// Stale says what pools have not yet taken from the files' classes and templates.
	Stale []string
}

// Expect compares the live objects with the files.
func Expect(input Input) Expectation {
	p := newPlanner(input)
	e := Expectation{Touched: map[object.Ref]bool{}, Unmet: map[object.Ref]string{}}
	for _, file := range input.Files {
		ref := object.RefOf(file)
		if e.Touched[ref] = true; p.Unread[ref] != nil {
			e.Unmet[ref] = p.Unread[ref].Error()
		} else if p.before[ref] != nil {
			e.Unmet[ref] = p.unmet(ref)
		}
	}
	for ref, obj := range p.before {
		if slices.ContainsFunc(p.uses(obj), p.inFiles) {
			e.Touched[ref] = true
		}
	}
	for _, c := range p.copies() {
		if lacks := p.stale(c); lacks != "" {
			e.Stale = append(e.Stale, lacks)
		}
	}
	e.Stale = slices.Compact(slices.Sorted(slices.Values(e.Stale)))
	return e
}

// uses lists what a pool or a Cluster is made from.
func (p *planner) uses(obj *unstructured.Unstructured) (used []object.Ref) {
	switch ref := object.RefOf(obj); {
	case isPool(ref):
		return readPool(obj).Refs(ref)
	case ref.GroupKind() == kinds.Cluster.GroupKind():
		w := p.topologyState(p.after, ref)
		for _, part := range w.parts() {
			used = append(used, w.templateRef(part).Ref)
		}
		for given := range p.changed {
			for _, own := range []map[string]string{w.cluster.Spec.ControlPlaneRef, w.cluster.Spec.InfrastructureRef} {
				if given.Namespace == ref.Namespace && given.Kind == own["kind"] && given.Name == own["name"] {
					used = append(used, given)
				}
			}
		}
		return append(used, w.cluster.ClassRef())
	default:
		return nil
	}
}

// public are the fields whose values cannot be a secret.
var public = regexp.MustCompile(
	`\.(version|replicas|class|nodeType|priority|paused|\w+PerZone|failureDomain)$|(Ref|Reference|class)\.name$`)

func (p *planner) unmet(ref object.Ref) string {
	// A deploy tool may add labels of its own. Only a Cluster's can reach a machine, through a patch.
	pending := slices.DeleteFunc(p.differences(ref), func(d overlay.Difference) bool {
		// A client-side apply drops a label that has no value.
		return d.Within("metadata") && d.To == nil && !isCluster(ref) ||
			d.Within("metadata.labels") && d.From == nil && d.To == ""
	})
	if len(pending) == 0 {
		return unseen(p.before[ref])
	}
	var said string
	switch d := pending[0]; {
	case d.To == nil:
		said = d.Path + " is still there"
	case d.From == nil:
		said = d.Path + " is missing"
	case public.MatchString(d.Path):
		said = fmt.Sprintf("%s is %v, and the files say %v", d.Path, d.From, d.To)
	default:
		said = d.Path + " is not what the files say"
	}
	if len(pending) > 1 {
		said += fmt.Sprintf(" (and %d more)", len(pending)-1)
	}
	return said
}

// unseen asks each controller: a Cluster's topology has one of its own.
func unseen(live *unstructured.Unstructured) string {
	var read struct {
		Status struct {
			Observed   int64 `json:"observedGeneration"`
			Conditions []struct {
				Type     string `json:"type"`
				Observed int64  `json:"observedGeneration"`
			} `json:"conditions"`
		} `json:"status"`
	}
	// What does not fit shows nothing, and the object's health tells of it.
	_ = object.Decode(live.Object, &read)
	metadata := object.Metadata{Generation: live.GetGeneration()}
	behind := metadata.AheadOf(read.Status.Observed)
	for _, condition := range read.Status.Conditions {
		behind = behind || condition.Type == "TopologyReconciled" && metadata.AheadOf(condition.Observed)
	}
	if behind {
		return "its controller has not yet seen the change"
	}
	return ""
}

// Lagging says of each touched Cluster with a topology which of its pools is not yet on its version.
// Between two steps of an upgrade, all of it can look settled for a moment.
func Lagging(judged fleet.Fleet) (lagging []string) {
	for _, cluster := range judged.Clusters {
		for _, pool := range judged.Pools {
			_, owned := pool.Labels[topology.NameLabel(pool.Kind)]
			if owned && cluster.Class != "" && pool.Namespace == cluster.Namespace && pool.Cluster == cluster.Name &&
				strings.TrimPrefix(pool.Version, "v") != strings.TrimPrefix(cluster.Version, "v") {
				lagging = append(lagging, fmt.Sprintf("%s %s is on %s, and its Cluster on %s", pool.Kind,
					pool.Ref.Path(), pool.Version, cluster.Version))
			}
		}
	}
	return lagging
}
