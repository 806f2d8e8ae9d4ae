package series

import "github.com/nodemanager/node-manager/internal/core/fleet"

// Machines counts MCM's Machines. Those with no pool have an empty pool label.
func Machines(inventory fleet.Inventory) []Sample {
	type pool struct{ namespace, name string }
	type tally struct {
		phases              map[string]int
		terminating         int
		oldestDeletionBegan int64
	}
	family := inventory.Family()
	tallies, unowned := map[pool]*tally{}, map[string]int{}
	for _, machine := range inventory.Machines {
		if !machine.Readable() || machine.Engine() != fleet.MCM {
			continue
		}
		name, owned := family.PoolOf(machine)
		key := pool{machine.Namespace, name}
		if tallies[key] == nil {
			tallies[key] = &tally{phases: map[string]int{}}
		}
		t := tallies[key]
		t.phases[phaseLabel(machine.Phase)]++
		if machine.Terminating {
			t.terminating++
		}
		if began := machine.DeletionBegan; began != 0 && (t.oldestDeletionBegan == 0 || began < t.oldestDeletionBegan) {
			t.oldestDeletionBegan = began
		}
		orphans := unowned[machine.Namespace]
		if !owned {
			orphans++
		}
		unowned[machine.Namespace] = orphans
	}

	var samples []Sample
	for key, t := range tallies {
		id := poolLabels(key.namespace, key.name, fleet.MCM, fleet.MachineDeployment)
		for phase, count := range t.phases {
			samples = append(samples, Sample{Prefix + "mcm_machines", id.with("phase", phase), float64(count)})
		}
		samples = append(samples, Sample{Prefix + "mcm_machines_terminating", id, float64(t.terminating)})
		if t.oldestDeletionBegan != 0 {
			samples = append(samples, Sample{
				Prefix + "mcm_oldest_deletion_timestamp_seconds", id, float64(t.oldestDeletionBegan),
			})
		}
	}
	for namespace, count := range unowned {
		samples = append(samples, Sample{
			Prefix + "mcm_machines_without_owner", Labels{"pool_namespace": namespace}, float64(count),
		})
	}
	return samples
}

// phaseLabel names the empty phase, which Prometheus would take for no label.
func phaseLabel(phase string) string {
	switch {
	case phase == "":
		return "New"
	case !word.MatchString(phase):
		return "Other"
	default:
		return phase
	}
}
