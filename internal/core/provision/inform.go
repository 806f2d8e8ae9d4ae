package provision

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Inform adds to the verdicts what only the plan knows: a group whose pools are well,
// but are not what it asks for, is not Healthy.
func (p Plan) Inform(judged fleet.Fleet) fleet.Fleet {
	if len(p.Moves) == 0 {
		return judged
	}
	poolsByGroup := judged.PoolsByGroup()
	for _, group := range p.Groups {
		moves, provisioned := p.Moves[group.Name]
		if !provisioned || !group.Ephemeral() || !group.Readable() {
			continue
		}
		status := statusOf(judged, group)
		status.Gaps = p.gaps(group)
		if moves.Rollout != nil {
			status.Rollout = &moves.Rollout.Status
		}
		p.countUpToDate(status, group, poolsByGroup[group.Name])
		finding := moves.finding(group)
		if status.Reason == fleet.ControllerDown && isRefusal(finding.Reason) {
			continue
		}
		// A failed rollout lasts until someone edits the group, and must not hide a machine that dies meanwhile.
		if finding.Reason == fleet.RolloutFailed && status.Health.Alarming() &&
			status.Rollout.Phase == fleet.PhaseFailed {
			finding.Message = object.Clip(status.Why + "; before that, " + finding.Message)
		}
		// These three say only that the pools are not yet what the group asks for.
		calm := status.Health == fleet.Healthy || status.Reason == "NoPools" || status.Reason == "BelowMinimum"
		if finding.Health == fleet.Failed || finding.Reason == fleet.RolloutFailed || finding.Health != "" && calm {
			status.Verdict, status.Cause, status.FromPool = finding.Verdict, finding.Cause, false
			status.Why = status.Summary(status.Evidence)
		}
	}
	return judged
}

// countUpToDate counts the machines that are ready, and on the template that the group asks for.
func (p Plan) countUpToDate(status *fleet.GroupStatus, group nodegroup.Group, pools []fleet.PoolStatus) {
	if status.Replicas.UpToDate == nil || !group.Valid() {
		return
	}
	moves, rules := p.Moves[group.Name], engine.Of(group.API())
	status.Proved = new(int64)
	status.Replicas.UpToDate = status.Proved
	for _, pool := range pools {
		i := slices.IndexFunc(moves.Current, func(live fleet.Pool) bool { return live.Ref == pool.Ref })
		if i < 0 || pool.Proved == nil {
			continue
		}
		live := moves.Current[i].Provisioned
		wanted := rules.Pool(group, live.Zone)
		if status.Version = wanted.Version; len(rules.Replacing(live.Template, wanted.Template)) == 0 &&
			!object.Time(live.Restart).Before(group.Requests.RestartAt()) {
			*status.Proved += moves.proved(live.Zone, *pool.Proved)
		}
	}
}

// proved corrects a pool's own count, which is of its earlier template until its controller has seen the new one.
func (m Moves) proved(zone string, counted int64) int64 {
	if m.Rollout != nil {
		for _, step := range m.Rollout.Steps {
			if step.Final.Zone == zone && step.Old > 0 {
				return min(counted, step.Ready)
			}
		}
	}
	return counted
}

func statusOf(judged fleet.Fleet, group nodegroup.Group) *fleet.GroupStatus {
	i, _ := slices.BinarySearchFunc(judged.NodeGroups, group.Name, func(g fleet.GroupStatus, name string) int {
		return cmp.Compare(g.Name, name)
	})
	return &judged.NodeGroups[i]
}

func (m Moves) finding(group nodegroup.Group) fleet.Finding {
	pending := func(z Zone) bool {
		return !z.written() || z.Replicas != nil || z.Unmarked || z.Live.Deleting || z.Live.Provisioned.Outdated
	}
	unwritten := m.Hold.Reason == poolsPending || slices.ContainsFunc(m.Zones, func(z Zone) bool {
		return !z.written() || z.Replicas != nil || z.Unmarked || z.Step.Changed
	}) || slices.ContainsFunc(m.Removed, m.removesNow)
	switch refused, ofRollout := Refusal(group), m.rolloutFinding(); {
	// Each output has its own way with a kind that cannot be read.
	case m.Hold.Reason == kindUnavailable:
		return fleet.Finding{}
	case refused.Reason != "" && unwritten:
		return holdFor(fleet.Failed, refused.Reason, "%s", refused.Error)
	case m.Held() && (m.Hold.Health == fleet.Failed || ofRollout.Reason != fleet.RolloutFailed):
		return m.Hold
	case m.Clash.Health != "":
		return m.Clash
	case ofRollout.Health != "":
		return ofRollout
	case m.rollsOut() || len(m.Removed) > 0 || slices.ContainsFunc(m.Zones, pending):
		return fleet.Finding{
			Verdict: fleet.Verdict{
				Health: fleet.Progressing, Reason: poolsPending, Rule: "its pools are not yet what it asks for",
			},
			Cause: object.Cause{Message: m.Wait},
		}
	default:
		return fleet.Finding{}
	}
}

