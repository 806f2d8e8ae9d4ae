package rollout

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// withheld are the wanted taints that would evict pods from a pool with that template.
func withheld(template fleet.PoolTemplate, wanted []fleet.Taint) []fleet.Taint {
	return slices.DeleteFunc(slices.Clone(wanted), func(taint fleet.Taint) bool {
		return taint.Effect != "NoExecute" || slices.Contains(template.Taints, taint)
	})
}

// changes says in words how going from one template to another disturbs pods.
func changes(from, to fleet.PoolTemplate) (said []string) {
	names := map[fleet.TemplatePart]string{
		fleet.ClassPart: "class", fleet.BootstrapPart: "bootstrap", fleet.VersionPart: "version",
		fleet.FailureDomainPart: "failure domain",
	}
	for _, change := range engine.Of(apiOf(to)).Replacing(from.Template, to.Template) {
		said = append(said, fleet.ChangesFrom(names[change.Part], change.From, change.To))
	}
	for _, taint := range withheld(from, to.Taints) {
		said = append(said, "taint "+taint.String()+" is added")
	}
	if to.Restart != from.Restart {
		said = append(said, "machines are restarted")
	}
	return said
}

func apiOf(template fleet.PoolTemplate) string { return nodegroup.APIOf(template.Class) }

// has reports whether a pool with the first template can be given the second without disturbing a pod.
func has(template, wanted fleet.PoolTemplate) bool { return len(changes(template, wanted)) == 0 }

// With returns the wanted pool, kept at a template. A taint that has to wait leaves the older ones of its key
// in place, so that the Nodes are never without one.
func With(wanted fleet.PoolSpec, template fleet.PoolTemplate) fleet.PoolSpec {
	waiting := withheld(template, wanted.Node.Taints)
	taints := slices.DeleteFunc(slices.Clone(wanted.Node.Taints), func(taint fleet.Taint) bool {
		return slices.Contains(waiting, taint)
	})
	for _, old := range template.Taints {
		replaced := slices.ContainsFunc(waiting, func(taint fleet.Taint) bool { return taint.Key == old.Key })
		taken := slices.ContainsFunc(taints, func(t fleet.Taint) bool {
			return t.Key == old.Key && t.Effect == old.Effect
		})
		if replaced && !taken {
			taints = append(taints, old)
		}
	}
	if len(waiting) > 0 {
		wanted = engine.Of(wanted.API).WithTaints(wanted, taints)
	}
	if len(engine.Of(wanted.API).Replacing(template.Template, wanted.Template)) > 0 {
		wanted.Template = template.Template
	}
	wanted.Restart = template.Restart
	return wanted
}

// digestOf is the same in every zone that gets the same change.
func digestOf(template fleet.PoolTemplate) string {
	template.FailureDomain, template.Taints = "", withheld(fleet.PoolTemplate{}, template.Taints)
	slices.SortFunc(template.Taints, func(a, b fleet.Taint) int { return strings.Compare(a.String(), b.String()) })
	return digest(template)
}

// digestOfGroup is the revision. It covers the list of zones, since the deletion of one is part of a rollout.
func (r *rollout) digestOfGroup() string {
	if !r.Group.Valid() {
		return ""
	}
	byZone := map[string]string{}
	for _, pool := range engine.Pools(r.Group) {
		byZone[pool.Zone] = digestOf(pool.PoolTemplate()) + pool.FailureDomain
	}
	return digest([]any{byZone, r.Group.Requests.RestartTime()})
}

func digest(value any) string {
	// Its callers give it only texts.
	encoded, _ := json.Marshal(value)
	return fmt.Sprintf("%.5x", sha256.Sum256(encoded))
}

// restartDelay is how long after its time a restart begins. Cluster API takes a MachineSet that is made within
// the same second for an outdated one.
const restartDelay = 2 * time.Second

func (r *rollout) restartBegins() time.Time { return r.Group.Requests.RestartAt().Add(restartDelay) }

// later picks between two restarts. A pool never goes back to an earlier one, which would replace its machines.
func later(a, b string) string {
	if object.Time(b).After(object.Time(a)) {
		return b
	}
	return a
}
