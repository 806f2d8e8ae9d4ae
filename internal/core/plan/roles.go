package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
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
		_, holds := other.Metadata.Annotations["topology.cluster.x-k8s.io/hold-upgrade-sequence"]
		_, defers := other.Metadata.Annotations["topology.cluster.x-k8s.io/defer-upgrade"]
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
		return decided
	}
	edits, versions := p.compareTemplates(before, after, from, to), [2]string{was, after.cluster.Version()}
	doubt := edits.doubt
	if doubt != "" {
		edits.byUse = nil
	}
	var changes []Change
	if to.Kind == class.ControlPlane {
		edit := planeOfTopology(live.row, from, to, versions, edits)
		edit.paused, edit.readiness = after.cluster.Spec.Paused, p.readiness(live.pool.Ref)
		changes = edit.judge()
	} else {
		edit := p.poolOfTopology(live, from, to, versions, edits)
		edit.paused = after.cluster.Spec.Paused
		changes = edit.judge()
	}
	// Whatever else may change, it cannot do more than replace every machine.
	if doubt == "" || slices.ContainsFunc(changes, func(c Change) bool { return c.Action == Roll }) {
		return changes
	}
	return append(changes, live.row.with(Unknown, live.machines, "%s", doubt)...)
}

func planeOfTopology(row Change, from, to topology.Role, versions [2]string, edits edits) planeEdit {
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
	addSettings(causes, from, to)
	return planeEdit{
		row: row, before: planes[0], after: planes[1], causes: causes,
		rounds: capi.MinorsBetween(versions[0], versions[1]),
	}
}

func (p *planner) poolOfTopology(live located, from, to topology.Role, versions [2]string, edits edits) poolEdit {
	edit := poolEdit{row: live.row, before: live.pool, after: live.pool, causes: effect.Causes{}}
	edit.pace = [2]fleet.Strategy{effectiveStrategy(from), effectiveStrategy(to)}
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
	addSettings(edit.causes, from, to)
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

// effectiveStrategy takes the topology's rollout whole, if it has one, as Cluster API does.
func effectiveStrategy(role topology.Role) fleet.Strategy {
	strategy := role.OfClass.Strategy
	if role.Strategy != (class.Strategy{}) || role.Restart.After != "" {
		strategy = role.Strategy
	}
	return fleet.NewStrategy(strategy.Type, strategy.RollingUpdate)
}

func domainOf(role topology.Role) string {
	return cmp.Or(strings.Join(role.FailureDomains, ","), strings.Join(role.OfClass.FailureDomains, ","))
}

func annotationsOf(role topology.Role) labels.Set {
	return labels.Merge(role.OfClass.Metadata.Annotations, role.Metadata.Annotations)
}

// addSettings notes what else changes in the topology or the class.
func addSettings(causes effect.Causes, from, to topology.Role) {
	differences := func(of func(class.Role) any) []overlay.Difference {
		encode := func(role topology.Role) any {
			return object.Encode(map[string]any{"topology": of(role.Role), "class": of(role.OfClass)})
		}
		return slices.DeleteFunc(overlay.Diff(encode(from), encode(to)), overlay.Difference.Empty)
	}
	for _, setting := range []struct {
		name   string
		effect effect.Effect
		of     func(class.Role) any
	}{
		{"metadata", effect.InPlace, func(r class.Role) any { return r.Metadata }},
		{"taints", effect.InPlace, func(r class.Role) any { return r.Taints }},
		{"minReadySeconds", effect.InPlace, func(r class.Role) any { return r.MinReadySeconds }},
		{"deletion", effect.InPlace, func(r class.Role) any { return r.Timeouts.Deletion(r.DeletionOrder) }},
		{"readinessGates", effect.InPlace, func(r class.Role) any { return r.ReadinessGates }},
		{"rollout strategy", effect.InPlace, func(r class.Role) any { return r.Strategy }},
	} {
		if len(differences(setting.of)) > 0 {
			causes.Add(setting.effect, "its "+setting.name+" setting changes")
		}
	}
	marks := capi.MetadataFields(capi.MetadataFields(nil, "topology"), "class")
	causes.Add(effect.Unknown, marks.Sort(differences(func(r class.Role) any { return r.Metadata }))[effect.Unknown]...)
	check := func(r class.Role) any { return []any{r.Checks, r.Remediation, r.MaxInFlight, r.CheckEnabled} }
	if len(differences(check)) > 0 {
		addHealthCheck(causes, from, to)
	}
	if annotationsOf(from).Has(skipRemediation) && !annotationsOf(to).Has(skipRemediation) {
		causes.Add(effect.StartsRepair, "its annotation "+skipRemediation+" is removed")
	}
}

func addHealthCheck(causes effect.Causes, from, to topology.Role) {
	was, is, what := checkOfRole(from), checkOfRole(to), effect.Repairs
	had := slices.Concat(was.Checks.NodeConditions, was.Checks.MachineConditions)
	has := slices.Concat(is.Checks.NodeConditions, is.Checks.MachineConditions)
	if is.HasHealthCheck() && (!was.HasHealthCheck() || !reflect.DeepEqual(was.Remediation, is.Remediation)) {
		what, had = effect.StartsRepair, nil
	}
	for _, condition := range has {
		i := slices.IndexFunc(had, func(old class.UnhealthyCondition) bool {
			return old.Type == condition.Type && old.Status == condition.Status
		})
		if i < 0 {
			what = effect.StartsRepair
		}
		if i < 0 || ptr.Deref(condition.TimeoutSeconds.Int(), 0) < ptr.Deref(had[i].TimeoutSeconds.Int(), 0) {
			causes.Add(effect.Unknown, flagsHealthy(nil, conditionsOf([]class.UnhealthyCondition{condition}))...)
		}
	}
	causes.Add(what, "its health check setting changes")
}

// checkOfRole returns the topology's role if it has a health check, which then counts whole, and else the class's.
func checkOfRole(role topology.Role) class.Role {
	switch {
	case !ptr.Deref(role.CheckEnabled, true):
		return class.Role{}
	case role.HasHealthCheck():
		return role.Role
	default:
		return role.OfClass
	}
}
