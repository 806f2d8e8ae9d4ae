package capi

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// described has the fields of both versions. They collide only in
// status.conditions, which is the legacy list in v1beta1 and the new one after.
type described struct {
	Spec struct {
		MinReadySeconds int64           `json:"minReadySeconds"`
		FailureDomains  []string        `json:"failureDomains"`
		Strategy        v1beta1Strategy `json:"strategy"`
		Rollout         struct {
			Strategy class.Strategy `json:"strategy"`
		} `json:"rollout"`
		Deletion struct {
			Order string `json:"order"`
		} `json:"deletion"`
		Template struct {
			Spec describedMachine `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		messages   `json:",inline"`
		Phase      string   `json:"phase"`
		Preview    messages `json:"v1beta2"`
		Deprecated struct {
			V1beta1 messages `json:"v1beta1"`
		} `json:"deprecated"`
		NodeRefs []object.Name `json:"nodeRefs"`
	} `json:"status"`
}

type describedMachine struct {
	v1beta1Timeouts   `json:",inline"`
	Deletion          class.Timeouts `json:"deletion"`
	Version           string         `json:"version"`
	FailureDomain     string         `json:"failureDomain"`
	MinReadySeconds   int64          `json:"minReadySeconds"`
	InfrastructureRef writtenRef     `json:"infrastructureRef"`
	Bootstrap         struct {
		ConfigRef      writtenRef `json:"configRef"`
		DataSecretName string     `json:"dataSecretName"`
	} `json:"bootstrap"`
}

type messages struct {
	Conditions     object.Conditions `json:"conditions"`
	FailureMessage string            `json:"failureMessage"`
}

// Details reads what the values leave out of a pool or a class.
func Details(obj *unstructured.Unstructured) (fleet.Details, error) {
	var read described
	err := object.Decode(obj.Object, &read)
	spec, machine, status := read.Spec, read.Spec.Template.Spec, read.Status
	template := readTemplate(obj)
	details := fleet.Details{
		Phase:              status.Phase,
		KubernetesVersion:  machine.Version,
		FailureDomains:     fleet.Domains(machine.FailureDomain, spec.FailureDomains),
		InfrastructureFrom: template.Class,
		BootstrapFrom:      template.Bootstrap.Source(),
	}
	for _, node := range status.NodeRefs {
		details.Nodes = append(details.Nodes, node.Name)
	}

	newer, legacy := status.messages, status.Deprecated.V1beta1
	if isV1beta1(obj) {
		newer, legacy = status.Preview, status.messages
		details.MinReadySeconds = spec.MinReadySeconds
		details.Strategy = fleet.NewStrategy(spec.Strategy.Type, spec.Strategy.RollingUpdate.Pace)
		details.Deletion = machine.convert().Deletion(spec.Strategy.RollingUpdate.DeletePolicy)
	} else {
		details.MinReadySeconds = machine.MinReadySeconds
		details.Strategy = fleet.NewStrategy(spec.Rollout.Strategy.Type, spec.Rollout.Strategy.RollingUpdate)
		details.Deletion = machine.Deletion.Deletion(spec.Deletion.Order)
	}
	details.FailureMessage, details.Conditions = legacy.FailureMessage, newer.Conditions
	for _, condition := range legacy.Conditions {
		condition.Legacy = true
		details.Conditions = append(details.Conditions, condition)
	}
	return details, err
}
