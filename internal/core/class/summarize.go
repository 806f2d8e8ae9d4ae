package class

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/fleet"
)

// Summarize cuts a class down to its values. Lists whose order means nothing are
// sorted; patches keep theirs.
func (d Definition) Summarize() Summary {
	spec, roles := d.Spec, d.Spec.Roles()
	class := Class{
		Verdict: d.verdict(),
		Conditions: Conditions{
			VariablesReady:      cmp.Or(fleet.FirstReported(d.Status.VariablesReady), fleet.Undecided),
			RefVersionsUpToDate: cmp.Or(fleet.FirstReported(d.Status.RefVersionsUpToDate), fleet.Undecided),
			Paused:              fleet.TristateOf(d.Status.Paused),
		},
		Infrastructure:       spec.Infrastructure.Ref,
		InfrastructureNaming: spec.Infrastructure.Naming.Template,
		ControlPlane:         &ControlPlaneValues{Template: spec.ControlPlane.Ref, Machines: roles[0].machines()},
		Workers:              []Worker{},
		AvailabilityGates:    append([]Gate{}, gates(spec.AvailabilityGates)...),
		Variables:            d.variables(),
		Patches:              []Patch{},
	}
	if machines := spec.ControlPlane.MachineInfrastructure; machines != nil {
		class.ControlPlane.MachineInfrastructure = machines.Ref
	}
	for _, role := range roles[1:] {
		class.Workers = append(class.Workers, Worker{
			Kind: role.Kind, Class: role.Class, Bootstrap: role.Bootstrap.Ref, Infrastructure: role.Infrastructure.Ref,
			Machines: role.machines(),
		})
	}
	slices.SortStableFunc(class.Workers, func(a, b Worker) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Class, b.Class))
	})
	for _, patch := range spec.Patches {
		class.Patches = append(class.Patches, Patch{
			Name: patch.Name, Conditional: patch.EnabledIf != "", External: patch.External != nil,
		})
	}
	return Summary{Record: d.Record, values: class}
}

func (d Definition) verdict() fleet.Verdict {
	if verdict, decided := fleet.Lifecycle(d.Record, d.Status.Deleting, d.Status.Paused); decided {
		return verdict
	}
	switch status := d.Status; {
	case fleet.FirstReported(status.VariablesReady) == fleet.False:
		return fleet.Verdict{Health: fleet.Failed, Reason: "VariablesNotReady", Rule: "VariablesReady is False"}
	case fleet.FirstReported(status.RefVersionsUpToDate) == fleet.Undecided:
		return fleet.Verdict{
			Health: fleet.Degraded, Reason: TemplatesUnresolved, Rule: "the controller cannot resolve one of its " +
				"templates: it does not exist, or its kind is not installed",
		}
	case !status.Observed:
		return fleet.NotReconciled
	case status.Behind:
		return fleet.NotObserved
	default:
		return fleet.Verdict{
			Health: fleet.Healthy, Reason: "Ready",
			Rule: "the controller has observed the latest spec, and reports no fault",
		}
	}
}

func (r Role) machines() Machines {
	return Machines{
		HealthCheck: HealthCheck{
			NodeStartupTimeoutSeconds: r.Checks.NodeStartupTimeout.Int(),
			NodeConditions:            sortedConditions(r.Checks.NodeConditions),
			MachineConditions:         sortedConditions(r.Checks.MachineConditions),
			MaxUnhealthy:              r.Remediation.TriggerIf.MaxUnhealthy.Value(),
			UnhealthyRange:            r.Remediation.TriggerIf.UnhealthyRange,
			RemediationTemplate:       r.Remediation.Ref,
			MaxInFlight:               r.MaxInFlight.Value(),
		},
		Deletion:        r.Timeouts.Deletion(r.DeletionOrder),
		Naming:          r.Naming.Template,
		ReadinessGates:  gates(r.ReadinessGates),
		FailureDomains:  slices.Sorted(slices.Values(r.FailureDomains)),
		MinReadySeconds: r.MinReadySeconds.Int(),
	}
}

func sortedConditions(conditions []UnhealthyCondition) []UnhealthyCondition {
	return slices.SortedStableFunc(slices.Values(conditions), func(a, b UnhealthyCondition) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Status, b.Status))
	})
}

func gates(declared []Gate) []Gate {
	sorted := slices.SortedStableFunc(slices.Values(declared), func(a, b Gate) int {
		return cmp.Compare(a.ConditionType, b.ConditionType)
	})
	for i := range sorted {
		sorted[i].Polarity = cmp.Or(sorted[i].Polarity, "Positive")
	}
	return sorted
}

// VariableTypes returns each variable's definition: the spec's, else the first
// discovered one. An inline one that only the status still has is out of date.
func (d Definition) VariableTypes() map[string]VariableType {
	types := map[string]VariableType{}
	for _, variable := range d.Status.Variables {
		for _, definition := range slices.Backward(variable.Definitions) {
			if definition.From != "inline" {
				types[variable.Name] = definition.VariableType
			}
		}
	}
	for _, variable := range d.Spec.Variables {
		types[variable.Name] = variable.VariableType
	}
	return types
}

func (d Definition) variables() []Variable {
	conflicts := map[string]bool{}
	for _, variable := range d.Status.Variables {
		conflicts[variable.Name] = variable.Conflict
	}
	types := d.VariableTypes()
	variables := []Variable{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		variables = append(variables, Variable{
			Name: name, Type: types[name].Schema.OpenAPIV3Schema.Type, Required: types[name].Required,
			Conflict: conflicts[name],
		})
	}
	return variables
}
