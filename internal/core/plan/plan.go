// Package plan says what applying some files would do to machines. Where it cannot
// know, it says so: it never takes that for "no change". It is pure.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/openapi"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Action is the gravest thing that happens to a pool.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Scale   Action = "scale"
	Roll    Action = "roll"
	Orphan  Action = "orphan"
	Delete  Action = "delete"
	Unknown Action = "unknown"
)

// Actions lists them all.
var Actions = []Action{Create, Update, Scale, Roll, Orphan, Delete, Unknown}

// Change is what happens to one pool or control plane.
type Change struct {
	Action    Action `json:"action"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster"`
	NodeGroup string `json:"nodeGroup"`
	// Machines are those that are made, added or removed, replaced, left, deleted or at stake.
	Machines int64  `json:"machines"`
	Why      string `json:"why"`
	// Shrinks is set for a Scale that removes machines.
	Shrinks bool `json:"-"`
}

func (c Change) with(action Action, machines int64, format string, args ...any) []Change {
	c.Action, c.Machines, c.Why = action, machines, fmt.Sprintf(format, args...)
	return []Change{c}
}

func (c Change) scale(from, to int64, note string) []Change {
	c.Shrinks = to < from
	return c.with(Scale, max(from-to, to-from), "from %d to %d%s", from, to, note)
}

func (c Change) roll(machines int64, why string, paused bool) []Change {
	if paused {
		why += "; it begins when the pause ends"
	}
	return c.with(Roll, machines, "%s", why)
}

// Input is a state, and the files that are to be applied to it.
type Input struct {
	Facts facts.Facts
	// Objects are whole. They hold what the files would replace, and what Needs asks for.
	Objects []*unstructured.Unstructured
	// Unread says why an object that was asked for is not among them, although it may exist.
	Unread map[object.Ref]error
	// Live is set if the state is a cluster's, and not that of other files.
	Live bool
	// Prune is set if what the state has, and the files do not, is deleted.
	Prune    bool
	Files    []*unstructured.Unstructured
	Settings derive.Settings
}

type objects map[object.Ref]*unstructured.Unstructured

// planner has each object as it is, and as it would be.
type planner struct {
	Input
	before, after objects
	// changed has the files' objects that are new, or that differ.
	changed  map[object.Ref]bool
	crds     openapi.Catalog
	current  derive.Outcome
	warnings []string
}

func newPlanner(input Input) *planner {
	p := &planner{
		Input: input, before: objects{}, after: objects{}, changed: map[object.Ref]bool{},
		crds: openapi.NewCatalog(slices.Concat(input.Objects, input.Files)),
	}
	for _, obj := range input.Objects {
		p.before[object.RefOf(obj)], p.after[object.RefOf(obj)] = obj, obj
	}
	for _, file := range input.Files {
		ref := object.RefOf(file)
		if p.after[ref], p.changed[ref] = p.applied(p.before[ref], file), true; p.before[ref] != nil {
			p.changed[ref] = len(p.differences(ref)) > 0
		}
	}
	return p
}

func (p *planner) inFiles(ref object.Ref) bool {
	_, given := p.changed[ref]
	return given
}

// applied is what live, which may be nil, becomes when the file is applied to it.
func (p *planner) applied(live, file *unstructured.Unstructured) *unstructured.Unstructured {
	switch {
	case live == nil:
		return withDefaults(file, p.crds)
	case isFragment(file):
		return overlay.Patch(live, file)
	default:
		return overlay.Apply(live, withDefaults(file, p.crds))
	}
}

// isFragment reports whether a file could not be applied alone, as a kustomization's patch cannot.
// It says nothing of the fields that it lacks.
func isFragment(file *unstructured.Unstructured) bool {
	spec, _ := file.Object["spec"].(map[string]any)
	topology, hasTopology := spec["topology"].(map[string]any)
	switch ref := object.RefOf(file); {
	case isPool(ref):
		return readPool(file).Class.Name == ""
	case ref.GroupKind() == kinds.NodeGroup.GroupKind():
		return spec["nodeType"] == nil
	case ref.GroupKind() == kinds.Cluster.GroupKind():
		return hasTopology && (topology["version"] == nil || topology["class"] == nil && topology["classRef"] == nil) ||
			len(spec) == 0
	default:
		return false
	}
}

