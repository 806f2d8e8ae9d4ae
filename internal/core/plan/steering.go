package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/overlay"
)

var (
	// engineAnnotation finds the name of an annotation in the domain of an engine.
	engineAnnotation = regexp.MustCompile(`annotations\.[a-z.-]*(?:cluster\.x-k8s\.io|sapcloud\.io)/(.+)$`)
	// ofAutoscaler matches those that only an autoscaler acts on.
	ofAutoscaler = regexp.MustCompile(`autoscaler|replicas-managed-by`)
	// holding are those that keep an engine from acting while they are there.
	holding = []string{"paused", "skip-remediation", "defer-upgrade", "hold-upgrade-sequence"}
)

// releases names the changes to an engine's annotations that may set going what it has held back. That is any change
// which is not known to be harmless.
func releases(differences []overlay.Difference) (causes []string) {
	for _, d := range differences {
		match := engineAnnotation.FindStringSubmatch(d.Path)
		switch {
		case match == nil || ofAutoscaler.MatchString(d.Path):
		case d.To != nil && (slices.Contains(holding, match[1]) || strings.Contains(d.Path, ".before-upgrade.hook.")):
		case d.To == nil && match[1] == "skip-preflight-checks":
		default:
			causes = append(causes, d.String())
		}
	}
	return causes
}
