package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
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

// touched returns each Cluster, in the files or not, that has a topology in which something changes.
func (p *planner) touched() (all [][2]topologyState) {
	for ref := range p.after {
		if ref.GroupKind() != kinds.Cluster.GroupKind() || p.Unread[ref] != nil {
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

// Needs returns the templates that a plan of this input rests on, and that it does not have.
// One with no version may be read in any.
func Needs(input Input) (needed []object.VersionedRef) {
	p := newPlanner(input)
	for _, states := range p.touched() {
		for _, w := range states {
			for _, part := range w.parts() {
				if ref := w.templateRef(part); w.objects[ref.Ref] == nil && !slices.Contains(needed, ref) {
					needed = append(needed, ref)
				}
			}
		}
	}
	for _, ref := range slices.Concat(p.classes(), p.groupsControlPlanes()) {
		if !slices.ContainsFunc(needed, func(other object.VersionedRef) bool { return other.Ref == ref }) {
			needed = append(needed, object.VersionedRef{Ref: ref})
		}
	}
	return needed
}

// topologies compares what the class and its patches give before with what they give after.
// Both pass through the same code, so whatever it does not know of the real controller,
// such as a webhook's defaults, is missing from both.
func (p *planner) topologies() (changes []Change) {
	if doubt := p.Facts.Require(append(facts.Pools, kinds.Cluster, kinds.ClusterClass)...); doubt != nil {
		for ref, changed := range p.changed {
			if changed && strings.HasSuffix(ref.Group, kinds.CAPI) && !isPool(ref) && !capi.IsControlPlane(ref) {
				changes = append(changes, about(ref).with(Unknown, 0, "%v", doubt)...)
			}
		}
		return changes
	}
	for _, states := range p.touched() {
		changes = append(changes, p.topology(states[0], states[1])...)
	}
	return changes
}

func (p *planner) topology(before, after topologyState) (changes []Change) {
	row := about(after.cluster.Ref)
	row.Cluster = row.Name
	exists := p.before[after.cluster.Ref] != nil
	if doubt := cmp.Or(after.doubt, before.doubt); doubt != "" {
		return row.with(Unknown, 0, "%s", doubt)
	}
	if exists && before.hasTopology() != after.hasTopology() {
		return row.with(Unknown, 0, "it gains or loses its topology")
	}
	if exists && before.cluster.Spec.Paused && !after.cluster.Spec.Paused {
		changes = row.with(Unknown, 0, "its pause ends, which carries out whatever has changed meanwhile")
	}
	var old []topology.Role
	if exists {
		old = topology.Roles(before.class, before.cluster)
		changes = append(changes, p.infrastructure(row, before, after)...)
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
			changes = append(changes, p.locate(after, role).row.with(Create, initialReplicas(role),
				"the topology has a new %s", describeRole(role))...)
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

func sameRole(a, b class.Role) bool { return a.Kind == b.Kind && a.Name == b.Name }

func describeRole(role topology.Role) string {
	if role.Kind == class.ControlPlane {
		return "control plane"
	}
	return role.Kind + " " + role.Name
}

// infrastructure has no machines of its own, but a change to it is no "no change".
func (p *planner) infrastructure(row Change, before, after topologyState) []Change {
	switch edits := p.compareTemplates(before, after, topology.Role{}, topology.Role{}); {
	case edits.doubt != "" && !edits.external:
		return row.with(Unknown, 0, "%s", edits.doubt)
	case len(edits.byUse[topology.Infrastructure]) > 0:
		return row.with(Update, 0, "in its infrastructure, %s", some(edits.byUse[topology.Infrastructure]))
	default:
		return nil
	}
}

// edits are the differences between a role's patched templates.
type edits struct {
	byUse map[topology.Use][]overlay.Difference
	// doubt says why there may be others, or none. external is set if that is an extension.
	doubt    string
	external bool
}

func (p *planner) compareTemplates(before, after topologyState, from, to topology.Role) edits {
	all := edits{byUse: map[topology.Use][]overlay.Difference{}}
	partsOf := func(w topologyState, role topology.Role) map[topology.Use]topology.Part {
		byUse := map[topology.Use]topology.Part{}
		for _, part := range w.parts() {
			if sameRole(part.Role.Role, role.Role) {
				// An object keeps the name that it was given.
				part.Role.OfClass.Naming = from.OfClass.Naming
				byUse[part.Use] = part
			}
		}
		return byUse
	}
	old, next := partsOf(before, from), partsOf(after, to)
	if len(old) != len(next) {
		all.doubt = "it gains or loses a template"
		return all
	}
	for _, use := range []topology.Use{topology.Infrastructure, topology.Bootstrap, topology.Itself} {
		if _, has := next[use]; has {
			differences, doubt := p.comparePart(before, after, old[use], next[use])
			all.byUse[use], all.doubt = differences, cmp.Or(all.doubt, doubt)
		}
	}
	for _, patch := range slices.Concat(before.class.Spec.Patches, after.class.Spec.Patches) {
		if patch.External != nil && patch.External.Generate != "" {
			all.doubt, all.external = fmt.Sprintf("patch %s is external, "+
				"so only its extension knows what it makes of the change", patch.Name), true
		}
	}
	return all
}

func (p *planner) comparePart(
	before, after topologyState, from, to topology.Part,
) (differences []overlay.Difference, doubt string) {
	fromRef, toRef := before.templateRef(from), after.templateRef(to)
	old, next := before.objects[fromRef.Ref], after.objects[toRef.Ref]
	switch {
	case old == nil:
		return nil, p.lacking(fromRef.Ref)
	case next == nil:
		return nil, p.lacking(toRef.Ref)
	case fromRef.GroupKind() != toRef.GroupKind():
		return []overlay.Difference{{Path: "kind", From: fromRef.Kind, To: toRef.Kind}}, ""
	case p.Live && p.before[toRef.Ref] == nil && old.GetAPIVersion() == next.GetAPIVersion():
		// A template that does not exist yet will get the defaults that the one before it got.
		next = overlay.Apply(old, next)
	}
	was := topology.Patch(before.class, before.cluster, from, withDefaults(old, p.crds))
	will := topology.Patch(after.class, after.cluster, to, withDefaults(next, p.crds))
	for _, step := range slices.Concat(will.Steps, was.Steps) {
		if step.Err != nil {
			return nil, fmt.Sprintf("%s fails on %s; node-manager lint says why", step.At, to)
		}
	}
	differences = overlay.Diff(was.Object.Object["spec"], will.Object.Object["spec"])
	for i := range differences {
		differences[i].Path = "spec." + differences[i].Path
	}
	if len(differences) > 0 &&
		(old.GetAPIVersion() != next.GetAPIVersion() || old.GetAPIVersion() != from.Ref.APIVersion) {
		return nil, fmt.Sprintf("the apiVersion of %s %s changes, and only its provider can convert it", toRef.Kind,
			toRef.Name)
	}
	if len(differences) > 0 {
		doubt = cmp.Or(open(differences), p.shiftedDefault(before, after))
	}
	return differences, doubt
}

// shiftedDefault says why a plan between two sets of files cannot be sure when a variable's default changes.
// Cluster API stores the old default in each Cluster, which files do not show.
func (p *planner) shiftedDefault(before, after topologyState) string {
	for _, variable := range after.class.Spec.Variables {
		i := slices.IndexFunc(before.class.Spec.Variables, func(v class.VariableSpec) bool {
			return v.Name == variable.Name
		})
		if p.Live || i < 0 {
			continue
		}
		var given any
		if j := slices.IndexFunc(after.cluster.Spec.Topology.Variables,
			func(v class.Value) bool { return v.Name == variable.Name }); j >= 0 {
			given = after.cluster.Spec.Topology.Variables[j].Value
		}
		was := topology.Defaulted(before.class.Spec.Variables[i].VariableType, given)
		if slices.ContainsFunc(overlay.Diff(was, topology.Defaulted(variable.VariableType, given)),
			func(d overlay.Difference) bool { return d.From != nil }) {
			return fmt.Sprintf("a default of variable %s changes, and the Cluster may have stored the old one; "+
				"plan against the cluster", variable.Name)
		}
	}
	return ""
}
