package plan

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/lint"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// refusals finds the edits that the API server or a webhook would refuse, and takes them out of the plan.
func (p *planner) refusals() (changes []Change) {
	var given []object.Ref
	for ref, changed := range p.changed {
		// An empty object can be refused, although it would change nothing.
		changed = changed || !reflect.DeepEqual(overlay.Authored(p.before[ref]), overlay.Authored(p.after[ref]))
		if changed && BearsOnMachines(ref) && !isGroup(ref) && p.Unread[ref] == nil {
			given = append(given, ref)
		}
	}
	// What the stored object has too was let through before.
	had, has := refusedIn(p.before, given), refusedIn(p.after, given)
	for _, ref := range given {
		causes := slices.DeleteFunc(has[ref], func(cause string) bool { return slices.Contains(had[ref], cause) })
		causes = slices.DeleteFunc(causes, func(cause string) bool { return p.dropsEmptied(ref, cause) })
		if why := p.refusedUpdate(ref); why != "" {
			causes = append(causes, why)
		}
		switch omitted := p.omittedInV1Beta1(ref); {
		case len(omitted) > 0:
			changes = append(changes, p.rowFor(ref).withAny(omitted, Unknown, 0,
				"%s, which is required; a server-side apply of v1beta1 may keep it, and carry out the rest")...)
		case len(causes) > 0:
			changes = append(changes, p.rowFor(ref).withAny(causes, Refused, 0, "%s")...)
		default:
			continue
		}
		if p.after[ref], p.changed[ref] = p.before[ref], false; p.before[ref] == nil {
			delete(p.after, ref)
		}
	}
	return changes
}

var neverOmitted = regexp.MustCompile(`^spec\.topology\.(.*(variables|overrides)\[[^]]+\]\.value|.*\]\.class)$`)

// omittedInV1Beta1 lists the required fields that have left a Cluster, and that the conversion of v1beta1 always
// writes. A server-side apply keeps those if another manager uses v1beta2, and other ways to apply are refused.
func (p *planner) omittedInV1Beta1(ref object.Ref) (omitted []string) {
	if !p.isV1Beta1Cluster(ref) || p.before[ref] == nil {
		return nil
	}
	for _, d := range p.differences(ref) {
		if d.To == nil && neverOmitted.MatchString(d.Path) {
			omitted = append(omitted, d.String())
		}
	}
	return omitted
}

func (p *planner) isV1Beta1Cluster(ref object.Ref) bool {
	return isCluster(ref) && p.after[ref].GroupVersionKind().Version == "v1beta1"
}

var emptied = regexp.MustCompile(`(\.[^.:]+): 0 should have at least 1 items|(\.cidrBlocks): it is required`)

// dropsEmptied reports whether a finding is about something that the files empty, and that the CRD never sees so.
// A server-side apply removes a keyed list, and the conversion of v1beta1 mends a range of addresses.
func (p *planner) dropsEmptied(ref object.Ref, cause string) bool {
	field := emptied.FindStringSubmatch(cause)
	if field != nil && field[2] != "" && !p.isV1Beta1Cluster(ref) {
		return false
	}
	return field != nil && p.before[ref] != nil &&
		slices.ContainsFunc(p.differences(ref), func(d overlay.Difference) bool {
			// A finding numbers the items on the way, and a difference names them.
			return d.From != nil && strings.Contains(d.Path, field[1]+field[2])
		})
}

// refusedIn lints some of the objects of a state.
func refusedIn(state objects, refs []object.Ref) map[object.Ref][]string {
	input := lint.Input{Beside: slices.Collect(maps.Values(state))}
	for _, ref := range refs {
		if state[ref] != nil {
			input.Objects = append(input.Objects, state[ref])
		}
	}
	refused := map[object.Ref][]string{}
	for _, finding := range lint.Check(input).Findings {
		if ref := object.RefOf(finding.Object); finding.Refused() {
			refused[ref] = append(refused[ref], finding.Path+": "+finding.Message)
		}
	}
	return refused
}

// refusedUpdate has the rules that compare an object with the stored one.
func (p *planner) refusedUpdate(ref object.Ref) string {
	before, after := p.before[ref], p.after[ref]
	var immutable []string
	switch {
	case before == nil:
	case isPool(ref):
		immutable = engine.Of(ref.Group).Fields.Sort(p.differences(ref))[effect.Refused]
	case isCluster(ref):
		return refusedUpgrade(p.topologyState(p.before, ref), p.topologyState(p.after, ref))
	case capi.IsControlPlane(ref) && before.GetAPIVersion() == after.GetAPIVersion() && open(p.differences(ref)) == "":
		rules, _ := capi.PlaneRulesOf(ref.Kind)
		if why := rules.RefusesVersion(capi.ReadControlPlane(before).Wanted,
			capi.ReadControlPlane(after).Wanted); why != "" {
			return why + ", which its webhook refuses"
		}
		immutable = capi.PlaneCauses(before, after, p.differences(ref))[effect.Refused]
	}
	if len(immutable) == 0 || open(p.differences(ref)) != "" {
		return ""
	}
	return text.Some(immutable) + ", which its webhook refuses"
}

func refusedUpgrade(before, after topologyState) string {
	if !before.hasTopology() || !after.hasTopology() {
		return ""
	}
	from, to := before.cluster.Version(), after.cluster.Version()
	steps := after.class.Spec.KubernetesVersions != nil ||
		after.class.Spec.Upgrade.External.GenerateUpgradePlanExtension != ""
	switch {
	case from != to && fleet.OlderVersion(from, to) == to && !object.Placeholder.MatchString(from):
		return fmt.Sprintf("spec.topology.version goes back from %s to %s, which its webhook refuses", from, to)
	case capi.MinorsBetween(from, to) > 1 && !steps && after.doubt == "":
		return fmt.Sprintf("spec.topology.version skips a minor version, from %s to %s, which its webhook refuses "+
			"unless the class lists kubernetesVersions", from, to)
	default:
		return ""
	}
}
