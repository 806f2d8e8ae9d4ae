package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// readPool also refuses a pool whose details cannot be read, since a change to those would go unseen.
func readPool(obj *unstructured.Unstructured) fleet.Pool {
	reader := engine.Of(obj.GroupVersionKind().Group)
	pool := reader.ReadPool(obj)
	_, err := reader.Details(obj)
	pool.Reject(err)
	return pool
}

// rowFor names an object, with its Cluster and its group.
func (p *planner) rowFor(ref object.Ref) Change {
	row, obj := about(ref), cmp.Or(p.after[ref], p.before[ref])
	switch {
	case isCluster(ref):
		row.Cluster = ref.Name
	case isGroup(ref):
		row.NodeGroup = ref.Name
	case isPool(ref) && obj != nil:
		row.Cluster = object.Text(obj, "spec", "clusterName")
		row.NodeGroup = object.Text(obj, "metadata", "labels", fleet.GroupLabel)
	default:
		row.Cluster = p.clusterOf[ref].Name
	}
	return row
}

// machinesOf counts those on their way too.
func machinesOf(pool fleet.Pool) int64 {
	return max(ptr.Deref(pool.Replicas.Current, 0), ptr.Deref(pool.Replicas.Desired, 0))
}

// pools plans those that the files change, and those whose pending work the files may set going.
func (p *planner) pools() (changes []Change) {
	drains := len(p.changedDrains()) > 0
	for ref, obj := range p.after {
		if !isPool(ref) || p.Unread[ref] != nil || p.gone[ref] != "" || p.imagined[ref] {
			continue
		}
		cluster, owner := clusterOf(obj), ownerOfSet(obj)
		moved := p.touched[ref] || drains || p.clusterMoves(cluster)
		switch _, ofGroup := p.intended[ref]; {
		case p.before[ref] == nil:
			changes = append(changes, p.createdPool(readPool(obj))...)
		case p.changed[ref] && owner.Name != "":
			changes = append(changes, p.rowFor(ref).with(Unknown, machinesOf(readPool(p.before[ref])),
				"MachineDeployment %s makes it, and may undo the change or replace its machines", owner.Name)...)
		case p.changed[ref] && !moved && p.onlyDescribes(ref):
			changes = append(changes, p.rowFor(ref).with(Update, 0, "%s", some(p.differences(ref)))...)
		case p.changed[ref] || owner.Name == "" && !ofGroup && moved:
			changes = append(changes, p.poolChange(readPool(p.before[ref]), readPool(obj))...)
		}
		changes = append(append(changes, p.resetCount(ref)...), p.rolledBack(ref)...)
	}
	return changes
}

// steering matches the labels and annotations that an engine or the operator acts on.
var steering = regexp.MustCompile(`k8s\.io|kubernetes\.io|sapcloud\.io|gardener\.cloud|freeze|node-manager|node-group`)

// onlyDescribes reports whether a plain pool's file changes nothing but labels and annotations for people. Those
// neither start a rollout nor help one on.
func (p *planner) onlyDescribes(ref object.Ref) bool {
	pool := readPool(p.before[ref])
	return pool.Readable() && pool.Provisioned == nil && !ofTopology(p.before[ref]) &&
		!slices.ContainsFunc(p.differences(ref), func(d overlay.Difference) bool {
			return !d.Within("metadata") || steering.MatchString(d.Path)
		})
}

// clusterMoves reports whether a Cluster's pause ends, or its control plane changes. Either may hold a rollout up.
func (p *planner) clusterMoves(ref object.Ref) bool {
	cluster := p.after[ref]
	return cluster != nil && (pausesAll(p.before[ref]) && !pausesAll(cluster) ||
		p.edited(capi.ReadCluster(cluster).ControlPlaneRef))
}

func (p *planner) createdPool(pool fleet.Pool) []Change {
	row := p.rowFor(pool.Ref)
	if !pool.Readable() {
		return row.with(Unknown, 0, "%s cannot be read: %s", pool.Kind, pool.Problem)
	}
	if group := p.adopted[pool.Ref]; group != "" {
		return row.with(Unknown, 0, "NodeGroup %s of the old files has it, and may have changed it; "+
			"plan against the cluster", group)
	}
	changes := row.with(Create, *pool.Replicas.Desired, "it does not exist yet")
	// A pool takes over the MachineSets that its selector finds and that have no owner.
	if adopted := p.orphanedSets(pool.Ref); adopted > 0 {
		changes = append(changes, row.with(Unknown, adopted,
			"it takes over MachineSets that have no pool, and may replace or delete their machines")...)
	}
	return changes
}

