package provision

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
)

// statusEvents has one for a hold that has begun or ended since the group's status was last written, and those of
// its rollout.
func (p Plan) statusEvents(group nodegroup.Group, report nodegroup.Status) (events []*unstructured.Unstructured) {
	switch before := group.Status; {
	case report.Error != "" && (before.Error == "" || before.Reason != report.Reason):
		events = append(events, p.event(group, "Held", report.Reason+": "+report.Error, report.Error, p.Now.Unix()))
	case report.Error == "" && before.Error != "" && report.ManagedBy != "":
		events = append(events, p.event(group, "HoldEnded", "the group is no longer held", p.Now.Unix()))
	}
	return append(events, p.rolloutEvents(group, report.Rollout)...)
}

// telling adds an Event to a write, which is created once that has succeeded.
func (p Plan) telling(write change.Write, group nodegroup.Group, reason, format string, args ...any) change.Write {
	message := "pool " + write.Object.GetName() + " " + fmt.Sprintf(format, args...)
	write.Decided.Events = append(write.Decided.Events, p.event(group, reason, message, message, p.Now.Unix()))
	return write
}

// rolloutEvents has one for each step that a rollout has taken since the group's status was last written.
func (p Plan) rolloutEvents(group nodegroup.Group, now *fleet.RolloutStatus) (events []*unstructured.Unstructured) {
	before := group.Status.Rollout
	if before == nil || now == nil {
		return nil
	}
	for _, zone := range now.Zones {
		known := slices.ContainsFunc(before.Zones, func(old fleet.ZoneStatus) bool {
			return old.Zone == zone.Zone && old.Phase == zone.Phase && old.Since.Equal(zone.Since)
		})
		if !known && zone.Phase != fleet.PhaseWaiting && (!zone.Since.IsZero() || zone.Phase == fleet.PhaseRolling) {
			message := object.Message(fmt.Sprintf("zone %q is %s", zone.Zone, zone.Phase), zone.Message)
			events = append(events,
				p.event(group, "Zone"+string(zone.Phase), message, now.Revision, zone.Zone, zone.Since))
		}
	}
	ended := now.Phase != before.Phase && (now.Phase == fleet.PhaseDone || now.Phase == fleet.PhaseFailed)
	waits := now.Phase == fleet.PhaseWaiting && now.Reason != rollout.Starting &&
		(now.Reason != before.Reason || now.Revision != before.Revision)
	if ended || waits {
		message := object.Message(fmt.Sprintf("revision %s is %s", now.Revision, now.Phase), now.Message)
		events = append(events,
			p.event(group, "Rollout"+string(now.Phase), message, now.Revision, now.Reason, now.Since))
	}
	return events
}

// event has a name that follows from the step, so that a step which is reported twice has one Event.
func (p Plan) event(group nodegroup.Group, reason, message string, step ...any) *unstructured.Unstructured {
	at, hash := p.Now.UTC().Format(time.RFC3339), sha256.Sum256(fmt.Append(nil, group.UID, reason, step))
	// The API server takes the Events of an object that has no namespace only in the default one.
	event := object.V1("", "Event", metav1.NamespaceDefault, fmt.Sprintf("%s.%.8x", group.Name, hash)).Object()
	kind := "Normal"
	if slices.Contains([]string{"ZoneReverting", "ZoneFailed", "RolloutFailed", "Held"}, reason) {
		kind = "Warning"
	}
	maps.Copy(event.Object, map[string]any{
		"involvedObject": map[string]any{
			"apiVersion": p.address(group.Ref, "").GetAPIVersion(), "kind": group.Kind, "name": group.Name,
			"uid": group.UID,
		},
		"type": kind, "reason": reason, "message": object.Clip(message),
		"source":         map[string]any{"component": module.Name},
		"firstTimestamp": at, "lastTimestamp": at, "count": int64(1),
	})
	return event
}
