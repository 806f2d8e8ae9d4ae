package lint

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/blang/semver/v4"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// A name may stand once among the MachineDeployment classes and once among the MachinePool ones.
func workerClassName(c *checker) {
	workers := c.Spec.Workers
	c.checkNames("MachineDeployment class",
		namesOf("spec.workers.machineDeployments", workers.MachineDeployments, "class",
			func(md class.MachineDeploymentSpec) string { return md.Class }))
	c.checkNames("MachinePool class", namesOf("spec.workers.machinePools", workers.MachinePools, "class",
		func(mp class.MachinePoolSpec) string { return mp.Class }))
}

func intOrPercent(c *checker) {
	for _, role := range c.roles {
		for field, value := range map[string]*object.IntOrPercent{
			".rollout.strategy.rollingUpdate.maxSurge":                      role.Strategy.RollingUpdate.MaxSurge,
			".rollout.strategy.rollingUpdate.maxUnavailable":                role.Strategy.RollingUpdate.MaxUnavailable,
			".healthCheck.remediation.maxInFlight":                          role.MaxInFlight,
			".healthCheck.remediation.triggerIf.unhealthyLessThanOrEqualTo": role.Remediation.TriggerIf.MaxUnhealthy,
		} {
			c.checkIntOrPercent(role.Path+field, value.Value())
		}
	}
}

func (c *checker) checkIntOrPercent(path string, value *intstr.IntOrString) {
	if _, err := intstr.GetScaledValueFromIntOrPercent(value, 0, false); value != nil && err != nil &&
		!hasPlaceholder(value.StrVal) {
		c.report(path, `%q is neither an integer nor a percentage; write a number without quotes, or such as "40%%"`,
			value.StrVal)
	}
}

func stuckRollout(c *checker) {
	zero := func(value *object.IntOrPercent) bool { return value != nil && value.IntOrString == intstr.FromInt32(0) }
	for _, role := range c.roles {
		if pace := role.Strategy.RollingUpdate; zero(pace.MaxSurge) && zero(pace.MaxUnavailable) {
			c.report(role.Path+".rollout.strategy.rollingUpdate.maxSurge",
				"maxSurge and maxUnavailable are both 0, so no machine could ever be replaced; raise one of them")
		}
	}
}

func startupTimeout(c *checker) {
	const shortest = 30
	for _, role := range c.roles {
		if timeout := role.Checks.NodeStartupTimeout.Int(); timeout != nil && *timeout != 0 && *timeout < shortest {
			c.report(role.Path+".healthCheck.checks.nodeStartupTimeoutSeconds",
				"%d seconds is too short; use at least %d, or 0 to switch the check off", *timeout, shortest)
		}
	}
}

func controlPlaneHealthCheck(c *checker) {
	definer := c.ofCluster
	if c.subject == classes {
		definer = c
	}
	if definer != nil && c.roles[0].HasHealthCheck() && c.Spec.ControlPlane.MachineInfrastructure == nil &&
		definer.known("spec.controlPlane.machineInfrastructure") {
		c.reportAsWritten(c.paths.Written(c.roles[0].Path+".healthCheck"), "a control plane with no "+
			"machineInfrastructure has no machines to check; add that to the class, or remove the health check")
	}
}

func invalidMetadata(c *checker) {
	if c.Name != "" && !hasPlaceholder(c.Name) && len(validation.IsDNS1123Subdomain(c.Name)) > 0 {
		c.report("metadata.name", "%q cannot be an object's name; use lower-case letters, digits, dashes and dots",
			c.Name)
	}
	c.checkMetadata("metadata", class.Metadata{Labels: c.obj.GetLabels(), Annotations: c.obj.GetAnnotations()})
	for _, path := range []string{"metadata", "spec.template.metadata", "spec.machineTemplate.metadata"} {
		c.checkTexts(path + ".labels")
		c.checkTexts(path + ".annotations")
	}
	for _, role := range c.roles {
		c.checkMetadata(role.Path+".metadata", role.Metadata)
	}
	if c.subject != classes {
		return
	}
	for i, variable := range c.Spec.Variables {
		c.checkMetadata(item("spec.variables", i)+".deprecatedV1Beta1Metadata", variable.Metadata)
	}
}

// checkTexts finds a label or an annotation whose value YAML has read as a number or a boolean.
func (c *checker) checkTexts(path string) {
	entries, _ := c.field(strings.Split(path, ".")...).(map[string]any)
	for key, value := range entries {
		told := slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Path == path+"."+key })
		if _, isText := value.(string); !isText && value != nil && !told {
			c.reportAsWritten(path+"."+key, "%s is not a string, which the API server refuses; put it in quotes",
				object.Describe(value))
		}
	}
}

func (c *checker) checkMetadata(path string, metadata class.Metadata) {
	for _, key := range slices.Sorted(maps.Keys(metadata.Labels)) {
		c.checkKey(path+".labels."+key, key)
		c.checkLabelValue(path+".labels."+key, metadata.Labels[key])
	}
	for key := range metadata.Annotations {
		// Unlike a label's, an annotation's prefix may be in any case.
		c.checkKey(path+".annotations."+key, strings.ToLower(key))
	}
}

func (c *checker) checkKey(path, key string) {
	if !hasPlaceholder(key) && len(validation.IsQualifiedName(key)) > 0 {
		c.report(path, "%q is not a valid key; use up to 63 letters, digits, dashes, dots and underscores, "+
			"after an optional domain and slash", key)
	}
}

func (c *checker) checkLabelValue(path, value string) {
	if !hasPlaceholder(value) && len(validation.IsValidLabelValue(value)) > 0 {
		c.report(path, "%q is not a valid value; use up to 63 letters, digits, dashes, dots and underscores, "+
			"and begin and end with a letter or digit", value)
	}
}

func invalidTaint(c *checker) {
	for _, role := range c.roles {
		c.checkTaints(role.Path+".taints", role.Taints)
	}
}

func (c *checker) checkTaints(list string, taints []class.Taint) {
	for i, taint := range taints {
		path := item(list, i)
		c.checkKey(path+".key", taint.Key)
		c.checkLabelValue(path+".value", taint.Value)
		if reservedTaint.MatchString(taint.Key) && taint.Key != "node.kubernetes.io/out-of-service" {
			c.report(path+".key", "%q is reserved for Kubernetes or Cluster API; use a key of your own", taint.Key)
		}
	}
}

var reservedTaint = regexp.MustCompile(`^node\.(cloudprovider\.)?kubernetes\.io/|^node-role\.kubernetes\.io/master$|` +
	`^node\.cluster\.x-k8s\.io/(uninitialized|outdated-revision)$`)

func kubernetesVersions(c *checker) {
	var previous *semver.Version
	for i, text := range c.Spec.KubernetesVersions {
		path := item("spec.kubernetesVersions", i)
		current, err := semver.ParseTolerant(text)
		switch {
		case hasPlaceholder(text) || err != nil:
			if previous = nil; !hasPlaceholder(text) {
				c.report(path, "%q is not a semantic version; give all three numbers, as in vMAJOR.MINOR.PATCH", text)
			}
			continue
		case previous == nil:
		case current.LT(*previous) || current.EQ(*previous) && !laterBuild(current.Build, previous.Build):
			c.report(path, "%s is not newer than v%s before it; list each version once, oldest first", text, previous)
			// Nothing follows from the order of the rest.
			return
		case current.Minor != previous.Minor && current.Minor != previous.Minor+1 && !c.listsLater(i, previous.Minor+1):
			c.report(path, "%s skips a minor version after v%s; add a v%d.%d release", text, previous, previous.Major,
				previous.Minor+1)
		}
		if previous = &current; text != "v"+current.String() {
			c.reportIf(false, path,
				"no Cluster can pick %q, since its version must be spelled the same; write it as v%s", text, current)
		}
	}
}

// laterBuild orders builds by their numbers. Those that differ in a word may come in any order.
func laterBuild(build, previous []string) bool {
	for i := range min(len(build), len(previous)) {
		n, isWord := strconv.Atoi(build[i])
		before, wasWord := strconv.Atoi(previous[i])
		if build[i] != previous[i] {
			return isWord != nil || wasWord != nil || n > before
		}
	}
	return len(build) > len(previous)
}

// listsLater tells a version that is out of order from one that is missing.
func (c *checker) listsLater(i int, minor uint64) bool {
	return slices.ContainsFunc(c.Spec.KubernetesVersions[i:], func(text string) bool {
		parsed, err := semver.ParseTolerant(text)
		return err == nil && parsed.Minor == minor
	})
}
