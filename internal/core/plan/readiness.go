package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// readiness says whether a pool or a control plane has a machine that a health check could replace.
type readiness int

const (
	allReady readiness = iota
	// unseenReadiness is that of an object with no status, as in files.
	unseenReadiness
	someUnready
)

func (r readiness) String() string {
	if r == unseenReadiness {
		return "while nothing shows whether all machines are ready"
	}
	return "while not all of its machines are ready"
}

func readinessOf(pool fleet.Pool) readiness {
	switch counts := pool.Replicas; {
	case counts.Ready == nil || counts.Current == nil:
		return unseenReadiness
	case *counts.Ready < *counts.Current:
		return someUnready
	default:
		return allReady
	}
}

func (p *planner) readiness(ref object.Ref) readiness {
	obj := p.before[ref]
	switch {
	// A paused Machine keeps the conditions that it had.
	case obj == nil, pausesMachines(obj) && len(p.checks[clusterIn(ref.Namespace, p.rowFor(ref).Cluster)]) > 0:
		return unseenReadiness
	case isPool(ref):
		return readinessOf(readPool(obj))
	}
	current, counted, _ := unstructured.NestedInt64(obj.Object, "status", "replicas")
	ready, _, _ := unstructured.NestedInt64(obj.Object, "status", "readyReplicas")
	switch {
	case !counted && replicasOf(obj) > 0:
		return unseenReadiness
	case ready < current:
		return someUnready
	default:
		return allReady
	}
}

func pausesMachines(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]string{"template", "machineTemplate"}, func(field string) bool {
		_, has, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", field, "metadata", "annotations",
			capi.PausedAnnotation)
		return has
	})
}

// doubtRepairs knows that a change to a health check takes effect at once, on the machines that are not ready.
// Where those are not seen, it doubts only what can cost a machine that the old check would have left.
func doubtRepairs(causes effect.Causes, ready readiness) {
	doubted := causes[effect.StartsRepair]
	if ready == someUnready {
		doubted = slices.Concat(doubted, causes[effect.Repairs])
	}
	if ready != allReady && len(doubted) > 0 {
		causes.Add(effect.Unknown, text.Some(doubted)+" "+ready.String())
	}
}

// pendingRepairs has a change for each pool with a machine that is known to be unhealthy, and that Cluster API has not
// replaced. Its preflight checks or the pool's strategy may hold that up, until a version or a template changes.
func (p *planner) pendingRepairs(planned []Change) (changes []Change) {
	for _, row := range planned {
		pools := []object.Ref{row.ref()}
		if capi.IsControlPlane(row.ref()) {
			pools = p.members[clusterIn(row.Namespace, row.Cluster)]
		} else if !row.newTemplate {
			continue
		}
		for _, pool := range pools {
			if p.readiness(pool) == someUnready && p.gone[pool] == "" && p.hasUnhealthy(pool) {
				changes = append(changes, p.rowFor(pool).with(Unknown, p.machinesIn(pool),
					"one of its machines waits to be replaced as unhealthy, and the change to %s %s may end that wait",
					row.Kind, row.Name)...)
			}
		}
	}
	return changes
}

func (p *planner) hasUnhealthy(pool object.Ref) bool {
	if p.Machines == nil || pool.Group != kinds.CAPI {
		return false
	}
	all, err := p.Machines()
	return err != nil || slices.ContainsFunc(all, func(machine *unstructured.Unstructured) bool {
		return isMachine(object.RefOf(machine)) && machine.GetDeletionTimestamp() == nil &&
			capi.ReadMachine(machine).Pool == pool &&
			shows(machine, symptom{kind: "HealthCheckSucceeded", status: "False"})
	})
}
