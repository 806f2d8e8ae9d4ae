package provision

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

// needsCopy reports whether a pool must not be given a class that is being deleted. MCM needs its own finalizer on a
// class, takes that off with the last machine, and cannot put it back during a deletion. A Machine of such a class
// can be neither made nor deleted.
func needsCopy(class fleet.Referent, pool rollout.Pool) bool {
	return class.Group == kinds.MCM && class.Terminating && !pool.Unseen &&
		!slices.ContainsFunc(pool.Machines, func(machine fleet.Machine) bool {
			return machine.State != fleet.MachineDeleting &&
				!slices.ContainsFunc(pool.Sets, func(set fleet.MachineSet) bool {
					return set.Name == machine.Owner && set.Template.Class.Name != class.Name
				})
		})
}

// onCopy moves a zone from such a class to a copy of it, which replaces no machine. The zone waits until the
// copy exists. A class that the group itself asks for is its owner's to put back.
func (s Input) onCopy(zone Zone, pool rollout.Pool) Zone {
	step, templates := &zone.Step, zone.Step.Spec.Templates(s.Namespace)
	if len(templates) == 0 || step.Spec.Class == step.Final.Class || !s.Referents[templates[0]].Kept() ||
		!needsCopy(s.Referents[templates[0]], pool) {
		return zone
	}
	const longest = 200
	name := step.Spec.Class.Name
	zone.classCopy = templates[0]
	zone.classCopy.Name = fmt.Sprintf("%s-copy-%.3x", strings.TrimRight(name[:min(len(name), longest)], ".-"),
		sha256.Sum256([]byte(pool.Live.Provisioned.UID+name)))
	if zone.awaitsCopy = s.Referents[zone.classCopy].Presence != fleet.Present; zone.awaitsCopy {
		return zone
	}
	for _, template := range []**fleet.PoolTemplate{&step.Record.LastGood, &step.Record.Previous} {
		if *template != nil && (*template).Class == step.Spec.Class {
			renamed := **template
			renamed.Class.Name, *template = zone.classCopy.Name, &renamed
		}
	}
	step.Spec.Class.Name, step.Record.Current.Class.Name, step.Changed = zone.classCopy.Name, zone.classCopy.Name, true
	return zone
}

// copyClass makes the pool the copy's owner, so that the copy goes with it.
func (p Plan) copyClass(zone Zone) change.Write {
	class, pool := p.Referents[zone.Step.Spec.Templates(p.Namespace)[0]], zone.Live
	obj := zone.classCopy.In(class.APIVersion).Object()
	obj.SetOwnerReferences([]metav1.OwnerReference{{
		APIVersion: p.address(pool.Ref, "").GetAPIVersion(), Kind: pool.Kind, Name: pool.Name,
		UID: types.UID(pool.Provisioned.UID),
	}})
	write := decided(change.Create, obj)
	write.Decided.ContentOf, write.Urgent = class.In(class.APIVersion), true
	return write
}
