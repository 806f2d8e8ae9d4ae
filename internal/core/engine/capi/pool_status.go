package capi

import (
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// poolStatus is the same three parts in either version. Only their places differ.
type poolStatus struct {
	commonStatus
	newer          newStatus
	legacy         legacyStatus
	initialization fleet.Initialization
}

type commonStatus struct {
	ObservedGeneration int64         `json:"observedGeneration"`
	Replicas           *object.Count `json:"replicas"`
	Phase              string        `json:"phase"`
	Versions           []struct {
		Version string `json:"version"`
	} `json:"versions"`
}

type newStatus struct {
	ReadyReplicas     *object.Count     `json:"readyReplicas"`
	AvailableReplicas *object.Count     `json:"availableReplicas"`
	UpToDateReplicas  *object.Count     `json:"upToDateReplicas"`
	Conditions        object.Conditions `json:"conditions"`
}

type legacyStatus struct {
	ReadyReplicas     *object.Count     `json:"readyReplicas"`
	AvailableReplicas *object.Count     `json:"availableReplicas"`
	UpdatedReplicas   *object.Count     `json:"updatedReplicas"`
	Conditions        object.Conditions `json:"conditions"`
	FailureReason     string            `json:"failureReason"`
	FailureMessage    string            `json:"failureMessage"`
}

type v1beta1PoolStatus struct {
	commonStatus        `json:",inline"`
	legacyStatus        `json:",inline"`
	Preview             newStatus `json:"v1beta2"`
	BootstrapReady      bool      `json:"bootstrapReady"`
	InfrastructureReady bool      `json:"infrastructureReady"`
}

func (s v1beta1PoolStatus) parts() poolStatus {
	initialization := fleet.Initialization{
		BootstrapDataSecretCreated: s.BootstrapReady, InfrastructureProvisioned: s.InfrastructureReady,
	}
	return poolStatus{s.commonStatus, s.Preview, s.legacyStatus, initialization}
}

type v1beta2PoolStatus struct {
	commonStatus `json:",inline"`
	newStatus    `json:",inline"`
	Deprecated   struct {
		V1beta1 legacyStatus `json:"v1beta1"`
	} `json:"deprecated"`
	Initialization fleet.Initialization `json:"initialization"`
}

func (s v1beta2PoolStatus) parts() poolStatus {
	return poolStatus{s.commonStatus, s.newStatus, s.Deprecated.V1beta1, s.Initialization}
}

func (s poolStatus) report() fleet.Report {
	return fleet.Report{
		Observed: s.ObservedGeneration > 0,
		Current:  s.Replicas.Int(),
		New: fleet.Counters{
			Ready: s.newer.ReadyReplicas.Int(), Available: s.newer.AvailableReplicas.Int(),
			UpToDate: s.newer.UpToDateReplicas.Int(),
		},
		Legacy: fleet.Counters{
			Ready: s.legacy.ReadyReplicas.Int(), Available: s.legacy.AvailableReplicas.Int(),
			UpToDate: s.legacy.UpdatedReplicas.Int(),
		},
		HasLegacyConditions: len(s.legacy.Conditions) > 0,
	}
}
