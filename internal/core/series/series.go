// Package series turns the fleet into metrics. It is pure. A count that is not
// known has no series, no machine has one of its own, and no label holds a message.
package series

import (
	"maps"
	"time"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Prefix starts every metric's name.
const Prefix = "node_manager_"

// Help describes each metric, by its name after Prefix.
var Help = map[string]string{
	"pool_info":         "Always 1. Gives a pool's cluster, NodeGroup and Kubernetes version, to join on.",
	"pool_health":       "Always 1. Gives a pool's health and reason.",
	"pool_replicas":     "A pool's machines that are desired, current, ready, available or up_to_date.",
	"pool_min_replicas": "The fewest machines that a pool may have.",
	"pool_max_replicas": "The most machines that a pool may have.",
	"pool_condition":    "1 if a pool's condition is True, 0 if False. An Unknown one has no series.",
	"pool_machines":     "A pool's Machines, or its Nodes if it has none, by state.",
	"pool_repairs":      "A pool's dead machines, by whether their repair is due or underway, or none will come.",
	"pool_orphaned":     "1 for a provisioned pool whose NodeGroup or zone is gone.",

	"pool_unsettled_since_timestamp_seconds": "When a pool stopped being Healthy, if its objects tell.",
	"pool_oldest_boot_timestamp_seconds":     "When the boot of a pool's longest-booting machine began.",

	"cluster_info":         "Always 1. Gives a cluster's class and Kubernetes version.",
	"cluster_health":       "Always 1. Gives a cluster's health and reason.",
	"cluster_own_health":   "Always 1. Gives the same without its pools' verdicts, so that an alert repeats none.",
	"cluster_class_health": "Always 1. Gives a ClusterClass's health and reason.",

	"node_group_info":         "Always 1. Gives a NodeGroup's node type.",
	"node_group_health":       "Always 1. Gives a NodeGroup's health and reason.",
	"node_group_replicas":     "A NodeGroup's machines, by state.",
	"node_group_min_replicas": "The fewest machines that a NodeGroup may have, over all its zones.",
	"node_group_max_replicas": "The most machines that a NodeGroup may have, over all its zones.",
	"node_group_condition":    "1 if a NodeGroup's condition is True, 0 if False. An Unknown one has no series.",

	"node_group_rollout_phase":                   "Always 1. Gives the phase and reason of a NodeGroup's rollout.",
	"node_group_rollout_zone_phase":              "Always 1. Gives each zone's phase, until the rollout is Done.",
	"node_group_rollout_since_timestamp_seconds": "When a rollout that is not Done took its last step.",

	"mcm_machines":                          "MCM's Machines, by pool and phase. An empty phase is New.",
	"mcm_machines_terminating":              "MCM's Machines that are being deleted, by pool.",
	"mcm_machines_without_owner":            "MCM's Machines that no existing MachineSet owns, by namespace.",
	"mcm_oldest_deletion_timestamp_seconds": "When the deletion of a pool's longest-terminating Machine began.",
	"mcm_emergency_brake":                   "1 while mcmEmergencyBrake is set.",

	"controller_needed": "1 while something needs an engine's controller.",
	"controller_up": "0 while a controller is down, else 1. " +
		"The reason is Available, NoAvailableReplica, ScaledToZero or EmergencyBrake.",
	"evidence_missing":   "1 for a kind of evidence that cannot be read, and that pools are judged without.",
	"kind_state":         "Always 1. Gives a kind's watched version and state: Synced, NotInstalled or Unavailable.",
	"unreadable_objects": "Objects of a kind that cannot be decoded.",
	"list_omitted":       "1 while a list is left out of the values for its size.",
	"hook_failing":       "1 if the last run of the hook in the label hook failed.",

	"hook_last_run_timestamp_seconds": "When the hook last ran. Only the Deckhouse module has it.",
}

// OwnHelp is the same for the operator's metrics about itself.
var OwnHelp = map[string]string{
	"settings_valid":       "0 while the settings ConfigMap is refused.",
	"mcm_removal_refused":  "1 while something asks for MCM to go, and the guard keeps it.",
	"write_failing":        "1 for each write whose last attempt failed, by action and object.",
	"write_failures_total": "A counter of the attempts at a write that failed, by action.",
}

// Labels are a series' labels. None is named as a scrape's own usually are:
// namespace, cluster, job, instance, pod.
type Labels map[string]string

func (l Labels) with(namesAndValues ...string) Labels {
	extended := make(Labels, len(l)+len(namesAndValues)/2)
	maps.Copy(extended, l)
	for i := 0; i < len(namesAndValues); i += 2 {
		extended[namesAndValues[i]] = namesAndValues[i+1]
	}
	return extended
}

// Sample is one series and its value.
type Sample struct {
	Name   string
	Labels Labels
	Value  float64
}

func flag(name string, labels Labels, on bool) Sample {
	sample := Sample{Name: name, Labels: labels}
	if on {
		sample.Value = 1
	}
	return sample
}

// HookFailing says how a hook's last run went. The runtime adds the hook's name.
func HookFailing(failing bool) Sample { return flag(Prefix+"hook_failing", nil, failing) }

// LastRun is for the Deckhouse module, whose series would outlive a hook that has stopped running.
func LastRun(at time.Time) Sample {
	return Sample{Name: Prefix + "hook_last_run_timestamp_seconds", Value: float64(at.Unix())}
}

// ControllerNeeded says whether an engine's controller is needed.
func ControllerNeeded(engine fleet.Engine, needed bool) Sample {
	return flag(Prefix+"controller_needed", Labels{"engine": string(engine)}, needed)
}

// ControllerUp says whether a controller runs, and why not.
func ControllerUp(controller fleet.Controller) Sample {
	labels := Labels{
		"engine": string(controller.Engine), "controller_namespace": controller.Namespace,
		"reason": string(controller.State),
	}
	return flag(Prefix+"controller_up", labels, !controller.Down())
}

// EvidenceMissing names a kind that pools are judged without.
func EvidenceMissing(kind string) Sample {
	return flag(Prefix+"evidence_missing", Labels{"kind": kind}, true)
}

// EmergencyBrake says whether the brake is on.
func EmergencyBrake(on bool) Sample { return flag(Prefix+"mcm_emergency_brake", nil, on) }

// ListOmitted says whether a list was left out of the values for its size.
func ListOmitted(list string, omitted bool) Sample {
	return flag(Prefix+"list_omitted", Labels{"list": list}, omitted)
}

// KindState gives a kind's watch state.
func KindState(kind kinds.Kind, state, version string) Sample {
	return Sample{Prefix + "kind_state", Labels{"kind": kind.String(), "state": state, "version": version}, 1}
}

// Unreadable counts those of a kind's records that could not be read.
func Unreadable(kind kinds.Kind, records []object.Record) Sample {
	sample := Sample{Name: Prefix + "unreadable_objects", Labels: Labels{"kind": kind.String()}}
	for _, record := range records {
		if !record.Readable() {
			sample.Value++
		}
	}
	return sample
}

// Classes gives each class's health.
func Classes(classes []class.Class) []Sample {
	samples := make([]Sample, len(classes))
	for i, c := range classes {
		samples[i] = health(Prefix+"cluster_class_health", Labels{"class_namespace": c.Namespace, "class": c.Name},
			c.Verdict)
	}
	return samples
}
