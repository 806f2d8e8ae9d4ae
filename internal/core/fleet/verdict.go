package fleet

import "github.com/nodemanager/node-manager/internal/core/object"

// Health is the one word for the state of a pool, a group or a class.
type Health string

// The health values.
const (
	Healthy     Health = "Healthy"
	Progressing Health = "Progressing"
	Degraded    Health = "Degraded"
	Failed      Health = "Failed"
	Paused      Health = "Paused"
	Deleting    Health = "Deleting"
	Unknown     Health = "Unknown"
)

// Healths lists them all, from the worst. Paused and Deleting come last: they
// are what someone asked for, and say nothing of a group's other pools.
var Healths = []Health{Failed, Degraded, Unknown, Progressing, Healthy, Paused, Deleting}

// Alarming reports whether the health calls for attention.
func (h Health) Alarming() bool { return h == Failed || h == Degraded || h == Unknown }

// Verdict is a health, and why.
type Verdict struct {
	Health Health `json:"health"`
	Reason string `json:"reason"`
	// Rule is the rule that decided, in words.
	Rule string `json:"-"`
}

// The verdicts that pools share with groups or classes.
var (
	NotReconciled    = Verdict{Unknown, "NotReconciled", "no controller has reported on it"}
	NotObserved      = Verdict{Progressing, "NotObserved", "the controller has not observed the latest spec"}
	machinesNotReady = Verdict{
		Degraded, "MachinesNotReady",
		"fewer machines are ready than desired, and nothing shows that more are on their way",
	}
	ready = Verdict{Healthy, "Ready", "every desired machine is ready, and nothing else is going on"}
)

// Lifecycle holds the rules that come first for every kind. It returns false if
// none of them decides.
func Lifecycle(record object.Record, deleting, paused bool) (Verdict, bool) {
	switch {
	case record.UnsupportedVersion:
		return Verdict{Unknown, "UnsupportedVersion", "its API version is not one that node-manager reads"}, true
	case !record.Readable():
		return Verdict{Unknown, "Unreadable", "it cannot be decoded"}, true
	case deleting:
		return Verdict{Deleting, "Deleting", "it has a deletion timestamp"}, true
	case paused:
		return Verdict{Paused, "ReconciliationPaused",
			"its controller leaves it alone, for the paused annotation or a Cluster's spec.paused"}, true
	default:
		return Verdict{}, false
	}
}
