package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const (
	indent   = "    "
	orphaned = "It is orphaned: its NodeGroup or its zone is gone, " +
		"and its machines run on. Deleting the pool deletes them."
)

// caveats say what the view may lack.
func (v View) caveats() (sentences []string) {
	if v.failure != nil {
		sentences = append(sentences, fmt.Sprintf("This is incomplete: %v.", v.failure))
	}
	if v.refusal != nil {
		sentences = append(sentences, fmt.Sprintf("NodeGroups' %v.", v.refusal))
	}
	if len(v.UnavailableKinds) > 0 {
		sentences = append(sentences, "This is incomplete: cannot read "+strings.Join(v.UnavailableKinds, ", ")+".")
	}
	if len(v.MissingEvidence) > 0 {
		sentences = append(sentences,
			"Pools are judged without "+strings.Join(v.MissingEvidence, ", ")+", which cannot be read.")
	}
	return sentences
}

func (p *page) classHeading() {
	p.row("CLUSTERCLASS", "WORKERS", "VARIABLES", "PATCHES", p.coloured("HEALTH"), "REASON")
}

func (p *page) classRows(v View) {
	for _, c := range v.Classes {
		p.row(plain(classRef(c).Path()), plainf("%d", len(c.Workers)), plainf("%d", len(c.Variables)),
			plainf("%d", len(c.Patches)), p.coloured(c.Health), plain(c.Reason))
		p.explain(indent, c.Verdict, fleet.Evidence{
			Cause: object.Cause{Message: strings.Join(v.missingTemplates[classRef(c)], "; ")},
		})
	}
}

func (p *page) clusterHeading() {
	p.row("CLUSTER", "CLASS", "CONTROL-PLANE", "POOLS", p.coloured("HEALTH"), "REASON", "FOR", "VERSION")
}

func (p *page) clusterRows(v View) {
	for _, cluster := range v.Clusters {
		controlPlane := cell("-")
		if counts := cluster.ControlPlane; counts.Desired != nil {
			controlPlane = count(counts.Ready) + "/" + count(counts.Desired)
		}
		p.row(plain(cluster.Ref.Path()), orDash(cluster.Class), controlPlane, plainf("%d", cluster.Pools),
			p.coloured(cluster.Health), plain(cluster.Reason), orDash(age(cluster.Since)), orDash(cluster.Version))
		p.explain(indent, cluster.Own.Verdict, fleet.Evidence{Cause: cluster.Own.Cause, Machines: cluster.Machines})
	}
}

func (p *page) fleetRows(v View) {
	inGroup := map[string]bool{}
	poolsByGroup := v.PoolsByGroup()
	for _, group := range v.NodeGroups {
		inGroup[group.Name] = true
		p.fleetRow(plain(group.Name), plain(string(group.NodeType)+" NodeGroup"), fleet.PoolStatus{
			Verdict: group.Verdict, Replicas: group.Replicas, Evidence: group.Evidence,
			Version: group.Version, Running: group.Running, Proved: group.Proved,
		})
		pools := poolsByGroup[group.Name]
		if !group.FromPool || len(group.AtFault()) > 0 {
			p.explain(stem(len(pools) > 0), group.Verdict, group.Evidence)
		}
		for _, gap := range group.Gaps {
			p.note(stem(len(pools) > 0) + plain("Warning: "+gap))
		}
		for i, pool := range pools {
			branch, more := cell("├─"), i < len(pools)-1
			if !more {
				branch = "└─"
			}
			p.poolRow(branch+plain(pool.Name), stem(more), pool)
		}
	}
	for _, pool := range v.Pools {
		if pool.NodeGroup == "" || !inGroup[pool.NodeGroup] {
			p.poolRow(plain(pool.Ref.Path()), indent, pool)
		}
	}
}

// stem indents a note, and carries the tree's line past it if more pools follow.
func stem(more bool) cell {
	if more {
		return "│   "
	}
	return indent
}

func (p *page) fleetHeading() {
	p.narrowOrWide([]cell{"NAME", "KIND", "READY", "UP-TO-DATE", "BOUNDS", p.coloured("HEALTH"), "REASON"},
		[]cell{"CURRENT", "AVAILABLE", "NAMESPACE", "CLUSTER", "CONDITIONS"}, "FOR", "VERSION")
}

func (p *page) poolRow(name, indent cell, pool fleet.PoolStatus) {
	p.fleetRow(name, plainf("%s %s", pool.Engine, pool.Kind), pool)
	if pool.Orphaned {
		p.note(indent + plain(orphaned))
	}
	p.explain(indent, pool.Verdict, pool.Evidence)
}

// fleetRow takes a group as a pool that has only some of the fields.
func (p *page) fleetRow(name, kind cell, pool fleet.PoolStatus) {
	var holding []string
	for _, condition := range pool.Conditions.List() {
		if condition.Holds() {
			holding = append(holding, condition.Type)
		}
	}
	r := pool.Replicas
	p.narrowOrWide([]cell{
		name, kind, count(r.Ready) + "/" + count(r.Desired), count(cmp.Or(pool.Proved, r.UpToDate)), bounds(r.Bounds),
		p.coloured(pool.Health), plain(pool.Reason),
	},
		[]cell{
			count(r.Current), count(r.Available), orDash(pool.Namespace), orDash(pool.Cluster),
			orDash(strings.Join(holding, ",")),
		},
		orDash(age(pool.Since)), orDash(version(pool)))
}

// version shows one that is still on its way as "old → new".
func version(pool fleet.PoolStatus) string {
	if fleet.RunsOtherVersion(pool.Version, []string{pool.Running}) {
		return pool.Running + " → " + pool.Version
	}
	return pool.Version
}

func (p *page) narrowOrWide(first, wide []cell, last ...cell) {
	if !p.Wide {
		wide = nil
	}
	p.row(slices.Concat(first, wide, last)...)
}

func bounds(b fleet.Bounds) cell {
	if b == (fleet.Bounds{}) {
		return "-"
	}
	return cell(strings.ReplaceAll(string(count(b.Min)+".."+count(b.Max)), "-", ""))
}

func totalsLine(totals fleet.Totals) string {
	if totals.Pools == 0 {
		return "No pools found."
	}
	var healths []string
	for _, health := range fleet.Healths {
		if n := totals.ByHealth[health]; n > 0 {
			healths = append(healths, fmt.Sprintf("%d %s", n, health))
		}
	}
	return fmt.Sprintf("%s, %d of %d machines ready: %s.", text.Count(totals.Pools, "pool", "pools"), totals.Ready,
		totals.Desired, strings.Join(healths, ", "))
}
