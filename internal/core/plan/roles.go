package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// located is the object that plays a role, as far as it is known.
type located struct {
	row Change
	// pool is a worker's as it is. Its version is empty if the object is not at hand.
	pool     fleet.Pool
	machines int64
}

func (p *planner) locate(w topologyState, role topology.Role) located {
	cluster, replicas := w.cluster, initialReplicas(role)
	ref := object.Ref{
		Group: kinds.CAPI, Kind: role.Kind, Namespace: cluster.Namespace, Name: role.ObjectName(cluster.Name),
	}
	if plane := w.class.Spec.ControlPlane.Ref; role.Kind == class.ControlPlane && plane != nil {
		ref.Group, ref.Kind = w.templateRef(topology.Part{Ref: *plane}).Group,
			strings.TrimSuffix(plane.Kind, "Template")
		ref.Name = cmp.Or(cluster.Spec.ControlPlaneRef["name"], ref.Name)
	}
	for _, member := range p.members[cluster.Ref] {
		if member.Kind != role.Kind || p.before[member].GetLabels()[topology.NameLabel(role.Kind)] != role.Name {
			continue
		}
		if pool := readPool(p.before[member]); pool.Readable() && !pool.Deleting {
			return located{p.rowFor(member), pool, machinesOf(pool)}
		}
	}
	found := located{row: about(ref), machines: replicas}
	found.row.Cluster, found.pool.Ref = cluster.Name, ref
	found.pool.Replicas = fleet.Replicas{Desired: &replicas, Bounds: boundsOf(role)}
	return found
}

func boundsOf(role topology.Role) (bounds fleet.Bounds) {
	annotations := annotationsOf(role)
	least, leastErr := strconv.ParseInt(annotations[capi.MinSizeAnnotation], 10, 32)
	most, mostErr := strconv.ParseInt(annotations[capi.MaxSizeAnnotation], 10, 32)
	if leastErr == nil && mostErr == nil {
		return fleet.Bounds{Min: &least, Max: &most}
	}
	return bounds
}

func initialReplicas(role topology.Role) int64 {
	if role.Kind == class.ControlPlane && !role.HasMachines {
		return ptr.Deref(role.Replicas.Int(), 0)
	}
	return ptr.Deref(role.Replicas.Int(), capi.DefaultReplicas(0, boundsOf(role)))
}

// deferred reports whether a worker waits with its upgrade, and so with every other change.
func deferred(w topologyState, role topology.Role) bool {
	for _, other := range w.cluster.Spec.Topology.Roles() {
		_, holds := other.Metadata.Annotations[topology.HoldUpgrades]
		_, defers := other.Metadata.Annotations[topology.DeferUpgrade]
		if isIt := sameRole(other, role.Role); isIt || holds && other.Kind == role.Kind {
			return role.Kind != class.ControlPlane && (holds || defers)
		}
	}
	return false
}

// upgrade returns the version that the role runs, and its change if the versions alone decide that.
func upgrade(before, after topologyState, from, to topology.Role, live located) (was string, decided []Change) {
	was, will := before.cluster.Version(), after.cluster.Version()
	if deferred(before, from) {
		was = cmp.Or(live.pool.Version, was)
	}
	switch {
	case deferred(before, from) && !deferred(after, to) && live.pool.Version == "":
		return was, live.row.with(Unknown, live.machines,
			"its upgrade is no longer deferred, and its version is not in the files")
	case object.Placeholder.MatchString(will) && was != will:
		return was, live.row.with(Unknown, live.machines, "%s",
			open([]overlay.Difference{{Path: "spec.topology.version", To: will}}))
	case was != will && deferred(after, to):
		return was, live.row.with(Update, 0,
			"its upgrade to %s is deferred by an annotation, and its other changes wait for that", will)
	default:
		return was, nil
	}
}

// role works out what the topology makes of a control plane or a worker, and has that judged as if it stood in a file.
func (p *planner) role(before, after topologyState, from, to topology.Role) []Change {
	live := p.locate(before, from)
	was, decided := upgrade(before, after, from, to, live)
	if decided != nil {
		// A pool's health check does not wait for its upgrade.
		causes := effect.Causes{}
		p.addSettings(causes, live.row, from, to)
		doubtRepairs(causes, p.readiness(live.pool.Ref))
		return append(decided, live.row.doubting(causes[effect.Unknown], live.machines)...)
	}
	edits, versions := p.compareTemplates(before, after, from, to), [2]string{was, after.cluster.Version()}
	doubt := edits.doubt
	if doubt != "" {
		edits.byUse = nil
	}
	var changes []Change
	if to.Kind == class.ControlPlane {
		edit := p.planeOfTopology(live.row, from, to, versions, edits)
		edit.paused, edit.readiness = after.cluster.Spec.Paused, p.readiness(live.pool.Ref)
		changes = edit.judge()
	} else {
		edit := p.poolOfTopology(live, from, to, versions, edits)
		edit.wasPaused = annotationsOf(from).Has(capi.PausedAnnotation)
		edit.paused = after.cluster.Spec.Paused || annotationsOf(to).Has(capi.PausedAnnotation)
		edit.resume()
		changes = edit.judge()
	}
	// Whatever else may change, it cannot do more than replace every machine.
	if doubt == "" || slices.ContainsFunc(changes, func(c Change) bool { return c.Action == Roll }) {
		return changes
	}
	return append(changes, live.row.with(Unknown, live.machines, "%s", doubt)...)
}

