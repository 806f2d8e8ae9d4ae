package nodegroup

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// The annotations by which a person steers a group's rollout. The first is Deckhouse's.
const (
	ApprovedAnnotation = "update.node.deckhouse.io/disruption-approved"
	PausedAnnotation   = module.Name + "/rollout-paused"
	RetryAnnotation    = module.Name + "/rollout-retry"
	SkipAnnotation     = module.Name + "/rollout-skip"
	AbortAnnotation    = module.Name + "/rollout-abort"
	RestartAnnotation  = module.Name + "/rollout-restart"
)

// Requests are the values of those annotations.
type Requests struct{ Approved, Pause, Retry, Skip, Abort, Restart string }

// ReadRequests reads them from a group's annotations.
func ReadRequests(annotations map[string]string) Requests {
	return Requests{
		Approved: annotations[ApprovedAnnotation], Pause: annotations[PausedAnnotation],
		Retry: annotations[RetryAnnotation], Skip: annotations[SkipAnnotation],
		Abort: annotations[AbortAnnotation], Restart: annotations[RestartAnnotation],
	}
}

// Paused reports whether no further zone may start.
func (r Requests) Paused() bool {
	paused, _ := strconv.ParseBool(r.Pause)
	return paused
}

// Skipped are the zones that rollouts pass over.
func (r Requests) Skipped() (zones []string) {
	for zone := range strings.SplitSeq(r.Skip, ",") {
		if zone = strings.TrimSpace(zone); zone != "" {
			zones = append(zones, zone)
		}
	}
	return zones
}

// RestartTime is the one spelling of RestartAt that pools get, or is empty.
func (r Requests) RestartTime() string {
	if at := r.RestartAt(); !at.IsZero() {
		return at.Format(time.RFC3339)
	}
	return ""
}

// RestartAt is zero if no restart was ever asked for.
func (r Requests) RestartAt() time.Time { return object.Time(r.Restart).Truncate(time.Second) }

func (r Requests) validate() (faults []error) {
	const path = "metadata.annotations."
	if _, err := strconv.ParseBool(r.Pause); err != nil && r.Pause != "" {
		faults = append(faults,
			fmt.Errorf(path+PausedAnnotation+": want true or false, got %s", object.Describe(r.Pause)))
	}
	if r.Restart != "" && r.RestartAt().IsZero() {
		faults = append(faults, fmt.Errorf(path+RestartAnnotation+": want a time such as 2026-01-02T15:04:05Z, got %s",
			object.Describe(r.Restart)))
	}
	return faults
}

// UnknownSkip says which skipped zone is neither the group's nor among those others. It opens with the
// annotation's path, and is empty if there is none.
func (g Group) UnknownSkip(others []string) string {
	for _, zone := range g.Requests.Skipped() {
		if !slices.Contains(g.Zones, zone) && !slices.Contains(others, zone) {
			return fmt.Sprintf("metadata.annotations.%s: %s is not one of the zones; correct or remove the annotation",
				SkipAnnotation, object.Describe(zone))
		}
	}
	return ""
}
