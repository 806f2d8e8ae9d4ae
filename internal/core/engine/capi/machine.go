package capi

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type decodedMachine struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		ClusterName       string     `json:"clusterName"`
		ProviderID        string     `json:"providerID"`
		Version           string     `json:"version"`
		InfrastructureRef writtenRef `json:"infrastructureRef"`
	} `json:"spec"`
	Status struct {
		reported            `json:",inline"`
		bothLists[reported] `json:",inline"`
		Phase               string      `json:"phase"`
		LastUpdated         any         `json:"lastUpdated"`
		NodeRef             object.Name `json:"nodeRef"`
	} `json:"status"`
}

type machine struct {
	decodedMachine
	newer, legacy reported
}

// ReadMachine reads a Machine, and says what state it is in.
func ReadMachine(obj *unstructured.Unstructured) fleet.Machine {
	var m machine
	read := fleet.Machine{Record: object.Read(obj, kinds.CAPIMachine.Versions(), &m.decodedMachine)}
	if m.newer, m.legacy = m.Status.reported, m.Status.Deprecated.V1beta1; isV1beta1(obj) {
		m.newer, m.legacy = m.Status.Preview, m.Status.reported
	}
	read.Node, read.ProviderID, read.Version = m.Status.NodeRef.Name, m.Spec.ProviderID, m.Spec.Version
	read.Cluster = m.Spec.ClusterName
	read.ControlPlane = m.Metadata.Labels.ControlPlane != nil
	read.Diagnosis = m.diagnose()
	read.NodeIsReady = read.Fault != "" && m.newer.Conditions.Get("NodeReady").Holds() &&
		m.condition("HealthCheckSucceeded").Status != "False"
	if read.Draining = read.State == fleet.MachineDeleting && m.draining(); read.Draining {
		seconds, _, _ := unstructured.NestedInt64(obj.Object, "spec", "deletion", "nodeDrainTimeoutSeconds")
		read.DrainTimeout = ptr.Deref(deployment.Seconds(object.Text(obj, "spec", "nodeDrainTimeout")), seconds)
	}
	read.PoolLabel = m.Metadata.Labels.Deployment
	read.Owner, read.Created = m.Metadata.Owner(fleet.BareMachineSet), m.Metadata.Created()

	// The label, because a MachineSet stands between. The labels of other owners may be hashed.
	read.Pool = object.Ref{
		Group: kinds.CAPI, Kind: fleet.MachineDeployment, Namespace: read.Namespace, Name: m.Metadata.Labels.Deployment,
	}
	for _, kind := range []string{fleet.MachinePool, fleet.BareMachineSet} {
		if read.Pool.Name == "" {
			read.Pool.Kind, read.Pool.Name = kind, m.Metadata.Owner(kind)
		}
	}
	return read
}

func (m machine) condition(name string) object.Condition {
	return either(m.newer.Conditions.Get(name), m.legacy.Conditions.Get(name))
}

// node is the condition that says most of its Node.
func (m machine) node() object.Condition {
	if ready := m.newer.Conditions.Get("NodeReady"); ready.Lacking() {
		return ready
	}
	return m.condition("NodeHealthy")
}

// good does not trust the legacy Ready alone, which is True with a dead Node or none.
func (m machine) good() bool {
	if ready := m.newer.Conditions.Get("Ready"); ready.Status != "" {
		return ready.Holds()
	}
	return m.hasNode() && !m.legacy.Conditions.Get("Ready").Lacking() &&
		!m.legacy.Conditions.Get("NodeHealthy").Lacking()
}

func (m machine) draining() bool {
	return m.newer.Conditions.Get("Deleting").Reason == "DrainingNode" ||
		len(m.newer.Conditions) == 0 && m.legacy.Conditions.Get("DrainingSucceeded").Status == "False"
}

func (m machine) hasNode() bool { return m.Status.NodeRef.Name != "" }

// neverUp also holds for a Node that has joined and waits for its network: Available
// has then been False since before the phase became Running. Timestamps are in
// whole seconds, so a kubelet that has gone silent is taken to have been up.
func (m machine) neverUp() bool {
	available, running := m.newer.Conditions.Get("Available"), object.Time(m.Status.LastUpdated)
	waits := available.Status == "False" && !running.IsZero() && !available.Since().After(running)
	return !m.hasNode() || waits && m.node().Reason != "NodeReadyUnknown" && m.node().Reason != "NodeDeleted"
}

func (m machine) providers() []object.Condition {
	return []object.Condition{
		m.newer.Conditions.Get("InfrastructureReady"), m.legacy.Conditions.Get("InfrastructureReady"),
		m.newer.Conditions.Get("BootstrapConfigReady"), m.legacy.Conditions.Get("BootstrapReady"),
	}
}

