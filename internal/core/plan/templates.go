package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// edits are the differences between a role's patched templates.
type edits struct {
	byUse map[topology.Use][]overlay.Difference
	// doubt says why there may be others, or none. external is set if that is an extension.
	doubt    string
	external bool
	// plane is the patched template of a control plane's own object, before and after.
	plane [2]*unstructured.Unstructured
}

// describe says in words how one of them differs, or nothing if it does not.
func (e edits) describe(use topology.Use, name string) []string {
	if len(e.byUse[use]) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("in its %s template, %s", name, some(e.byUse[use]))}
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
			patched, differences, doubt := p.comparePart(before, after, old[use], next[use])
			if use == topology.Itself {
				all.plane = patched
			}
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
) (patched [2]*unstructured.Unstructured, differences []overlay.Difference, doubt string) {
	fromRef, toRef := before.templateRef(from), after.templateRef(to)
	old, next := before.objects[fromRef.Ref], after.objects[toRef.Ref]
	switch {
	case old == nil:
		return patched, nil, p.lacking(fromRef.Ref)
	case next == nil || p.gone[toRef.Ref] != "":
		return patched, nil, p.lacking(toRef.Ref)
	case fromRef.GroupKind() != toRef.GroupKind() && to.Use != topology.Bootstrap:
		return patched, nil, fmt.Sprintf("the kind of %s changes, which Cluster API does not carry out", to)
	case fromRef.GroupKind() != toRef.GroupKind():
		return patched, []overlay.Difference{{Path: "kind", From: fromRef.Kind, To: toRef.Kind}}, ""
	case p.changesNulls(old, toRef.Ref):
		return patched, nil, fmt.Sprintf("a null comes or goes in %s %s, which a server-side apply may store",
			toRef.Kind, toRef.Name)
	case p.Live && p.before[toRef.Ref] == nil && old.GetAPIVersion() == next.GetAPIVersion():
		// A template that does not exist yet will get the defaults that the one before it got.
		next = overlay.Apply(old, next)
	}
	was := topology.Patch(before.class, before.cluster, from, withDefaults(old, p.crds))
	will := topology.Patch(after.class, after.cluster, to, withDefaults(next, p.crds))
	for _, step := range slices.Concat(will.Steps, was.Steps) {
		if step.Err != nil {
			return patched, nil, fmt.Sprintf("%s fails on %s; node-manager lint says why", step.At, to)
		}
	}
	// Cluster API copies the whole template, and also compares the parts that no patch can reach.
	if rest := slices.DeleteFunc(overlay.Diff(withDefaults(old, p.crds).Object["spec"],
		withDefaults(next, p.crds).Object["spec"]), func(d overlay.Difference) bool {
		return d.Within("template.spec", "template.metadata.labels", "template.metadata.annotations")
	}); len(rest) > 0 && old.GetAPIVersion() == next.GetAPIVersion() {
		return patched, nil, fmt.Sprintf("in %s %s, spec.%s, which its CRD may keep", toRef.Kind, toRef.Name, rest[0])
	}
	if !slices.Equal(p.nulls(was.Object), p.nulls(will.Object)) {
		return patched, nil, fmt.Sprintf("a patch comes or ceases to give a null in %s, which its CRD may keep", to)
	}
	differences = overlay.Diff(was.Object.Object["spec"], will.Object.Object["spec"])
	for i := range differences {
		differences[i].Path = "spec." + differences[i].Path
	}
	differences = significant(toRef, differences)
	if len(differences) > 0 &&
		(old.GetAPIVersion() != next.GetAPIVersion() || old.GetAPIVersion() != from.Ref.APIVersion) {
		return patched, nil,
			fmt.Sprintf("the apiVersion of %s %s changes, and only its provider can convert it", toRef.Kind,
				toRef.Name)
	}
	if len(differences) > 0 {
		doubt = cmp.Or(open(differences), p.shiftedDefault(before, after))
	}
	return [2]*unstructured.Unstructured{was.Object, will.Object}, differences, doubt
}

// changesNulls reports whether the file of a template has other nulls than the old one, where no schema prunes them.
func (p *planner) changesNulls(old *unstructured.Unstructured, next object.Ref) bool {
	// Without the CRD, the cluster's copy would always lack the nulls that were pruned from it.
	alike := !p.Live || p.crds.Of(old.GroupVersionKind()) != nil
	return p.files[next] != nil && alike && !slices.Equal(p.nulls(old), p.nulls(p.files[next]))
}

func (p *planner) nulls(template *unstructured.Unstructured) []string {
	return overlay.Nulls("spec", withDefaults(template, p.crds).Object["spec"])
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
