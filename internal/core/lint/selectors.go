package lint

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Each target, and each listed name, must match: one that does is not enough.
func patchSelector(c *checker) {
	for path, definition := range c.definitions() {
		selector, targets := definition.Selector, definition.Selector.MatchResources
		if !c.known(path+".selector.apiVersion") || !c.known(path+".selector.kind") {
			continue
		}
		path += ".selector.matchResources"
		if !targets.InfrastructureCluster && !targets.ControlPlane &&
			len(targets.MachineDeploymentClass.Names)+len(targets.MachinePoolClass.Names) == 0 {
			c.report(path, "the selector has no target; set controlPlane, infrastructureCluster, "+
				"or the names of worker classes")
		}
		if targets.InfrastructureCluster {
			c.checkTarget(path+".infrastructureCluster", selector, "the infrastructure cluster", c.infrastructureUses())
		}
		if targets.ControlPlane && c.known("spec.controlPlane.machineInfrastructure") {
			c.checkTarget(path+".controlPlane", selector, "the control plane", c.usesOf(c.roles[0]))
		}
		for i, name := range targets.MachineDeploymentClass.Names {
			c.checkWorkerTarget(item(path+".machineDeploymentClass.names", i), selector, fleet.MachineDeployment,
				"spec.workers.machineDeployments", name)
		}
		for i, name := range targets.MachinePoolClass.Names {
			c.checkWorkerTarget(item(path+".machinePoolClass.names", i), selector, fleet.MachinePool,
				"spec.workers.machinePools", name)
		}
	}
}

func (c *checker) checkWorkerTarget(path string, selector class.Selector, kind, list, name string) {
	wanted, valid := selectorPattern(name)
	if !valid {
		c.report(path, "%q is not a valid pattern; use one * at most, alone, first or last", name)
		return
	}
	var classes []string
	var uses []use
	for _, role := range c.roles {
		if role.Kind == kind {
			classes = append(classes, role.Class)
			if wanted.overlaps(patternOf(role.Class)) {
				uses = append(uses, c.usesOf(role)...)
			}
		}
	}
	switch {
	case !c.allKnown(list, len(classes), "class") || slices.Contains(classes, ""):
	case len(uses) == 0:
		c.report(path, "%q matches no %s class; %s", name, kind,
			advice(name, classes, "name one that spec.workers has, or remove it"))
	default:
		c.checkTarget(path, selector, fmt.Sprintf("class %q", name), uses)
	}
}

func selectorPattern(name string) (wanted pattern, valid bool) {
	before, after, starred := strings.Cut(name, "*")
	if !starred {
		return patternOf(name), true
	}
	if hasPlaceholder(name) {
		return pattern{open: true}, true
	}
	return pattern{prefix: before, suffix: after, open: true}, (before == "" || after == "") &&
		len(validation.IsQualifiedName(before+"a"+after)) == 0
}

func (c *checker) checkTarget(path string, selector class.Selector, target string, uses []use) {
	var types []string
	for _, u := range uses {
		if !c.sound(u) || mayEqual(selector.APIVersion, u.APIVersion) && mayEqual(selector.Kind, u.Kind) {
			return
		}
		types = append(types, u.APIVersion+" "+u.Kind)
	}
	slices.Sort(types)
	c.report(path, "%s has no template of type %s %s; select one that it has: %s", target, selector.APIVersion,
		selector.Kind, text.Some(slices.Compact(types)))
}
