package capi

import (
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// The v1beta1 shapes that pools and classes share.

type v1beta1Timeouts struct {
	NodeDrainTimeout        *object.Duration `json:"nodeDrainTimeout"`
	NodeVolumeDetachTimeout *object.Duration `json:"nodeVolumeDetachTimeout"`
	NodeDeletionTimeout     *object.Duration `json:"nodeDeletionTimeout"`
}

func (t v1beta1Timeouts) convert() class.Timeouts {
	return class.Timeouts{
		NodeDrain:        seconds(t.NodeDrainTimeout),
		NodeVolumeDetach: seconds(t.NodeVolumeDetachTimeout),
		NodeDeletion:     seconds(t.NodeDeletionTimeout),
	}
}

func seconds(duration *object.Duration) *object.Count { return object.CountOf(duration.Seconds()) }

type v1beta1Strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		object.Pace  `json:",inline"`
		DeletePolicy string `json:"deletePolicy"`
	} `json:"rollingUpdate"`
	Remediation struct {
		MaxInFlight *object.IntOrPercent `json:"maxInFlight"`
	} `json:"remediation"`
}
