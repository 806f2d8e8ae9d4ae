package status

import (
	"strings"

	"github.com/nodemanager/node-manager/internal/core/class"
)

func (p *page) class(c class.Class) {
	p.field("Infrastructure", classTemplate(c.Infrastructure))
	p.field("Naming", c.InfrastructureNaming)
	p.field("Availability gates", gates(c.AvailabilityGates))
	if cp := c.ControlPlane; cp != nil {
		p.row()
		p.row("Control plane")
		p.field("  Template", classTemplate(cp.Template))
		p.field("  Machines", classTemplate(cp.MachineInfrastructure))
		p.machines(cp.Machines)
	}
	for _, worker := range c.Workers {
		p.row()
		p.row(plainf("%s class %s", worker.Kind, worker.Class))
		p.field("  Bootstrap", classTemplate(worker.Bootstrap))
		p.field("  Infrastructure", classTemplate(worker.Infrastructure))
		p.machines(worker.Machines)
	}
	if len(c.Variables) > 0 {
		p.row()
		p.row("VARIABLE", "TYPE", "REQUIRED", "CONFLICT")
	}
	for _, variable := range c.Variables {
		p.row(plain(variable.Name), orDash(variable.Type), plainf("%t", variable.Required),
			plainf("%t", variable.Conflict))
	}
	if len(c.Patches) > 0 {
		p.row()
		p.row("PATCH", "CONDITIONAL", "EXTERNAL")
	}
	for _, patch := range c.Patches {
		p.row(plain(patch.Name), plainf("%t", patch.Conditional), plainf("%t", patch.External))
	}
}

func (p *page) machines(m class.Machines) {
	var check phrases
	check.add("startup timeout", timeout(m.HealthCheck.NodeStartupTimeoutSeconds))
	for _, c := range m.HealthCheck.NodeConditions {
		check.add("node", c.Type+"="+c.Status+" for "+timeout(c.TimeoutSeconds.Int()))
	}
	for _, c := range m.HealthCheck.MachineConditions {
		check.add("machine", c.Type+"="+c.Status+" for "+timeout(c.TimeoutSeconds.Int()))
	}
	check.add("max unhealthy", optional(m.HealthCheck.MaxUnhealthy))
	check.add("unhealthy range", m.HealthCheck.UnhealthyRange)
	check.add("max in flight", optional(m.HealthCheck.MaxInFlight))
	p.field("  Health check", check.String())
	p.field("  Remediation", classTemplate(m.HealthCheck.RemediationTemplate))
	p.field("  Deletion", deletion(m.Deletion))
	p.field("  Naming", m.Naming)
	p.field("  Readiness gates", gates(m.ReadinessGates))
	p.field("  Failure domains", strings.Join(m.FailureDomains, ", "))
	p.field("  Min ready", timeout(m.MinReadySeconds))
}

func classTemplate(ref *class.Ref) string {
	if ref == nil {
		return ""
	}
	return ref.Kind + "/" + ref.Name + " (" + ref.APIVersion + ")"
}

func gates(all []class.Gate) string {
	var parts phrases
	for _, gate := range all {
		parts.add(gate.ConditionType, "("+gate.Polarity+")")
	}
	return parts.String()
}
