// Package change describes writes to a cluster as data. It is pure: package apply
// carries them out.
package change

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Action is what is to become of an object.
type Action string

const (
	// Apply creates the object, or sets the fields that it has. Others stay.
	Apply Action = "apply"
	// Amend sets its fields if it exists.
	Amend Action = "amend"
	// Create makes it if it does not exist.
	Create Action = "create"
	// Store creates it or replaces it whole, which needs no right to patch.
	Store Action = "store"
	// Delete removes it.
	Delete Action = "delete"
)

// Write is one wanted state. Carrying it out again changes nothing.
type Write struct {
	Action Action
	Object *unstructured.Unstructured
	// Ours, if set, tells our object from another that has its name. That one is
	// left alone, which fails any action but Delete.
	Ours func(live metav1.Object) bool
	// Replaceable lets Apply make the object anew if it cannot be changed in place.
	Replaceable bool
	// SameFields says that each Apply of the object sets the same fields. While nobody else has
	// written to it, the next is then merged into it unread, which matters for a large one.
	SameFields bool
	// Seldom says that after the write has succeeded, it is checked again only once a minute.
	Seldom bool
	// Urgent says that it must not wait for the rate of ordinary requests.
	Urgent bool
	// Optional says that the operator goes on without it where it lacks the right. That is then only a warning.
	Optional bool
	// Blocked, if set, says why the write is not tried. It is reported as its failure.
	Blocked error
	// Decided is set if the write was found to be needed from facts. The object is then
	// not compared with it again, and Create is a server-side apply.
	Decided *Decision
}

// Decision is what a write that follows from facts must observe, since facts may lag.
type Decision struct {
	// Premises are read afresh, in order, just before. If one fails, newer facts are on
	// their way, and nothing is written. One about the object itself pins its resource version.
	Premises []Premise
	// Trial, if set, is applied as a dry run first. If the API server refuses it, the write fails with that error.
	Trial *unstructured.Unstructured
	// Initial are fields that a Create sets at once, and does not own. If that fails, newer facts will show it.
	Initial *unstructured.Unstructured
	// ContentOf, if set, is the object from which a Create takes all but its metadata and status.
	ContentOf object.VersionedRef
	// Amendment, if set, makes the object of an Amend from the live one, which a premise must have read.
	Amendment func(live *unstructured.Unstructured) *unstructured.Unstructured
	// Events are created once the write has succeeded. One that cannot be is lost.
	Events []*unstructured.Unstructured
	// Status sends an Amend to that subresource.
	Status bool
}

// Premise is something that must still be true of an object, which must still exist.
type Premise struct {
	Ref   object.VersionedRef
	Holds func(live *unstructured.Unstructured) bool
}

// Ref identifies the object.
func (w Write) Ref() object.VersionedRef { return object.VersionedRefOf(w.Object) }

// HeldBy reports whether live has every field of the object, but for its status.
// What is stored whole must also have no other data.
func (w Write) HeldBy(live *unstructured.Unstructured) bool {
	if w.Action == Store && !holds(w.Object.Object["data"], live.Object["data"]) {
		return false
	}
	for field, wanted := range w.Object.Object {
		if field != "apiVersion" && field != "kind" && field != "status" && !holds(live.Object[field], wanted) {
			return false
		}
	}
	return true
}

// Replaces reports whether live must be deleted first: the API server changes
// neither a binding's role nor an immutable ConfigMap.
func (w Write) Replaces(live *unstructured.Unstructured) bool {
	return w.Replaceable &&
		(!holds(live.Object["roleRef"], w.Object.Object["roleRef"]) || live.Object["immutable"] == true)
}

// holds allows for what the API server does to an object: it adds defaults, drops
// what is empty, and writes a quantity as text.
func holds(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := live.(map[string]any)
		for name, value := range wanted {
			if !holds(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, wanted, holds)
	default:
		return live == wanted || live == nil && wanted == "" || live == fmt.Sprint(wanted)
	}
}