func (p *planner) poolChange(before, after fleet.Pool) []Change {
	row, differences := p.rowFor(after.Ref), p.differences(after.Ref)
	if why := p.doubtAbout(before, after, differences); why != "" {
		return row.with(Unknown, machinesOf(before), "%s", why)
	}
	rules, old, next := engine.Of(after.Group), p.before[after.Ref], p.after[after.Ref]
	cluster := clusterIn(after.Namespace, after.Cluster)
	edit := poolEdit{row: row, before: before, after: after, causes: rules.Fields.Sort(differences)}
	edit.readiness = p.readiness(after.Ref)
	edit.pace = [2]pace{paceOf(p.before, after.Ref), paceOf(p.after, after.Ref)}
	edit.wasPaused, edit.paused = paused(old) || pausesAll(p.before[cluster]), paused(next) ||
		pausesAll(p.after[cluster])
	// MCM takes up all that it has ignored once a pool is valid again.
	edit.wasPaused = edit.wasPaused || mcm.Ignores(old) && !mcm.Ignores(next)
	edit.causes.Add(effect.StartsRepair, releases(differences)...)
	for _, change := range rules.Replacing(before.Template, after.Template) {
		edit.addTemplateChange(change, change.String())
	}
	template := next
	if set, asked := mcm.RollbackTo(next, p.sets[after.Ref]); asked && (set != nil || len(p.sets[after.Ref]) == 0) {
		edit.causes.Add(effect.Replaces, "spec.rollbackTo has MCM restore an earlier template")
		template = cmp.Or(set, template)
	}
	edit.restart(capi.RestartOf(old), capi.RestartOf(next), "spec.rollout.after")
	if added := addedSymptoms(old, next); len(added) > 0 {
		edit.causes.Add(effect.Unknown, p.flagged(machinesOfPool(old), added)...)
	}
	p.countOutdated(&edit, func(set *unstructured.Unstructured) bool { return replaces(set, template) })

	if before.Deleting && edit.wasPaused && !edit.paused {
		return row.with(Delete, machinesOf(before), "its pause ends, and its deletion goes on")
	}
	// A paused pool still scales its sets, to its count and its surge.
	if after.RolloutPaused && (edit.outdated > 0 || !edit.counted) && slices.ContainsFunc(differences, changesSurge) {
		edit.causes.Add(effect.Unknown, "its surge changes while its rollout may be paused midway")
	}

	edit.nullCount = p.changed[after.Ref] && hasNullCount(p.files[after.Ref])
	_, external := next.GetAnnotations()[capi.ManagedByAnnotation]
	if edit.count(p.Live); external && after.Kind == fleet.MachinePool &&
		next.GetAnnotations()[capi.ManagedByAnnotation] != "false" {
		// Cluster API leaves it to each provider to heed the annotation.
		if kind := after.Class.Kind; edit.to < edit.from && !strings.HasPrefix(kind, "AWS") &&
			!strings.HasPrefix(kind, "Azure") {
			edit.causes.Add(effect.Unknown, "spec.replicas falls, which its provider may leave to an autoscaler")
		} else if edit.from != edit.to {
			edit.causes.Add(effect.InPlace,
				"spec.replicas changes, and the autoscaler that owns the count sets it again")
		}
		edit.to = edit.from
	}
	changes := edit.judge()
	if len(changes) == 0 && len(differences) > 0 {
		return row.with(Update, 0, "%s", some(differences))
	}
	return changes
}

func changesSurge(d overlay.Difference) bool { return strings.HasSuffix(d.Path, ".maxSurge") }

// isOnlyKept reports whether the file of an adopted pool, which stays in Git for a while, has its present template.
func isOnlyKept(before, after fleet.Pool) bool {
	return before.Provisioned.Adoption != nil &&
		len(engine.Of(after.Group).Replacing(before.Template, after.Template)) == 0
}

func (p *planner) doubtAbout(before, after fleet.Pool, differences []overlay.Difference) string {
	switch problem := cmp.Or(before.Problem, after.Problem); {
	case problem != "":
		return after.Kind + " cannot be read: " + problem
	case len(differences) == 0:
		return ""
	case before.Provisioned != nil && !isOnlyKept(before, after):
		return "NodeGroup " + before.Provisioned.Group + " makes it, and would undo the change; change the group"
	case before.Provisioned == nil && after.Provisioned != nil:
		return "NodeGroup " + after.Provisioned.Group + " comes to make it, and carries out whatever differs"
	case ofTopology(p.before[before.Ref]):
		return "its Cluster's topology makes it, and would undo the change; change the Cluster or its class"
	case open(differences) != "":
		return open(differences)
	case after.Group == kinds.MCM && after.Class.Name == "" && before.Class.Name != "":
		return "it names no class, so MCM ignores it"
	case after.Group == kinds.CAPI && (isIncomplete(after.Class) || isIncomplete(after.Bootstrap.LocalRef)):
		return "one of its references lacks a kind, a name or an API version, so Cluster API can do nothing with it"
	default:
		return p.selectionDoubt(after.Ref, differences)
	}
}

func isIncomplete(ref object.LocalRef) bool {
	return ref != object.LocalRef{} && (ref.APIGroup == "" || ref.Kind == "" || ref.Name == "")
}

// classes lists what the files' pools would make machines from, and the state does not have.
func (p *planner) classes() (refs []object.Ref) {
	for ref := range p.changed {
		switch obj := p.after[ref]; {
		case obj == nil:
		case isPool(ref):
			refs = append(refs, readPool(obj).Refs(ref)...)
		case isGroup(ref) && p.Settings.Provisioning.Enabled:
			if group := nodegroup.Read(obj); group.Valid() {
				for _, wanted := range engine.Pools(group) {
					refs = append(refs, wanted.Templates(p.Settings.MachineNamespace)...)
				}
			}
		}
	}
	slices.SortFunc(refs, object.Compare)
	return slices.DeleteFunc(slices.Compact(refs), func(ref object.Ref) bool { return p.after[ref] != nil })
}

func (p *planner) missingClasses() (warnings []string) {
	if !p.Live {
		return nil
	}
	for _, ref := range p.classes() {
		if p.Unread[ref] == nil {
			warnings = append(warnings, fmt.Sprintf(
				"%s %s is neither in the cluster nor in the files, so no machine can be made from it", ref.Kind,
				ref.Path()))
		}
	}
	return warnings
}
