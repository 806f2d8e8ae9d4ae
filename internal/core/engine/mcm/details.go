package mcm

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Details reads what the values leave out of a MachineDeployment.
func Details(obj *unstructured.Unstructured) (fleet.Details, error) {
	var md struct {
		Spec struct {
			MinReadySeconds int64 `json:"minReadySeconds"`
			Strategy        struct {
				Type          string      `json:"type"`
				RollingUpdate object.Pace `json:"rollingUpdate"`
				InPlaceUpdate object.Pace `json:"inPlaceUpdate"`
			} `json:"strategy"`
			Template struct {
				Spec struct {
					Class           object.LocalRef  `json:"class"`
					DrainTimeout    *object.Duration `json:"drainTimeout"`
					HealthTimeout   *object.Duration `json:"healthTimeout"`
					CreationTimeout *object.Duration `json:"creationTimeout"`
					// These are read only to be checked: one bad duration keeps MCM from listing any pool.
					InPlaceTimeout  *object.Duration `json:"inPlaceUpdateTimeout"`
					PreserveTimeout *object.Duration `json:"machinePreserveTimeout"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
		Status struct {
			Conditions     object.Conditions     `json:"conditions"`
			FailedMachines []fleet.FailedMachine `json:"failedMachines"`
		} `json:"status"`
	}
	err := object.Decode(obj.Object, &md)
	slices.SortFunc(md.Status.FailedMachines, func(a, b fleet.FailedMachine) int { return cmp.Compare(a.Name, b.Name) })
	strategy, machine := md.Spec.Strategy, md.Spec.Template.Spec
	return fleet.Details{
		Conditions:         md.Status.Conditions,
		FailedMachines:     md.Status.FailedMachines,
		Strategy:           fleet.NewStrategy(strategy.Type, cmp.Or(strategy.RollingUpdate, strategy.InPlaceUpdate)),
		Deletion:           fleet.Deletion{NodeDrainTimeoutSeconds: machine.DrainTimeout.Seconds()},
		HealthTimeout:      machine.HealthTimeout.Seconds(),
		CreationTimeout:    machine.CreationTimeout.Seconds(),
		MinReadySeconds:    md.Spec.MinReadySeconds,
		InfrastructureFrom: machine.Class,
	}, err
}
