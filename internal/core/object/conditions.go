package object

import (
	"slices"
	"strings"
	"time"
)

// Condition is a status condition of any of the APIs that are read. It is looser than apimachinery's,
// since older APIs have a severity, and a bad timestamp must not make a pool unreadable.
type Condition struct {
	Type     string `json:"type"`
	Status   string `json:"status"`
	Severity string `json:"severity,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// No verdict rests on these two, so a value of the wrong type does no harm.
	Message            any `json:"message,omitempty"`
	LastTransitionTime any `json:"lastTransitionTime,omitempty"`
	// Legacy is set by the reader for a condition in Cluster API's older list.
	Legacy bool `json:"legacy,omitempty"`
}

// Holds reports whether the condition is True.
func (c Condition) Holds() bool { return c.Status == "True" }

// Lacking reports whether the condition is set, and is not True.
func (c Condition) Lacking() bool { return c.Status != "" && !c.Holds() }

// Text is its message as it was written.
func (c Condition) Text() string {
	text, _ := c.Message.(string)
	return text
}

// Since is when its status last changed.
func (c Condition) Since() time.Time { return Time(c.LastTransitionTime) }

// Cause is its message and its time.
func (c Condition) Cause() Cause { return Cause{Message: Message(c.Text()), Since: c.Since()} }

// Conditions is a list of them.
type Conditions []Condition

// Find returns the first condition that matches.
func (c Conditions) Find(matches func(Condition) bool) (Condition, bool) {
	if i := slices.IndexFunc(c, matches); i >= 0 {
		found := c[i]
		found.Reason = Clip(found.Reason)
		return found, true
	}
	return Condition{}, false
}

// Get returns the condition of that type. If there is none, its status is empty.
func (c Conditions) Get(conditionType string) Condition {
	found, _ := c.Find(func(condition Condition) bool { return condition.Type == conditionType })
	return found
}

// Clip bounds a controller's text, which is kept for as long as its object
// exists. The limit is Kubernetes' own for a reason; older APIs have none.
func Clip(text string) string {
	const limit = 1024
	if len(text) <= limit {
		return text
	}
	// Joining copies, which frees the long original.
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
