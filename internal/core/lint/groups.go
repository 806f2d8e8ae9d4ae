package lint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

// provisioned returns the group, and whether it is one that the operator would make pools from.
func (c *checker) provisioned() (nodegroup.Group, bool) {
	return c.group, c.group.Ephemeral() && !c.group.OfDeckhouse()
}

// groupKey only warns of a key in one of Deckhouse's own groups that is like no known one, since
// a newer Deckhouse may have it.
func groupKey(c *checker) {
	group, provisioned := c.provisioned()
	for _, key := range group.Unknown {
		if !hasPlaceholder(key.Path) && (provisioned || key.Alike || c.obj.GroupVersionKind().Version == "v1") {
			c.reportIf(provisioned || key.Alike, key.Path,
				"a NodeGroup has no such key; correct or remove it (the nearest is %s)", key.Nearest)
		}
	}
}

// groupSpec reports what the operator's own rules would hold the group for.
func groupSpec(c *checker) {
	group, provisioned := c.provisioned()
	if !provisioned {
		return
	}
	problems := group.Problems
	if group.Valid() {
		problems = append(c.takeOverProblems(), c.conflict(), nodegroup.Cycle(group.Name, c.groups()))
	}
	open := placeholderPaths("", c.obj.Object)
	for _, problem := range problems {
		path, message, found := strings.Cut(problem, ": ")
		told := slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Path == path && f.Rule != c.rule.Name })
		if found && !told && !overlaps(path, open) && !hasPlaceholder(problem) {
			c.reportAsWritten(path, "%s", message)
		}
	}
}

func (c *checker) conflict() string {
	ours, machineNamespace := c.poolsOf(c.group.Name), c.MachineNamespace
	if c.Provisioning != nil {
		return cmp.Or(provision.Conflict(c.group, ours, machineNamespace),
			c.Provisioning.Unserved(engine.Pools(c.group)[0].Ref(machineNamespace), machineNamespace))
	}
	// Without the settings, only the pools tell where the machine namespace is.
	if len(ours) > 0 {
		machineNamespace = ours[0].Namespace
	}
	return provision.Conflict(c.group, ours, machineNamespace)
}

// takeOverProblems are those with the pools that the group names, and has yet to adopt.
func (c *checker) takeOverProblems() (problems []string) {
	for _, wanted := range engine.Pools(c.group) {
		if wanted.Adopted == "" {
			continue
		}
		pool := fleet.Pool{Record: object.Record{Ref: wanted.Ref(c.MachineNamespace)}}
		obj := c.find(c.obj, pool.Ref)
		if obj != nil {
			pool.Provisioned = engine.Of(wanted.API).ReadPool(obj).Provisioned
		}
		if pool.Provisioned != nil && pool.Provisioned.Group == wanted.Group {
			continue
		}
		groups := slices.SortedFunc(maps.Values(c.groups()), func(a, b nodegroup.Group) int {
			return cmp.Compare(a.Name, b.Name)
		})
		if rival := provision.Rival(wanted.Group, pool, groups, c.MachineNamespace); rival != "" {
			problems = append(problems, "spec.cloudInstances.pools."+wanted.Zone+": "+rival)
		} else if obj != nil && len(placeholderPaths("", obj.Object)) == 0 {
			problems = append(problems, provision.Mismatch(wanted, engine.Candidate(obj)))
		}
	}
	return problems
}

// groups has those in the input by name.
func (in *index) groups() map[string]nodegroup.Group {
	if in.groupsByName == nil {
		in.groupsByName = map[string]nodegroup.Group{}
		for _, obj := range in.byKind[kinds.NodeGroup.Name] {
			in.groupsByName[obj.GetName()] = nodegroup.Read(obj)
		}
	}
	return in.groupsByName
}

// poolsOf returns those in the input that the operator has made for a group.
func (in *index) poolsOf(group string) []fleet.Pool {
	if in.provisionedPools == nil {
		in.provisionedPools = map[string][]fleet.Pool{}
		feeds := []facts.Feed{{Kind: kinds.MCMMachineDeployment}, {Kind: kinds.CAPIMachineDeployment}}
		for _, pool := range facts.All[fleet.Pool](facts.Of(in.byKind[fleet.MachineDeployment], feeds)) {
			if pool.Provisioned != nil {
				in.provisionedPools[pool.Provisioned.Group] = append(in.provisionedPools[pool.Provisioned.Group], pool)
			}
		}
	}
	return in.provisionedPools[group]
}

func (c *checker) referredByGroup() (references []Reference) {
	const cloud = "spec.cloudInstances."
	group, provisioned := c.provisioned()
	if !provisioned || !group.Valid() {
		return nil
	}
	add := func(path string, to object.Ref) {
		if reference := (Reference{Path: cloud + path, Ref: to}); !slices.Contains(references, reference) {
			references = append(references, reference)
		}
	}
	for _, pool := range engine.Pools(group) {
		class, bootstrap := "classReference", "capi.bootstrap"
		if group.Spec.Cloud.CAPI.ZoneBootstraps[pool.Zone] != "" {
			bootstrap = "capi.zoneBootstraps." + pool.Zone
		}
		if group.Spec.Cloud.ZoneClasses[pool.Zone] != "" {
			class = "zoneClasses." + pool.Zone
		}
		for i, template := range pool.Templates(c.MachineNamespace) {
			add([]string{class, bootstrap}[i], template)
		}
		ref := pool.Ref(c.MachineNamespace)
		if add("capi.clusterName", clusterRef(ref.Namespace, pool.Cluster)); pool.Adopted != "" {
			add("pools."+pool.Zone, ref)
		}
	}
	for i, name := range group.Spec.Rollout.After {
		references = append(references, Reference{
			Path: item("spec.rollout.after", i), Ref: object.Ref{Group: group.Ref.Group, Kind: group.Kind, Name: name},
		})
	}
	return references
}

func clusterRef(namespace, name string) object.Ref {
	return object.Ref{Group: kinds.CAPI, Kind: kinds.Cluster.Name, Namespace: namespace, Name: name}
}
