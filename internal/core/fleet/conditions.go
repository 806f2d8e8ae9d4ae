package fleet

import (
	"cmp"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Tristate is a condition's status.
type Tristate string

// The statuses.
const (
	True      Tristate = "True"
	False     Tristate = "False"
	Undecided Tristate = "Unknown"
)

// FirstReported returns the status of the first of a controller's conditions
// that it has set, or "" if it has set none.
func FirstReported(conditions ...object.Condition) Tristate {
	for _, condition := range conditions {
		switch status := Tristate(condition.Status); status {
		case "":
		case True, False:
			return status
		default:
			return Undecided
		}
	}
	return ""
}

// TristateOf converts a bool.
func TristateOf(holds bool) Tristate {
	if holds {
		return True
	}
	return False
}

// Conditions each stand on their own: a pool can be rolling out and unavailable
// at once.
type Conditions struct {
	Available   Tristate `json:"Available"`
	Ready       Tristate `json:"Ready"`
	RollingOut  Tristate `json:"RollingOut"`
	ScalingUp   Tristate `json:"ScalingUp"`
	ScalingDown Tristate `json:"ScalingDown"`
	Paused      Tristate `json:"Paused"`
	Failed      Tristate `json:"Failed"`
}

// List returns the seven, in a fixed order.
func (c Conditions) List() (list object.Conditions) {
	statuses := []Tristate{c.Available, c.Ready, c.RollingOut, c.ScalingUp, c.ScalingDown, c.Paused, c.Failed}
	for i, name := range []string{"Available", "Ready", "RollingOut", "ScalingUp", "ScalingDown", "Paused", "Failed"} {
		list = append(list, object.Condition{Type: name, Status: string(statuses[i])})
	}
	return list
}

// Conditions derives the seven conditions.
func (p Pool) Conditions() Conditions {
	if !p.Readable() {
		return Conditions{Undecided, Undecided, Undecided, Undecided, Undecided, Undecided, Undecided}
	}
	r := p.Replicas
	counted := func(holds bool) Tristate {
		if !r.reported() {
			return Undecided
		}
		return TristateOf(holds)
	}
	_, failed := p.failure()
	return Conditions{
		Available:  cmp.Or(p.Available, counted(!below(r.Available, r.Desired))),
		Ready:      counted(!r.short()),
		RollingOut: p.rollingOut(),
		ScalingUp:  counted(below(r.Current, r.Desired)),
		// A rollout's surge is not scaling.
		ScalingDown: counted(below(r.Desired, r.Current) && p.rollingOut() != True),
		Paused:      TristateOf(p.ReconciliationPaused || p.RolloutPaused),
		Failed:      TristateOf(failed),
	}
}

// rollingOut goes by versions for a MachinePool: its upToDate count means no more
// than "not being deleted".
func (p Pool) rollingOut() Tristate {
	if p.OtherVersion {
		return True
	}
	if p.Kind == MachinePool || p.Replicas.UpToDate == nil {
		return Undecided
	}
	return TristateOf(below(p.Replicas.UpToDate, p.Replicas.Current))
}
