// Package lint finds the mistakes in ClusterClasses, Clusters, pools and NodeGroups
// that would be rejected, silently dropped, or let through to fail later. It is pure.
package lint

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Severity says how certain the harm is.
type Severity string

const (
	// Error is what would be rejected, or would stop a controller.
	Error Severity = "error"
	// Warning is what may well work.
	Warning Severity = "warning"
)

// Rule is one check. Its name is stable.
type Rule struct {
	Name string
	// Severity is that of its worst findings.
	Severity Severity
	of       subjects
	// check is nil for a rule whose findings another makes.
	check func(*checker)
}

// Rules lists every rule.
var Rules = []Rule{
	{"unreadable", Error, everything, unreadable},
	{"unknown-field", Error, everything, unknownField},
	{"template-ref", Error, classes, templateRef},
	{"worker-class-name", Error, classes, workerClassName},
	{"int-or-percent", Error, classes | clusters, intOrPercent},
	{"stuck-rollout", Error, classes | clusters, stuckRollout},
	{"startup-timeout", Error, classes | clusters, startupTimeout},
	{"control-plane-health-check", Error, classes | clusters, controlPlaneHealthCheck},
	{"naming-template", Error, classes, namingTemplate},
	{"invalid-metadata", Error, everything, invalidMetadata},
	{"invalid-taint", Error, classes | clusters, invalidTaint},
	{"variable-name", Error, classes, variableName},
	{"variable-schema", Error, classes, variableSchema},
	{"patch-name", Error, classes, patchName},
	{"patch-source", Error, classes, patchSource},
	{"template-syntax", Error, classes, templateSyntax},
	{"patch-selector", Error, classes, patchSelector},
	{"json-patch-path", Error, classes, jsonPatchPath},
	{"json-patch-value", Error, classes, jsonPatchValue},
	{"undefined-variable", Error, classes, undefinedVariable},
	{"kubernetes-versions", Error, classes, kubernetesVersions},
	{"cluster-spec", Error, clusters, clusterSpec},
	{"topology-version", Error, clusters, topologyVersion},
	{"topology-worker", Error, clusters, topologyWorker},
	{"topology-variable", Error, clusters, topologyVariable},
	{"pool-spec", Error, pools, poolSpec},
	{"pool-selector", Error, pools, poolSelector},
	{"pool-strategy", Error, pools, poolStrategy},
	{"crossed-bounds", Error, classes | clusters | pools | groups, crossedBounds},
	{"group-key", Error, groups, groupKey},
	{"group-spec", Error, groups, groupSpec},
	{"version-skew", Error, pools | groups, versionSkew},
	{"autoscaler-bounds", Error, classes | clusters | pools, autoscalerBounds},
	{"class-node-template", Error, templates, classNodeTemplate},
	{"crd-schema", Error, everything, crdSchema},
	{"invalid-choice", Error, everything, nil},
	{patchValue, Error, classes, nil},
	{patchPath, Error, classes, nil},
	{patchResult, Error, classes, nil},

	{"unrecognized-field", Warning, classes | clusters, unrecognizedField},
	{"missing-template", Warning, classes, missingTemplate},
	{"missing-reference", Warning, clusters | pools | groups | controlPlanes, missingReference},
	{"autoscaled-replicas", Warning, pools, autoscaledReplicas},
	{"outdated-ref-version", Warning, classes, outdatedRefVersion},
	{"undefined-template-variable", Warning, classes, undefinedTemplateVariable},
	{"variable-path", Warning, classes, variablePath},
	{"unused-variable", Warning, classes, unusedVariable},
	{"variable-conflict", Warning, classes, variableConflict},
	{"patch-lost", Warning, classes, patchLost},
}

// Finding is one mistake.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	File     string   `json:"file,omitempty"`
	// Line is left for the caller to fill in.
	Line      int    `json:"line,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Path is spelled as the object's own version spells it.
	Path string `json:"path"`
	// Message says what is wrong, and how to put it right.
	Message string `json:"message"`

	Object *unstructured.Unstructured `json:"-"`
}

// Result is all that a run has found.
type Result struct {
	Findings                                        []Finding
	Classes, Clusters, ControlPlanes, Pools, Groups int
	// Templates counts MCM's classes, and the templates that a CRD was there to judge.
	Templates int
	Patched   []Patched
}

// Checked counts the objects.
func (r Result) Checked() int {
	return r.Classes + r.Clusters + r.ControlPlanes + r.Pools + r.Groups + r.Templates
}

// Check lints the input.
func Check(input Input) Result {
	in, checked := newIndex(input), map[*unstructured.Unstructured]*checker{}
	var check func(obj *unstructured.Unstructured) *checker
	check = func(obj *unstructured.Unstructured) *checker {
		if checked[obj] == nil {
			c := in.read(obj)
			if ref := c.cluster.ClassRef(); ref.Name != "" {
				if found := in.find(obj, ref); found != nil && !check(found).UnsupportedVersion {
					c.ofCluster = checked[found]
					c.Spec, c.Status = c.ofCluster.Spec, c.ofCluster.Status
				}
			}
			checked[obj] = c
			c.run()
		}
		return checked[obj]
	}

	var result Result
	counts := map[subjects]*int{
		classes: &result.Classes, clusters: &result.Clusters, pools: &result.Pools, groups: &result.Groups,
		controlPlanes: &result.ControlPlanes, templates: &result.Templates,
	}
	users := map[*checker][]*checker{}
	for _, obj := range input.Objects {
		subject := subjectOf(object.RefOf(obj))
		if kind := obj.GroupVersionKind(); subject == 0 ||
			subject == templates && kind.Group != kinds.MCM && in.crds.Of(kind) == nil && !in.crds.Refuses(kind) {
			continue
		}
		*counts[subject]++
		c := check(obj)
		if result.Findings = append(result.Findings, c.findings...); subject == classes {
			users[c] = slices.Clip(users[c])
		} else if c.ofCluster != nil && c.passes() {
			users[c.ofCluster] = append(users[c.ofCluster], c)
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(users), func(a, b *checker) int {
		return cmp.Or(object.Compare(a.Ref, b.Ref), cmp.Compare(in.Files[a.obj], in.Files[b.obj]))
	}) {
		if before := len(c.findings); c.passes() {
			result.Patched = append(result.Patched, c.tryPatches(users[c])...)
			result.Findings = append(result.Findings, c.findings[before:]...)
		}
	}
	slices.SortStableFunc(result.Findings, func(a, b Finding) int {
		return cmp.Or(object.Compare(object.RefOf(a.Object), object.RefOf(b.Object)), cmp.Compare(a.File, b.File),
			cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	return result
}

// admitted has the rules whose errors the API server lets through, and that stop a controller later.
var admitted = []string{
	"pool-strategy", "crossed-bounds", "group-key", "group-spec", "version-skew", "autoscaler-bounds",
	"class-node-template", "missing-reference", patchValue, patchPath, patchResult,
}

// Refused reports whether the API server, or one of Cluster API's webhooks, refuses the object for the finding.
func (f Finding) Refused() bool {
	// MCM has no webhook, and an API version that is not read here may well be served.
	unchecked := f.Rule == "pool-selector" && f.Object.GroupVersionKind().Group == kinds.MCM ||
		f.Rule == "unreadable" && f.Path == "apiVersion"
	return f.Severity == Error && !slices.Contains(admitted, f.Rule) && !unchecked
}
