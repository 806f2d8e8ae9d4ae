package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/pkg/module_manager/models/hooks/kind"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/series"
)

// Input is what a handler gets, beside the runtime's own input.
type Input struct {
	*go_hook.HookInput
	// Facts has the snapshots of the hook's bindings.
	Facts    facts.Facts
	Settings derive.Settings
	Cluster  Cluster

	// atScrape is nil where the runtime keeps the series.
	atScrape func(samples func() []series.Sample)
}

// Set writes values below internal.
func (i *Input) Set(values ...derive.Value) {
	for _, value := range values {
		if value.Content == nil {
			i.Values.Remove(internal + value.Key)
		} else {
			i.Values.Set(internal+value.Key, value.Content)
		}
	}
}

// Emit gives the run's metrics. The function may be called at each scrape until the next run, so it must be pure.
func (i *Input) Emit(samples func() []series.Sample) {
	if i.atScrape != nil {
		i.atScrape(samples)
		return
	}
	for _, sample := range samples() {
		i.MetricsCollector.Set(sample.Name, sample.Value, sample.Labels)
	}
}

// Handler is a hook's work.
type Handler func(context.Context, *Input) error

// Hook is a handler with its config and bindings.
type Hook struct {
	name     string
	bindings []Binding
	handler  Handler
	// writable is the path below which it may write values.
	writable string
	// optional hooks never hold Helm back.
	optional bool
	// hold is how long a run may be put off while changes keep coming.
	hold    time.Duration
	runtime *kind.GoHook
}

// Register adds a hook to the module, under the name of the calling file, as
// sdk.RegisterFunc does. It panics where New fails.
func Register(config *go_hook.HookConfig, handler Handler, bindings ...Binding) bool {
	_, file, _, _ := runtime.Caller(1)
	hook, err := New(path.Base(file), module.ValuesKey+".internal", config, handler, bindings...)
	if err != nil {
		panic(err)
	}
	hook.AddToModule()
	return true
}

// New returns a hook that may write values below writable. Of a kind that is in
// several bindings, the first counts. The config's Kubernetes bindings go to the
// runtime as they are, with all their selectors. Two fields mean more than usual:
//
//   - AllowFailure also covers the run before Helm. Without it, an error there
//     holds Helm back. Either way a failed run is retried.
//   - Settings.ExecutionMinInterval gathers a burst of changes into one run for
//     at most that long. It does not sleep in the queue, or delay a lone change.
func New(name, writable string, config *go_hook.HookConfig, handler Handler, bindings ...Binding) (*Hook, error) {
	hook := &Hook{name: name, bindings: bindings, handler: handler, writable: writable, optional: config.AllowFailure}
	forRuntime := *config
	if config.Settings != nil {
		hook.hold = config.Settings.ExecutionMinInterval
		forRuntime.Settings = nil
	}
	// A failed event task would block its queue. The trigger retries instead.
	forRuntime.AllowFailure = true
	if hook.woken() || config.OnBeforeHelm != nil {
		forRuntime.Kubernetes = append(slices.Clip(config.Kubernetes), go_hook.KubernetesConfig{
			Name:                         "node-manager-trigger",
			ExecuteHookOnSynchronization: go_hook.Bool(hook.woken()),
			FilterFunc: func(*unstructured.Unstructured) (go_hook.FilterResult, error) {
				return nil, nil
			},
		})
	}
	hook.runtime = kind.NewGoHook(&forRuntime, hook.run)
	hook.describe()
	_, err := hook.runtime.GetConfigForModule("")
	if err = errors.Join(err, unhonoured(config)); err != nil {
		return nil, fmt.Errorf("hook %s: %w", name, err)
	}
	return hook, nil
}

func unhonoured(config *go_hook.HookConfig) error {
	switch {
	case config.OnBeforeHelm != nil && config.Queue != "":
		return errors.New("field Queue: a hook with OnBeforeHelm must stay in the main queue, " +
			"or its runs could overlap and older values win")
	case config.OnStartup != nil && (config.OnBeforeHelm != nil || len(config.Kubernetes) > 0):
		return errors.New("field OnStartup: addon-operator does not allow it beside bindings or OnBeforeHelm")
	case config.OnBeforeAll != nil || config.OnAfterAll != nil:
		return errors.New("fields OnBeforeAll and OnAfterAll: they are for global hooks")
	case config.Settings != nil && (config.Settings.ExecutionBurst != 0 || config.Settings.EnableSchedulesOnStartup):
		return errors.New("field Settings: only ExecutionMinInterval is honoured")
	case config.Logger != nil:
		return errors.New("field Logger: it is not honoured; use the input's")
	default:
		return nil
	}
}

// woken reports whether any of its bindings wakes it.
func (h *Hook) woken() bool { return slices.ContainsFunc(h.bindings, Binding.wakes) }

// Runtime is the hook as addon-operator runs it.
func (h *Hook) Runtime() *kind.GoHook { return h.runtime }

func (h *Hook) run(ctx context.Context, input *go_hook.HookInput) error {
	source, err := sourceOf(ctx)
	if err != nil {
		return err
	}
	// The runtime gives each hook a logger of its own, which ignores the process's settings.
	input.Logger = source.Logger().With(slog.String("hook", h.name))
	err = Safely(input.Logger, func() error { return h.attempt(ctx, source, input) })
	if err != nil {
		source.Scraped().expire(h.runtime.GetName())
	}
	// Emitting anything also expires the series of the run before.
	failing := series.HookFailing(err != nil)
	input.MetricsCollector.Set(failing.Name, failing.Value, failing.Labels)
	source.End(h, len(input.Values.GetPatches()) > 0, err)
	if h.optional {
		return nil
	}
	return err
}

func (h *Hook) attempt(ctx context.Context, source Source, input *go_hook.HookInput) error {
	var settings derive.Settings
	if err := json.Unmarshal([]byte(input.Values.Get(module.ValuesKey).Raw), &settings); err != nil {
		return err
	}
	cluster, store, err := source.Begin(h, input, settings)
	if err != nil {
		return err
	}
	staged, err := stage(input, h.writable, cluster, source.LargeValues())
	if err != nil {
		return err
	}
	snapshots, err := h.snapshots(ctx, store)
	if err != nil {
		return err
	}
	settings.Home, settings.Watched = cluster.Namespace(), cluster.Watched()
	given := &Input{HookInput: &staged.input, Facts: snapshots, Settings: settings, Cluster: staged}
	if scraped := source.Scraped(); scraped != nil {
		given.atScrape = func(samples func() []series.Sample) {
			staged.later(func() { scraped.byHook.Store(h.runtime.GetName(), samples) })
		}
	}
	if err := h.handler(ctx, given); err != nil {
		return err
	}
	return staged.commit(ctx)
}

// Safely turns a panic into an error. In the runtime, a panic in a handler ends
// its queue for good.
func Safely(logger go_hook.Logger, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			logger.Error("Recovered from a panic", slog.Any("panic", cause),
				slog.String("stack", string(debug.Stack())))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return run()
}
