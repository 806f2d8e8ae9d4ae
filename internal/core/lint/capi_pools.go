package lint

import (
	"cmp"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// capiPool has what the webhooks check, in either API version.
type capiPool struct {
	Cluster     string       `json:"clusterName"`
	Naming      class.Naming `json:"machineNaming"`
	OlderNaming class.Naming `json:"machineNamingStrategy"`
	Remediation struct {
		MaxInFlight *object.IntOrPercent `json:"maxInFlight"`
	} `json:"remediation"`
	Template struct {
		Metadata class.Metadata `json:"metadata"`
		Spec     struct {
			Cluster string        `json:"clusterName"`
			Taints  []class.Taint `json:"taints"`
		} `json:"spec"`
	} `json:"template"`
}

// poolSpec leaves a pool with no machine template to its CRD: it may be only a patch to one.
func poolSpec(c *checker) {
	var pool struct {
		Spec capiPool `json:"spec"`
	}
	details, err := engine.Details(c.obj)
	if c.Group != kinds.CAPI || cmp.Or(err, object.Decode(c.obj.Object, &pool)) != nil {
		return
	}
	const machine = "spec.template.spec."
	spec := pool.Spec
	if inner := spec.Template.Spec.Cluster; inner != "" && spec.Cluster != "" && inner != spec.Cluster &&
		!hasPlaceholder(inner+spec.Cluster) {
		c.reportAsWritten(machine+"clusterName", "it differs from spec.clusterName; make them the same")
	}
	if details.InfrastructureFrom.Name != "" && spec.Template.Spec.Cluster != "" && !hasBootstrap(c) {
		c.reportAsWritten(machine+"bootstrap", "it has neither configRef nor dataSecretName; set one")
	}
	if version := details.KubernetesVersion; version != "" && !hasPlaceholder(version) {
		if _, err := semver.Parse(strings.TrimPrefix(version, "v")); err != nil {
			c.reportAsWritten(machine+"version",
				"%q is not a whole semantic version; give all three numbers, as in vMAJOR.MINOR.PATCH", version)
		}
	}
	c.checkMetadata("spec.template.metadata", spec.Template.Metadata)
	if c.checkTaints(machine+"taints", spec.Template.Spec.Taints); c.Kind != fleet.MachinePool {
		c.checkDeployment(spec, details.Strategy)
	} else if len(spec.Template.Spec.Taints) > 0 {
		c.reportAsWritten(machine+"taints", "a MachinePool cannot have taints; set them in its bootstrap configuration")
	}
}

// hasBootstrap counts an empty dataSecretName, which is how a managed pool says that it needs none.
func hasBootstrap(c *checker) bool {
	bootstrap, _ := c.field("spec", "template", "spec", "bootstrap").(map[string]any)
	return bootstrap["configRef"] != nil || bootstrap["dataSecretName"] != nil
}

func (c *checker) checkDeployment(spec capiPool, strategy fleet.Strategy) {
	const longest = 63
	if len(c.Name) > longest && !hasPlaceholder(c.Name) {
		c.reportAsWritten("metadata.name", "it becomes a label's value; shorten it to %d characters", longest)
	}
	pace, naming := "spec.rollout.strategy.rollingUpdate.", "spec.machineNaming.template"
	if c.isV1beta1() {
		pace, naming = "spec.strategy.rollingUpdate.", "spec.machineNamingStrategy.template"
	}
	for path, value := range map[string]*intstr.IntOrString{
		pace + "maxSurge": strategy.MaxSurge, pace + "maxUnavailable": strategy.MaxUnavailable,
		"spec.remediation.maxInFlight": spec.Remediation.MaxInFlight.Value(),
	} {
		c.checkIntOrPercent(path, value)
	}
	if zero := intstr.FromInt32(0); strategy.MaxSurge != nil && *strategy.MaxSurge == zero &&
		*cmp.Or(strategy.MaxUnavailable, &zero) == zero {
		c.reportAsWritten(pace+"maxSurge",
			"it is 0, and so is maxUnavailable, so no machine could ever be replaced; raise one of them")
	}
	if template := cmp.Or(spec.Naming.Template, spec.OlderNaming.Template); template != "" &&
		!hasPlaceholder(template) && !strings.Contains(template, "{{ .random }}") {
		c.reportAsWritten(naming, "machines would share a name; add {{ .random }}")
	}
}
