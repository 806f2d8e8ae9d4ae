package adopt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
)

// zonesOf names each pool's zone after its failure domain. Where those do not tell the pools apart, their names do.
func zonesOf(pools []fleet.Candidate) (zones []string) {
	for _, each := range pools {
		if domain := each.Pool.FailureDomain; domain != "" && !slices.Contains(zones, domain) {
			zones = append(zones, domain)
		}
	}
	switch {
	case len(zones) == len(pools):
		return zones
	case len(pools) == 1:
		return []string{"default"}
	}
	zones = nil
	for _, each := range pools {
		zones = append(zones, strings.TrimPrefix(each.Pool.Name, sharedStem(pools)))
	}
	return zones
}

// sharedStem is the beginning that all names have, up to and with a dash.
func sharedStem(pools []fleet.Candidate) string {
	stem := pools[0].Pool.Name
	for _, each := range pools {
		for !strings.HasPrefix(each.Pool.Name, stem) {
			stem = stem[:len(stem)-1]
		}
	}
	return stem[:strings.LastIndex(stem, "-")+1]
}

// Proposal is some pools that can be one group.
type Proposal struct {
	Name  string
	Zones []string
	Pools []fleet.Candidate
}

// Propose sorts the pools into groups whose members differ only by zone. It also says why each other pool is in none.
func Propose(pools []fleet.Candidate, existing []nodegroup.Group) (proposals []Proposal, refusals []error) {
	// Pools are alike only if their keys are, and one key has several proposals if failure domains repeat.
	byKey := map[string][]int{}
	for _, each := range pools {
		if _, err := Group("group", []fleet.Candidate{each}, fleet.Bounds{}); err != nil {
			refusals = append(refusals, named(each.Pool, err))
			continue
		}
		key := likeness(each)
		at := slices.IndexFunc(byKey[key], func(i int) bool {
			return !slices.ContainsFunc(proposals[i].Pools, func(other fleet.Candidate) bool {
				return other.Pool.FailureDomain != "" && other.Pool.FailureDomain == each.Pool.FailureDomain
			})
		})
		if at < 0 {
			at, byKey[key] = len(byKey[key]), append(byKey[key], len(proposals))
			proposals = append(proposals, Proposal{})
		}
		proposals[byKey[key][at]].Pools = append(proposals[byKey[key][at]].Pools, each)
	}
	taken := map[string]bool{}
	for _, group := range existing {
		taken[group.Name] = true
	}
	for i, proposal := range proposals {
		proposals[i].Name, proposals[i].Zones = freeName(proposal.Pools, taken), zonesOf(proposal.Pools)
	}
	return proposals, refusals
}

func named(pool fleet.Pool, err error) error {
	if strings.HasPrefix(err.Error(), pool.String()) {
		return err
	}
	return fmt.Errorf("%s cannot be taken over: %w", pool.Ref, err)
}

// likeness is the same for pools whose own names, and whose classes' names, differ at most in the zone.
func likeness(each fleet.Candidate) string {
	pool := each.Pool
	ending := pool.Name[strings.LastIndex(pool.Name, "-")+1:]
	stem := func(template string) []string {
		if pool.FailureDomain != "" {
			template = strings.TrimSuffix(template, "-"+pool.FailureDomain)
		}
		return slices.DeleteFunc(strings.Split(template, "-"), func(part string) bool { return part == ending })
	}
	var family []string
	switch {
	case looksLikeZone.MatchString(ending) || strings.HasSuffix(pool.Name, "-"+pool.FailureDomain):
		family = stem(pool.Name)
	case pool.FailureDomain != "":
		family = stem(pool.Bootstrap.Source().Name)
	default:
		// Nothing says that it is one zone of several.
		family = []string{pool.Name}
	}
	return fmt.Sprint(shared(pool), stem(pool.Class.Name), family)
}

// looksLikeZone matches endings such as 0, b, z1, 1a and az2.
var looksLikeZone = regexp.MustCompile(`^([a-z]|\d+[a-z]?|(z|az|fd|zone)\d+)$`)

// freeName is one that a group may have, and that no group or earlier proposal has. Groups have no namespace.
func freeName(pools []fleet.Candidate, taken map[string]bool) string {
	stem := pools[0].Pool.Name
	if len(pools) > 1 && sharedStem(pools) != "" {
		stem = sharedStem(pools)
	}
	const room = fleet.LongestGroupName - len("-9999")
	stem = strings.Trim(strings.ReplaceAll(stem[:min(len(stem), room)], ".", "-"), "-")
	name := stem
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	taken[name] = true
	return name
}
