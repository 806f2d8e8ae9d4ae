package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// pace is what must hold before a rollout takes a pool's next old machine.
type pace struct {
	fleet.Strategy
	minReadySeconds int64
	gates           []class.Gate
	// skewed is set if the pool's version is one that its control plane does not allow.
	skewed bool
}

func paceOf(state objects, ref object.Ref) pace {
	pool := state[ref]
	var read struct {
		Spec struct {
			Template struct {
				Spec struct {
					Gates []class.Gate `json:"readinessGates"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	// A pool that cannot be read has a row for that.
	_ = object.Decode(pool.Object, &read)
	details, _ := engine.Details(pool)
	var planeVersion string
	if cluster := state[clusterOf(pool)]; cluster != nil {
		if plane := state[capi.ReadCluster(cluster).ControlPlaneRef]; plane != nil {
			planeVersion = capi.ReadControlPlane(plane).Wanted
		}
	}
	return pace{
		Strategy: details.Strategy, minReadySeconds: details.MinReadySeconds, gates: read.Spec.Template.Spec.Gates,
		skewed: fleet.Skew(details.KubernetesVersion, planeVersion) != "",
	}
}

// paceOfRole takes each setting from the topology if that has it, and else from the class.
func paceOfRole(role topology.Role) pace {
	gates := role.ReadinessGates
	if gates == nil {
		gates = role.OfClass.ReadinessGates
	}
	wait := cmp.Or(role.MinReadySeconds, role.OfClass.MinReadySeconds)
	return pace{Strategy: effectiveStrategy(role), minReadySeconds: ptr.Deref(wait.Int(), 0), gates: gates}
}

// loosening says how an edit may cost a rollout that is under way its working machines, or is empty.
func (e *poolEdit) loosening(machines int64) string {
	was, is := e.pace[0], e.pace[1]
	// Files may not have the count of an autoscaled pool, so a large one is tried too.
	allowsMore := func(n int) bool { return unavailable(is.Strategy, n) > unavailable(was.Strategy, n) }
	isDropped := func(gate class.Gate) bool {
		return !slices.ContainsFunc(is.gates, func(kept class.Gate) bool {
			return kept.ConditionType == gate.ConditionType &&
				(kept.Polarity == "Negative") == (gate.Polarity == "Negative")
		})
	}
	switch {
	case e.after.Kind != fleet.MachineDeployment || e.paused || e.after.Manual:
		return ""
	case is.minReadySeconds < was.minReadySeconds:
		return "its minReadySeconds falls"
	case slices.ContainsFunc(was.gates, isDropped):
		return "it loses a readiness gate"
	case was.skewed && !is.skewed:
		return "its control plane comes to allow its version"
	// A pool may be above its surge, and its engine takes that surplus from the old machines once it is paused.
	case e.after.RolloutPaused && !e.before.RolloutPaused:
		return "its engine still scales it during a pause"
	case !e.after.RolloutPaused && (allowsMore(int(machines)) || allowsMore(100)):
		return "more of its machines may be unavailable"
	default:
		return ""
	}
}

// unavailable is how many of so many machines a rollout may take before their successors are ready.
func unavailable(strategy fleet.Strategy, machines int) int {
	if strategy.Type == "Recreate" {
		return machines
	}
	// What cannot be read is refused, or is a variable, and has a row for that.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(strategy.MaxSurge, intstr.FromInt32(1)),
		machines, true)
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(strategy.MaxUnavailable, machines, false)
	if surge == 0 {
		return max(allowed, 1)
	}
	return allowed
}

// endsSurge knows that OnDelete allows no more machines than the count, and takes those that a rollout has added
// from the old ones, which may be the only ones that work.
func (e *poolEdit) endsSurge() []Change {
	const why = "OnDelete allows no surge, so old machines go for any that a rollout has added"
	switch current := e.before.Replicas.Current; {
	case e.pace[0].Type == "OnDelete" || e.pace[1].Type != "OnDelete":
		return nil
	case current == nil:
		return e.row.with(Unknown, e.from, "%s, and nothing shows whether one is under way", why)
	case *current > e.from:
		return e.row.with(Delete, *current-e.from, why)
	default:
		return nil
	}
}

const pauseLeaks = "its engine may delete outdated machines in spite of the pause"

// scalesWhilePaused knows that both engines still scale the sets of a pool whose rollout is paused midway. They cut
// them down to its count and its surge, and empty the old ones once the new one is full and ready.
func (e *poolEdit) scalesWhilePaused() bool {
	return e.after.RolloutPaused && !e.paused && e.midway && e.outdated > 0
}
