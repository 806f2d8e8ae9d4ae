package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Description is one item in full.
type Description struct {
	Item
	// Rule is the health rule that decided.
	Rule     string        `json:"rule"`
	Problems []string      `json:"problems,omitempty"`
	Details  fleet.Details `json:"details"`
	// Pools are a group's or a cluster's.
	Pools []fleet.PoolStatus `json:"pools,omitempty"`

	view View
}

// Describe adds to an item what the values leave out.
func (v View) Describe(item Item) Description {
	d := Description{Item: item, Rule: item.Verdict.Rule, view: v}
	for _, note := range v.Notes {
		if note.Object == item.Ref {
			d.Problems = append(d.Problems, note.Message)
		}
	}
	for _, obj := range v.state.Of(item.Ref.GroupKind()) {
		if object.RefOf(obj) != item.Ref {
			continue
		}
		var err error
		d.Details, err = engine.Details(obj)
		if err != nil && !slices.ContainsFunc(d.Problems,
			func(problem string) bool { return strings.HasSuffix(problem, err.Error()) }) {
			d.Problems = append(d.Problems, "not shown: "+err.Error())
		}
	}
	d.Problems = append(d.Problems, v.missingTemplates[item.Ref]...)
	for _, pool := range v.Pools {
		if item.Group != nil && pool.NodeGroup == item.Ref.Name ||
			item.Cluster != nil && pool.Cluster == item.Ref.Name && pool.Namespace == item.Ref.Namespace {
			d.Pools = append(d.Pools, pool)
		}
	}
	return d
}

// Text reads like kubectl describe.
func (d Description) Text(style Style) string {
	p := newPage(style)
	p.outage(d.view)
	if m := d.Member; m != nil {
		p.field(m.ref.Kind, m.Line(age(m.Since)))
		p.row()
	}
	p.field("Name", d.Ref.Name)
	p.field("Namespace", d.Ref.Namespace)
	p.field("Kind", d.Ref.GroupKind().String())
	p.row("Health:", p.coloured(d.Verdict.Health)+" "+plainf("(%s)", d.Verdict.Reason))
	p.field("Because", d.Rule)
	p.field("Message", d.Evidence.Message)
	if d.Group != nil && d.Group.FromPool {
		p.field("Cause", d.Group.Why)
	}
	if since := d.Evidence.Since; !since.IsZero() {
		p.field("Since", since.Format(time.RFC3339)+" ("+age(since)+")")
	}
	for _, problem := range d.Problems {
		p.field("Problem", problem)
	}
	switch {
	case d.Pool != nil:
		p.pool(*d.Pool)
	case d.Cluster != nil:
		p.field("Class", d.Cluster.Class)
		p.field("Kubernetes", d.Cluster.Version)
		counts := d.Cluster.ControlPlane
		p.replicas("Control plane", fleet.Replicas{
			Desired: counts.Desired, Ready: counts.Ready, UpToDate: counts.UpToDate,
		})
	case d.Group != nil:
		p.field("Node type", string(d.Group.NodeType))
		p.replicas("Replicas", d.Group.Replicas)
		if rollout := d.Group.Rollout; rollout != nil && rollout.Phase != fleet.PhaseDone {
			p.field("Rollout", fmt.Sprintf("revision %s is %s; see node-manager rollout status %s",
				rollout.Revision, rollout.Phase, d.Ref.Name))
		}
		for _, gap := range d.Group.Gaps {
			p.field("Warning", gap)
		}
	}
	p.details(d.Details)
	if d.Class != nil {
		p.class(*d.Class)
	}
	p.machineTable(d.Evidence.Machines)
	p.reported(d.Details)
	if len(d.Pools) > 0 {
		p.row()
		p.fleetHeading()
		for _, pool := range d.Pools {
			p.poolRow(plain(pool.Name), indent, pool)
		}
	}
	for _, sentence := range d.view.caveats() {
		p.row(plain(sentence))
	}
	return p.String()
}

// field leaves out what is empty.
func (p *page) field(label, value string) {
	if value != "" {
		p.row(cell(label+":"), plain(value))
	}
}

// phrases gathers the parts of one field.
type phrases []string

func (p *phrases) add(label, value string) {
	if value != "" {
		*p = append(*p, strings.TrimSpace(label+" "+value))
	}
}

