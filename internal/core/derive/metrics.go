package derive

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/series"
)

// Samples are the outcome's metrics. What rests on an unavailable kind has no
// series: its last state could be a wrong "healthy".
func (o Outcome) Samples() []series.Sample {
	samples := slices.Concat(o.fleetSamples(), o.controllerSamples())
	for _, kind := range facts.Watched {
		listing := o.facts.Kind(kind)
		samples = append(samples, series.KindState(kind, string(listing.State), listing.Version))
		if o.current(kind) {
			records := make([]object.Record, len(listing.Items))
			for i, item := range listing.Items {
				records[i] = item.Head()
			}
			samples = append(samples, series.Unreadable(kind, records))
		}
	}
	for _, kind := range o.MissingEvidence {
		samples = append(samples, series.EvidenceMissing(kind))
	}
	if o.ClassCertainty == facts.Current {
		samples = append(append(samples, series.Classes(o.Classes)...),
			series.ListOmitted(classList.list, classOmission(o.Classes) != ""))
	}
	return samples
}

func (o Outcome) current(of ...kinds.Kind) bool { return o.facts.Certainty(of...) == facts.Current }

func (o Outcome) fleetSamples() []series.Sample {
	seesMCM := o.current(kinds.OfMCM...)
	samples := series.Pools(slices.DeleteFunc(slices.Clone(o.Fleet.Pools), func(pool fleet.PoolStatus) bool {
		return !o.facts.Current(pool.Ref) || pool.Engine == fleet.MCM && !seesMCM
	}))
	if seesMCM {
		samples = append(samples, series.Machines(o.inventory)...)
	}
	if o.FleetCertainty == facts.Current {
		samples = append(append(samples, series.Groups(o.Fleet.NodeGroups)...),
			series.ListOmitted(poolList.list, o.poolOmission() != ""))
	}
	if o.current(kinds.Cluster, kinds.CAPIMachineDeployment, kinds.CAPIMachinePool) {
		samples = append(samples, series.Clusters(o.Fleet.Clusters)...)
	}
	return samples
}

func (o Outcome) controllerSamples() []series.Sample {
	samples := []series.Sample{
		series.EmergencyBrake(o.Settings.Brake), series.ControllerNeeded(fleet.CAPI, o.NeedsCAPI),
	}
	if o.MCM.Doubt == nil {
		samples = append(samples, series.ControllerNeeded(fleet.MCM, o.MCM.Needed()))
	}
	for _, controller := range o.inventory.Controllers {
		if controller.State != "" {
			samples = append(samples, series.ControllerUp(controller))
		}
	}
	return samples
}