// rolloutFinding is empty while the pools' own verdicts tell what the rollout is doing.
func (m Moves) rolloutFinding() fleet.Finding {
	if m.Rollout == nil {
		return fleet.Finding{}
	}
	status := m.Rollout.Status
	found := func(health fleet.Health, reason, rule string) fleet.Finding {
		return fleet.Finding{
			Verdict: fleet.Verdict{Health: health, Reason: reason, Rule: rule},
			Cause:   object.Cause{Message: status.Message, Since: status.Since},
		}
	}
	switch {
	case rollout.HasFailed(status):
		return found(fleet.Degraded, fleet.RolloutFailed, "its rollout has failed, and goes to no further zone")
	case status.Phase == fleet.PhaseSoaking:
		return found(fleet.Progressing, fleet.RolloutSoaking, "a zone must stay Healthy before its rollout goes on")
	case status.Phase == fleet.PhaseWaiting && status.Reason != rollout.Starting:
		return found(fleet.Progressing, fleet.RolloutWaiting, "its rollout may not start the next zone yet")
	default:
		return fleet.Finding{}
	}
}

// Refusal returns what the group's status says of a request that was refused for its present spec, or nothing.
// Only the operator can see such a failure, so all verdicts take it from there.
func Refusal(group nodegroup.Group) nodegroup.Status {
	said := group.Status
	if said.ObservedGeneration != group.Generation || !isRefusal(said.Reason) {
		return nodegroup.Status{}
	}
	return nodegroup.Status{ObservedGeneration: said.ObservedGeneration, Reason: said.Reason, Error: said.Error}
}

// gaps says which of a group's fields do not have the effect that one would expect.
func (p Plan) gaps(group nodegroup.Group) (gaps []string) {
	if !group.Valid() {
		return nil
	}
	moves := p.Moves[group.Name]
	if moves.Wait != "" {
		gaps = append(gaps, "spec.cloudInstances.zones: "+moves.Wait)
	}
	if len(group.Unread) > 0 {
		gaps = append(gaps, text.Some(group.Unread)+": node-manager does nothing with this")
	}
	gaps = slices.Concat(gaps, engine.Of(group.API()).Gaps(group), p.autoscalerGaps(group), p.templateGaps(group),
		p.adoptionGaps(group), p.repairGaps(group))
	if skipped := group.Requests.Skipped(); len(skipped) > 0 {
		gaps = append(gaps, "rollouts skip zone "+text.Some(skipped)+" until node-manager rollout retry "+group.Name)
	}
	for _, zone := range moves.Zones {
		if zone.Replicas != nil && zone.rolling() {
			gaps = append(gaps, "spec.cloudInstances.maxPerZone: pool "+zone.Live.Name+" is brought within its "+
				"bounds once its rollout has ended")
		}
	}
	return gaps
}

// Manifests are the pools that the groups ask for, and may have. Files need not hold the Cluster.
func (p Plan) Manifests() (manifests []*unstructured.Unstructured) {
	pools := p.index()
	for _, group := range p.Groups {
		moves := p.Moves[group.Name]
		if moves.Hold.Reason == clusterAbsent && group.Ephemeral() && !group.Deleting {
			moves.Zones, _ = p.zones(p.rolloutOf(group, pools, nil), *moves.Rollout, pools)
		}
		for _, zone := range moves.Zones {
			// That of an adopted pool is not whole.
			if zone.Wanted.Adopted == "" {
				zone.Wanted.Restart = cmp.Or(zone.Wanted.Restart, group.Requests.RestartTime())
				manifests = append(manifests, p.manifest(Zone{Step: rollout.Step{Spec: zone.Wanted}}))
			}
		}
	}
	return manifests
}

// Warnings are what the groups' statuses would say, for a command that shows none.
func (p Plan) Warnings() (warnings []string) {
	if p.Refusal != nil {
		return []string{definition.String() + ": " + p.Refusal.Error()}
	}
	for _, group := range p.Groups {
		if moves, provisioned := p.Moves[group.Name]; provisioned {
			said := append([]string{moves.Hold.Message, moves.Clash.Message}, p.gaps(group)...)
			for _, warning := range slices.DeleteFunc(said, func(s string) bool { return s == "" }) {
				warnings = append(warnings, group.String()+": "+warning)
			}
		}
	}
	return warnings
}
