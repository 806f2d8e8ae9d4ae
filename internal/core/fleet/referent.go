package fleet

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// TemplateFinalizer keeps a class or a bootstrap template while a pool uses it, or may revert to it.
const TemplateFinalizer = module.Name + "/in-use"

// Referent is what is known of an object that a decision rests on, such as a class or a control plane.
// These may be of any provider's kind, so they are read by name and not watched.
type Referent struct {
	// Record has a problem if the read failed, and may succeed later.
	object.Record
	Presence Presence
	// Terminating is set for one that counts as Missing, and that a finalizer still keeps.
	Terminating bool
	Finalizers  []string
	// Edited is when its content last changed, if it ever has.
	Edited time.Time
	// APIVersion is the one in which it was read, without its group.
	APIVersion string
	// Version is the oldest that a control plane runs.
	Version string
	// Owned is set if it has an owner.
	Owned bool
	// Candidate is set for a pool.
	Candidate *Candidate
}

// Kept reports whether it has our finalizer.
func (r Referent) Kept() bool { return slices.Contains(r.Finalizers, TemplateFinalizer) }

// Gone reports whether it is known not to exist at all.
func (r Referent) Gone() bool { return r.Presence == Missing && !r.Terminating }

// IsTemplateKind reports whether the kind is that of a class or of a bootstrap template.
func IsTemplateKind(kind schema.GroupKind) bool {
	hasEnding := func(ending string) bool { return strings.HasSuffix(kind.Kind, ending) }
	return kind.Group == kinds.MCM && kind.Kind == "MachineClass" || strings.HasSuffix(kind.Group, "."+kinds.CAPI) &&
		slices.ContainsFunc([]string{"MachineTemplate", "ConfigTemplate", "BootstrapTemplate"}, hasEnding)
}

// Presence says whether an object exists. It is empty where that is not known, as in files that do not have it.
type Presence string

// The presences.
const (
	Present Presence = "Present"
	// Missing is also said of an object that is being deleted.
	Missing   Presence = "Missing"
	Forbidden Presence = "Forbidden"
)
