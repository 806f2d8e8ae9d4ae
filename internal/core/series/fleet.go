package series

import (
	"regexp"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/fleet"
)

func poolLabels(namespace, name string, engine fleet.Engine, kind string) Labels {
	return Labels{"pool_namespace": namespace, "pool": name, "engine": string(engine), "kind": kind}
}

// Pools gives each pool's series.
func Pools(pools []fleet.PoolStatus) []Sample {
	var samples []Sample
	for _, pool := range pools {
		id := poolLabels(pool.Namespace, pool.Name, pool.Engine, pool.Kind)
		samples = append(samples, Sample{
			Prefix + "pool_info",
			id.with("pool_cluster", pool.Cluster, "node_group", pool.NodeGroup, "version", pool.Version), 1,
		})
		samples = appendState(samples, Prefix+"pool_", id, pool.Verdict, pool.Replicas, pool.Conditions)
		if pool.Orphaned {
			samples = append(samples, Sample{Prefix + "pool_orphaned", id, 1})
		}
		if !pool.Since.IsZero() {
			samples = append(samples, Sample{
				Prefix + "pool_unsettled_since_timestamp_seconds", id, float64(pool.Since.Unix()),
			})
		}
		if i := slices.IndexFunc(pool.Machines,
			func(m fleet.MachineStatus) bool { return m.State == fleet.MachineBooting && !m.Since.IsZero() }); i >= 0 {
			samples = append(samples, Sample{
				Prefix + "pool_oldest_boot_timestamp_seconds", id, float64(pool.Machines[i].Since.Unix()),
			})
		}
		repairs := map[fleet.Outlook]float64{}
		for _, machine := range pool.AtFault() {
			repairs[machine.Outlook]++
		}
		for _, outlook := range []fleet.Outlook{fleet.RepairDue, fleet.RepairUnderway, fleet.RepairNone} {
			if repairs[outlook] > 0 {
				samples = append(samples,
					Sample{Prefix + "pool_repairs", id.with("state", string(outlook)), repairs[outlook]})
			}
		}
		// A pool whose machines are not seen has no series, rather than zeroes.
		for _, state := range fleet.MachineStates {
			if len(pool.MachinesByState) > 0 {
				samples = append(samples, Sample{
					Prefix + "pool_machines", id.with("state", string(state)), float64(pool.MachinesByState[state]),
				})
			}
		}
	}
	return samples
}

// Clusters gives each cluster's series.
func Clusters(clusters []fleet.ClusterStatus) []Sample {
	var samples []Sample
	for _, cluster := range clusters {
		id := Labels{"pool_namespace": cluster.Namespace, "pool_cluster": cluster.Name}
		samples = append(samples, Sample{
			Prefix + "cluster_info", id.with("class", cluster.Class, "version", cluster.Version), 1,
		},
			health(Prefix+"cluster_health", id, cluster.Verdict),
			health(Prefix+"cluster_own_health", id, cluster.Own.Verdict))
	}
	return samples
}

// Groups gives each NodeGroup's series.
func Groups(groups []fleet.GroupStatus) []Sample {
	var samples []Sample
	for _, group := range groups {
		id := Labels{"node_group": group.Name}
		samples = append(samples, Sample{Prefix + "node_group_info", id.with("node_type", string(group.NodeType)), 1})
		samples = appendState(samples, Prefix+"node_group_", id, group.Verdict, group.Replicas, group.Conditions)
		if group.Rollout != nil {
			samples = appendRollout(samples, id, *group.Rollout)
		}
	}
	return samples
}

// appendRollout has series for the zones only while there is a rollout, since a large fleet has many.
func appendRollout(samples []Sample, id Labels, rollout fleet.RolloutStatus) []Sample {
	const prefix = Prefix + "node_group_rollout_"
	samples = append(samples, Sample{
		prefix + "phase", id.with("phase", string(rollout.Phase), "reason", rollout.Reason), 1,
	})
	if rollout.Phase == fleet.PhaseDone {
		return samples
	}
	if !rollout.Since.IsZero() {
		samples = append(samples, Sample{prefix + "since_timestamp_seconds", id, float64(rollout.Since.Unix())})
	}
	for _, zone := range rollout.Zones {
		samples = append(samples, Sample{
			prefix + "zone_phase", id.with("zone", zone.Zone, "phase", string(zone.Phase)), 1,
		})
	}
	return samples
}

func appendState(
	samples []Sample, prefix string, id Labels, verdict fleet.Verdict, r fleet.Replicas, conditions fleet.Conditions,
) []Sample {
	count := func(name string, labels Labels, value *int64) {
		if value != nil {
			samples = append(samples, Sample{name, labels, float64(*value)})
		}
	}
	samples = append(samples, health(prefix+"health", id, verdict))
	replicas, condition := prefix+"replicas", prefix+"condition"
	count(replicas, id.with("state", "desired"), r.Desired)
	count(replicas, id.with("state", "current"), r.Current)
	count(replicas, id.with("state", "ready"), r.Ready)
	count(replicas, id.with("state", "available"), r.Available)
	count(replicas, id.with("state", "up_to_date"), r.UpToDate)
	count(prefix+"min_replicas", id, r.Min)
	count(prefix+"max_replicas", id, r.Max)
	for _, c := range conditions.List() {
		if c.Status != string(fleet.Undecided) {
			samples = append(samples, flag(condition, id.with("condition", c.Type), c.Holds()))
		}
	}
	return samples
}

// word is what Kubernetes allows in a condition's reason.
var word = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_,:]{0,127}$`)

// health keeps out a reason that is really a message: legacy conditions allow any text.
func health(name string, id Labels, verdict fleet.Verdict) Sample {
	if !word.MatchString(verdict.Reason) {
		verdict.Reason = string(verdict.Health)
	}
	return Sample{name, id.with("health", string(verdict.Health), "reason", verdict.Reason), 1}
}
