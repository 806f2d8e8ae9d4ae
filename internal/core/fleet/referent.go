package fleet

import "github.com/nodemanager/node-manager/internal/core/object"

// Referent is what is known of an object that a decision rests on, such as a class or a control plane.
// These may be of any provider's kind, so they are read by name and not watched.
type Referent struct {
	// Record has a problem if the read failed, and may succeed later.
	object.Record
	Presence Presence
	// Version is the oldest that a control plane runs.
	Version string
	// Owned is set if it has an owner.
	Owned bool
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