func (m machine) diagnose() fleet.Diagnosis {
	fault, isFaulty := firstThat(faulty, m.providers()...)
	check, updating, node := m.condition("HealthCheckSucceeded"), m.newer.Conditions.Get("Updating"), m.node()
	created, ready := m.Metadata.Created(), m.condition("Ready")
	diagnose := func(state fleet.MachineState, reason string, since time.Time, first ...string) fleet.Diagnosis {
		return fleet.Diagnose(state, reason, object.Cause{
			Message: object.Message(append(first, m.causes()...)...), Since: since,
		})
	}
	switch failure := m.legacy; {
	case m.Metadata.Deleting():
		return m.diagnoseDeletion()
	case m.Status.Phase == "Failed" || failure.FailureReason+failure.FailureMessage != "" && !m.good():
		return diagnose(fleet.MachineFailing, cmp.Or(failure.FailureReason, "Failed"),
			cmp.Or(ready.Since(), object.Time(m.Status.LastUpdated)), failure.FailureMessage)
	case m.good():
		return fleet.Diagnosis{State: fleet.MachineReady}
	case isFaulty:
		return diagnose(fleet.MachineFailing, reasonOf(fault, "ProvisioningFailed"), fault.Since(), fault.Text(),
			m.seeProvider(fault))
	case updating.Reason == "InPlaceUpdateFailed":
		return diagnose(fleet.MachineFailing, updating.Reason, updating.Since(), updating.Text())
	// A new cluster is not yet connected to either.
	case node.Reason == fleet.ConnectionDown && m.hasNode():
		return fleet.Diagnose(fleet.MachineUnknown, node.Reason, node.Cause())
	case check.Status == "False" && !m.hasNode():
		return diagnose(fleet.MachineFailing, reasonOf(check, "HealthCheckFailed"), created)
	case check.Status == "False" && node.Lacking():
		return diagnose(fleet.MachineUnhealthy, reasonOf(check, "HealthCheckFailed"), node.Since())
	case check.Status == "False":
		return diagnose(fleet.MachineUnhealthy, reasonOf(check, "HealthCheckFailed"), check.Since())
	case updating.Holds():
		return diagnose(fleet.MachineBooting, reasonOf(updating, "Updating"), updating.Since(), updating.Text())
	case m.neverUp():
		return m.diagnoseBoot()
	case node.Lacking():
		return diagnose(fleet.MachineUnhealthy, reasonOf(node, "NodeNotReady"), node.Since())
	default:
		return diagnose(fleet.MachineUnhealthy, reasonOf(ready, "NotReady"), ready.Since(), ready.Text())
	}
}

// causes gives each distinct one: the provider's, the Node's and the health check's.
func (m machine) causes() (messages []string) {
	conditions := []object.Condition{m.condition("InfrastructureReady")}
	if m.hasNode() {
		conditions = append(conditions, m.node())
	}
	check := m.condition("HealthCheckSucceeded")
	owner := m.condition("OwnerRemediated")
	external := m.condition("ExternallyRemediated")
	for _, c := range append(conditions, check, owner, external) {
		if c.Lacking() {
			messages = append(messages, c.Text())
		}
	}
	if check.Status == "False" && owner.Status+external.Status == "" {
		messages = append(messages, "nothing is replacing it")
	}
	return messages
}

// seeProvider names the object that has the real error, where only a step count was passed on.
func (m machine) seeProvider(fault object.Condition) string {
	ref := m.Spec.InfrastructureRef
	if fault.Type != "InfrastructureReady" || ref.Name == "" || words(fault) != "" {
		return ""
	}
	return "see " + ref.Kind + "/" + ref.Name
}

func (m machine) diagnoseBoot() fleet.Diagnosis {
	bootstrap := either(m.newer.Conditions.Get("BootstrapConfigReady"), m.legacy.Conditions.Get("BootstrapReady"))
	step, _ := firstThat(object.Condition.Lacking, bootstrap, m.condition("InfrastructureReady"), m.node(),
		m.condition("Ready"))
	// Cluster API's own reasons for this ordinary wait read like faults.
	reason := reasonOf(step, cmp.Or(m.Status.Phase, "Pending"))
	if reason == "InspectionFailed" || reason == fleet.ConnectionDown {
		reason = "WaitingForNode"
	}
	return fleet.Diagnose(fleet.MachineBooting, reason, object.Cause{
		Message: object.Message(step.Text()), Since: m.Metadata.Created(),
	})
}

func (m machine) diagnoseDeletion() fleet.Diagnosis {
	stage := m.newer.Conditions.Get("Deleting")
	if !stage.Holds() {
		stage, _ = m.legacy.Conditions.Find(func(c object.Condition) bool {
			return c.Status == "False" && strings.HasSuffix(c.Type, "Succeeded") && c.Type != "HealthCheckSucceeded"
		})
	}
	began := m.Metadata.Deleted()
	diagnosis := fleet.Diagnose(fleet.MachineDeleting, reasonOf(stage, "Deleting"), object.Cause{
		Message: object.Message(stage.Text()), Since: began,
	})
	// A check that fails later has only seen the VM shut down.
	if check := m.condition("HealthCheckSucceeded"); check.Status == "False" && !check.Since().After(began) {
		diagnosis.Reason = reasonOf(check, "HealthCheckFailed")
		diagnosis.Message = object.Message(append(m.causes(), stage.Text())...)
		if diagnosis.Fault = fleet.MachineFailing; m.hasNode() {
			diagnosis.Fault = fleet.MachineUnhealthy
		}
	}
	return diagnosis
}