func (p phrases) String() string { return strings.Join(p, ", ") }

func optional[T any](value *T) string {
	if value == nil {
		return ""
	}
	if stringer, ok := any(value).(fmt.Stringer); ok {
		return stringer.String()
	}
	return fmt.Sprint(*value)
}

func timeout(seconds *int64) string {
	if seconds == nil {
		return ""
	}
	return (time.Duration(*seconds) * time.Second).String()
}

func (p *page) pool(pool fleet.PoolStatus) {
	p.field("Cluster", pool.Cluster)
	p.field("NodeGroup", pool.NodeGroup)
	if pool.Orphaned {
		p.field("Warning", orphaned)
	}
	p.replicas("Replicas", pool.Replicas)
	var conditions phrases
	for _, condition := range pool.Conditions.List() {
		conditions.add("", condition.Type+"="+condition.Status)
	}
	p.field("Conditions", conditions.String())
	if done := pool.Initialization; done != nil {
		p.field("Initialization", fmt.Sprintf("bootstrap data created: %t, infrastructure provisioned: %t",
			done.BootstrapDataSecretCreated, done.InfrastructureProvisioned))
	}
	p.field("Failure reason", pool.FailureReason)
}

func (p *page) replicas(label string, r fleet.Replicas) {
	var counts phrases
	counts.add("desired", optional(r.Desired))
	counts.add("current", optional(r.Current))
	counts.add("ready", optional(r.Ready))
	counts.add("available", optional(r.Available))
	counts.add("up to date", optional(r.UpToDate))
	counts.add("min", optional(r.Min))
	counts.add("max", optional(r.Max))
	p.field(label, counts.String())
}

func (p *page) details(d fleet.Details) {
	p.field("Failure message", d.FailureMessage)
	p.field("Phase", d.Phase)
	p.field("Kubernetes", d.KubernetesVersion)
	var strategy, timeouts phrases
	strategy.add("", d.Strategy.Type)
	strategy.add("max surge", optional(d.Strategy.MaxSurge))
	strategy.add("max unavailable", optional(d.Strategy.MaxUnavailable))
	p.field("Strategy", strategy.String())
	p.field("Deletion", deletion(d.Deletion))
	timeouts.add("creation", timeout(d.CreationTimeout))
	timeouts.add("health", timeout(d.HealthTimeout))
	p.field("Timeouts", timeouts.String())
	if d.MinReadySeconds > 0 {
		p.field("Min ready", timeout(&d.MinReadySeconds))
	}
	p.field("Failure domains", strings.Join(d.FailureDomains, ", "))
	p.field("Infrastructure", templateRef(d.InfrastructureFrom))
	p.field("Bootstrap", templateRef(d.BootstrapFrom))
	p.field("Nodes", strings.Join(d.Nodes, ", "))
}

func deletion(d fleet.Deletion) string {
	var parts phrases
	parts.add("order", d.Order)
	parts.add("drain timeout", timeout(d.NodeDrainTimeoutSeconds))
	parts.add("volume detach timeout", timeout(d.NodeVolumeDetachTimeoutSeconds))
	parts.add("node deletion timeout", timeout(d.NodeDeletionTimeoutSeconds))
	return parts.String()
}

func templateRef(ref object.LocalRef) string {
	if ref.Name == "" {
		return ""
	}
	return strings.TrimSuffix(ref.Kind+"."+ref.APIGroup, ".") + "/" + ref.Name
}

// reported shows the controller's own words.
func (p *page) reported(d fleet.Details) {
	if len(d.Conditions) > 0 {
		p.row()
		p.row("CONTROLLER'S CONDITION", "STATUS", "REASON", "MESSAGE")
	}
	for _, c := range d.Conditions {
		if c.Legacy {
			c.Type += " (legacy)"
		}
		p.row(plain(c.Type), plain(c.Status+" "+c.Severity), plain(cmp.Or(c.Reason, "-")), plain(c.Text()))
	}
	if len(d.FailedMachines) > 0 {
		p.row()
		p.row("FAILED MACHINE", "OPERATION", "MESSAGE")
	}
	for _, machine := range d.FailedMachines {
		p.row(plain(machine.Name), plain(machine.LastOperation.Type), plain(machine.LastOperation.Description))
	}
}
