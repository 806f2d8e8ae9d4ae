package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// topologyState is a Cluster with its class, either before the files are applied or after.
type topologyState struct {
	objects objects
	cluster class.Cluster
	class   class.Definition
	// doubt says why nothing can be worked out from them.
	doubt string
}

func (p *planner) topologyState(all objects, ref object.Ref) (w topologyState) {
	w.objects = all
	if all[ref] == nil {
		return w
	}
	w.cluster, _ = capi.ReadClusterSpec(all[ref])
	switch classRef := w.cluster.ClassRef(); {
	case !w.cluster.Readable():
		w.doubt = "the Cluster cannot be read: " + w.cluster.Problem
	case w.cluster.Spec.Topology == nil:
	case all[classRef] == nil:
		w.doubt = p.lacking(classRef)
	default:
		if w.class = capi.ReadClass(all[classRef]); !w.class.Readable() {
			w.doubt = fmt.Sprintf("ClusterClass %s cannot be read: %s", classRef.Name, w.class.Problem)
		}
	}
	return w
}

func (p *planner) lacking(ref object.Ref) string {
	if err := p.Unread[ref]; err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s %s is not found", ref.Kind, ref.Path())
}

func (w topologyState) hasTopology() bool { return w.cluster.Spec.Topology != nil }

func (w topologyState) parts() []topology.Part {
	if !w.hasTopology() || w.doubt != "" {
		return nil
	}
	return topology.Parts(w.class, w.cluster)
}

func (w topologyState) templateRef(part topology.Part) object.VersionedRef {
	kind := schema.FromAPIVersionAndKind(part.Ref.APIVersion, part.Ref.Kind)
	return object.VersionedRef{
		Ref:     object.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: w.class.Namespace, Name: part.Ref.Name},
		Version: kind.Version,
	}
}

// touchedTopologies returns each Cluster, in the files or not, that has a topology in which something changes.
func (p *planner) touchedTopologies() (all [][2]topologyState) {
	for ref := range p.after {
		if !isCluster(ref) || p.Unread[ref] != nil || p.gone[ref] != "" {
			continue
		}
		before, after := p.topologyState(p.before, ref), p.topologyState(p.after, ref)
		changes := p.changed[ref] || p.changed[after.cluster.ClassRef()] ||
			slices.ContainsFunc(after.parts(), func(part topology.Part) bool {
				return p.changed[after.templateRef(part).Ref]
			})
		// With no class at hand, any template may be one of its own.
		if after.doubt != "" {
			changes = changes || p.changesATemplate(after.cluster.ClassRef().Namespace)
		}
		if changes && (before.hasTopology() || after.hasTopology() || after.doubt != "") {
			all = append(all, [2]topologyState{before, after})
		}
	}
	return all
}

func (p *planner) changesATemplate(namespace string) bool {
	for ref, changed := range p.changed {
		if changed && ref.Namespace == namespace && strings.HasSuffix(ref.Kind, "Template") && p.before[ref] != nil {
			return true
		}
	}
	return false
}

// topologies compares what each class and its patches give before with what they give after. Both pass through
// the same code, so whatever that does not know of the real controller, such as a webhook's defaults, is
// missing from both.
func (p *planner) topologies() (changes []Change) {
	for _, states := range p.touchedTopologies() {
		final := p.topology(states[0], states[1])
		changes = append(append(changes, final...), p.interim(states[0], states[1], final)...)
	}
	return changes
}

func (p *planner) topology(before, after topologyState) (changes []Change) {
	ref := after.cluster.Ref
	row, exists := p.rowFor(ref), p.before[ref] != nil
	if doubt := cmp.Or(after.doubt, before.doubt); doubt != "" {
		return row.with(Unknown, 0, "%s", doubt)
	}
	if exists && before.hasTopology() != after.hasTopology() {
		return row.with(Unknown, 0, "it gains or loses its topology")
	}
	var old []topology.Role
	if exists {
		old = topology.Roles(before.class, before.cluster)
		changes = slices.Concat(p.infrastructure(row, before, after), p.unlisted(row, before, after))
		if why := cmp.Or(p.resumes(ref, after.class.Ref), p.lately(before)); why != "" {
			changes = append(changes, row.with(Unknown, 0, "%s", why)...)
		}
	}
	given, roles := after.cluster.Spec.Topology.Roles(), topology.Roles(after.class, after.cluster)
	if len(roles) < len(given) {
		changes = append(changes,
			row.with(Unknown, 0, "it has a worker whose class is not in ClusterClass %s", after.class.Name)...)
	}
	for _, role := range roles {
		if i := slices.IndexFunc(old, func(o topology.Role) bool { return sameRole(o.Role, role.Role) }); i >= 0 {
			changes = append(changes, p.role(before, after, old[i], role)...)
		} else {
			created := p.locate(after, role)
			changes = append(changes,
				created.row.with(Create, created.machines, "the topology has a new %s", describeRole(role))...)
		}
	}
	for _, role := range old {
		if !slices.ContainsFunc(given, func(g class.Role) bool { return sameRole(g, role.Role) }) {
			gone := p.locate(before, role)
			changes = append(changes,
				gone.row.with(Delete, gone.machines, "the topology no longer has %s", describeRole(role))...)
		}
	}
	return changes
}

