// Package apply puts objects into a cluster and takes them out, in the order
// that package order gives. What happened comes back as data, one action an
// object, also after a partial failure.
package apply

import (
	"fmt"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// FieldManager owns the fields that the applier sets.
const FieldManager = "node-manager-install"

// Action is what happened to an object.
type Action string

// The actions.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
	Deleted    Action = "deleted"
	Kept       Action = "kept"
)

// Change is one object's action.
type Change struct {
	Object object.VersionedRef
	Action Action
}

// String reads as kubectl's output does, and adds the namespace.
func (c Change) String() string {
	line := fmt.Sprintf("%s/%s %s", strings.ToLower(c.Object.GroupKind().String()), c.Object.Name, c.Action)
	if c.Object.Namespace != "" {
		line += " (namespace " + c.Object.Namespace + ")"
	}
	return line
}

// Applier works on one cluster.
type Applier struct{ *apiserver.Client }
