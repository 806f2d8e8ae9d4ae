package lint

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/openapi"
)

// checker is one object under one rule.
type checker struct {
	*index
	obj     *unstructured.Unstructured
	subject subjects
	// Definition has the object's record. The rest of it is the class's: the object's
	// own, or for a Cluster that of ofCluster.
	class.Definition
	cluster   class.Cluster
	group     nodegroup.Group
	ofCluster *checker
	roles     []class.Role
	paths     capi.ClassPaths
	misfits   []object.Misfit
	crdFaults []openapi.Fault
	hasCRD    bool
	// opaque holds the written paths whose content is not known: a placeholder
	// stands there, or a value of the wrong type, or the field is misspelled.
	// Rules say nothing that rests on them, so one mistake is one finding.
	opaque []string

	rule     Rule
	findings []Finding
}

func (in *index) read(obj *unstructured.Unstructured) *checker {
	c := &checker{index: in, obj: obj, subject: subjectOf(object.RefOf(obj)), paths: capi.PathsOf(obj)}
	switch c.Ref = object.RefOf(obj); c.subject {
	case classes:
		c.Definition, c.misfits = capi.ReadClass(obj), capi.ClassMisfits(obj)
		c.roles = c.Spec.Roles()
	case clusters:
		c.cluster, c.misfits = capi.ReadClusterSpec(obj)
		if c.Record = c.cluster.Record; c.cluster.Spec.Topology != nil {
			c.roles = c.cluster.Spec.Topology.Roles()
		}
	case groups:
		c.group = nodegroup.Read(obj)
		c.Record = c.group.Record
	case pools:
		kind, _ := facts.Find(c.GroupKind())
		c.Record = facts.Feed{Kind: kind}.Read(obj).Head()
	}
	return c
}

func (c *checker) run() {
	if c.UnsupportedVersion {
		if c.rule = Rules[0]; !hasPlaceholder(c.obj.GetAPIVersion()) {
			c.reportAsWritten("apiVersion", "%s", strings.TrimPrefix(c.Problem, "apiVersion: "))
		}
		return
	}
	c.crdFaults, c.hasCRD = c.faultsByCRD(c.obj, c.subject)
	// A newer release's CRD has fields that we do not know of.
	c.misfits = slices.DeleteFunc(c.misfits, func(m object.Misfit) bool {
		return m.Unknown() && c.hasCRD && !unchecked(m) && !hasPlaceholder(m.Field) &&
			!slices.ContainsFunc(c.crdFaults, func(f openapi.Fault) bool { return f.Path == m.Path })
	})
	for _, misfit := range c.misfits {
		if !misfit.Unknown() {
			c.opaque = append(c.opaque, misfit.Path)
		} else if !c.harmless(misfit) {
			c.opaque = append(c.opaque, c.meant(misfit)...)
		}
	}
	for _, c.rule = range Rules {
		if c.rule.check != nil && c.rule.of&c.subject != 0 {
			c.rule.check(c)
		}
	}
}

func (c *checker) isV1beta1() bool { return c.obj.GroupVersionKind().Version == "v1beta1" }

// passes reports whether all of it was read, and has no error.
func (c *checker) passes() bool {
	return !c.UnsupportedVersion && !slices.ContainsFunc(c.findings, func(f Finding) bool {
		return f.Severity == Error
	})
}

// report takes a path as the newest version spells it.
func (c *checker) report(path, format string, args ...any) {
	c.reportIf(true, path, format, args...)
}

// reportIf makes it a warning unless Cluster API refuses it.
func (c *checker) reportIf(refused bool, path, format string, args ...any) {
	if !c.known(path) {
		return
	}
	if c.reportAsWritten(c.paths.Written(path), format, args...); !refused {
		c.findings[len(c.findings)-1].Severity = Warning
	}
}

func (c *checker) reportAsWritten(path, format string, args ...any) {
	c.add(Finding{Severity: c.rule.Severity, Rule: c.rule.Name, Path: path, Message: fmt.Sprintf(format, args...)})
}

func (c *checker) add(finding Finding) {
	finding.Kind, finding.Namespace, finding.Name, finding.File, finding.Object = c.Kind, c.Namespace, c.Name,
		c.Files[c.obj], c.obj
	c.findings = append(c.findings, finding)
}

// known reports whether all that is at and below a path was read.
func (c *checker) known(path string) bool { return !overlaps(c.paths.Written(path), c.opaque) }

// allKnown is known for one field of each of a list's items, and for the list itself.
func (c *checker) allKnown(list string, length int, field string) bool {
	for i := range max(length, 1) {
		if !c.known(item(list, i) + "." + field) {
			return false
		}
	}
	return true
}

func item(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }
