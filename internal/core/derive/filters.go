package derive

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

// The filters that several hooks share. Each leaves out of a fact what its output does not show, so that a
// change to only that wakes no handler.

// ForValues leaves out every message and time.
func ForValues(fact facts.Fact) facts.Fact {
	return reduce(fact, dropMessageAndTime, dropMessageAndTime)
}

// ForMetrics leaves out every message.
func ForMetrics(fact facts.Fact) facts.Fact { return reduce(fact, dropMessage, dropMessage) }

// ForConfigMap keeps them for the machines at fault.
func ForConfigMap(fact facts.Fact) facts.Fact {
	return reduce(fact, dropMessageAndTime, func(*object.Cause) {})
}

// ForGroups also keeps them for a machine that is being deleted, since a group's status says what holds that up.
func ForGroups(fact facts.Fact) facts.Fact {
	if machine, is := fact.(fleet.Machine); is && machine.State == fleet.MachineDeleting {
		return machine
	}
	return ForConfigMap(fact)
}

func dropMessage(cause *object.Cause) { cause.Message = "" }

func dropMessageAndTime(cause *object.Cause) { cause.Message, cause.Since = "", time.Time{} }

// hasNoCause holds for most facts of a large fleet. The snapshots then share the fact, and need no copy of it.
func hasNoCause(fact facts.Fact) bool {
	switch fact := fact.(type) {
	case fleet.Pool:
		return fact.Cause == object.Cause{} && fact.Changed == fleet.Changes{}
	case fleet.Machine:
		return fact.Cause == object.Cause{}
	case fleet.Node:
		return fact.Cause == object.Cause{}
	default:
		return false
	}
}

func reduce(fact facts.Fact, cut, cutFault func(*object.Cause)) facts.Fact {
	if hasNoCause(fact) {
		return fact
	}
	cutDiagnosis := func(diagnosis *fleet.Diagnosis) {
		if diagnosis.Fault != "" {
			cutFault(&diagnosis.Cause)
		} else {
			cut(&diagnosis.Cause)
		}
	}
	switch fact := fact.(type) {
	case nodegroup.Group:
		fact.Status = provision.Refusal(fact)
		return fact
	case fleet.Pool:
		cut(&fact.Cause)
		changed := object.Cause{Since: cmp.Or(fact.Changed.Template, fact.Changed.Replicas)}
		if cut(&changed); changed.Since.IsZero() {
			fact.Changed = fleet.Changes{}
		}
		return fact
	case fleet.MachineSet:
		if fact.Message = ""; fact.Bare != nil {
			fact.Bare = ptr.To(reduce(*fact.Bare, cut, cutFault).(fleet.Pool))
		}
		return fact
	case fleet.Cluster:
		cut(&fact.Own.Cause)
		cut(&fact.Workers.Cause)
		return fact
	case fleet.Machine:
		cutDiagnosis(&fact.Diagnosis)
		return fact
	case fleet.Node:
		cutDiagnosis(&fact.Diagnosis)
		return fact
	default:
		return fact
	}
}
