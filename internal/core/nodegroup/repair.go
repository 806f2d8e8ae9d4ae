package nodegroup

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Repair says when the engine replaces a dead machine.
type Repair struct {
	Enabled     *bool  `json:"enabled"`
	After       string `json:"after"`
	JoinTimeout string `json:"joinTimeout"`
}

func (r *Repair) times() (after, join time.Duration) {
	written := ptr.Deref(r, Repair{})
	return duration(written.After, "10m"), duration(written.JoinTimeout, "20m")
}

// Policy has the defaults filled in, also for nil. Its times are rounded up to seconds.
func (r *Repair) Policy() fleet.Repair {
	if r != nil && !ptr.Deref(r.Enabled, true) {
		return fleet.Repair{Off: true}
	}
	after, join := r.times()
	seconds := func(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
	return fleet.Repair{After: seconds(after), Join: seconds(join)}
}

func (r *Repair) validate() (faults []error) {
	const longest = 365 * 24 * time.Hour
	want := func(field, written string, value time.Duration) {
		if value <= 0 || value > longest {
			faults = append(faults, fmt.Errorf("spec.repair.%s: want a duration above zero and up to 8760h, "+
				"such as 10m, got %s", field, object.Describe(written)))
		}
	}
	if after, join := r.times(); r != nil {
		want("after", r.After, after)
		want("joinTimeout", r.JoinTimeout, join)
	}
	return faults
}
