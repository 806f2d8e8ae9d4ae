package fleet

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// The kinds of pool.
const (
	MachineDeployment = "MachineDeployment"
	MachinePool       = "MachinePool"
	// BareMachineSet is a Cluster API MachineSet that no MachineDeployment owns.
	BareMachineSet = "MachineSet"
)

// Pool is what the rules need to know of a pool, whatever runs it.
type Pool struct {
	object.Record
	// Cause is empty while the pool is settled.
	object.Cause
	// Changed stands in for a time that its status does not give.
	Changed Changes
	Cluster string
	Template
	// Strategy is the type of its strategy.
	Strategy string
	// GroupLabel is the node-group label.
	GroupLabel string
	// Provisioned is set if it was made from a NodeGroup.
	Provisioned *Provisioned
	// Marks is set if it has some of the labels or annotations of such a pool.
	Marks *Marks
	// CountedBySets is set if only its MachineSets can tell how many machines are up to date.
	CountedBySets bool
	// SpecReplicas is the count as it is written, which is nil if the field is absent.
	SpecReplicas *int64
	// Replicas has the pool's own bounds only.
	Replicas Replicas

	Deleting bool
	// ReconciliationPaused stops the controller; RolloutPaused only its rollouts.
	ReconciliationPaused bool
	RolloutPaused        bool
	Frozen               bool
	// LacksTemplate is the controller's word that it could make no new machine.
	LacksTemplate bool
	// Manual is set if its strategy leaves replacing outdated machines to a person.
	Manual    bool
	Preflight Preflight
	// Behind is set while the controller has not observed the latest spec.
	Behind bool
	// Available is the controller's own condition, or empty if it sets none.
	Available Tristate
	Failure   Failure

	// Booting is the controller's word that the missing machines are on their way.
	Booting bool
	// Transitional is set for a MachinePool in a phase other than Running.
	Transitional bool
	// Initialization is set for a MachinePool.
	Initialization *Initialization
	// ProviderIDs and Versions are those of a MachinePool's instances.
	ProviderIDs, Versions []string
	// OtherVersion is set while one of those runs another version than is wanted.
	OtherVersion bool
}

// Wants returns the class and the bootstrap template from which its next machine would be made.
func (p Pool) Wants() []object.Ref {
	template := p.Template
	// MCM takes any kind of class for this one.
	if p.Engine() == MCM {
		template.Class = object.LocalRef{Kind: "MachineClass", Name: p.Class.Name}
	}
	return template.Refs(p.Ref)
}

// Changes say when parts of a pool's spec were last written, as far as is known.
type Changes struct{ Template, Replicas time.Time }

// ChangesOf has no time for what is carried out already, so that the fact of a settled
// pool stays the same. The counts of a MachinePool do not tell of its template.
func (p Pool) ChangesOf(obj *unstructured.Unstructured) (changes Changes) {
	if p.Kind == MachinePool || p.rollingOut() == True {
		changes.Template = object.LastWritten(obj, "template")
	}
	if p.Behind || !p.Replicas.settled() {
		changes.Replicas = object.LastWritten(obj, "replicas")
	}
	return changes
}

// Explained is Cause, unless the pool is being deleted or was never reported on.
func (p Pool) Explained(metadata object.Metadata) object.Cause {
	switch {
	case p.Deleting:
		return metadata.Deletion(p.Message)
	case !p.Replicas.reported():
		return object.Cause{Message: p.Message, Since: metadata.Created()}
	default:
		return p.Cause
	}
}

// Preflight says what Cluster API's checks make of new machines. It is empty if they pass.
type Preflight string

// The states.
const (
	PreflightWaits   Preflight = "Waits"
	PreflightRefuses Preflight = "Refuses"
	// PreflightReason is Cluster API's reason for both.
	PreflightReason = "PreflightCheckFailed"
)

// Failure holds the signs of failure that a controller gives.
type Failure struct {
	// Condition is set if a condition reports a failure, with the first one's reason.
	Condition       bool
	ConditionReason string
	// Phase is set while the phase is Failed.
	Phase bool
	// Machines is set while some machine's last operation has failed.
	Machines bool
	// Reason is failureReason, which controllers never clear.
	Reason string
}

// Initialization says how far a MachinePool has come.
type Initialization struct {
	BootstrapDataSecretCreated bool `json:"bootstrapDataSecretCreated"`
	InfrastructureProvisioned  bool `json:"infrastructureProvisioned"`
}

// MachineSet is a MachineSet of either engine.
type MachineSet struct {
	object.Record
	// Owner names its MachineDeployment, if it has one.
	Owner string
	// PoolLabel names the pool that its labels select it for, whether or not that pool exists.
	PoolLabel string
	// Replicas counts its machines. It is 0 while the set is being deleted.
	Replicas int64
	Template Template
	// Restart is that of the PoolSpec from which an MCM set was made.
	Restart string
	Created time.Time
	Frozen  bool
	// Preflight and its Message are its owner's, whose new conditions do not repeat them.
	Preflight Preflight
	Message   string
	// Bare is set if it is a pool of its own.
	Bare *Pool
}

// Autoscaler is what a cluster autoscaler reports.
type Autoscaler struct {
	object.Record
	// Backoffs has the pools that it has given up growing, by its names for them.
	Backoffs map[string]object.Cause
}
