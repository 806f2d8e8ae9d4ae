package object

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Record heads every filter result: which object it is, and what could not be
// read. A bad object becomes a record that says so, and hides no other.
type Record struct {
	Ref
	// Problem says why the object is unreadable, and names the field.
	Problem string
	// UnsupportedVersion is set when the problem is the apiVersion.
	UnsupportedVersion bool
	// Warnings name fields that were ignored.
	Warnings []string
}

// Read decodes obj into a reader's struct, if it is in one of the versions.
// Where the record has a problem, into still holds every field that did fit.
func Read[T any](obj *unstructured.Unstructured, versions []string, into *T) Record {
	record := Record{Ref: RefOf(obj)}
	record.Reject(Decode(obj.Object, into))
	if record.Name == "" {
		record.Problem = "metadata.name: is missing"
	}
	if !slices.Contains(versions, obj.GroupVersionKind().Version) {
		record.UnsupportedVersion = true
		record.Problem = fmt.Sprintf("apiVersion: %q is not supported; use %s", obj.GetAPIVersion(),
			strings.Join(versions, " or "))
	}
	return record
}

// Readable reports whether the rest of the result can be trusted.
func (r Record) Readable() bool { return r.Problem == "" }

// Reject makes the object unreadable if err is not nil. The first problem stays.
func (r *Record) Reject(err error) {
	if err != nil && r.Readable() {
		r.Problem = err.Error()
	}
}

// Notes are what a user should be told about the object.
func (r Record) Notes() []string {
	if r.Readable() {
		return r.Warnings
	}
	return append([]string{"cannot be read: " + r.Problem}, r.Warnings...)
}

// Head returns the record of any result that embeds one.
func (r Record) Head() Record { return r }

// SetRecord lets generic code build any result that embeds a Record.
func (r *Record) SetRecord(record Record) { *r = record }

// Note is something that a user should be told about an object.
type Note struct {
	Object  Ref
	Message string
}

func (n Note) String() string { return n.Object.String() + ": " + n.Message }
