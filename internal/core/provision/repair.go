package provision

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// withRepair leaves a pool that exists without repair as it is, until its group names that. Otherwise an upgrade or
// a take-over would replace the machines that happen to be dead.
func withRepair(wanted fleet.PoolSpec, group nodegroup.Group, has fleet.Repair) fleet.PoolSpec {
	if group.Spec.Repair == nil && has == (fleet.Repair{}) {
		wanted.Repair = fleet.Repair{}
	}
	return wanted
}

func (s Input) checksByCluster() map[string][]fleet.HealthCheck {
	checks := map[string][]fleet.HealthCheck{}
	for _, check := range s.HealthChecks {
		cluster := check.Namespace + "/" + check.Cluster
		checks[cluster] = append(checks[cluster], check)
	}
	return checks
}

// checksOf returns our health check of a pool, and one of someone else's that selects it. Either may be nil.
func (p Plan) checksOf(pool fleet.Pool) (ours, theirs *fleet.HealthCheck) {
	checks := p.checks[p.clusterOf(pool.Provisioned.PoolSpec)]
	for i, check := range checks {
		if check.Pool == pool.Name {
			ours = &checks[i]
		} else if check.Pool == "" && (check.Ref == capi.HealthCheckOf(pool.Ref) ||
			check.Selects(capi.MachineLabels(pool.Provisioned.PoolSpec))) {
			theirs = &checks[i]
		}
	}
	return ours, theirs
}

// CheckWrites give each Cluster API pool the health check that its own record asks for, and delete our others. They
// go by the pools and not by the groups, so a pool has its limit of one repair at a time before it has a check.
func (p Plan) CheckWrites() (writes []change.Write) {
	if !p.Active() || p.PoolDoubt != nil || p.CheckDoubt != nil || p.Versions[kinds.CAPI] == "" {
		return nil
	}
	kept := map[object.Ref]bool{}
	for _, pool := range p.Pools {
		if pool.Group != kinds.CAPI || pool.Provisioned == nil || !p.serves(pool.Ref) {
			continue
		}
		ours, theirs := p.checksOf(pool)
		wanted := pool.Provisioned.Repair.On() && theirs == nil && !pool.Deleting
		kept[capi.HealthCheckOf(pool.Ref)] = wanted || !pool.Readable()
		if wanted && pool.Readable() && (ours == nil || !capi.Fits(*ours, pool)) {
			write := decided(change.Apply, capi.HealthCheck(pool, p.Versions[kinds.CAPI]), p.stillOurs(pool, false))
			write.Optional = true
			writes = append(writes, write)
		}
	}
	for _, check := range p.HealthChecks {
		if check.Pool != "" && !kept[check.Ref] && p.serves(check.Ref) {
			exists := change.Premise{Ref: p.versioned(check.Ref), Holds: func(*unstructured.Unstructured) bool {
				return true
			}}
			writes = append(writes, decided(change.Delete, p.address(check.Ref, check.UID), exists))
		}
	}
	return writes
}

// repairGaps says which of a group's pools are not repaired as it asks.
func (p Plan) repairGaps(group nodegroup.Group) (gaps []string) {
	var unrepaired, unchecked []string
	for _, zone := range p.Moves[group.Name].Zones {
		if zone.Live == nil || zone.Live.Group != kinds.CAPI {
			continue
		}
		switch ours, theirs := p.checksOf(*zone.Live); {
		case theirs != nil && group.Spec.Repair != nil:
			gaps = append(gaps, fmt.Sprintf("spec.repair: MachineHealthCheck %s selects pool %s, and decides in "+
				"the place of this field", theirs.Name, zone.Live.Name))
		case theirs != nil || zone.Wanted.Repair.Off:
		case !zone.Wanted.Repair.On():
			unrepaired = append(unrepaired, zone.Live.Name)
		case p.CheckDoubt != nil && p.Home != "":
			unchecked = append(unchecked, zone.Live.Name)
		case ours != nil && ours.Stopped && zone.hasFaults:
			gaps = append(gaps, fmt.Sprintf("the repair of pool %s has stopped, since most of its machines are "+
				"unhealthy at once; look for a common cause, or run node-manager replace", zone.Live.Name))
		}
	}
	if len(unrepaired) > 0 {
		gaps = append(gaps, "spec.repair: nothing replaces a dead machine of pool "+text.Some(unrepaired)+
			" until the group has this field, such as repair: {}")
	}
	if len(unchecked) > 0 {
		gaps = append(gaps, fmt.Sprintf("spec.repair: pool %s gets no MachineHealthCheck: %v; "+
			"run node-manager install or helm upgrade", text.Some(unchecked), p.CheckDoubt))
	}
	return gaps
}

// LostTemplates picks from the referents those that have been deleted. One that our finalizer keeps is no loss
// once no group asks for it, since Git may prune a class in the change that replaces it.
func LostTemplates(referents []fleet.Referent, groups []nodegroup.Group, machineNamespace string) map[object.Ref]bool {
	lost, kept := map[object.Ref]bool{}, map[object.Ref]bool{}
	for _, referent := range referents {
		if referent.Presence == fleet.Missing && referent.Kept() {
			kept[referent.Ref] = true
		} else if referent.Presence == fleet.Missing {
			lost[referent.Ref] = true
		}
	}
	for _, group := range groups {
		if len(kept) == 0 || !group.Valid() {
			continue
		}
		for _, pool := range engine.Pools(group) {
			for _, ref := range slices.DeleteFunc(pool.Templates(machineNamespace), func(ref object.Ref) bool {
				return !kept[ref]
			}) {
				lost[ref] = true
			}
		}
	}
	return lost
}

// unchecked says which of a group's pools the operator has failed to make a health check for.
func (p Plan) unchecked(group nodegroup.Group, failing map[object.VersionedRef]error) []string {
	for _, pool := range p.Moves[group.Name].Current {
		if err := failing[p.versioned(capi.HealthCheckOf(pool.Ref))]; err != nil {
			return []string{object.Clip(fmt.Sprintf("spec.repair: pool %s lacks its health check: %v", pool.Name, err))}
		}
	}
	return nil
}
