package release

// A release of format 1 has the fleet ConfigMap among its objects. A hook now writes that, so it must be
// neither repaired from such a release nor deleted when it leaves the chart.

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
)

// leftTheRelease reports whether an object of a stored revision is to be ignored.
func leftTheRelease(obj *unstructured.Unstructured) bool { return derive.IsFleetConfigMap(obj) }

// keepFleetConfigMap tells a stock addon-operator's Helm the same.
func keepFleetConfigMap(namespace string) change.Write {
	return keep(derive.FleetConfigMapRef(namespace))
}
