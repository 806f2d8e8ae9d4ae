package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"

	"github.com/deckhouse/deckhouse/pkg/log"
	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	"github.com/flant/addon-operator/pkg/kube_config_manager/config"
	"github.com/flant/addon-operator/pkg/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/series"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/guard"
	"github.com/nodemanager/node-manager/internal/kube/loop"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/kube/watch"
)

// settingsBackend gives the runtime only the settings that are in force. Its own
// blocks the main queue on invalid ones, takes a deleted ConfigMap for a return
// to the defaults, and sees no change after etcd is restored.
type settingsBackend struct {
	source   settings.Source
	writes   *apply.Applier
	refusals *guard.Refusals
	metrics  metricsstorage.Storage
	logger   *log.Logger
	// changed is called when other settings have come into force.
	changed func()

	inForce atomic.Pointer[settings.Stored]
	// said is what was last logged of the ConfigMap, so that it is not repeated.
	said string
}

func newSettingsBackend(
	source settings.Source, writes *apply.Applier, refusals *guard.Refusals, metrics metricsstorage.Storage,
	logger *log.Logger,
) *settingsBackend {
	return &settingsBackend{
		source: source, writes: writes, refusals: refusals, metrics: metrics, logger: logger.Named("settings"),
	}
}

// LoadConfig waits until there are settings to start with.
func (b *settingsBackend) LoadConfig(ctx context.Context, _ ...string) (*config.KubeConfig, error) {
	if b.inForce.Load() == nil {
		if err := retry(ctx, b.logger, "Cannot start with the stored settings",
			func() error { return b.load(ctx) }); err != nil {
			return nil, err
		}
	}
	return forRuntime(b.inForce.Load()), nil
}

func (b *settingsBackend) load(ctx context.Context) error {
	last, err := b.source.Recall(ctx)
	if err != nil {
		return err
	}
	if err := b.judge(ctx, last); !errors.Is(err, settings.ErrMissing) {
		return err
	}
	defaults, err := b.source.Defaults(ctx)
	if err != nil {
		return err
	}
	configMap := settings.ConfigMap(b.source.Namespace).Object()
	if err := unstructured.SetNestedStringMap(configMap.Object, defaults.Data, "data"); err != nil {
		return err
	}
	if err := b.writes.Sync(ctx, "settings", change.Write{Action: change.Create, Object: configMap}).Err(); err != nil {
		return err
	}
	return b.judge(ctx, nil)
}

// judge puts the ConfigMap in force, or else last. It fails if it can do neither.
func (b *settingsBackend) judge(ctx context.Context, last *settings.Stored) error {
	verdict, err := b.source.Judge(ctx, last)
	if err != nil {
		return err
	}
	b.refusals.Report("the settings", verdict.Refusal)
	b.metrics.GaugeSet(series.Prefix+"settings_valid", map[bool]float64{true: 1}[verdict.Fault == nil], nil)
	if verdict.InForce == nil {
		return verdict.Fault
	}
	if news := fmt.Sprint(verdict.Fault, verdict.InForce.Ignored); news != b.said {
		if b.said = news; verdict.Fault != nil {
			b.logger.Error("The settings are refused; the last valid ones stay in force",
				slog.String("error", verdict.Fault.Error()))
		} else if ignored := verdict.InForce.Ignored; len(ignored) > 0 {
			b.logger.Warn("The settings ConfigMap has keys that mean nothing", slog.Any("keys", ignored))
		}
	}
	// Remembered first, so that a restart cannot go back behind what was acted on.
	// A failure is reported, and must not keep the brake from working.
	b.writes.Sync(ctx, "settings", verdict.InForce.Remember(b.source.Namespace))
	b.inForce.Store(verdict.InForce)
	return nil
}

// StartInformer reads the ConfigMap afresh at intervals. The watch only makes that sooner.
func (b *settingsBackend) StartInformer(ctx context.Context, events chan config.Event) {
	rounds := loop.New()
	go watch.Notify(ctx, b.source.Client, apiserver.Collection{Kind: kinds.ConfigMap, Version: "v1",
		Namespace: b.source.Namespace, Name: module.Name}, rounds.Kick)
	announce := func() {
		// The runtime's batch event misses a change of nothing but the switch.
		events <- config.Event{Key: utils.GlobalValuesKey, Config: forRuntime(b.inForce.Load())}
		events <- config.Event{Key: module.Name, Op: config.EventUpdate, Config: forRuntime(b.inForce.Load())}
	}
	// It takes the first event with the loaded global section for an echo of its own.
	announce()
	go rounds.Run(ctx, func(ctx context.Context) bool {
		last := b.inForce.Load()
		if err := b.judge(ctx, last); err != nil {
			b.logger.Warn("Cannot read the settings; retrying", slog.String("error", err.Error()))
			return false
		}
		if !maps.Equal(last.Data, b.inForce.Load().Data) {
			b.changed()
			announce()
		}
		return true
	})
}

func (*settingsBackend) SaveConfigValues(context.Context, string, utils.Values) (string, error) {
	return "", errors.New("a hook may not change the settings")
}

// forRuntime copies, because the runtime fills in defaults where it finds them.
func forRuntime(stored *settings.Stored) *config.KubeConfig {
	all := config.NewConfig()
	if stored.Global != nil {
		global := utils.Values{utils.GlobalValuesKey: runtime.DeepCopyJSON(stored.Global)}
		all.Global = &config.GlobalKubeConfig{Values: global, Checksum: global.Checksum()}
	}
	own := utils.NewModuleConfig(module.Name, utils.Values{module.ValuesKey: runtime.DeepCopyJSON(stored.Values)})
	own.IsEnabled = ptr.To(!stored.Disabled)
	all.Modules[module.Name] = &config.ModuleKubeConfig{ModuleConfig: *own, Checksum: own.Checksum()}
	return all
}
