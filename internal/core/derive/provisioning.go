package derive

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

var definitionFeed = facts.Feed{Kind: kinds.Definition, Name: kinds.NodeGroup.CRDName()}

// Inferring is for a command that may not have the operator's settings. It goes by what the
// operator has put on the groups, so that one whose pools do not follow it is not taken for Healthy.
func (s Settings) Inferring(known facts.Facts) Settings {
	for _, group := range facts.All[nodegroup.Group](known) {
		s.Provisioning.Enabled = s.Provisioning.Enabled || group.Status.ManagedBy != ""
		if group.Status.ManagedBy != "" && group.Status.Reason != provision.NamespaceNotListed &&
			group.Namespace != "" && !slices.Contains(s.Provisioning.Namespaces, group.Namespace) {
			s.Provisioning.Namespaces = append(slices.Clip(s.Provisioning.Namespaces), group.Namespace)
		}
		if slices.Contains(group.Finalizers, provision.Finalizer) {
			s.Provisioning.DeletionPolicy = "Delete"
		}
	}
	return s
}

func provisioningInput(
	known facts.Facts, inventory fleet.Inventory, judged []fleet.PoolStatus, settings Settings, now time.Time,
) provision.Input {
	s := provision.Input{
		Settings: settings.Provisioning, Autoscaler: settings.Autoscaler, Namespace: settings.MachineNamespace,
		Home: settings.Home, Groups: facts.All[nodegroup.Group](known), Definition: definitionOf(known),
		Inventory: inventory, Judged: judged, Versions: map[string]string{},
		GroupDoubt: known.Require(kinds.NodeGroup), PoolDoubt: known.Require(facts.Pools...),
		ClusterDoubt: known.Require(kinds.Cluster), CheckDoubt: known.Require(kinds.HealthCheck),
		Unseen: map[string]bool{}, Now: now, Watched: settings.Watched,
	}
	if referents, looked := known[facts.Referents]; looked {
		s.Referents = map[object.Ref]fleet.Referent{}
		for _, fact := range referents.Items {
			s.Referents[fact.Head().Ref], _ = fact.(fleet.Referent)
		}
	}
	// A kind that is refused for good is done without, as it is for health.
	for _, kind := range []kinds.Kind{kinds.MCMMachine, kinds.MCMMachineSet, kinds.CAPIMachine, kinds.CAPIMachineSet} {
		if listing := known.Kind(kind); listing.State == facts.Unavailable {
			if s.Unseen[kind.Group] = true; !listing.Refused {
				s.MachineDoubt = known.Require(kind)
			}
		}
	}
	for _, kind := range []kinds.Kind{kinds.NodeGroup, kinds.MCMMachineDeployment, kinds.CAPIMachineDeployment} {
		// Files have no version of their own.
		if listing := known.Kind(kind); listing.State != facts.NotInstalled {
			s.Versions[kind.Group] = cmp.Or(listing.Version, kind.Versions()[0])
		}
	}
	if definitions := known[definitionFeed]; definitions.State == facts.Unavailable {
		s.DefinitionDoubt = fmt.Errorf("cannot read the CRD of NodeGroups: %w", definitions.Err)
	}
	return s
}

func definitionOf(known facts.Facts) (definition nodegroup.Definition) {
	if found := known[definitionFeed].Items; len(found) > 0 {
		definition, _ = found[0].(nodegroup.Definition)
	}
	return definition
}