func (p *planner) planeOfTopology(row Change, from, to topology.Role, versions [2]string, edits edits) planeEdit {
	var planes [2]*unstructured.Unstructured
	for i, role := range []topology.Role{from, to} {
		spec := map[string]any{}
		if template := edits.plane[i]; template != nil && edits.byUse != nil {
			spec, _, _ = unstructured.NestedMap(template.Object, "spec", "template", "spec")
		}
		planes[i] = &unstructured.Unstructured{Object: map[string]any{"kind": row.Kind, "spec": map[string]any{}}}
		// Each of these fails only where the template has something else than an object on the way.
		for field, value := range spec {
			_ = unstructured.SetNestedField(planes[i].Object, value, "spec", field)
		}
		_ = unstructured.SetNestedField(planes[i].Object, versions[i], "spec", "version")
		if role.Replicas != nil || role.HasMachines {
			_ = unstructured.SetNestedField(planes[i].Object, initialReplicas(role), "spec", "replicas")
		}
		if role.Restart.After != "" {
			_ = unstructured.SetNestedField(planes[i].Object, role.Restart.After, "spec", "rollout", "after")
		}
	}
	differences := significant(object.Ref{Kind: row.Kind}.In(""), overlay.Diff(planes[0].Object, planes[1].Object))
	causes := capi.PlaneCauses(planes[0], planes[1], differences)
	// The topology gives a template that has changed a new name.
	causes.Add(capi.Outdating(planes[1]), edits.describe(topology.Infrastructure, "machine")...)
	p.addSettings(causes, row, from, to)
	return planeEdit{
		row: row, before: planes[0], after: planes[1], causes: causes,
		rounds: capi.MinorsBetween(versions[0], versions[1]),
	}
}

func (p *planner) poolOfTopology(live located, from, to topology.Role, versions [2]string, edits edits) poolEdit {
	edit := poolEdit{row: live.row, before: live.pool, after: live.pool, causes: effect.Causes{}}
	edit.readiness = p.readiness(live.pool.Ref)
	edit.pace = [2]pace{paceOfRole(from), paceOfRole(to)}
	edit.before.Manual, edit.after.Strategy = edit.pace[0].Type == "OnDelete", edit.pace[1].Type
	edit.after.Manual = edit.after.Strategy == "OnDelete"

	// A MachineDeployment gets a new copy of a template that has changed. A MachinePool's own objects are edited.
	old, next := live.pool.Template, live.pool.Template
	old.Version, old.FailureDomain, next.Version, next.FailureDomain = versions[0], domainOf(from), versions[1],
		domainOf(to)
	said := map[fleet.TemplatePart][]string{
		fleet.VersionPart:       {fleet.ChangesFrom("spec.topology.version", old.Version, next.Version)},
		fleet.FailureDomainPart: {fleet.ChangesFrom("its failure domain", old.FailureDomain, next.FailureDomain)},
		fleet.ClassPart:         edits.describe(topology.Infrastructure, "machine"),
		fleet.BootstrapPart:     edits.describe(topology.Bootstrap, "bootstrap"),
	}
	if to.Kind == fleet.MachinePool {
		edit.causes.Add(effect.Unknown, slices.Concat(said[fleet.ClassPart], said[fleet.BootstrapPart])...)
	} else {
		next.Class.Name += strings.Repeat(topology.Random, len(said[fleet.ClassPart]))
		next.Bootstrap.Name += strings.Repeat(topology.Random, len(said[fleet.BootstrapPart]))
	}
	for _, change := range capi.Replacing(old, next) {
		edit.addTemplateChange(change, said[change.Part][0])
	}
	edit.restart(from.Restart.After, to.Restart.After, to.Path+".rollout.after")
	p.addSettings(edit.causes, live.row, from, to)
	// Workers skip as many versions as the kubelet's skew allows.
	edit.rounds = (capi.MinorsBetween(versions[0], versions[1]) + fleet.MostBehind - 1) / fleet.MostBehind
	// A field that the topology never sets stays as someone else has set it on the pool.
	if domainOf(from)+domainOf(to) == "" {
		next.FailureDomain = live.pool.FailureDomain
	}
	if pool := p.before[live.pool.Ref]; pool != nil && from.Restart.After+to.Restart.After == "" {
		edit.restartAt = object.Time(capi.RestartOf(pool))
	}
	p.countOutdated(&edit, outdatedFor(next))

	edit.from, edit.to = *live.pool.Replicas.Desired, *live.pool.Replicas.Desired
	if to.Replicas != nil || from.Replicas != nil {
		edit.to = ptr.Deref(to.Replicas.Int(), capi.DefaultReplicas(edit.from, boundsOf(to)))
	}
	if live.pool.Version == "" {
		edit.allowForAutoscaler(from.Replicas != nil, to.Replicas != nil)
	}
	if annotationsOf(to).Has(capi.ManagedByAnnotation) && to.Kind == fleet.MachinePool && to.Replicas == nil {
		edit.to = edit.from
	}
	return edit
}
