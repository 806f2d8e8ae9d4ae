package object

import (
	"strings"
	"time"

	"k8s.io/utils/ptr"
)

// Name is the metadata that every reader decodes, so that a name or namespace
// of the wrong type makes the object unreadable.
type Name struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Metadata adds what the rules for pools and classes read.
type Metadata struct {
	Name              `json:",inline"`
	Generation        int64    `json:"generation"`
	DeletionTimestamp *string  `json:"deletionTimestamp"`
	CreationTimestamp any      `json:"creationTimestamp"`
	Finalizers        []string `json:"finalizers"`
	OwnerReferences   []struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"ownerReferences"`
}

// Created is the creation timestamp, or the zero time.
func (m Metadata) Created() time.Time { return Time(m.CreationTimestamp) }

// Deleted is the deletion timestamp, or the zero time.
func (m Metadata) Deleted() time.Time { return Time(ptr.Deref(m.DeletionTimestamp, "")) }

// Deletion says what holds a deletion up: the controller's message, else the finalizers.
func (m Metadata) Deletion(message string) Cause {
	if message == "" && len(m.Finalizers) > 0 {
		message = "waiting for finalizers " + strings.Join(m.Finalizers, ", ")
	}
	return Cause{Message: Message(message), Since: m.Deleted()}
}

// Owner names the owner of that kind, if there is one.
func (m Metadata) Owner(kind string) string {
	for _, owner := range m.OwnerReferences {
		if owner.Kind == kind {
			return owner.Name
		}
	}
	return ""
}

// Deleting reports whether the object is being deleted.
func (m Metadata) Deleting() bool { return m.DeletionTimestamp != nil }

// DeletionBegan returns the deletion timestamp in Unix seconds, or 0 if there is
// no valid one.
func (m Metadata) DeletionBegan() int64 {
	if began := m.Deleted(); !began.IsZero() {
		return began.Unix()
	}
	return 0
}

// AheadOf reports whether the spec has changed since a controller observed it.
func (m Metadata) AheadOf(observedGeneration int64) bool {
	return observedGeneration > 0 && observedGeneration < m.Generation
}

// UnderDomain reports whether the prefix of a label's or an annotation's key is the domain, or is below it.
func UnderDomain(key, domain string) bool {
	prefix, _, prefixed := strings.Cut(key, "/")
	return prefixed && strings.HasSuffix("."+prefix, "."+domain)
}
