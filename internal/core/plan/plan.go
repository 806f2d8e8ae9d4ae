// Package plan says what applying some files would do to machines. It works from closed lists: a change for
// which it has no rule is unknown, and never passes for "no change". It is pure.
package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Input is a state, and the files that are to be applied to it.
type Input struct {
	Facts facts.Facts
	// Objects are whole. They hold what the files would replace, and what Needs asks for.
	Objects []*unstructured.Unstructured
	// Unread says why an object that was asked for is not among them, although it may exist.
	Unread map[object.Ref]error
	// Machines reads a cluster's Machines, and the Nodes that it can. Few plans need those, and there may be many.
	Machines func() ([]*unstructured.Unstructured, error)
	// Live is set if the state is a cluster's, and not that of other files.
	Live bool
	// Namespace is the only one that the files may bear on, if it is set.
	Namespace string
	// OneNamespace is set if the cluster's other namespaces were not read.
	OneNamespace bool
	// Prune is set if what the state has, and the files do not, is deleted.
	Prune bool
	// Deployer names the release, the Kustomization or the Application that applies the files, if the user has.
	Deployer string
	// Released are in the manifest of the files' Helm release. Helm prunes by that, whatever marks an object has.
	Released map[object.Ref]bool
	// Replace is set if each file takes the place of its whole object, with what others have set in it.
	Replace bool
	Files   []*unstructured.Unstructured
	// Written may have some of the Files and of the Objects.
	Written  Written
	Settings derive.Settings
	// Former are the settings before the files are applied, if the files have others.
	Former *derive.Settings
	// GuessesPolicy is set if nothing at hand gives the operator's deletion policy, and Settings has the default.
	GuessesPolicy bool
	Now           time.Time
}

// Make returns the changes, sorted, and what the user should know beside them.
func Make(input Input) (changes []Change, warnings []string) {
	changes, warnings = newPlanner(input).plan()
	if other, differs := storingNulls(input); differs {
		stored, _ := newPlanner(other).plan()
		changes = eitherWay(changes, stored)
	}
	return merged(changes), warnings
}

func (p *planner) plan() (changes []Change, warnings []string) {
	warnings = p.unseen()
	// The order matters: a refused edit does not happen, and a group decides what its pools will refer to.
	changes = slices.Concat(p.unread(), p.shared(), p.refusals())
	p.imagine()
	p.findPruned()
	groups, ofGroups := p.groups()
	doubts, ofOthers := p.unpruned()
	changes = slices.Concat(changes, groups, p.deckhouseGroups(), p.referents(), p.pruned(), doubts, p.pools(),
		p.controlPlanes(), p.clusters(), p.topologies(), p.takeOvers(), p.recreations(), p.others(),
		p.fragments(), p.otherWays(), p.unusedTemplates(), p.substitutions(), p.deployers(), p.drainRules(),
		p.leftBlank())
	warnings = slices.Concat(ofGroups, p.missingClasses(), p.unrendered(), warnings, ofOthers)
	repairs := slices.Concat(p.exposures(changes), p.stoppedChecks(changes), p.pendingRepairs(changes))
	return append(changes, repairs...), warnings
}

// Needs returns the objects that a plan of this input rests on, and that it does not have. One with no
// version may be read in any.
func Needs(input Input) (needed []object.VersionedRef) {
	p, asked := newPlanner(input), map[object.Ref]bool{}
	need := func(ref object.VersionedRef) {
		if ref.Name != "" && p.before[ref.Ref] == nil && !asked[ref.Ref] {
			needed, asked[ref.Ref] = append(needed, ref), true
		}
	}
	for _, states := range p.touchedTopologies() {
		for _, w := range states {
			for _, part := range w.parts() {
				need(w.templateRef(part))
			}
		}
	}
	for ref := range p.after {
		for _, other := range p.restsOn(ref) {
			need(other.In(""))
		}
	}
	for _, ref := range slices.Concat(p.classes(), p.groupsNeed(), p.strayMachines()) {
		need(ref.In(""))
	}
	if other, differs := storingNulls(input); differs {
		for _, ref := range Needs(other) {
			need(ref)
		}
	}
	return needed
}

