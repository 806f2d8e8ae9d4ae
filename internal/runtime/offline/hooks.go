package offline

import (
	"cmp"
	"path"
	"slices"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/pkg/module_manager/models/hooks/kind"
	"github.com/flant/addon-operator/sdk"

	_ "github.com/nodemanager/node-manager/hooks" // registers the hooks
	"github.com/nodemanager/node-manager/internal/core/module"
)

// The phases of one run. Hooks that only events or schedules run come after
// those before Helm, so that they see the values that those derive.
const (
	onStartup = iota
	beforeHelm
	onEvents
	afterHelm
	never
)

func phaseOf(config *go_hook.HookConfig) (phase int, order float64) {
	switch {
	case config.OnBeforeHelm != nil:
		return beforeHelm, config.OnBeforeHelm.Order
	case len(config.Kubernetes) > 0 || len(config.Schedule) > 0:
		return onEvents, 0
	case config.OnAfterHelm != nil:
		return afterHelm, config.OnAfterHelm.Order
	case config.OnStartup != nil:
		return onStartup, config.OnStartup.Order
	default:
		return never, 0
	}
}

func runsOnlyAtStartup(config *go_hook.HookConfig) bool {
	phase, _ := phaseOf(config)
	return phase == onStartup
}

func inRunOrder(extra []*kind.GoHook) []*kind.GoHook {
	hooks := slices.DeleteFunc(slices.Concat(sdk.Registry().GetModuleHooks(module.Name), extra),
		func(hook *kind.GoHook) bool {
			phase, _ := phaseOf(hook.GetConfig())
			return phase == never
		})
	slices.SortStableFunc(hooks, func(a, b *kind.GoHook) int {
		phaseA, orderA := phaseOf(a.GetConfig())
		phaseB, orderB := phaseOf(b.GetConfig())
		return cmp.Or(cmp.Compare(phaseA, phaseB), cmp.Compare(orderA, orderB))
	})
	return hooks
}

func shortName(hook *kind.GoHook) string { return path.Base(hook.GetName()) }
