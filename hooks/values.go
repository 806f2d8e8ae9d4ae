package hooks

import (
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

const (
	internal            = "nodeManager.internal."
	autoscaledPools     = "autoscaledPools"
	autoscaledTemplates = "autoscaledTemplates"
	monitoringKinds     = "monitoringKinds"
)

func deploysMCM(input *adapter.Input) bool {
	return input.Settings.DeploysMCM(input.Values.Get(internal + derive.MCMEnabled).Bool())
}
