package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// named narrows a snapshot to the names. Where one stands for another object, that is read again in full.
func (s *statusCommand) named(ctx context.Context, seen snapshot) (snapshot, error) {
	err := s.pickNames(&seen)
	if err == nil && s.describes() && len(seen.items) == 1 && seen.items[0].Member != nil &&
		s.holder != seen.items[0].Ref && s.origins[0].Live() {
		s.holder = seen.items[0].Ref
		return s.look(ctx)
	}
	return seen, err
}

func (s *statusCommand) pickNames(seen *snapshot) error {
	picked := make([]map[object.Ref]bool, len(seen.looks))
	for _, name := range s.names {
		candidates := map[string]bool{}
		for i, l := range seen.looks {
			if picked[i] == nil {
				picked[i] = map[object.Ref]bool{}
			}
			for _, item := range l.view.Named(name) {
				picked[i][item.Ref], candidates[command.Arguments(item.namedAs())] = true, true
				s.several = s.several || item.ofLostGroup
			}
		}
		switch all := strings.Join(slices.Sorted(maps.Keys(candidates)), ", "); {
		case len(candidates) == 0:
			seen.unnamed = append(seen.unnamed, name)
		case len(candidates) == 1:
		case !s.describes():
			seen.warnings = append(seen.warnings, fmt.Sprintf("%q selects all of: %s", name, all))
		default:
			return fmt.Errorf("%q is ambiguous; use one of: %s", name, all)
		}
	}
	if s.describes() {
		seen.items = seen.looks[0].view.Named(s.names[0])
		return nil
	}
	for i := range seen.looks {
		seen.looks[i].view.narrow(Selection{Refs: picked[i]}, "")
		seen.items = append(seen.items, seen.looks[i].view.Items()...)
	}
	return nil
}

// Member is the Machine or the Node by whose name an item was found.
type Member struct {
	fleet.MachineStatus
	ref object.Ref
}

// namedAs is the object that has the name by which the item was found.
func (i Item) namedAs() object.Ref {
	switch {
	case i.Member != nil:
		return i.Member.ref
	case i.ofLostGroup:
		return i.group()
	default:
		return i.Ref
	}
}

// holders returns what has a Machine or a Node of that name, or else the pools of a deleted group of that name.
func (v View) holders(argument string) (found []Item) {
	members := map[object.Ref]Member{}
	family := fleet.Inventory{Sets: facts.All[fleet.MachineSet](v.state.Facts)}.Family()
	for _, machine := range command.MachinesNamed(v.state.Facts, argument) {
		members[family.Holder(machine)] = Member{
			fleet.MachineStatus{Name: machine.Name, Node: machine.Node, Diagnosis: machine.Diagnosis}, machine.Ref,
		}
	}
	for _, node := range facts.All[fleet.Node](v.state.Facts) {
		if len(members) == 0 && command.AnswersTo(node.Ref, argument) {
			group := object.Ref{Group: kinds.Deckhouse, Kind: kinds.NodeGroup.Name, Name: node.NodeGroup}
			members[group] = Member{fleet.MachineStatus{Name: node.Name, Diagnosis: node.Diagnosis}, node.Ref}
		}
	}
	for _, item := range v.Items() {
		if member, holds := members[item.Ref]; holds {
			// The verdict has also heard the machine's Node, and knows what becomes of it.
			if i := slices.IndexFunc(item.Evidence.Machines, func(m fleet.MachineStatus) bool {
				return m.Name == member.Name
			}); i >= 0 {
				member.MachineStatus = item.Evidence.Machines[i]
			}
			item.Member = &member
		}
		item.ofLostGroup = item.group().Name != "" && command.AnswersTo(item.group(), argument)
		if item.Member != nil || item.ofLostGroup {
			found = append(found, item)
		}
	}
	return found
}
