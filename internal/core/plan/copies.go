package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// A Cluster does not record which version of its class or of a template it has seen. But each
// of its MachineDeployments has its own patched copies of the templates, and those tell.
type templateCopy struct {
	topologyState
	part topology.Part
	pool fleet.Pool
	ref  object.VersionedRef
}

// copies lists those of the Clusters whose class, or one of whose templates, is in the files.
func (p *planner) copies() (all []templateCopy) {
	for ref := range p.before {
		if ref.GroupKind() != kinds.Cluster.GroupKind() {
			continue
		}
		w := p.topologyState(p.before, ref)
		for _, part := range w.parts() {
			template := w.templateRef(part)
			if part.Role.Kind != fleet.MachineDeployment ||
				!p.inFiles(template.Ref) && !p.inFiles(w.cluster.ClassRef()) {
				continue
			}
			if live := p.before[p.locate(w, part.Role).pool.Ref]; live != nil {
				user := readPool(live)
				own := map[topology.Use]object.LocalRef{
					topology.Infrastructure: user.Class, topology.Bootstrap: user.Bootstrap.LocalRef,
				}[part.Use].Within(user.Namespace)
				all = append(all, templateCopy{w, part, user, own.In(template.Version)})
			}
		}
	}
	return all
}

// CopiesNeeded returns the templates that Expect compares, and that the input does not have.
func CopiesNeeded(input Input) (needed []object.VersionedRef) {
	p := newPlanner(input)
	for _, c := range p.copies() {
		for _, ref := range []object.VersionedRef{c.templateRef(c.part), c.ref} {
			if p.before[ref.Ref] == nil && !slices.Contains(needed, ref) {
				needed = append(needed, ref)
			}
		}
	}
	return needed
}

// stale says what a pool has not yet taken from its class. It is empty where that cannot be worked out.
func (p *planner) stale(c templateCopy) string {
	lacks := func(what string) string {
		return fmt.Sprintf("%s %s has not yet taken %s from its class", c.pool.Kind, c.pool.Path(), what)
	}
	from := c.templateRef(c.part).Ref
	template, own := p.before[from], p.before[c.ref.Ref]
	switch {
	case template == nil:
		return p.lacking(from)
	case own == nil:
		return p.lacking(c.ref.Ref)
	case c.pool.FailureDomain != domainOf(c.part.Role):
		return lacks("its failure domain")
	}
	patched := topology.Patch(c.class, c.cluster, c.part, template)
	if slices.ContainsFunc(patched.Steps, func(step topology.Step) bool { return step.External || step.Err != nil }) {
		return ""
	}
	for _, d := range significant(from.In(""),
		overlay.Diff(own.Object["spec"], overlay.Apply(own, patched.Object).Object["spec"])) {
		// A name that is drawn at random is not known, and a webhook's default in a list passes for applied.
		if !strings.Contains(fmt.Sprint(d.To), topology.Random) && (d.To != nil || !strings.Contains(d.Path, "].")) {
			return lacks("spec." + d.Path + " of " + from.Kind + " " + from.Name)
		}
	}
	return ""
}
