package fleet

import (
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// RepairAnnotation has a pool's Repair, as JSON.
const RepairAnnotation = module.Name + "/repair"

// Repair says when an engine replaces a dead machine. The times are in seconds, and one of 0 means never.
type Repair struct {
	Off bool `json:"off,omitempty"`
	// After is for a Node that is not Ready, and Join for one that has yet to join.
	After int64 `json:"after,omitempty"`
	Join  int64 `json:"joinTimeout,omitempty"`
}

// On reports whether it has any machine replaced.
func (r Repair) On() bool { return r.After > 0 || r.Join > 0 }

func (r Repair) String() string {
	switch {
	case r.On():
		return fmt.Sprintf("after %s with joinTimeout %s", time.Duration(r.After)*time.Second,
			time.Duration(r.Join)*time.Second)
	case r.Off:
		return "disabled"
	default:
		return ""
	}
}

// Annotation is the value of RepairAnnotation.
func (r Repair) Annotation() string {
	// It has only numbers and a flag, so it can be encoded.
	encoded, _ := json.Marshal(r)
	return string(encoded)
}

// ReadRepair returns the zero one for an annotation that is absent or damaged.
func ReadRepair(annotation string) (repair Repair) {
	if annotation == "" || json.Unmarshal([]byte(annotation), &repair) != nil {
		return Repair{}
	}
	return repair
}

// HealthCheck is one of Cluster API's MachineHealthChecks.
type HealthCheck struct {
	object.Record
	UID, Cluster string
	Selector     metav1.LabelSelector
	// Targets are the Machines that it last found, in order.
	Targets []string
	Repair
	// Limit is how many of them may be unhealthy before it stops. Stopped is set while more are.
	Limit           string
	Stopped, Paused bool
	// Pool names the one that we have made it for.
	Pool string
}

// Selects reports whether it would find a Machine with those labels.
func (c HealthCheck) Selects(machine map[string]string) bool {
	selector, err := metav1.LabelSelectorAsSelector(&c.Selector)
	return err == nil && selector.Matches(labels.Set(machine))
}

// Outlook is whether a dead machine will be replaced. It is empty where that is not known.
type Outlook string

// The outlooks.
const (
	RepairDue      Outlook = "due"
	RepairUnderway Outlook = "underway"
	RepairNone     Outlook = "none"
)

// Next is what is to become of a machine that is dead, or is being drained.
type Next struct {
	Outlook Outlook `json:"-"`
	// Text is a clause about the machine, such as "nothing will replace it".
	Text string `json:"next,omitempty"`
}

func never(format string, args ...any) Next {
	return Next{RepairNone, "nothing will replace it, since " + fmt.Sprintf(format, args...)}
}

// next goes by the machine's own times for MCM, and by the health checks for Cluster API.
func (f Family) next(machine Machine, outdated bool) Next {
	switch {
	case machine.State == MachineDeleting:
		return machine.whileDeleting()
	case machine.Fault == "" || machine.Pool.Kind == MachinePool:
		return Next{}
	case machine.Engine() == MCM && machine.Reason == "Preserved":
		return never("MCM preserves it")
	case machine.Engine() == MCM && machine.Owner == "":
		return never("no MachineSet owns it")
	case machine.Engine() == MCM:
		return machine.dueBy(machine.Repair, "its health timeout is off")
	case outdated:
		return Next{RepairDue, "its pool's rollout deletes it"}
	}
	next := Next{}
	if f.checksKnown {
		next = never("no MachineHealthCheck selects it")
	}
	for _, check := range f.checks[namespacedName{machine.Namespace, machine.Name}] {
		switch {
		case next.Outlook == RepairDue:
		case check.Paused:
			next = never("MachineHealthCheck %s is paused", check.Name)
		case check.Stopped:
			next = never("too many machines are unhealthy at once for MachineHealthCheck %s", check.Name)
		default:
			next = machine.dueBy(check.Repair, "MachineHealthCheck "+check.Name+" does not look for that")
		}
	}
	return next
}

func (m Machine) dueBy(repair Repair, otherwise string) Next {
	from, seconds := m.Since, repair.After
	if m.Fault == MachineFailing && (m.Node == "" || m.Engine() == MCM) {
		from, seconds = m.Created, repair.Join
	}
	switch {
	case seconds == 0:
		return never("%s", otherwise)
	// A Node that is Ready passes Cluster API's check, whatever else ails it.
	case m.NodeIsReady:
		return never("its Node is still Ready")
	case from.IsZero():
		return Next{Outlook: RepairDue}
	default:
		return Next{RepairDue, "it is due to be replaced at " + clock(from, seconds)}
	}
}

func clock(from time.Time, seconds int64) string {
	return from.Add(time.Duration(seconds) * time.Second).UTC().Format(time.RFC3339)
}

func (m Machine) whileDeleting() (next Next) {
	if m.Fault != "" {
		next.Outlook = RepairUnderway
	}
	if !m.Draining || m.Since.IsZero() {
		return next
	}
	next.Text = "its drain has no deadline"
	if m.DrainTimeout > 0 {
		next.Text = "its drain ends at " + clock(m.Since, m.DrainTimeout)
	}
	// MCM reads neither a new timeout nor a label until the drain in progress has ended.
	if m.Engine() == MCM {
		next.Text += fmt.Sprintf("; to end it now without eviction, run in its Node's cluster: "+
			"kubectl delete pods -A --field-selector spec.nodeName=%s", shellWord(m.Node))
	} else {
		next.Text += fmt.Sprintf("; to end it now without eviction, run: kubectl -n %s annotate machines.%s %s "+
			"machine.%[2]s/exclude-node-draining=", shellWord(m.Namespace), m.Group, shellWord(m.Name))
	}
	return next
}

// shellWord keeps a name in a file from adding anything to a command that someone may paste.
func shellWord(name string) string {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "NAME"
	}
	return name
}
