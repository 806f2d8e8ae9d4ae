package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// located is the object that plays a role, as far as it is known.
type located struct {
	row                Change
	ref                object.Ref
	machines, replicas int64
	// version is empty if the object is not at hand.
	version string
}

func (p *planner) locate(w topologyState, role topology.Role) located {
	cluster, replicas := w.cluster, initialReplicas(role)
	found := located{machines: replicas, replicas: replicas}
	found.row = Change{
		Kind: role.Kind, Namespace: cluster.Namespace, Name: role.ObjectName(cluster.Name), Cluster: cluster.Name,
	}
	if plane := w.class.Spec.ControlPlane.Ref; role.Kind == class.ControlPlane && plane != nil {
		found.row.Kind, found.row.Name = strings.TrimSuffix(plane.Kind, "Template"),
			cmp.Or(cluster.Spec.ControlPlaneRef["name"], found.row.Name)
		return found
	}
	for ref, obj := range p.before {
		if ref.Group != kinds.CAPI || ref.Kind != role.Kind || ref.Namespace != cluster.Namespace ||
			obj.GetLabels()[topology.NameLabel(role.Kind)] != role.Name {
			continue
		}
		if pool := readPool(obj); pool.Cluster == cluster.Name && pool.Readable() && !pool.Deleting {
			return located{rowOf(pool), ref, machinesOf(pool), *pool.Replicas.Desired, pool.Version}
		}
	}
	return found
}

func boundsOf(role topology.Role) (bounds fleet.Bounds) {
	annotations := labels.Merge(role.OfClass.Metadata.Annotations, role.Metadata.Annotations)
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
		was = cmp.Or(live.version, was)
	}
	switch {
	case deferred(before, from) && !deferred(after, to) && live.version == "":
		return was, live.row.with(Unknown, live.machines,
			"its upgrade is no longer deferred, and its version is not in the files")
	case object.Placeholder.MatchString(will):
		return was, live.row.with(Unknown, live.machines, "%s", open([]overlay.Difference{
			{Path: "spec.topology.version", To: will},
		}))
	case was != will && deferred(after, to):
		return was, live.row.with(Update, 0,
			"its upgrade to %s is deferred by an annotation, and its other changes wait for that", will)
	default:
		return was, nil
	}
}

func (p *planner) role(before, after topologyState, from, to topology.Role) []Change {
	live := p.locate(before, from)
	row, machines := live.row, live.machines
	was, decided := upgrade(before, after, from, to, live)
	if decided != nil {
		return decided
	}
	var causes []string
	if will := after.cluster.Version(); was != will {
		causes = append(causes, fleet.ChangesFrom("spec.topology.version", was, will))
	}
	causes = append(causes, p.restartCause(live.ref, to.Path+".rollout.after", from.Restart.After, to.Restart.After)...)
	edits := p.compareTemplates(before, after, from, to)
	rolling, unclear, inPlace := sortEdits(row.Kind, from, to, edits)
	if edits.doubt == "" || to.Kind == fleet.MachineDeployment && len(domainCause(from, to)) > 0 {
		causes = append(causes, rolling...)
	}
	replicas := live.replicas
	if to.Replicas != nil || from.Replicas != nil {
		replicas = ptr.Deref(to.Replicas.Int(), capi.DefaultReplicas(live.replicas, boundsOf(to)))
	}
	// Files do not say how many machines the autoscaler has added.
	empty := to.Kind != class.ControlPlane && (machines == 0 || replicas == 0) &&
		(live.version != "" || to.Replicas != nil)

	switch {
	case len(causes) > 0 && !empty && effectiveStrategy(to) != "OnDelete":
		return row.roll(machines, text.Some(causes), after.cluster.Spec.Paused)
	case edits.doubt != "":
		return row.with(Unknown, machines, "%s", edits.doubt)
	case len(unclear) > 0 && !empty:
		return row.with(Unknown, machines, "%s, and its provider decides what that replaces", text.Some(unclear))
	case replicas != live.replicas:
		return row.scale(live.replicas, replicas, "")
	case len(causes)+len(unclear) > 0:
		return row.with(Update, 0, "%s, which only new machines get", text.Some(append(causes, unclear...)))
	case len(inPlace) > 0:
		return row.with(Update, 0, "%s", text.Some(inPlace))
	default:
		return nil
	}
}

// effectiveStrategy takes the topology's rollout whole, if it has one, as Cluster API does.
func effectiveStrategy(role topology.Role) string {
	if role.Strategy != (class.Strategy{}) || role.Restart.After != "" {
		return role.Strategy.Type
	}
	return role.OfClass.Strategy.Type
}

func domainOf(role topology.Role) string {
	return cmp.Or(strings.Join(role.FailureDomains, ","), strings.Join(role.OfClass.FailureDomains, ","))
}

func domainCause(from, to topology.Role) []string {
	if domainOf(from) == domainOf(to) {
		return nil
	}
	return []string{fleet.ChangesFrom("its failure domain", domainOf(from), domainOf(to))}
}

// sortEdits says in words which of a role's changes replace machines, which may, and which do not.
func sortEdits(kind string, from, to topology.Role, edits edits) (rolling, unclear, inPlace []string) {
	describe := func(template string, differences []overlay.Difference) (said []string) {
		if len(differences) > 0 {
			said = append(said, fmt.Sprintf("in its %s template, %s", template, some(differences)))
		}
		return said
	}
	machines := slices.Concat(domainCause(from, to), describe("machine", edits.byUse[topology.Infrastructure]),
		describe("bootstrap", edits.byUse[topology.Bootstrap]))
	if inPlace = settingsChange(from, to); to.Kind == fleet.MachinePool {
		return nil, machines, inPlace
	}
	own := slices.Clone(edits.byUse[topology.Itself])
	for i := range own {
		own[i].Path = strings.TrimPrefix(own[i].Path, "spec.template.")
	}
	ownRolling, ownUnclear := capi.ReplacingInControlPlane(kind, own)
	return append(machines, describe("own", ownRolling)...), describe("own", ownUnclear),
		append(inPlace, describe("own", own)...)
}

// settingsChange names what else changes in the topology or the class. None of it replaces a machine.
func settingsChange(from, to topology.Role) (changed []string) {
	for _, setting := range []struct {
		name string
		of   func(class.Role) any
	}{
		{"metadata", func(r class.Role) any { return r.Metadata }},
		{"taints", func(r class.Role) any { return r.Taints }},
		{"minReadySeconds", func(r class.Role) any { return r.MinReadySeconds }},
		{"deletion", func(r class.Role) any { return r.Timeouts.Deletion(r.DeletionOrder) }},
		{"readinessGates", func(r class.Role) any { return r.ReadinessGates }},
		{"rollout strategy", func(r class.Role) any { return r.Strategy }},
		{"health check", func(r class.Role) any {
			return []any{r.Checks, r.Remediation, r.MaxInFlight, r.CheckEnabled}
		}},
	} {
		encode := func(role topology.Role) any {
			return object.Encode(map[string]any{"topology": setting.of(role.Role), "class": setting.of(role.OfClass)})
		}
		if len(overlay.Diff(encode(from), encode(to))) > 0 {
			changed = append(changed, "its "+setting.name+" setting changes")
		}
	}
	return changed
}
