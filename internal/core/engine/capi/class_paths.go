package capi

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// move is a field of a ClusterClass or a Cluster that the two versions spell differently. A
// pair of empty brackets stands for any index.
type move struct{ model, written string }

func under(parent string, moves ...move) []move {
	prefixed := make([]move, len(moves))
	for i, m := range moves {
		prefixed[i] = move{parent + "." + m.model, parent + "." + m.written}
	}
	return prefixed
}

var (
	machineMoves = []move{
		{"naming", "namingStrategy"},
		{"deletion.nodeDrainTimeoutSeconds", "nodeDrainTimeout"},
		{"deletion.nodeVolumeDetachTimeoutSeconds", "nodeVolumeDetachTimeout"},
		{"deletion.nodeDeletionTimeoutSeconds", "nodeDeletionTimeout"},
	}
	healthCheckMoves = []move{
		{"healthCheck", "machineHealthCheck"},
		{"healthCheck.checks.nodeStartupTimeoutSeconds", "machineHealthCheck.nodeStartupTimeout"},
		{"healthCheck.checks.unhealthyNodeConditions", "machineHealthCheck.unhealthyConditions"},
		{"healthCheck.checks.unhealthyNodeConditions[].timeoutSeconds",
			"machineHealthCheck.unhealthyConditions[].timeout"},
		{"healthCheck.checks.unhealthyMachineConditions", "machineHealthCheck.unhealthyMachineConditions"},
		{"healthCheck.checks.unhealthyMachineConditions[].timeoutSeconds",
			"machineHealthCheck.unhealthyMachineConditions[].timeout"},
		{"healthCheck.remediation.triggerIf.unhealthyLessThanOrEqualTo", "machineHealthCheck.maxUnhealthy"},
		{"healthCheck.remediation.triggerIf.unhealthyInRange", "machineHealthCheck.unhealthyRange"},
		{"healthCheck.remediation.templateRef", "machineHealthCheck.remediationTemplate"},
	}
	deploymentMoves = append([]move{
		{"rollout.strategy", "strategy"},
		{"deletion.order", "strategy.rollingUpdate.deletePolicy"},
		{"healthCheck.remediation.maxInFlight", "strategy.remediation.maxInFlight"},
	}, healthCheckMoves...)
	enabledMove = []move{{"healthCheck.enabled", "machineHealthCheck.enable"}}
	workerMoves = append([]move{
		{"metadata", "template.metadata"},
		{"bootstrap", "template.bootstrap"},
		{"bootstrap.templateRef", "template.bootstrap.ref"},
		{"infrastructure", "template.infrastructure"},
		{"infrastructure.templateRef", "template.infrastructure.ref"},
	}, machineMoves...)

	// v1beta1Moves leads from the model, which is laid out as v1beta2, to v1beta1.
	v1beta1Moves = slices.Concat(
		under("spec", move{"infrastructure.templateRef", "infrastructure.ref"}, move{
			"infrastructure.naming", "infrastructureNamingStrategy",
		}),
		under("spec.controlPlane", slices.Concat(machineMoves, healthCheckMoves, []move{
			{"templateRef", "ref"},
			{"machineInfrastructure.templateRef", "machineInfrastructure.ref"},
		})...),
		under("spec.workers.machineDeployments[]", slices.Concat(workerMoves, deploymentMoves)...),
		under("spec.workers.machinePools[]", workerMoves...),
		under("spec.topology", move{"classRef", "class"}, move{"classRef.name", "class"},
			move{"classRef.namespace", "classNamespace"}),
		under("spec.topology.controlPlane", slices.Concat(machineMoves[1:], healthCheckMoves, enabledMove)...),
		under("spec.topology.workers.machineDeployments[]",
			slices.Concat(machineMoves[1:], deploymentMoves, enabledMove)...),
		under("spec.topology.workers.machinePools[]", machineMoves[1:]...),
		under("spec.variables[]", move{"deprecatedV1Beta1Metadata", "metadata"}),
		under("spec.patches[].external", move{"generatePatchesExtension", "generateExtension"}, move{
			"validateTopologyExtension", "validateExtension",
		}),
	)
)

// ClassPaths spells the paths of a ClusterClass or a Cluster as its version does.
type ClassPaths struct{ v1beta1 bool }

// PathsOf returns the spelling of obj's version.
func PathsOf(obj *unstructured.Unstructured) ClassPaths { return ClassPaths{v1beta1: isV1beta1(obj)} }

// Written turns a path into class.Spec into the path that the object has.
func (p ClassPaths) Written(modelPath string) string {
	if !p.v1beta1 {
		return modelPath
	}
	return keepingIndexes(modelPath, func(path string) []string {
		var longest move
		for _, m := range v1beta1Moves {
			if object.Within(path, m.model) && len(m.model) > len(longest.model) {
				longest = m
			}
		}
		return []string{longest.written + path[len(longest.model):]}
	})[0]
}

// Moved takes the path of an unknown field. If that is the other version's name
// for a field, or a moved field in the wrong place, it returns where it belongs.
func (p ClassPaths) Moved(unknownPath string) []string {
	return keepingIndexes(unknownPath, func(path string) []string {
		for _, m := range v1beta1Moves {
			if here, there := p.sides(m); there == path {
				return []string{here}
			}
		}
		owner := owners.FindString(path)
		field := path[strings.LastIndex(path, ".")+1:]
		// Look beside the field first, then further out, up to its owner.
		for parent := path; len(parent) > len(owner) && owner != ""; {
			parent = parent[:strings.LastIndex(parent, ".")]
			if places := p.placesOf(field, owner, parent); len(places) > 0 {
				return nearest(places)
			}
		}
		return nil
	})
}

// owners matches the role, variable or patch that a path is in. No field has
// moved out of its owner.
var owners = regexp.MustCompile(`^spec\b(\.topology\b)?` +
	`(\.controlPlane\b|\.workers\.\w+\[\]|\.variables\[\]|\.patches\[\])?`)

// sides returns a move's path in this version, and in the other.
func (p ClassPaths) sides(m move) (here, there string) {
	if p.v1beta1 {
		return m.written, m.model
	}
	return m.model, m.written
}

func (p ClassPaths) placesOf(field, owner, parent string) []string {
	var places []string
	for _, m := range v1beta1Moves {
		here, there := p.sides(m)
		if owners.FindString(here) != owner || !object.Within(here, parent) {
			continue
		}
		if slices.Contains(strings.Split(there[len(owner):], "."), field) || strings.HasSuffix(here, "."+field) {
			places = append(places, here)
		}
	}
	return places
}

// nearest leaves out the places that lie within another.
func nearest(places []string) []string {
	return slices.DeleteFunc(slices.Clone(places), func(place string) bool {
		return slices.ContainsFunc(places, func(other string) bool {
			return other != place && object.Within(place, other)
		})
	})
}

var index = regexp.MustCompile(`\[\d+\]`)

// keepingIndexes lets rewrite work on a path whose indexes are blank.
func keepingIndexes(path string, rewrite func(string) []string) []string {
	rewritten := rewrite(index.ReplaceAllString(path, "[]"))
	for i := range rewritten {
		for _, original := range index.FindAllString(path, -1) {
			rewritten[i] = strings.Replace(rewritten[i], "[]", original, 1)
		}
	}
	return rewritten
}
