package adapter

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/app"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/shell-operator/pkg/hook/controller"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/watch"
	"github.com/nodemanager/node-manager/internal/runtime/release"
)

// forBlankImport is made at the first run of any hook. It lasts as long as the
// process: a blank import has no other lifetime to tie it to.
var forBlankImport = sync.OnceValues(func() (Source, error) {
	config, err := runtimeTarget().Config()
	if err != nil {
		return nil, err
	}
	live, err := NewLive(context.Background(), config, app.Namespace, nil, log.Default())
	if err != nil {
		return nil, err
	}
	return live, prometheus.Register(live.Writes)
})

// runtimeTarget is the cluster that the runtime reaches. The variables in which it
// keeps these flags are not the same in every version, so they are read anew.
func runtimeTarget() apiserver.Target {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsWhitelist.UnknownFlags = true
	file, context := flags.String("kube-config", os.Getenv("KUBE_CONFIG"), ""),
		flags.String("kube-context", os.Getenv("KUBE_CONTEXT"), "")
	// The runtime has accepted the same arguments.
	_ = flags.Parse(os.Args[1:])
	return apiserver.Target{Kubeconfig: *file, Context: *context}
}

// Live is the Source of hooks that run in addon-operator.
type Live struct {
	Client  *apiserver.Client
	Writes  *apply.Applier
	History *release.History
	// KeepsRelease is set under start, where package release and not Helm deletes objects.
	KeepsRelease bool
	// Series is set under start, which serves the metrics itself.
	Series *Scraped

	lifetime  context.Context
	namespace string
	logger    *log.Logger
	store     *watch.Store
	watcher   *watch.Watcher
	patcher   patcher
	large     *LargeValues

	mu       sync.Mutex
	triggers map[*Hook]*trigger
	settings string
	// watched is the time of the last change that interrupts.
	watched time.Time
	// retired holds the hooks' controllers when the module was disabled. Enabling it makes new ones.
	retired map[*controller.HookController]bool
}

// NewLive makes no request. Its watches start at the first run of a hook, and end with ctx.
func NewLive(
	ctx context.Context, config *rest.Config, namespace string, large *LargeValues, logger *log.Logger,
) (*Live, error) {
	client, clientErr := apiserver.NewClient(config)
	history, historyErr := release.NewHistory(config, namespace)
	patcher, patcherErr := newPatcher(config, client)
	if err := errors.Join(clientErr, historyErr, patcherErr); err != nil {
		return nil, err
	}
	l := &Live{
		Client: client, History: history, Writes: apply.New(client, module.Name, logger.Named("write")),
		lifetime: ctx, namespace: namespace, logger: logger.Named("hooks"), patcher: patcher, large: large,
		triggers: map[*Hook]*trigger{}, retired: map[*controller.HookController]bool{},
	}
	l.store = watch.NewStore(l.changed)
	l.watcher = watch.New(client, l.store, logger.Named("watch"))
	return l, nil
}

func (l *Live) changed(change watch.Change) {
	for _, note := range change.Notes() {
		l.logger.Warn(note.String())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if interrupts(change) {
		l.watched = time.Now()
	}
	for hook, trigger := range l.triggers {
		if hook.wakesOn(change) {
			trigger.changed()
		}
	}
}

// interrupts reports whether a change may end a time in which pools could not be seen, or not be written. Cluster
// API's controller serves its webhooks too, so while it is down no rollout can even record that.
func interrupts(change watch.Change) bool {
	before, _ := change.Before.(fleet.Controller)
	after, _ := change.After.(fleet.Controller)
	ofEngine := change.Feed.Kind.Group == kinds.MCM || change.Feed.Kind.Group == kinds.CAPI
	return before.Down() && !after.Down() || ofEngine && change.Before == nil && change.After == nil
}

// Logger implements Source.
func (l *Live) Logger() *log.Logger { return l.logger }

// LargeValues implements Source.
func (l *Live) LargeValues() *LargeValues { return l.large }

// Scraped implements Source.
func (l *Live) Scraped() *Scraped { return l.Series }

// Begin implements Source.
func (l *Live) Begin(hook *Hook, input *go_hook.HookInput, settings derive.Settings) (Run, *watch.Store, error) {
	// Wired at each run, because enabling the module again rebuilds its bindings.
	fire, err := eventSender(hook.runtime)
	if err != nil {
		return nil, nil, err
	}
	l.noticeSettings(input.ConfigValues.Get(module.ValuesKey).Raw)
	l.trigger(hook).started(fire)
	l.watcher.Follow(l.lifetime, settings.Feeds())
	return liveRun{l, hook, hook.runtime.GetHookController()}, l.store, nil
}

func (l *Live) trigger(hook *Hook) *trigger {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.triggers[hook] == nil {
		l.triggers[hook] = &trigger{hold: hook.hold, delayed: slices.ContainsFunc(hook.bindings, func(b Binding) bool {
			return b.delayed
		})}
	}
	return l.triggers[hook]
}

// noticeSettings wakes the hooks that the runtime does not run on new settings.
func (l *Live) noticeSettings(settings string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if settings == l.settings {
		return
	}
	l.settings = settings
	for hook, trigger := range l.triggers {
		if hook.runtime.GetConfig().OnBeforeHelm == nil && hook.woken() {
			trigger.changed()
		}
	}
}

// End implements Source. A run that wrote values is retried too, because the runtime may refuse them
// without a word. If it takes them, it runs the hook again before Helm, which cancels the retry.
func (l *Live) End(hook *Hook, patched bool, err error) {
	if err != nil {
		l.logger.Error("A hook failed; its values stay as they were, and it will be retried",
			slog.String("hook", hook.name), slog.String("error", err.Error()))
	}
	if err != nil || patched {
		l.trigger(hook).fireAfter(retryAfter)
	}
}
