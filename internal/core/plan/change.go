package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Action is one thing that happens to a pool.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Scale   Action = "scale"
	Roll    Action = "roll"
	Orphan  Action = "orphan"
	Delete  Action = "delete"
	Unknown Action = "unknown"
	Refused Action = "refused"
)

// Actions lists them all, from the least grave.
var Actions = []Action{Create, Update, Scale, Roll, Orphan, Delete, Unknown, Refused}

// Change is what happens to one pool or control plane.
type Change struct {
	// Action is the gravest of its effects, but a pool that is scaled to zero stays a Scale.
	Action    Action   `json:"action"`
	Effects   []Action `json:"effects"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Cluster   string   `json:"cluster"`
	NodeGroup string   `json:"nodeGroup"`
	// Machines are those that are made, added or removed, replaced, left, deleted or at stake.
	Machines int64  `json:"machines"`
	Why      string `json:"why"`
	// Replaced and Deleted count the machines that are known to go, with a successor and without.
	Replaced, Deleted int64 `json:"-"`
	// AtLeast is set if an autoscaler may have added machines that are not counted.
	AtLeast bool `json:"-"`

	// group tells apart two pools of one name in two engines.
	group string
	// newTemplate is set if its template changes and it does not roll, and keepsOutdated if its strategy is why.
	newTemplate, keepsOutdated bool
}

func about(ref object.Ref) Change {
	return Change{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, group: ref.Group}
}

func (c Change) ref() object.Ref {
	return object.Ref{Group: c.group, Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}
}

func (c Change) with(action Action, machines int64, format string, args ...any) []Change {
	c.Action, c.Effects, c.Machines, c.Why = action, []Action{action}, machines, fmt.Sprintf(format, args...)
	switch action {
	case Roll:
		c.Replaced = machines
	case Delete:
		c.Deleted = machines
	}
	return []Change{c}
}

// withAny is with for a list of causes, which is the first argument of the format. It gives nothing for none.
func (c Change) withAny(causes []string, action Action, machines int64, format string) []Change {
	if len(causes) == 0 {
		return nil
	}
	return c.with(action, machines, format, text.Some(causes))
}

// scale gives nothing if the count stays.
func (c Change) scale(from, to int64, note string) []Change {
	if from == to {
		return nil
	}
	c.Deleted = max(from-to, 0)
	changes := c.with(Scale, max(from-to, to-from), "from %d to %d%s", from, to, note)
	if to == 0 {
		changes[0].Effects = append(changes[0].Effects, Delete)
	}
	return changes
}

const onlyNewMachines = "which only new machines get"

// besideReplacing gives the changes for all causes but those that replace machines.
func (c Change) besideReplacing(causes effect.Causes, machines int64) []Change {
	inPlace := slices.Concat(causes[effect.InPlace], causes[effect.Repairs])
	for _, cause := range causes[effect.StartsRepair] {
		if !slices.Contains(inPlace, cause) {
			inPlace = append(inPlace, cause)
		}
	}
	return slices.Concat(
		c.withAny(causes[effect.Refused], Refused, 0, "%s, which is refused"),
		c.withAny(causes[effect.Unlisted], Unknown, machines, "%s, and plan has no rule for that"),
		c.doubting(causes[effect.Unknown], machines),
		c.withAny(causes[effect.NewMachines], Update, 0, "%s, "+onlyNewMachines),
		c.withAny(inPlace, Update, 0, "%s"),
	)
}

// doubting gives nothing for no causes.
func (c Change) doubting(causes []string, machines int64) []Change {
	return c.withAny(causes, Unknown, machines, "%s, and plan cannot tell what that does to machines")
}

func gravity(action Action) int { return slices.Index(Actions, action) }

func compareObjects(a, b Change) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.group, b.group))
}

// merged sorts the changes, and makes one of all that are about one object. Several rules may reach a pool.
func merged(changes []Change) []Change {
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(compareObjects(a, b), gravity(b.Action)-gravity(a.Action), cmp.Compare(a.Why, b.Why))
	})
	all := []Change{}
	for _, next := range changes {
		if len(all) == 0 || compareObjects(all[len(all)-1], next) != 0 {
			all = append(all, next)
			continue
		}
		gravest := &all[len(all)-1]
		gravest.Effects = slices.Concat(gravest.Effects, next.Effects)
		slices.SortFunc(gravest.Effects, func(a, b Action) int { return gravity(a) - gravity(b) })
		gravest.Effects = slices.Compact(gravest.Effects)
		gravest.Replaced, gravest.Deleted = max(gravest.Replaced, next.Replaced), max(gravest.Deleted, next.Deleted)
		if next.Action == Scale {
			next.Why = "it is scaled " + next.Why
		}
		// Beside something graver, what changes in place is only noise.
		if (next.Action != Update || gravest.Action == Update) && !strings.Contains(gravest.Why, next.Why) {
			gravest.Why += "; " + next.Why
		}
	}
	for i := range all {
		// A machine that a scale-down takes gets no successor.
		all[i].Replaced = max(all[i].Replaced-all[i].Deleted, 0)
	}
	return all
}

func some[T fmt.Stringer](items []T) string { return text.Some(words(items)) }

func words[T fmt.Stringer](items []T) []string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = item.String()
	}
	return written
}
