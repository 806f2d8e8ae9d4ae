package capi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// reported is the part of any status that has conditions and failure fields.
type reported struct {
	Conditions     object.Conditions `json:"conditions"`
	FailureReason  string            `json:"failureReason"`
	FailureMessage string            `json:"failureMessage"`
}

// bothLists has the places of both versions, for a kind with no other difference.
type bothLists[Newer any] struct {
	Preview    Newer `json:"v1beta2"`
	Deprecated struct {
		V1beta1 reported `json:"v1beta1"`
	} `json:"deprecated"`
}

// faulty tells a provider's condition that reports a failure from one that reports
// a wait. Both are False, and a severity of Warning is used for either.
func faulty(c object.Condition) bool {
	ends := func(suffix string) bool { return strings.HasSuffix(c.Reason, suffix) }
	return c.Status == "False" &&
		(c.Severity == "Error" || slices.ContainsFunc([]string{"Failed", "Failure", "Error"}, ends) ||
			slices.Contains([]string{"ObjectDeleted", "InstanceStopped", "InstanceTerminated", "InstanceDeleted"},
				c.Reason))
}

// firstThat returns the first of the conditions that matches, or the zero one.
func firstThat(matches func(object.Condition) bool, conditions ...object.Condition) (object.Condition, bool) {
	return object.Conditions(conditions).Find(matches)
}

// either prefers a new condition to its legacy counterpart.
func either(newer, legacy object.Condition) object.Condition {
	if newer.Status != "" {
		return newer
	}
	return legacy
}

// reasonOf cuts off the machine that an aggregated legacy reason names.
func reasonOf(c object.Condition, otherwise string) string {
	reason, _, _ := strings.Cut(c.Reason, " @ ")
	return cmp.Or(reason, otherwise)
}

// stepCount is all that a legacy summary says while it has no error to pass on.
var stepCount = regexp.MustCompile(`^\d+ of \d+ completed$`)

// words is a condition's message, unless that says nothing.
func words(c object.Condition) string { return stepCount.ReplaceAllString(c.Text(), "") }
