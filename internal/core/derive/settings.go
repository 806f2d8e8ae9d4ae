package derive

import (
	"slices"
	"time"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/core/readers"
)

// Mode says who runs MCM, and when.
type Mode string

// The modes.
const (
	OnDemand Mode = "OnDemand"
	Always   Mode = "Always"
	External Mode = "External"
)

// Settings are those that Go code reads, with their defaults filled in.
type Settings struct {
	// Home is the operator's namespace, and Watched the time since which it has seen every change. These are no
	// settings, and only the operator knows them.
	Home    string    `json:"-"`
	Watched time.Time `json:"-"`

	MachineNamespace string `json:"machineNamespace"`
	Brake            bool   `json:"mcmEmergencyBrake"`
	MCM              struct {
		Mode     Mode  `json:"mode"`
		Replicas int64 `json:"replicas"`
	} `json:"machineControllerManager"`
	CAPIController struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"capiController"`
	Fleet struct {
		Detail    string `json:"detail"`
		ConfigMap bool   `json:"configMap"`
	} `json:"fleet"`
	Provisioning provision.Settings   `json:"provisioning"`
	Autoscaler   provision.Autoscaler `json:"autoscaler"`
}

// DeploysMCM reports whether the chart runs MCM. Its template mcm.deployed asks the same.
func (s Settings) DeploysMCM(needed bool) bool {
	return s.MCM.Mode == Always || s.MCM.Mode == OnDemand && needed
}

// Feeds lists what is read under these settings.
func (s Settings) Feeds() []facts.Feed {
	// By name, so that the right to read these shows no other object of their kinds.
	names := map[kinds.Kind][]string{
		kinds.Deployment: {module.MCM, s.CAPIController.Name}, kinds.ConfigMap: {readers.AutoscalerStatus},
	}
	if names[kinds.Definition] = []string{}; s.Provisioning.Enabled {
		names[kinds.Definition] = []string{definitionFeed.Name}
	}
	var feeds []facts.Feed
	for _, kind := range slices.Concat(facts.Watched, facts.Evidence) {
		if names[kind] == nil {
			feeds = append(feeds, facts.Feed{Kind: kind})
		}
		for _, name := range slices.Compact(names[kind]) {
			feeds = append(feeds, facts.Feed{Kind: kind, Name: name})
		}
	}
	return feeds
}
