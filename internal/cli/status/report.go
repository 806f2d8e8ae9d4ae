package status

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
)

// Report is the views of one management cluster, or of several.
type Report []View

// contextSummary is what a view says of its management cluster as a whole.
type contextSummary struct {
	Name             string   `json:"name"`
	Error            string   `json:"error,omitempty"`
	MCM              MCM      `json:"machineControllerManager"`
	UnavailableKinds []string `json:"unavailableKinds,omitempty"`
	MissingEvidence  []string `json:"missingEvidence,omitempty"`
}

// Encodable is the one view, or else one in the same form that has the rows of all.
func (r Report) Encodable() any {
	if len(r) == 1 {
		return r[0]
	}
	all := struct {
		fleet.Fleet
		Classes  []class.Class    `json:"clusterClasses"`
		Contexts []contextSummary `json:"contexts"`
	}{Fleet: fleet.Fleet{Totals: r.totals(), Pools: []fleet.PoolStatus{}, NodeGroups: []fleet.GroupStatus{}},
		Classes: []class.Class{}}
	for _, v := range r {
		all.Pools, all.NodeGroups = append(all.Pools, v.Pools...), append(all.NodeGroups, v.NodeGroups...)
		all.Clusters, all.Classes = append(all.Clusters, v.Clusters...), append(all.Classes, v.Classes...)
		summary := contextSummary{v.context, "", v.MCM, v.UnavailableKinds, v.MissingEvidence}
		if v.failure != nil {
			summary.Error = v.failure.Error()
		}
		all.Contexts = append(all.Contexts, summary)
	}
	return all
}

func (r Report) totals() fleet.Totals {
	totals := fleet.Total(nil)
	for _, v := range r {
		totals.Pools, totals.Desired, totals.Ready = totals.Pools+v.Totals.Pools, totals.Desired+v.Totals.Desired,
			totals.Ready+v.Totals.Ready
		for health, n := range v.Totals.ByHealth {
			totals.ByHealth[health] += n
		}
	}
	return totals
}

// Table shows the clusters, groups with their pools under them, the other pools,
// the classes, and what it all comes to.
func (r Report) Table(style Style) string {
	p := newPage(style)
	for _, v := range r {
		p.outage(v)
	}
	section := func(count func(View) int, heading func(), rows func(View)) {
		if !slices.ContainsFunc(r, func(v View) bool { return count(v) > 0 }) {
			return
		}
		if len(r) > 1 {
			p.lead = "CONTEXT"
		}
		heading()
		for _, v := range r {
			p.lead = plain(v.context)
			rows(v)
		}
		p.lead = ""
		p.row()
	}
	section(func(v View) int { return len(v.Clusters) }, p.clusterHeading, p.clusterRows)
	section(func(v View) int { return len(v.NodeGroups) + len(v.Pools) }, p.fleetHeading, p.fleetRows)
	section(func(v View) int { return len(v.Classes) }, p.classHeading, p.classRows)
	p.row(plain(totalsLine(r.totals())))
	for _, v := range r {
		for _, sentence := range append(v.MCM.sentences(style.Wide), v.caveats()...) {
			if v.context != "" {
				sentence = v.context + ": " + sentence
			}
			p.row(plain(sentence))
		}
	}
	return p.String()
}
