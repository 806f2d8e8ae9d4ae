package status

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Item is a cluster, a group, a pool or a class: one of its pointers is set.
type Item struct {
	Ref      object.Ref           `json:"-"`
	Verdict  fleet.Verdict        `json:"-"`
	Evidence fleet.Evidence       `json:"-"`
	Cluster  *fleet.ClusterStatus `json:"cluster,omitempty"`
	Group    *fleet.GroupStatus   `json:"nodeGroup,omitempty"`
	Pool     *fleet.PoolStatus    `json:"pool,omitempty"`
	Class    *class.Class         `json:"clusterClass,omitempty"`
	// Member is set if it was asked for by the name of one of its machines.
	Member *Member `json:"machine,omitempty"`

	// ofLostGroup is set for a pool that was asked for by the name of its group, which no longer exists.
	ofLostGroup bool
	tags        *fleet.Tags
}

// Items returns all that the view shows.
func (v View) Items() []Item {
	items := make([]Item, 0, len(v.Clusters)+len(v.NodeGroups)+len(v.Pools)+len(v.Classes))
	for i, cluster := range v.Clusters {
		items = append(items, Item{
			Ref: cluster.Ref, Verdict: cluster.Verdict, Evidence: cluster.Evidence, Cluster: &v.Clusters[i],
			tags: &v.Clusters[i].Tags,
		})
	}
	for i, group := range v.NodeGroups {
		items = append(items, Item{
			Ref: group.Ref, Verdict: group.Verdict, Evidence: group.Evidence, Group: &v.NodeGroups[i],
			tags: &v.NodeGroups[i].Tags,
		})
	}
	for i, pool := range v.Pools {
		items = append(items, Item{
			Ref: pool.Ref, Verdict: pool.Verdict, Evidence: pool.Evidence, Pool: &v.Pools[i], tags: &v.Pools[i].Tags,
		})
	}
	for i, c := range v.Classes {
		items = append(items, Item{
			Ref: classRef(c), Verdict: c.Verdict, Class: &v.Classes[i], tags: &v.Classes[i].Tags,
		})
	}
	return items
}

// Named returns the items that answer to NAME, or to that after a namespace, a kind or
// KIND.GROUP and a slash. A cluster often shares its name with its class or its pool, and yields to them.
func (v View) Named(argument string) []Item {
	named := slices.DeleteFunc(v.Items(), func(item Item) bool { return !command.AnswersTo(item.Ref, argument) })
	if others := slices.DeleteFunc(slices.Clone(named),
		func(item Item) bool { return item.Cluster != nil }); len(others) > 0 {
		return others
	} else if len(named) == 0 {
		return v.holders(argument)
	}
	return named
}

func (i Item) String() string { return inContext(i.tags.Context) + i.Ref.Kind + " " + i.Ref.Path() }
