package nodegroup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Rollout says how a change that disturbs pods goes through the zones. Its methods are for a valid group.
type Rollout struct {
	ZonesAtOnce *CountOrPercent `json:"zonesAtOnce"`
	Soak        string          `json:"soak"`
	Deadline    string          `json:"deadline"`
	OnFailure   string          `json:"onFailure"`
	After       []string        `json:"after"`
}

// CountOrPercent is a number, or a text such as 50%.
type CountOrPercent struct{ intstr.IntOrString }

// Wants implements object.Described.
func (*CountOrPercent) Wants() string { return "a number above 0, or a percentage from 1% to 100%" }

func (r Rollout) atOnce() *CountOrPercent {
	return cmp.Or(r.ZonesAtOnce, &CountOrPercent{intstr.FromInt32(1)})
}

// AtOnce is how many of that many zones may be in progress. A percentage is rounded down, to at least 1.
func (r Rollout) AtOnce(zones int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(&r.atOnce().IntOrString, zones, false)
	return max(n, 1)
}

// SoakTime is how long a zone must stay Healthy before the next one starts.
func (r Rollout) SoakTime() time.Duration { return duration(r.Soak, "5m") }

// DeadlineTime is how long a zone may go without progress.
func (r Rollout) DeadlineTime() time.Duration { return duration(r.Deadline, "20m") }

// Reverts reports whether a zone that fails gets its last good template back.
func (r Rollout) Reverts() bool { return r.OnFailure != "Halt" }

// duration is negative for a text that is none.
func duration(written, fallback string) time.Duration {
	parsed, err := time.ParseDuration(cmp.Or(written, fallback))
	if err != nil {
		return -1
	}
	return parsed
}

func (r Rollout) validate() (faults []error) {
	want := func(holds bool, field, wanted, got string) {
		if !holds {
			faults = append(faults, fmt.Errorf("spec.rollout.%s: want %s, got %s", field, wanted, object.Describe(got)))
		}
	}
	atOnce := r.atOnce()
	digits, isPercent := strings.CutSuffix(atOnce.StrVal, "%")
	percent, _ := strconv.Atoi(digits)
	want(atOnce.IntVal > 0 ||
		isPercent && 0 < percent && percent <= 100, "zonesAtOnce", atOnce.Wants(), atOnce.String())
	want(r.SoakTime() >= 0, "soak", "a duration such as 0s, 5m or 1h30m", r.Soak)
	want(r.DeadlineTime() > 0, "deadline", "a duration above zero, such as 20m", r.Deadline)
	want(slices.Contains([]string{"", "Revert", "Halt"}, r.OnFailure), "onFailure", "Revert or Halt", r.OnFailure)
	for i, name := range r.After {
		faults = append(faults, check(fmt.Sprintf("spec.rollout.after[%d]", i), name, validation.IsDNS1123Subdomain))
	}
	return faults
}

// Cycle says how a group comes to wait for itself, and opens with the field's path. It is empty if it does not.
func Cycle(name string, groups map[string]Group) string {
	seen := map[string]bool{}
	var search func(path []string) []string
	search = func(path []string) []string {
		for _, next := range groups[path[len(path)-1]].Spec.Rollout.After {
			if next == name {
				return append(path, next)
			}
			if !seen[next] {
				seen[next] = true
				if cycle := search(append(slices.Clip(path), next)); cycle != nil {
					return cycle
				}
			}
		}
		return nil
	}
	if cycle := search([]string{name}); cycle != nil {
		return "spec.rollout.after: the group would wait for itself: " + strings.Join(cycle, " after ")
	}
	return ""
}
