package mcm

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type machine struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		ProviderID     string `json:"providerID"`
		NodeConditions string `json:"nodeConditions"`
		// These are untyped, since no verdict rests on them.
		HealthTimeout   any `json:"healthTimeout"`
		CreationTimeout any `json:"creationTimeout"`
		DrainTimeout    any `json:"drainTimeout"`
		NoHealthTimeout any `json:"disableHealthTimeout"`
	} `json:"spec"`
	Status struct {
		// Conditions are a copy of its Node's.
		Conditions    object.Conditions `json:"conditions"`
		CurrentStatus struct {
			Phase          string `json:"phase"`
			LastUpdateTime any    `json:"lastUpdateTime"`
			PreservedUntil any    `json:"preserveExpiryTime"`
		} `json:"currentStatus"`
		LastOperation struct {
			Type        string `json:"type"`
			State       string `json:"state"`
			Description string `json:"description"`
			ErrorCode   string `json:"errorCode"`
		} `json:"lastOperation"`
	} `json:"status"`
}

// ReadMachine reads a Machine, and says what state it is in.
func ReadMachine(obj *unstructured.Unstructured) fleet.Machine {
	var m machine
	record := object.Read(obj, kinds.MCMMachine.Versions(), &m)
	phase := object.Clip(m.Status.CurrentStatus.Phase)
	read := fleet.Machine{
		Record:        record,
		Diagnosis:     m.diagnose(),
		Node:          m.Metadata.Labels.Node,
		ProviderID:    m.Spec.ProviderID,
		Owner:         m.Metadata.Owner(kinds.MCMMachineSet.Name),
		Created:       m.Metadata.Created(),
		PoolLabel:     m.Metadata.Labels.Pool,
		Phase:         phase,
		Terminating:   m.Metadata.Deleting() || phase == "Terminating",
		DeletionBegan: m.Metadata.DeletionBegan(),
		Repair: fleet.Repair{
			After: timeout(m.Spec.HealthTimeout, defaultHealth), Join: timeout(m.Spec.CreationTimeout, defaultCreation),
		},
	}
	if m.Spec.NoHealthTimeout == true {
		read.Repair.After = 0
	}
	if read.Draining = read.Terminating &&
		strings.Contains(m.Status.LastOperation.Description, "Initiate node drain"); read.Draining {
		read.DrainTimeout = max(timeout(m.Spec.DrainTimeout, defaultDrain), 1)
	}
	return read
}

// The defaults of MCM's flags, in seconds.
const defaultHealth, defaultCreation, defaultDrain = 10 * 60, 20 * 60, 2 * 60 * 60

// timeout is 0 for one that stands for never.
func timeout(written any, otherwise int64) int64 {
	text, _ := written.(string)
	switch seconds := deployment.Seconds(text); {
	case seconds == nil:
		return otherwise
	case *seconds >= forever:
		return 0
	default:
		return max(*seconds, 1)
	}
}

func (m machine) diagnose() fleet.Diagnosis {
	phase, last := m.Status.CurrentStatus.Phase, m.Status.LastOperation
	// Retries rewrite every time but that of its creation.
	fromCreation := object.Cause{Message: object.Message(last.Description), Since: m.Metadata.Created()}
	fromUpdate := object.Cause{Message: fromCreation.Message, Since: object.Time(m.Status.CurrentStatus.LastUpdateTime)}
	switch {
	case m.Metadata.Deleting() || phase == "Terminating":
		reason := "Terminating"
		if last.State == "Failed" && last.Type == "Delete" {
			reason = "DeletionFailing"
		}
		return fleet.Diagnose(fleet.MachineDeleting, reason, object.Cause{
			Message: fromUpdate.Message, Since: cmp.Or(m.Metadata.Deleted(), fromUpdate.Since),
		})
	case phase == "CrashLoopBackOff" || phase == "Failed" && last.Type == "Create":
		return fleet.Diagnose(fleet.MachineFailing, cmp.Or(last.ErrorCode, phase), fromCreation)
	case phase == "InPlaceUpdateFailed":
		return fleet.Diagnose(fleet.MachineFailing, phase, fromUpdate)
	case phase == "Unknown" || phase == "Failed":
		return m.diagnoseNode(fromUpdate)
	case phase == "Running" || phase == "Available":
		return fleet.Diagnosis{State: fleet.MachineReady}
	case strings.HasPrefix(phase, "InPlace"):
		return fleet.Diagnose(fleet.MachineBooting, phase, fromUpdate)
	default:
		return fleet.Diagnose(fleet.MachineBooting, cmp.Or(phase, "Creating"), fromCreation)
	}
}

// DefaultConditions are those of a Node, beside Ready, for which MCM replaces a machine that names none.
const DefaultConditions = "KernelDeadlock,ReadonlyFilesystem,DiskPressure,NetworkUnavailable"

// diagnoseNode prefers the Node's own words: the last operation's are a dump of all its conditions.
func (m machine) diagnoseNode(cause object.Cause) fleet.Diagnosis {
	reason := m.Status.CurrentStatus.Phase
	watched := strings.Split(cmp.Or(m.Spec.NodeConditions, DefaultConditions), ",")
	if ready := m.Status.Conditions.Get("Ready"); ready.Lacking() {
		reason, cause.Message = "NodeNotReady", cmp.Or(ready.Cause().Message, cause.Message)
	} else if bad, found := m.Status.Conditions.Find(func(c object.Condition) bool {
		return c.Status != "False" && slices.Contains(watched, c.Type)
	}); found {
		reason, cause.Message = bad.Type, cmp.Or(bad.Cause().Message, cause.Message)
	}
	if m.Status.CurrentStatus.PreservedUntil != nil && m.Status.CurrentStatus.Phase == "Failed" {
		reason = "Preserved"
	}
	return fleet.Diagnose(fleet.MachineUnhealthy, reason, cause)
}
