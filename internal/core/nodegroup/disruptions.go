package nodegroup

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Disruptions has Deckhouse's fields for when a zone may start.
type Disruptions struct {
	ApprovalMode string `json:"approvalMode"`
	Automatic    struct {
		// Drain is Deckhouse's to read.
		Drain   *bool    `json:"drainBeforeApproval"`
		Windows []Window `json:"windows"`
	} `json:"automatic"`
	RollingUpdate struct {
		Windows []Window `json:"windows"`
	} `json:"rollingUpdate"`
}

// Window is a time of day in UTC. As in Deckhouse, its days are compared with the present day, also after midnight.
type Window struct {
	From string   `json:"from"`
	To   string   `json:"to"`
	Days []string `json:"days"`
}

const day = 24 * time.Hour

// Manual reports whether each revision needs an approval.
func (d Disruptions) Manual() bool { return d.ApprovalMode == "Manual" }

// windows are those that the approval mode picks, and their field.
func (d Disruptions) windows() (field string, windows []Window) {
	if d.ApprovalMode == "RollingUpdate" {
		return "rollingUpdate", d.RollingUpdate.Windows
	}
	return "automatic", d.Automatic.Windows
}

// Opens returns the first moment from now at which a window is open. With no windows, that is now.
func (d Disruptions) Opens(now time.Time) time.Time {
	_, windows := d.windows()
	var first time.Time
	for _, window := range windows {
		moments := []time.Time{now}
		for days := range time.Duration(8) {
			midnight := now.Truncate(day).Add(days * day)
			moments = append(moments, midnight, midnight.Add(timeOfDay(window.From)))
		}
		for _, at := range moments {
			if !at.Before(now) && window.isOpen(at) {
				first = object.Earliest(first, at)
			}
		}
	}
	return cmp.Or(first, now)
}

func (w Window) isOpen(at time.Time) bool {
	from, to, present := timeOfDay(w.From), timeOfDay(w.To), at.Sub(at.Truncate(day))
	within := from <= present && present < to || to < from && (from <= present || present < to)
	return within && (len(w.Days) == 0 || slices.Contains(w.Days, at.UTC().Format("Mon")))
}

// timeOfDay is negative for a text that is none.
func timeOfDay(written string) time.Duration {
	parsed, err := time.Parse("15:04", written)
	if err != nil {
		return -1
	}
	return time.Duration(parsed.Hour())*time.Hour + time.Duration(parsed.Minute())*time.Minute
}

func (d Disruptions) validate() (faults []error) {
	want := func(holds bool, field, wanted, got string) {
		if !holds {
			faults = append(faults,
				fmt.Errorf("spec.disruptions.%s: want %s, got %s", field, wanted, object.Describe(got)))
		}
	}
	want(slices.Contains([]string{"", "Automatic", "RollingUpdate", "Manual"}, d.ApprovalMode),
		"approvalMode", "Automatic, RollingUpdate or Manual", d.ApprovalMode)
	field, windows := d.windows()
	// Windows that are passed over would let a change through at a time that their author meant to forbid.
	if len(windows) == 0 && len(d.Automatic.Windows)+len(d.RollingUpdate.Windows) > 0 {
		faults = append(faults, fmt.Errorf("spec.disruptions: approvalMode %s reads %s.windows; move the windows there",
			cmp.Or(d.ApprovalMode, "Automatic"), field))
	}
	for i, window := range windows {
		at := fmt.Sprintf("%s.windows[%d].", field, i)
		want(timeOfDay(window.From) >= 0, at+"from", "a time in UTC from 00:00 to 23:59", window.From)
		want(timeOfDay(window.To) >= 0 && timeOfDay(window.To) != timeOfDay(window.From),
			at+"to", "a time in UTC from 00:00 to 23:59, and another than from", window.To)
		for j, name := range window.Days {
			want(slices.Contains([]string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}, name),
				fmt.Sprintf("%sdays[%d]", at, j), "Mon, Tue, Wed, Thu, Fri, Sat or Sun", name)
		}
	}
	return faults
}
