package fleet

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Details is what the values leave out, because it is volatile or bulky. Only
// `status NAME` shows it. A group or a class has only some of it.
type Details struct {
	Phase              string            `json:"phase,omitempty"`
	FailureMessage     string            `json:"failureMessage,omitempty"`
	Conditions         object.Conditions `json:"conditions,omitempty"`
	FailedMachines     []FailedMachine   `json:"failedMachines,omitempty"`
	KubernetesVersion  string            `json:"kubernetesVersion,omitempty"`
	Strategy           Strategy          `json:"strategy,omitzero"`
	Deletion           Deletion          `json:"deletion,omitzero"`
	HealthTimeout      *int64            `json:"healthTimeoutSeconds,omitempty"`
	CreationTimeout    *int64            `json:"creationTimeoutSeconds,omitempty"`
	MinReadySeconds    int64             `json:"minReadySeconds,omitempty"`
	FailureDomains     []string          `json:"failureDomains,omitempty"`
	InfrastructureFrom object.LocalRef   `json:"infrastructure,omitzero"`
	BootstrapFrom      object.LocalRef   `json:"bootstrap,omitzero"`
	Nodes              []string          `json:"nodes,omitempty"`
}

// FailedMachine is a machine whose last operation failed, as MCM and NodeGroups list it.
type FailedMachine struct {
	Name          string `json:"name"`
	LastOperation struct {
		Type        string `json:"type"`
		Description string `json:"description"`
	} `json:"lastOperation"`
}

// Strategy is how a pool replaces its machines.
type Strategy struct {
	Type           string              `json:"type,omitempty"`
	MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// NewStrategy converts a strategy as it was decoded.
func NewStrategy(strategyType string, pace object.Pace) Strategy {
	return Strategy{Type: strategyType, MaxSurge: pace.MaxSurge.Value(), MaxUnavailable: pace.MaxUnavailable.Value()}
}

// Deletion is how machines are taken away. An absent timeout and a zero one mean
// different things.
type Deletion struct {
	Order                          string `json:"order,omitempty"`
	NodeDrainTimeoutSeconds        *int64 `json:"nodeDrainTimeoutSeconds,omitempty"`
	NodeVolumeDetachTimeoutSeconds *int64 `json:"nodeVolumeDetachTimeoutSeconds,omitempty"`
	NodeDeletionTimeoutSeconds     *int64 `json:"nodeDeletionTimeoutSeconds,omitempty"`
}

// Domains is a MachinePool's failure domains, or a MachineDeployment's one as a list.
func Domains(one string, many []string) []string {
	if one != "" {
		return []string{one}
	}
	return many
}
