package nodegroup

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Status is what the operator writes on a NodeGroup, under Deckhouse's names. A group that it does not
// provision gets only the first two fields.
type Status struct {
	Health fleet.Health `json:"health"`
	Reason string       `json:"reason"`

	// ManagedBy marks the rest as ours.
	ManagedBy          string       `json:"managedBy"`
	ObservedGeneration int64        `json:"observedGeneration"`
	Engine             fleet.Engine `json:"engine"`
	KubernetesVersion  string       `json:"kubernetesVersion"`
	Error              string       `json:"error"`
	Warnings           []string     `json:"warnings"`

	Nodes     *int64 `json:"nodes"`
	Ready     *int64 `json:"ready"`
	UpToDate  *int64 `json:"upToDate"`
	Instances *int64 `json:"instances"`
	Desired   *int64 `json:"desired"`
	Min       *int64 `json:"min"`
	Max       *int64 `json:"max"`

	Rollout    *fleet.RolloutStatus `json:"rollout"`
	Failures   []MachineFailure     `json:"lastMachineFailures"`
	Summary    *Summary             `json:"conditionSummary"`
	Conditions []metav1.Condition   `json:"conditions"`
}

// MachineFailure is a machine at fault.
type MachineFailure struct {
	Name          string `json:"name"`
	Pool          string `json:"ownerRef"`
	LastOperation struct {
		Description string `json:"description"`
	} `json:"lastOperation"`
}

// Summary says whether there is an error. It is not the Ready condition.
type Summary struct {
	Ready   fleet.Tristate `json:"ready"`
	Message string         `json:"statusMessage"`
}

// readStatus leaves out the fields of someone else's status.
func readStatus(obj *unstructured.Unstructured) (status Status) {
	fields, _ := obj.Object["status"].(map[string]any)
	// A field that does not fit stays empty, and so is written again.
	if _ = object.Decode(fields, &status); status.ManagedBy != module.Name {
		return Status{Health: status.Health, Reason: status.Reason}
	}
	return status
}

// deckhouseStatus is what a group's health takes from a status that someone else wrote.
type deckhouseStatus struct {
	Engine   fleet.Engine  `json:"engine"`
	Error    string        `json:"error"`
	Nodes    *object.Count `json:"nodes"`
	Ready    *object.Count `json:"ready"`
	UpToDate *object.Count `json:"upToDate"`
}

func (s deckhouseStatus) addTo(group *fleet.Group) {
	group.Engine, group.Misconfigured = s.Engine, s.Error != ""
	if total := cmp.Or(s.Nodes, s.Ready); total != nil && !group.Ephemeral() {
		group.Nodes = &fleet.NodeCounts{
			Total: *total.Int(), Ready: ptr.Deref(s.Ready.Int(), 0), UpToDate: s.UpToDate.Int(),
		}
	}
}