// restsOn lists what must be read beside one object.
func (p *planner) restsOn(ref object.Ref) (refs []object.Ref) {
	obj := p.after[ref]
	if isCluster(ref) {
		refs = append(refs, capi.ReadCluster(obj).ControlPlaneRef)
	}
	if p.Prune && ownerOfSet(obj).Name == "" && BearsOnMachines(ref) {
		refs = append(append(refs, targetsOf(obj)...), namespaceOf(ref))
		refs = append(refs, slices.DeleteFunc(secretsOf(obj), p.inFiles)...)
	}
	if p.Prune && isCollectable(ref) {
		refs = append(refs, slices.DeleteFunc(ownersOf(obj), p.inFiles)...)
	}
	if by := deployerOf(obj); p.Prune && isDeployer(by) && by.Namespace != "" || p.inFiles(by) {
		refs = append(refs, by)
	}
	// These act on machines from outside the engines, so their present state has not been read yet.
	if ref.GroupKind() == application || governsDrains(ref) || ref.GroupKind() == kinds.Node.GroupKind() {
		refs = append(refs, ref)
	}
	// The other Secrets of the files are not read, since no edit to one replaces a machine.
	if secret := dataSecretOf(obj); ref.Kind == fleet.MachinePool && p.inFiles(secret) {
		refs = append(refs, secret)
	}
	return refs
}

// unseen tells what a plan between two sets of files does not cover.
func (p *planner) unseen() (warnings []string) {
	if p.Live {
		return nil
	}
	var absent []string
	var used bool
	for ref := range p.after {
		hasMachines := isPool(ref) || isCluster(ref) || isGroup(ref)
		if used = used || hasMachines || capi.IsControlPlane(ref); hasMachines && !p.inFiles(ref) && !p.Prune {
			absent = append(absent, ref.Kind+" "+ref.Path())
		}
	}
	if slices.Sort(absent); len(absent) > 0 {
		warnings = append(warnings, "only --against has "+text.Some(absent)+
			"; the plan takes that to stay; if it will be deleted, add --prune")
	}
	if !used {
		warnings = append(warnings,
			"neither side has a Cluster, a pool or a NodeGroup, so nothing shows what uses these files")
	}
	return warnings
}

// unread has a change for each of the files' objects whose present state, or whose users, are not known.
func (p *planner) unread() (changes []Change) {
	blind := p.Facts.Require(append(facts.Pools, kinds.Cluster, kinds.ClusterClass, kinds.NodeGroup)...)
	for ref, changed := range p.changed {
		standsAlone := isPool(ref) || isGroup(ref) || !BearsOnMachines(ref)
		if err := p.Unread[ref]; err != nil && !isDeployer(ref) && !governsDrains(ref) {
			changes = append(changes, about(ref).with(Unknown, 0, "%v", err)...)
		} else if p.Live && BearsOnMachines(ref) && object.Placeholder.MatchString(p.writtenPath(ref)) {
			changes = append(changes, about(ref).with(Unknown, 0,
				"its name has a ${VARIABLE}, so it may be one that exists; substitute it first")...)
		} else if changed && blind != nil && !standsAlone && p.bearsOnUnread(ref) {
			changes = append(changes, about(ref).with(Unknown, 0, "%v", blind)...)
		}
	}
	return changes
}

// shared has a change for each class that a Cluster of an unread namespace may use, if it or a template is edited.
func (p *planner) shared() (changes []Change) {
	if !p.OneNamespace {
		return nil
	}
	all := newReferences(p.after)
	for ref, obj := range p.after {
		if isClass(ref) && slices.ContainsFunc(append(all.named(obj), ref), func(part object.Ref) bool {
			return p.edited(part) && len(p.content(part)) > 0
		}) {
			changes = append(changes, about(ref).with(Unknown, 0, "Clusters in other namespaces may use it; "+
				"leave out -n")...)
		}
	}
	return changes
}

// bearsOnUnread reports whether a kind cannot be read whose objects may use this one.
func (p *planner) bearsOnUnread(ref object.Ref) bool {
	users := []kinds.Kind{kinds.CAPIMachineDeployment, kinds.CAPIMachinePool, kinds.Cluster, kinds.ClusterClass}
	switch ref.Group {
	case kinds.MCM:
		users = []kinds.Kind{kinds.MCMMachineDeployment}
	case kinds.Deckhouse:
		users = []kinds.Kind{kinds.NodeGroup}
	}
	if p.Settings.Provisioning.Enabled {
		users = append(users, kinds.NodeGroup)
	}
	return p.Facts.Require(users...) != nil
}
