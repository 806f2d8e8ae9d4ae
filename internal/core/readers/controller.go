package readers

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// ReadController cuts the Deployment of an engine's controller down to whether it runs.
func ReadController(obj *unstructured.Unstructured) fleet.Controller {
	var deployment struct {
		Spec struct {
			Replicas *object.Count `json:"replicas"`
		} `json:"spec"`
		Status struct {
			ObservedGeneration int64 `json:"observedGeneration"`
			Replicas           int64 `json:"replicas"`
			Available          int64 `json:"availableReplicas"`
			Unavailable        int64 `json:"unavailableReplicas"`
		} `json:"status"`
	}
	controller := fleet.Controller{Record: object.Read(obj, kinds.Deployment.Versions(), &deployment)}
	switch status := deployment.Status; {
	case !controller.Readable():
	case ptr.Deref(deployment.Spec.Replicas.Int(), 1) == 0:
		controller.State = fleet.ScaledToZero
	case status.Available > 0:
		controller.State = fleet.Available
	case status.ObservedGeneration > 0 || status.Replicas > 0 || status.Unavailable > 0:
		controller.State = fleet.NoAvailableReplica
	}
	return controller
}
