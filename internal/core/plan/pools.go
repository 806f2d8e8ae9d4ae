package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const ownedByTopology = "topology.cluster.x-k8s.io/owned"

func isPool(ref object.Ref) bool {
	return slices.ContainsFunc(append(facts.Pools, kinds.CAPIMachineSet), func(kind kinds.Kind) bool {
		return kind.GroupKind() == ref.GroupKind()
	})
}

// readPool also refuses a pool whose details cannot be read, since a change to those would go unseen.
func readPool(obj *unstructured.Unstructured) fleet.Pool {
	reader := engine.Of(obj.GroupVersionKind().Group)
	pool := reader.ReadPool(obj)
	_, err := reader.Details(obj)
	pool.Reject(err)
	return pool
}

func rowOf(pool fleet.Pool) Change {
	change := about(pool.Ref)
	change.Cluster, change.NodeGroup = pool.Cluster, pool.GroupLabel
	return change
}

// pools plans those that are in the files, and those whose templates are.
func (p *planner) pools() (changes []Change) {
	for ref, obj := range p.after {
		switch {
		case !isPool(ref) || p.Unread[ref] != nil:
		case p.before[ref] == nil:
			created := readPool(obj)
			changes = append(changes, unreadable(rowOf(created), created.Record, 0)...)
			changes = append(changes,
				rowOf(created).with(Create, ptr.Deref(created.Replicas.Desired, 0), "it does not exist yet")...)
		case p.changed[ref]:
			changes = append(changes, p.poolChange(readPool(p.before[ref]), readPool(obj))...)
			fallthrough
		default:
			changes = append(changes, p.templateChange(readPool(obj))...)
		}
	}
	return changes
}

func unreadable(row Change, record object.Record, machines int64) []Change {
	if record.Readable() {
		return nil
	}
	return row.with(Unknown, machines, "%s cannot be read: %s", record.Kind, record.Problem)
}

func (p *planner) poolChange(before, after fleet.Pool) []Change {
	row, machines, differences := rowOf(after), machinesOf(before), p.differences(after.Ref)
	if changes := append(unreadable(row, before.Record, machines),
		unreadable(row, after.Record, machines)...); changes != nil {
		return changes
	}
	if why := cmp.Or(open(differences), p.doubtAbout(before, after, differences)); why != "" {
		return row.with(Unknown, machines, "%s", why)
	}
	causes := p.rollCauses(before, after, differences)
	from, to := *before.Replicas.Desired, *after.Replicas.Desired
	var note string
	if after.SpecReplicas == nil {
		if to = from; before.SpecReplicas != nil {
			to, note = engine.Of(after.Group).DefaultReplicas(from, after.Replicas.Bounds),
				", since spec.replicas was applied before and is now left out"
		}
	}
	// A file that leaves replicas out does not say that there are none.
	empty := to == 0 && (p.Live || after.SpecReplicas != nil || note != "") ||
		machines == 0 && (p.Live || before.SpecReplicas != nil)
	switch why := text.Some(causes); {
	case len(causes) == 0 || empty:
	case after.Kind == fleet.MachinePool && before.Version == after.Version:
		return row.with(Unknown, machines, "%s, and a MachinePool's provider decides what that replaces", why)
	case after.Strategy == "InPlaceUpdate":
		return row.with(Unknown, machines, "%s, and its strategy updates machines in place", why)
	case after.Kind == fleet.BareMachineSet || after.Strategy == "OnDelete":
		if from == to {
			return row.with(Update, 0, "%s, which only new machines get", why)
		}
	default:
		return row.roll(machines, why, after.RolloutPaused || after.ReconciliationPaused ||
			p.clusterPaused(after.Namespace, after.Cluster))
	}
	if from != to {
		return row.scale(from, to, note)
	}
	return row.with(Update, 0, "%s", some(differences))
}

func (p *planner) doubtAbout(before, after fleet.Pool, differences []overlay.Difference) string {
	_, ofTopology := p.before[before.Ref].GetLabels()[ownedByTopology]
	_, staysPaused := p.after[after.Ref].GetAnnotations()["cluster.x-k8s.io/paused"]
	_, wasPaused := p.before[before.Ref].GetAnnotations()["cluster.x-k8s.io/paused"]
	switch {
	case before.Provisioned != nil:
		return "NodeGroup " + before.Provisioned.Group + " makes it, and would undo the change; change the group"
	case ofTopology:
		return "its Cluster's topology makes it, and would undo the change; change the Cluster or its class"
	case before.RolloutPaused && !after.RolloutPaused || wasPaused && !staysPaused:
		return "its pause ends, which carries out whatever has changed meanwhile"
	case before.Cluster != after.Cluster:
		return "spec.clusterName changes, which Cluster API refuses"
	case slices.ContainsFunc(differences, func(d overlay.Difference) bool { return d.Within("spec.selector") }):
		return "spec.selector changes, and the machines that it no longer selects may be left with no pool"
	default:
		return ""
	}
}

// rollCauses names the changes that the pool's engine replaces machines for.
func (p *planner) rollCauses(before, after fleet.Pool, differences []overlay.Difference) (causes []string) {
	rules := engine.Of(after.Group)
	for _, change := range rules.Replacing(before.Template, after.Template) {
		causes = append(causes, change.String())
	}
	for _, d := range differences {
		if rules.AlsoReplacing(d) {
			causes = append(causes, d.String())
		}
	}
	from, to := restartOf(p.before[before.Ref]), restartOf(p.after[after.Ref])
	return append(causes, p.restartCause(before.Ref, "spec.rollout.after", from, to)...)
}

// restartOf is the time after which Cluster API is asked to replace the pool's machines.
func restartOf(obj *unstructured.Unstructured) string {
	return cmp.Or(object.Text(obj, "spec", "rollout", "after"), object.Text(obj, "spec", "rolloutAfter"))
}

// restartCause knows that a time replaces nothing if the pool's newest set was made after it.
func (p *planner) restartCause(pool object.Ref, field, from, to string) []string {
	if from == to {
		return nil
	}
	var newest time.Time
	for _, set := range facts.All[fleet.MachineSet](p.Facts) {
		if set.Group == pool.Group && set.Namespace == pool.Namespace && set.Owner == pool.Name &&
			set.Created.After(newest) {
			newest = set.Created
		}
	}
	if at := object.Time(to); at.Equal(object.Time(from)) || !at.After(newest) {
		return nil
	}
	return []string{field + " asks for new machines at " + to}
}

func (p *planner) clusterPaused(namespace, name string) bool {
	cluster := p.after[object.Ref{Group: kinds.CAPI, Kind: kinds.Cluster.Name, Namespace: namespace, Name: name}]
	return cluster != nil && capi.ReadCluster(cluster).PausesPools
}

// templateChange is about a template that is edited under its name. No controller replaces a machine for that.
func (p *planner) templateChange(user fleet.Pool) []Change {
	for _, ref := range user.Refs(user.Ref) {
		if !p.changed[ref] || p.before[ref] == nil {
			continue
		}
		content := slices.DeleteFunc(p.differences(ref), func(d overlay.Difference) bool {
			return d.Within("metadata")
		})
		switch {
		case len(content) == 0:
		case user.Kind == fleet.MachinePool:
			return rowOf(user).with(Unknown, machinesOf(user), "in %s %s, %s, "+
				"and a MachinePool's provider decides what that replaces", ref.Kind, ref.Name, some(content))
		default:
			return rowOf(user).with(Update, 0, "in %s %s, %s, which only new machines get", ref.Kind, ref.Name,
				some(content))
		}
	}
	return nil
}
