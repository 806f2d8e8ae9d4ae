// Package custom makes hooks of the module out of those that a user has written
// against package api.
package custom

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/api"
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// afterTheFleet is the default order before Helm. MCM's flag is set later, so that
// it has the latest objects.
const afterTheFleet = 60

// Hooks checks and adapts them.
func Hooks(own []api.Hook) ([]*adapter.Hook, error) {
	hooks := make([]*adapter.Hook, len(own))
	for i, hook := range own {
		repeated := slices.ContainsFunc(own[:i], func(other api.Hook) bool { return other.Name == hook.Name })
		if repeated || hook.Run == nil || len(validation.IsDNS1123Label(hook.Name)) > 0 {
			return nil, fmt.Errorf("hook %q: needs Run, and a name of its own in lower-case letters, digits and dashes",
				hook.Name)
		}
		config := hook.Config
		if config.OnBeforeHelm == nil && config.Queue == "" {
			config.OnBeforeHelm = &go_hook.OrderedConfig{Order: afterTheFleet}
		}
		if config.Settings == nil {
			config.Settings = &go_hook.HookConfigSettings{ExecutionMinInterval: 5 * time.Second}
		}
		var err error
		hooks[i], err = adapter.New("custom/"+hook.Name, api.CustomValues, &config,
			func(ctx context.Context, input *adapter.Input) error {
				known, err := factsOf(input)
				if err != nil {
					return err
				}
				return hook.Run(ctx, input.HookInput, known)
			}, adapter.Filtered(derive.ForValues, facts.Watched...),
			adapter.Filtered(derive.ForValues, facts.Evidence...),
			adapter.Whole(kinds.Referent))
		if err != nil {
			return nil, err
		}
	}
	return hooks, nil
}

// factsOf starts from the values, which have the last release's while a kind is not known.
func factsOf(input *adapter.Input) (known api.Facts, err error) {
	if err := json.Unmarshal([]byte(input.Values.Get(module.ValuesKey+".internal").Raw), &known); err != nil {
		return known, err
	}
	outcome := derive.From(input.Facts, input.Settings, time.Now())
	if outcome.FleetCertainty.Known() {
		// As in the values: a change to no more than a message does not wake the hook.
		whole := outcome.Fleet.WithEvidence(func(fleet.Evidence) fleet.Evidence { return fleet.Evidence{} })
		known.Fleet = &whole
	} else if known.Fleet != nil && known.Fleet.Pools == nil {
		// Left out of the values, the pools would pass for none.
		known.Fleet = nil
	}
	if outcome.ClassCertainty.Known() {
		totals := class.Total(outcome.Classes)
		known.ClusterClasses, known.ClusterClassTotals = outcome.Classes, &totals
	}
	if outcome.MCM.Doubt == nil {
		known.MachineControllerManagerEnabled = outcome.MCM.Needed()
	}
	known.CAPIControllerManagerEnabled = outcome.NeedsCAPI
	known.UnavailableKinds, known.MissingEvidence = outcome.UnavailableKinds, outcome.MissingEvidence
	return known, nil
}
