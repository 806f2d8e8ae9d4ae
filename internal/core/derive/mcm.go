package derive

import (
	"cmp"
	"slices"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// MCM says whether MCM is needed.
type MCM struct {
	// KeptBy holds the groups that need it, then its objects in its namespace.
	// Terminating ones count, since without it their VMs are never deleted.
	KeptBy []object.Ref
	// Doubt says which kind cannot be read. While it is set, KeptBy may lack some.
	Doubt error
	// MissingCRDs are those of its own that do not exist. It exits without them.
	MissingCRDs []string
	// Seen is set if it has a Deployment or a pool, in any namespace.
	Seen bool
}

// Needed reports whether anything that was seen needs MCM.
func (m MCM) Needed() bool { return len(m.KeptBy) > 0 }

// NeedOfMCM needs the engine of each NodeGroup, and only the names of MCM's objects.
func NeedOfMCM(known facts.Facts, settings Settings) MCM {
	mcm := MCM{Doubt: cmp.Or(known.Require(kinds.NodeGroup), known.Require(kinds.OfMCM...))}
	mcm.Seen = len(known.Kind(kinds.MCMMachineDeployment).Items) > 0 ||
		len(known[facts.Feed{Kind: kinds.Deployment, Name: module.MCM}].Items) > 0
	for _, group := range groupsOf(known, settings) {
		if group.NeedsMCM() {
			mcm.KeptBy = append(mcm.KeptBy, group.Ref)
		}
	}
	for _, kind := range kinds.OfMCM {
		listing, first := known.Kind(kind), len(mcm.KeptBy)
		for _, item := range listing.Items {
			if ref := item.Head().Ref; ref.Namespace == settings.MachineNamespace {
				mcm.KeptBy = append(mcm.KeptBy, ref)
			}
		}
		slices.SortFunc(mcm.KeptBy[first:], object.Compare)
		if listing.State == facts.NotInstalled {
			mcm.MissingCRDs = append(mcm.MissingCRDs, kind.CRDName())
		}
	}
	return mcm
}