// resumes says why a topology may now carry out what it was asked for earlier, or is empty.
func (p *planner) resumes(cluster, class object.Ref) string {
	was, is := p.before[cluster], p.after[cluster]
	for name := range was.GetAnnotations() {
		if _, stays := is.GetAnnotations()[name]; !stays && strings.HasPrefix(name, capi.UpgradeHookPrefix) {
			return "an annotation that holds its upgrade is removed, which starts any upgrade that has waited"
		}
	}
	switch {
	case (pausesAll(was) || paused(was)) && !pausesAll(is) && !paused(is):
		return pauseEnds
	case paused(p.before[class]) && !paused(p.after[class]):
		return "the pause of its class ends, which carries out whatever has changed meanwhile"
	case capi.ReadCluster(was).Own.Reason == capi.TopologyFailed:
		return "its topology has failed, and mending that carries out whatever has changed meanwhile"
	default:
		return ""
	}
}

// syncPeriod is how long Cluster API may take, by default, to see an edit to a class's template. It watches none.
const syncPeriod = 10 * time.Minute

// lately names a template of the class whose last edit the topology may not have taken up yet, or is empty.
func (p *planner) lately(w topologyState) string {
	for _, part := range w.parts() {
		template := w.objects[w.templateRef(part).Ref]
		if !p.Live || template == nil || template.GetGeneration() <= 1 {
			continue
		}
		if edited := object.ContentWritten(template); p.Now.Sub(edited) < syncPeriod &&
			!p.hasSetSince(w.cluster.Ref, edited) {
			return fmt.Sprintf("%s %s was edited at %s, and the topology may take that up only now",
				template.GetKind(), template.GetName(), edited.Format(time.RFC3339))
		}
	}
	return ""
}

// hasSetSince reports whether a pool of the Cluster has begun a rollout since then.
func (p *planner) hasSetSince(cluster object.Ref, since time.Time) bool {
	for _, pool := range p.members[cluster] {
		for _, set := range p.sets[pool] {
			if !set.GetCreationTimestamp().Time.Before(since) {
				return true
			}
		}
	}
	return false
}

// unlisted finds the changes to fields that the model of a Cluster and of its class does not have, such as those
// of a newer release. That model is their closed list.
func (p *planner) unlisted(row Change, before, after topologyState) []Change {
	fields := func(w topologyState) any {
		_, misfits := capi.ReadClusterSpec(w.objects[w.cluster.Ref])
		unknown := map[string]any{}
		for _, misfit := range slices.Concat(misfits, capi.ClassMisfits(w.objects[w.class.Ref])) {
			// A variable's schema may have any keyword, and Cluster API no longer reads v1beta1's definitionFrom.
			if misfit.Unknown() && !strings.Contains(misfit.Path, "openAPIV3Schema") &&
				!strings.HasSuffix(misfit.Path, "].definitionFrom") {
				unknown[misfit.Path] = misfit.Value
			}
		}
		return unknown
	}
	return row.besideReplacing(effect.List{}.Sort(overlay.Diff(fields(before), fields(after))), 0)
}

func sameRole(a, b class.Role) bool { return a.Kind == b.Kind && a.Name == b.Name }

func describeRole(role topology.Role) string {
	if role.Kind == class.ControlPlane {
		return "control plane"
	}
	return role.Kind + " " + role.Name
}

// infrastructure has no machines of its own, and its provider decides what a change to it does to them.
func (p *planner) infrastructure(row Change, before, after topologyState) []Change {
	switch edits := p.compareTemplates(before, after, topology.Role{}, topology.Role{}); {
	case edits.doubt != "" && !edits.external:
		return row.with(Unknown, 0, "%s", edits.doubt)
	default:
		return row.doubting(edits.describe(topology.Infrastructure, "infrastructure"), 0)
	}
}
