package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Selection narrows a view to what passes each of its fields. The zero value takes everything.
type Selection struct {
	// Namespace takes NodeGroups along only if it is that of their pools.
	Namespace string
	// Clusters takes those clusters, their pools and the groups of these, and no class.
	Clusters []string
	Labels   labels.Selector
	// Refs, if set, takes those objects, and the pools of the groups and clusters among them.
	Refs map[object.Ref]bool
	// Always takes objects in the same way, whatever Clusters and Labels say.
	Always map[object.Ref]bool
}

func (v *View) keep(wanted func(Item) bool) {
	kept := map[object.Ref]bool{}
	for _, item := range v.Items() {
		kept[item.Ref] = wanted(item)
	}
	v.Clusters = slices.DeleteFunc(slices.Clone(v.Clusters), func(c fleet.ClusterStatus) bool { return !kept[c.Ref] })
	v.NodeGroups = slices.DeleteFunc(slices.Clone(v.NodeGroups), func(g fleet.GroupStatus) bool { return !kept[g.Ref] })
	v.Pools = slices.DeleteFunc(slices.Clone(v.Pools), func(p fleet.PoolStatus) bool { return !kept[p.Ref] })
	v.Classes = slices.DeleteFunc(slices.Clone(v.Classes), func(c class.Class) bool { return !kept[classRef(c)] })
}

// cluster is the one that the item is, or belongs to. Its name is empty if there is none.
func (i Item) cluster() object.Ref {
	ref := object.Ref{Group: kinds.CAPI, Kind: kinds.Cluster.Name, Namespace: i.Ref.Namespace}
	if i.Cluster != nil {
		return i.Ref
	} else if i.Pool != nil {
		ref.Name = i.Pool.Cluster
	}
	return ref
}

// group is the one that a pool belongs to.
func (i Item) group() object.Ref {
	ref := object.Ref{Group: kinds.Deckhouse, Kind: kinds.NodeGroup.Name}
	if i.Pool != nil {
		ref.Name = i.Pool.NodeGroup
	}
	return ref
}

func answersTo(ref object.Ref, name string) bool {
	return ref.Name != "" && (ref.Name == name || ref.Path() == name)
}

func (v *View) narrow(s Selection, machineNamespace string) {
	if s.Namespace != "" {
		v.keep(func(i Item) bool {
			return i.Ref.Namespace == s.Namespace ||
				i.Group != nil && s.Namespace == cmp.Or(i.Group.Namespace, machineNamespace)
		})
	}
	among := func(refs map[object.Ref]bool, i Item) bool {
		return refs[i.Ref] || refs[i.cluster()] || refs[i.group()] && !i.Pool.Orphaned
	}
	if len(s.Clusters) > 0 {
		v.keep(func(i Item) bool {
			return among(s.Always, i) || i.Group != nil || slices.ContainsFunc(s.Clusters, func(name string) bool {
				return answersTo(i.cluster(), name)
			})
		})
		pools := v.PoolsByGroup()
		v.keep(func(i Item) bool { return among(s.Always, i) || i.Group == nil || len(pools[i.Ref.Name]) > 0 })
	}
	if s.Labels != nil {
		v.keep(func(i Item) bool { return among(s.Always, i) || v.isLabelled(i, s.Labels) })
	}
	if s.Refs != nil {
		v.keep(func(i Item) bool { return among(s.Refs, i) })
	}
	v.Totals = fleet.Total(v.Pools)
	v.MCM.beside = len(s.Clusters) > 0 || s.Labels != nil || s.Refs != nil ||
		s.Namespace != "" && s.Namespace != machineNamespace
}

// isLabelled lets a pool inherit, so that env!=prod leaves out the pools of a cluster that has env=prod.
func (v View) isLabelled(item Item, selector labels.Selector) bool {
	inherited := labels.Merge(v.state.Labels[item.cluster()], v.state.Labels[item.group()])
	return selector.Matches(labels.Merge(inherited, v.state.Labels[item.Ref])) ||
		len(inherited) > 0 && selector.Matches(inherited)
}

// unmatched names the clusters that are asked for and not there, and warns of a name that several have.
func (s Selection) unmatched(looks []look) (missing, warnings []string) {
	for _, name := range s.Clusters {
		var paths []string
		for _, look := range looks {
			for _, item := range look.view.Items() {
				if cluster := item.cluster(); answersTo(cluster, name) && !slices.Contains(paths, cluster.Path()) {
					paths = append(paths, cluster.Path())
				}
			}
		}
		if len(paths) == 0 {
			missing = append(missing, name)
		} else if len(paths) > 1 {
			warnings = append(warnings, fmt.Sprintf("--cluster %s selects %s; write NAMESPACE/NAME for one of them",
				name, strings.Join(paths, " and ")))
		}
	}
	return missing, warnings
}
