package capi

import (
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type v1beta1ClassSpec struct {
	class.ClusterWide    `json:",inline"`
	Infrastructure       v1beta1Template     `json:"infrastructure"`
	InfrastructureNaming class.Naming        `json:"infrastructureNamingStrategy"`
	ControlPlane         v1beta1ControlPlane `json:"controlPlane"`
	Workers              struct {
		MachineDeployments []v1beta1MachineDeploymentClass `json:"machineDeployments"`
		MachinePools       []v1beta1MachinePoolClass       `json:"machinePools"`
	} `json:"workers"`
	Variables []struct {
		Name               string `json:"name"`
		class.VariableType `json:",inline"`
		Metadata           class.Metadata `json:"metadata"`
	} `json:"variables"`
	Patches []struct {
		class.InlinePatch `json:",inline"`
		External          *struct {
			Generate          string            `json:"generateExtension"`
			Validate          string            `json:"validateExtension"`
			DiscoverVariables string            `json:"discoverVariablesExtension"`
			Settings          map[string]string `json:"settings"`
		} `json:"external"`
	} `json:"patches"`
}

func (old v1beta1ClassSpec) convert() class.Spec {
	spec := class.Spec{ClusterWide: old.ClusterWide, ControlPlane: old.ControlPlane.convert()}
	spec.Infrastructure.Template = old.Infrastructure.Ref.convert()
	spec.Infrastructure.Naming = old.InfrastructureNaming
	for _, md := range old.Workers.MachineDeployments {
		spec.Workers.MachineDeployments = append(spec.Workers.MachineDeployments, md.convert())
	}
	for _, mp := range old.Workers.MachinePools {
		spec.Workers.MachinePools = append(spec.Workers.MachinePools, mp.convert())
	}
	for _, variable := range old.Variables {
		spec.Variables = append(spec.Variables, class.VariableSpec(variable))
	}
	for _, patch := range old.Patches {
		spec.Patches = append(spec.Patches, class.PatchSpec{
			InlinePatch: patch.InlinePatch, External: (*class.External)(patch.External),
		})
	}
	return spec
}

type v1beta1Template struct {
	Ref *v1beta1Ref `json:"ref"`
}

// v1beta1Ref is a whole ObjectReference, most of which Cluster API ignores.
type v1beta1Ref struct {
	APIVersion      string `json:"apiVersion"`
	Kind            string `json:"kind"`
	Name            string `json:"name"`
	Namespace       string `json:"namespace"`
	UID             string `json:"uid"`
	ResourceVersion string `json:"resourceVersion"`
	FieldPath       string `json:"fieldPath"`
}

func (old *v1beta1Ref) convert() class.Template {
	if old == nil {
		return class.Template{}
	}
	return class.Template{
		Ref: &class.Ref{APIVersion: old.APIVersion, Kind: old.Kind, Name: old.Name, Namespace: old.Namespace},
	}
}

type v1beta1Machines struct {
	v1beta1Timeouts `json:",inline"`
	Naming          class.Naming  `json:"namingStrategy"`
	Taints          []class.Taint `json:"taints"`
}

type v1beta1ControlPlane struct {
	v1beta1Template       `json:",inline"`
	v1beta1Machines       `json:",inline"`
	Metadata              class.Metadata     `json:"metadata"`
	MachineInfrastructure *v1beta1Template   `json:"machineInfrastructure"`
	HealthCheck           v1beta1HealthCheck `json:"machineHealthCheck"`
	ReadinessGates        []class.Gate       `json:"readinessGates"`
}

func (old v1beta1ControlPlane) convert() class.ControlPlaneSpec {
	cp := class.ControlPlaneSpec{
		Template:       old.Ref.convert(),
		MachinesSpec:   class.MachinesSpec{Metadata: old.Metadata, Naming: old.Naming, Taints: old.Taints},
		Deletion:       old.v1beta1Timeouts.convert(),
		ReadinessGates: old.ReadinessGates,
	}
	if old.MachineInfrastructure != nil {
		template := old.MachineInfrastructure.Ref.convert()
		cp.MachineInfrastructure = &template
	}
	cp.HealthCheck.Checks, cp.HealthCheck.Remediation = old.HealthCheck.convert()
	return cp
}

type v1beta1Worker struct {
	v1beta1Machines `json:",inline"`
	Class           string        `json:"class"`
	MinReadySeconds *object.Count `json:"minReadySeconds"`
	Template        struct {
		Metadata       class.Metadata  `json:"metadata"`
		Bootstrap      v1beta1Template `json:"bootstrap"`
		Infrastructure v1beta1Template `json:"infrastructure"`
	} `json:"template"`
}

func (old v1beta1Worker) worker() class.WorkerSpec {
	return class.WorkerSpec{
		MachinesSpec:    class.MachinesSpec{Metadata: old.Template.Metadata, Naming: old.Naming, Taints: old.Taints},
		Class:           old.Class,
		Bootstrap:       old.Template.Bootstrap.Ref.convert(),
		Infrastructure:  old.Template.Infrastructure.Ref.convert(),
		MinReadySeconds: old.MinReadySeconds,
	}
}

type v1beta1MachinePoolClass struct {
	v1beta1Worker  `json:",inline"`
	FailureDomains []string `json:"failureDomains"`
}

func (old v1beta1MachinePoolClass) convert() class.MachinePoolSpec {
	return class.MachinePoolSpec{
		WorkerSpec: old.worker(), FailureDomains: old.FailureDomains, Deletion: old.v1beta1Timeouts.convert(),
	}
}

type v1beta1MachineDeploymentClass struct {
	v1beta1Worker  `json:",inline"`
	FailureDomain  string             `json:"failureDomain"`
	HealthCheck    v1beta1HealthCheck `json:"machineHealthCheck"`
	ReadinessGates []class.Gate       `json:"readinessGates"`
	Strategy       v1beta1Strategy    `json:"strategy"`
}

func (old v1beta1MachineDeploymentClass) convert() class.MachineDeploymentSpec {
	md := class.MachineDeploymentSpec{
		WorkerSpec: old.worker(), FailureDomain: old.FailureDomain, ReadinessGates: old.ReadinessGates,
	}
	md.Deletion.Timeouts, md.Deletion.Order = old.v1beta1Timeouts.convert(), old.Strategy.RollingUpdate.DeletePolicy
	md.Rollout.Strategy = class.Strategy{Type: old.Strategy.Type, RollingUpdate: old.Strategy.RollingUpdate.Pace}
	md.HealthCheck.Checks, md.HealthCheck.Remediation.Remediation = old.HealthCheck.convert()
	md.HealthCheck.Remediation.MaxInFlight = old.Strategy.Remediation.MaxInFlight
	return md
}

type v1beta1HealthCheck struct {
	NodeStartupTimeout  *object.Duration     `json:"nodeStartupTimeout"`
	NodeConditions      v1beta1Unhealthy     `json:"unhealthyConditions"`
	MachineConditions   v1beta1Unhealthy     `json:"unhealthyMachineConditions"`
	MaxUnhealthy        *object.IntOrPercent `json:"maxUnhealthy"`
	UnhealthyRange      string               `json:"unhealthyRange"`
	RemediationTemplate *v1beta1Ref          `json:"remediationTemplate"`
}

func (old v1beta1HealthCheck) convert() (class.Checks, class.Remediation) {
	remediation := class.Remediation{Template: old.RemediationTemplate.convert()}
	remediation.TriggerIf.MaxUnhealthy, remediation.TriggerIf.UnhealthyRange = old.MaxUnhealthy, old.UnhealthyRange
	return class.Checks{
		NodeStartupTimeout: seconds(old.NodeStartupTimeout),
		NodeConditions:     old.NodeConditions.convert(),
		MachineConditions:  old.MachineConditions.convert(),
	}, remediation
}

type v1beta1Unhealthy []struct {
	Type    string           `json:"type"`
	Status  string           `json:"status"`
	Timeout *object.Duration `json:"timeout"`
}

func (old v1beta1Unhealthy) convert() []class.UnhealthyCondition {
	var conditions []class.UnhealthyCondition
	for _, condition := range old {
		conditions = append(conditions, class.UnhealthyCondition{
			Type: condition.Type, Status: condition.Status, TimeoutSeconds: seconds(condition.Timeout),
		})
	}
	return conditions
}