func (p *planner) differences(ref object.Ref) []overlay.Difference {
	authored := func(obj *unstructured.Unstructured) any { return overlay.Authored(withDefaults(obj, p.crds)) }
	return slices.DeleteFunc(overlay.Diff(authored(p.before[ref]), authored(p.after[ref])),
		func(d overlay.Difference) bool {
			// Cluster API's webhooks add the v, and these labels.
			return strings.HasSuffix(d.Path, ".version") && d.From == fmt.Sprint("v", d.To) ||
				d.To == nil && (strings.HasSuffix(d.Path, "."+kinds.CAPI+"/cluster-name") ||
					strings.HasSuffix(d.Path, "."+kinds.CAPI+"/deployment-name"))
		})
}

func withDefaults(obj *unstructured.Unstructured, crds openapi.Catalog) *unstructured.Unstructured {
	if schema := crds.Of(obj.GroupVersionKind()); schema != nil {
		return schema.Stored(obj)
	}
	return obj
}

// Make returns the changes, sorted, and what the user should know beside them.
func Make(input Input) (changes []Change, warnings []string) {
	p := newPlanner(input)
	p.current = derive.From(input.Facts, input.Settings)
	changes = slices.Concat(p.unread(), p.pruned(), p.groups(), p.pools(), p.controlPlanes(), p.topologies())
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Cluster, b.Cluster),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), gravity(b)-gravity(a))
	})
	// A pool may be reached twice: by its group, say, and by its template.
	changes = slices.CompactFunc(changes, func(a, b Change) bool {
		return a.Kind == b.Kind && a.Namespace == b.Namespace && a.Name == b.Name && a.Cluster == b.Cluster
	})
	return append([]Change{}, changes...), slices.Concat(p.warnings, p.missingClasses(), p.unseen())
}

// unseen tells what a plan between two sets of files does not cover.
func (p *planner) unseen() (warnings []string) {
	if p.Live {
		return nil
	}
	var absent []string
	var used bool
	for ref := range p.after {
		hasMachines := isPool(ref) || ref.GroupKind() == kinds.Cluster.GroupKind() ||
			ref.GroupKind() == kinds.NodeGroup.GroupKind()
		if used = used || hasMachines || capi.IsControlPlane(ref); hasMachines && !p.inFiles(ref) && !p.Prune {
			absent = append(absent, ref.Kind+" "+ref.Path())
		}
	}
	if slices.Sort(absent); len(absent) > 0 {
		warnings = append(warnings,
			"only --against has "+text.Some(absent)+"; the plan takes that to stay; if it will be deleted, add --prune")
	}
	if !used {
		warnings = append(warnings,
			"neither side has a Cluster, a pool or a NodeGroup, so nothing shows what uses these files")
	}
	return warnings
}

func gravity(c Change) int { return slices.Index(Actions, c.Action) }

func about(ref object.Ref) Change {
	return Change{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// unread has a change for each of the files' objects whose present state is not known.
func (p *planner) unread() (changes []Change) {
	for _, file := range p.Files {
		if ref := object.RefOf(file); p.Unread[ref] != nil {
			changes = append(changes, about(ref).with(Unknown, 0, "%v", p.Unread[ref])...)
		}
	}
	return changes
}

func some[T fmt.Stringer](items []T) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = item.String()
	}
	return text.Some(written)
}

// open says why the differences may be none, or is empty.
func open(differences []overlay.Difference) string {
	if i := slices.IndexFunc(differences, overlay.Difference.Open); i >= 0 {
		return differences[i].Path + " has a ${VARIABLE}, whose value is not known; substitute it first"
	}
	return ""
}
