package derive

import (
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
)

// Value is a change to one key below internal. The hooks and the Deckhouse module's batch hook write the
// same ones. A key that has no Value stays as it is.
type Value struct {
	Key string
	// Content is nil to remove the key, since templates may test for it.
	Content any
}

// MCMEnabled is the key of the value by which the chart runs MCM.
const MCMEnabled = "machineControllerManagerEnabled"

// ValueIf sets the key if present is true, and removes it otherwise.
func ValueIf(present bool, key string, content any) Value {
	if !present {
		return Value{Key: key}
	}
	return Value{key, content}
}

// FleetValues are fleet and capiControllerManagerEnabled. omission says why the list of pools is left out.
//
// A kind that was never listed would make the fleet look smaller than it is. So the earlier fleet stays
// while kinds are being listed, and is removed once one of them is refused for good.
func (o Outcome) FleetValues() (values []Value, omission string) {
	values = []Value{ValueIf(o.NeedsCAPI, "capiControllerManagerEnabled", true)}
	switch o.FleetCertainty {
	case facts.Pending:
		return values, ""
	case facts.Refused:
		return append(values, Value{Key: "fleet"}), ""
	default:
		return append(values, Value{"fleet", o.publishedFleet()}), o.poolOmission()
	}
}

// ClassValues are clusterClasses and clusterClassTotals, by the same rules as FleetValues.
func ClassValues(known facts.Facts) (values []Value, omission string) {
	const list, totals = "clusterClasses", "clusterClassTotals"
	switch known.Certainty(kinds.ClusterClass) {
	case facts.Pending:
		return nil, ""
	case facts.Refused:
		return []Value{{Key: totals}, {Key: list}}, ""
	default:
		classes := classesOf(known)
		omission = classOmission(classes)
		return []Value{{totals, class.Total(classes)}, ValueIf(omission == "", list, classes)}, omission
	}
}

// Values are unavailableKinds and missingEvidence.
func (u Unread) Values() []Value {
	return []Value{
		ValueIf(len(u.UnavailableKinds) > 0, "unavailableKinds", u.UnavailableKinds),
		ValueIf(len(u.MissingEvidence) > 0, "missingEvidence", u.MissingEvidence),
	}
}

// Values has machineControllerManagerEnabled, unless there is doubt.
func (m MCM) Values() []Value {
	if m.Doubt != nil {
		return nil
	}
	return []Value{ValueIf(m.Needed(), MCMEnabled, true)}
}
