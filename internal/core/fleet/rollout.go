package fleet

import (
	"encoding/json"
	"time"

	"github.com/nodemanager/node-manager/internal/core/module"
)

// Phase is how far a rollout has come, in one zone or in a whole group.
type Phase string

// The phases.
const (
	PhaseWaiting   Phase = "Waiting"
	PhaseRolling   Phase = "Rolling"
	PhaseSoaking   Phase = "Soaking"
	PhaseDone      Phase = "Done"
	PhaseReverting Phase = "Reverting"
	PhaseFailed    Phase = "Failed"
)

// InProgress reports whether a zone in this phase has machines on the move, or on trial.
func (p Phase) InProgress() bool {
	return p == PhaseRolling || p == PhaseSoaking || p == PhaseReverting
}

// The reasons of a group's health that follow from its rollout.
const (
	RolloutFailed = "RolloutFailed"
	// RolloutWaiting and RolloutSoaking last for as long as the group asks, and so are never stuck.
	RolloutWaiting = "RolloutWaiting"
	RolloutSoaking = "RolloutSoaking"
)

// PoolTemplate is the part of a pool that a rollout carries from zone to zone.
type PoolTemplate struct {
	Template `json:",inline"`
	// Taints are all of the pool's, although only a new one with the effect NoExecute waits for its turn.
	Taints  []Taint `json:"taints,omitempty"`
	Restart string  `json:"restart,omitempty"`
}

// PoolTemplate returns that part.
func (p PoolSpec) PoolTemplate() PoolTemplate {
	return PoolTemplate{p.Template, p.Node.Taints, p.Restart}
}

// RolloutAnnotation has a pool's RolloutRecord, as JSON.
const RolloutAnnotation = module.Name + "/rollout"

// RolloutRecord is all that is remembered of a pool's rollouts. It is stored on the pool, and is written in the
// same request as the template that it describes.
type RolloutRecord struct {
	// Applied is the pool's digest when this was written. A release without rollouts changes only the digest.
	Applied string `json:"applied"`
	// Current is the template that the pool should have now.
	Current PoolTemplate `json:"template"`
	// LastGood is the one to revert to. Previous is the one that an abort restores, until the rollout is Done.
	LastGood *PoolTemplate `json:"lastGood,omitempty"`
	Previous *PoolTemplate `json:"previous,omitempty"`

	Phase Phase     `json:"phase"`
	Since time.Time `json:"since,omitzero"`
	// Clock is the time from which the deadline counts. It has stood still since Stopped, if that is set.
	Clock   time.Time `json:"clock,omitzero"`
	Stopped time.Time `json:"stopped,omitzero"`
	// Highest is the most machines that have been new and ready at once.
	Highest int64 `json:"highest,omitempty"`
	// HealthySince is when the soak last began. It is zero while the soak is broken.
	HealthySince time.Time `json:"healthySince,omitzero"`
	// Cause is the fault that was last seen, since its machine may be gone when the deadline passes.
	Cause   string          `json:"cause,omitempty"`
	Failure *RolloutFailure `json:"failure,omitempty"`
	// History has the latest attempt last.
	History []RolloutAttempt `json:"history,omitempty"`
}

// RolloutFailure says which template has failed, and why.
type RolloutFailure struct {
	// Template is that template's digest, which leaves out the failure domain so that zones can be compared.
	Template      string `json:"template"`
	FailureDomain string `json:"failureDomain,omitempty"`
	// Retry is the group's request for a retry at the time.
	Retry   string `json:"retry,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Halted is set while the pool still has that template.
	Halted bool `json:"halted,omitempty"`
}

// RolloutAttempt is one revision's turn in one pool.
type RolloutAttempt struct {
	Revision string    `json:"revision"`
	Change   string    `json:"change"`
	Began    time.Time `json:"began"`
	Ended    time.Time `json:"ended,omitzero"`
	// Unreached counts the zones that the revision had yet to be given to.
	Unreached int `json:"unreached,omitempty"`
	// Outcome is Done, Failed, Aborted or Superseded, and is empty until the attempt has ended.
	Outcome string `json:"outcome,omitempty"`
	Message string `json:"message,omitempty"`
}

// ReadRolloutRecord returns nil for an annotation that is absent or damaged.
func ReadRolloutRecord(annotation string) *RolloutRecord {
	var record RolloutRecord
	if annotation == "" || json.Unmarshal([]byte(annotation), &record) != nil || record.Current.Class.Name == "" {
		return nil
	}
	return &record
}

// String is the annotation's value. That of no record is empty.
func (r *RolloutRecord) String() string {
	if r == nil {
		return ""
	}
	// It has only texts, numbers and times, so it can be encoded.
	encoded, _ := json.Marshal(r)
	return string(encoded)
}

// RolloutStatus is a group's status.rollout. It keeps its empty fields, since it is written as a merge patch.
type RolloutStatus struct {
	Revision string       `json:"revision"`
	Phase    Phase        `json:"phase"`
	Reason   string       `json:"reason"`
	Message  string       `json:"message"`
	Zones    []ZoneStatus `json:"zones"`
	// Since is when the group last took a step, for the metrics.
	Since time.Time `json:"-"`
}

// ZoneStatus is one zone of a rollout.
type ZoneStatus struct {
	Zone    string    `json:"zone"`
	Phase   Phase     `json:"phase"`
	Since   time.Time `json:"since,omitzero"`
	Message string    `json:"message,omitempty"`
}
