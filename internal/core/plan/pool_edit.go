package plan

import (
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// poolEdit is a change to one pool, whether a file, a NodeGroup or a topology makes it.
type poolEdit struct {
	row           Change
	before, after fleet.Pool
	causes        effect.Causes
	readiness     readiness
	// wasPaused and paused are about all work on the pool. The pools themselves say whether only rollouts are.
	wasPaused, paused bool
	// after has no machine that was made before this time.
	restartAt time.Time

	// outdated are the machines that will not be on the pool's template. Unless counted is set, that is not known.
	outdated int64
	counted  bool
	// midway is set if more than one of its sets has machines.
	midway bool
	// pace is the pool's before and after.
	pace [2]pace
	// rounds is how often each machine is replaced, if that is more than once.
	rounds int64

	// from and to are the counts. most is above from if someone else may have raised the count that far, unseen.
	from, to, most int64
	note           string
	// nullCount is set if its file has replicas: null, which resets the count at each apply.
	nullCount bool
}

// addTemplateChange notes a change for which a MachineDeployment would replace its machines.
func (e *poolEdit) addTemplateChange(change fleet.TemplateChange, why string) {
	// A MachinePool's provider follows its version. Cluster API deletes the Nodes of a provider object that it left.
	if e.after.Kind == fleet.MachinePool && change.Part != fleet.VersionPart && change.Part != fleet.ClassPart {
		e.causes.Add(effect.Unknown, why)
	} else {
		e.causes.Add(effect.Replaces, why)
	}
}

func (e *poolEdit) restart(from, to, field string) {
	if e.restartAt = object.Time(to); !e.restartAt.IsZero() && !e.restartAt.Equal(object.Time(from)) {
		e.causes.Add(effect.Replaces, field+" asks for new machines at "+to)
	}
}

// count works out the counts from the two states of the pool's own object.
func (e *poolEdit) count(live bool) {
	before, after := e.before, e.after
	e.from, e.to = *before.Replicas.Desired, *before.Replicas.Desired
	if after.SpecReplicas != nil {
		e.to = *after.SpecReplicas
	} else if before.SpecReplicas != nil {
		e.to = engine.Of(after.Group).DefaultReplicas(e.from, after.Replicas.Bounds)
		e.note = ", since spec.replicas was applied before and is now left out"
	}
	if e.resume(); !live && before.Replicas.Current == nil {
		e.allowForAutoscaler(before.SpecReplicas != nil, after.SpecReplicas != nil)
		if (before.SpecReplicas != nil && after.SpecReplicas == nil || e.nullCount) && e.to >= e.from {
			e.allowForReset()
		}
	}
}

// resume counts from the machines that a pool has, if its engine has not acted on its count for a while.
func (e *poolEdit) resume() {
	if current := e.before.Replicas.Current; e.wasPaused && !e.paused && current != nil && *current != e.to {
		e.from, e.note = *current, ", once its engine acts on it again"
	}
}

// allowForReset is for a count that falls back to its default. Others may have raised it above that.
func (e *poolEdit) allowForReset() {
	most := ptr.Deref(e.before.Replicas.Max, e.from)
	switch to := engine.Of(e.after.Group).DefaultReplicas(most, e.after.Replicas.Bounds); {
	case to < most:
		e.from, e.to, e.note = most, to, e.note+", if the autoscaler has it at its maximum"
	case e.after.Replicas.Max == nil && !e.nullCount:
		e.causes.Add(effect.Unknown, "spec.replicas is left out, which resets a count that others may have raised")
	}
}

// allowForAutoscaler is for files, which do not say how many machines an autoscaler has added.
func (e *poolEdit) allowForAutoscaler(wasGiven, isGiven bool) {
	switch most := e.before.Replicas.Max; {
	case most != nil && (wasGiven || !isGiven) && (e.to > 0 || e.from == 0):
		e.most = *most
	case most != nil && *most > e.to:
		e.from, e.note = *most, ", if the autoscaler has it at its maximum"
	case most == nil && !wasGiven && isGiven:
		e.causes.Add(effect.Unknown, "spec.replicas is added to a pool whose count the files do not have")
	case most == nil && !wasGiven && !isGiven && e.from == 0:
		e.most = math.MaxInt32
	}
}

func (e *poolEdit) judge() []Change {
	machines := max(machinesOf(e.before), e.from)
	// The machines that a rollout has added go too.
	if e.to < e.from {
		if e.from = machines; e.outdated > 0 {
			e.outdated = max(e.outdated, e.from-e.to)
		}
	}
	replacing := e.replacing(machines)
	// A roll says already that machines are replaced.
	if len(replacing) == 0 || replacing[0].Action != Roll {
		doubtRepairs(e.causes, e.readiness)
	}
	return slices.Concat(replacing, e.endsSurge(), e.row.scale(e.from, e.to, e.note),
		e.row.besideReplacing(e.causes, machines))
}

// waits reports whether a pool leaves its outdated machines alone. MCM ignores a pool that has no strategy.
func waits(pool fleet.Pool, paused bool) bool {
	return paused || pool.RolloutPaused || pool.Manual || pool.Group == kinds.MCM && pool.Strategy == ""
}

func (e *poolEdit) replacing(machines int64) []Change {
	why := text.Some(e.causes[effect.Replaces])
	if !e.counted {
		e.outdated = machines
	}
	if why == "" {
		switch loosening := e.loosening(machines); {
		case e.scalesWhilePaused():
			return e.row.with(Unknown, e.outdated, "its rollout is under way, and %s", pauseLeaks)
		case e.after.Kind == fleet.BareMachineSet || e.to == 0 && e.most == 0:
			return nil
		case !e.counted && loosening != "":
			return e.row.with(Unknown, machines, "%s, so a rollout that is stuck may delete working machines, "+
				"and nothing shows whether one is", loosening)
		case waits(e.after, e.paused):
			return nil
		case e.counted && e.outdated > 0:
			why = "it has outdated machines, whose rollout goes on"
		case !e.counted && waits(e.before, e.wasPaused):
			return e.row.with(Unknown, machines, "its pause ends, its strategy changes or it becomes valid, which "+
				"replaces the machines that are outdated, and nothing shows whether any is")
		default:
			return nil
		}
	}
	switch {
	case (e.outdated == 0 || e.to == 0) && e.most == 0:
		e.row.newTemplate = true
		return e.row.with(Update, 0, "%s", why)
	case e.after.Strategy == "InPlaceUpdate":
		return e.row.with(Unknown, machines, "%s, and its strategy updates machines in place", why)
	case e.after.Kind == fleet.BareMachineSet || e.after.Strategy == "OnDelete":
		e.row.newTemplate, e.row.keepsOutdated = true, true
		return e.row.with(Update, 0, "%s, %s", why, onlyNewMachines)
	case e.scalesWhilePaused():
		why += "; " + pauseLeaks
	case e.paused || e.after.RolloutPaused:
		why += "; it begins when the pause ends"
	}
	switch {
	case e.most == math.MaxInt32:
		why += "; the files do not say how many machines it has"
	case e.most > e.outdated:
		why += fmt.Sprintf("; the autoscaler may have given it up to %d", e.most)
	}
	e.row.AtLeast = e.most > e.outdated
	return e.row.rollInRounds(e.outdated, e.rounds, why)
}

// rollInRounds counts a machine again for each time that it is replaced.
func (c Change) rollInRounds(machines, rounds int64, why string) []Change {
	if rounds > 1 {
		return c.with(Roll, machines*rounds, "%s; the upgrade goes in steps, and replaces its machines %d times", why,
			rounds)
	}
	return c.with(Roll, machines, "%s", why)
}
