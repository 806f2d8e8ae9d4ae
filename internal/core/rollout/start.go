package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Gate is what holds a zone from starting. It is empty if nothing does.
type Gate struct {
	Reason string
	// Message goes on from the words "it waits for".
	Message string
	// Until is when it ends by itself, if it does.
	Until time.Time
}

// The reasons of a gate that commands refer to.
const (
	Paused           = "Paused"
	AwaitingApproval = "AwaitingApproval"
)

// orderDelay lets a group that is applied together with those in its list "after" see their change first.
const orderDelay = 10 * time.Second

func (r *rollout) gate() Gate {
	group := r.Group
	if hold := cmp.Or(r.Frozen, r.Blocked); hold != "" {
		return Gate{Reason: "Held", Message: "the end of the group's hold: " + hold}
	}
	switch opens, ordered := group.Spec.Disruptions.Opens(r.now), group.Edited.Add(orderDelay); {
	case group.Requests.Paused():
		return Gate{Reason: Paused, Message: "node-manager rollout resume " + group.Name}
	case group.Spec.Disruptions.Manual() && group.Requests.Approved != r.revision:
		return Gate{Reason: AwaitingApproval, Message: fmt.Sprintf(
			"the approval of revision %s: node-manager rollout approve %s", r.revision, group.Name)}
	case r.restartBegins().After(r.now):
		return Gate{"AwaitingTime", "the time of its restart, " + r.Group.Requests.RestartTime(), r.restartBegins()}
	case len(r.Awaited) > 0:
		return Gate{Reason: "AwaitingGroup", Message: "the rollout of group " + text.Some(r.Awaited)}
	case opens.After(r.now):
		return Gate{"AwaitingWindow", "the window that opens at " + opens.Format(time.RFC3339), opens}
	case len(group.Spec.Rollout.After) > 0 && ordered.After(r.now):
		return Gate{"AwaitingGroup", "any change to group " + text.Some(group.Spec.Rollout.After), ordered}
	default:
		return Gate{}
	}
}

// waiting returns the zones that have yet to start, in their order.
func (r *rollout) waiting() []*zone {
	rank := func(z *zone) int {
		return slices.Index([]bool{
			// A second edit, or a retry, costs no further zone.
			!z.paused() && z.disturbed(), !z.paused() && !z.empty() && z.stored.Failure != nil,
			// The change may be the repair of a pool that is not Healthy.
			!z.paused() && !z.empty() && z.Judged.Health != fleet.Healthy,
			!z.paused() && !z.empty(),
			// An empty pool proves nothing, so it must not take a template that a paused one could prove.
			!z.empty(), true,
		}, true)
	}
	waiting := slices.DeleteFunc(slices.Clone(r.zones), func(z *zone) bool { return z.skipped || !z.pending() })
	slices.SortStableFunc(waiting, func(a, b *zone) int { return rank(a) - rank(b) })
	return waiting
}

func (r *rollout) start(waiting []*zone, gate Gate) {
	most := r.Group.Spec.Rollout.AtOnce(len(r.Group.PoolZones()))
	onTrial := func(z *zone) bool { return z.disturbed() && (z.starts || !z.pending()) }
	for _, z := range waiting {
		// To give a zone in progress its last good template again is a revert, which nothing holds.
		reverts := z.disturbed() && z.stored.LastGood != nil && has(*z.stored.LastGood, z.wanted()) && r.Blocked == ""
		hasRoom := r.count((*zone).disturbed) < most || z.disturbed() && r.count(onTrial) < most
		switch {
		case z.paused() && most < len(r.zones):
			return
		case !z.paused() && (reverts || gate.Reason == "" && hasRoom):
			r.begin(z)
		}
	}
}

func (r *rollout) begin(z *zone) {
	now, record := r.stamp(), &z.next
	z.endAttempt(now, superseded, "")
	change := cmp.Or(strings.Join(changes(z.stored.Current, z.wanted()), ", "), "it is tried again")
	unreached := r.count(func(other *zone) bool { return other != z && other.pending() && !other.starts })
	z.beginAttempt(fleet.RolloutAttempt{Revision: r.revision, Change: change, Began: now, Unreached: unreached})
	if z.disturbed() {
		record.Previous = cmp.Or(record.LastGood, record.Previous)
	} else {
		record.Previous = ptr.To(record.Current)
	}
	z.enter(fleet.PhaseRolling, now)
	// The clock runs once the controller has seen the change.
	record.Current, record.Failure, record.Clock, record.Stopped, z.starts = z.wanted(), nil, now, now, true
}

// removing lets the pools of zones that the group has lost go last, once the others have proved themselves.
func (r *rollout) removing(waiting []*zone, gate Gate) (zones []string) {
	if gate.Reason != "" || len(waiting) > 0 || r.count((*zone).disturbed) > 0 {
		return nil
	}
	room := r.Group.Spec.Rollout.AtOnce(len(r.Group.PoolZones()) + len(r.Removed))
	for _, pool := range r.Removed {
		if pool.Deleting {
			room--
		}
	}
	for _, pool := range r.Removed {
		zone := pool.Provisioned.Zone
		if !pool.Deleting && len(zones) < room && !slices.Contains(r.Group.Requests.Skipped(), zone) {
			zones = append(zones, zone)
		}
	}
	return zones
}
