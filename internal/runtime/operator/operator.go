// Package operator is the command start: it puts the real addon-operator together
// with the module, the settings, the release and the Lease.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	addonoperator "github.com/flant/addon-operator/pkg/addon-operator"
	"github.com/flant/addon-operator/pkg/app"
	helmclient "github.com/flant/addon-operator/pkg/helm/client"
	addonmetrics "github.com/flant/addon-operator/pkg/metrics"
	shellapp "github.com/flant/shell-operator/pkg/app"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"

	_ "github.com/nodemanager/node-manager/hooks" // registers the hooks
	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/guard"
	"github.com/nodemanager/node-manager/internal/kube/lease"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
	"github.com/nodemanager/node-manager/internal/runtime/probes"
	"github.com/nodemanager/node-manager/internal/runtime/release"
)

// Port is where the operator listens by default.
const Port = 9650

// Options are the flags of start, and the program's own hooks.
type Options struct {
	Target      apiserver.Target
	Namespace   string
	Listen      string
	Templates   chart.Templates
	Hooks       []*adapter.Hook
	LeaderElect bool
	// StallTimeout is how long a queue may hold tasks, and start none, before
	// /healthz fails.
	StallTimeout time.Duration
}

type operator struct {
	Options
	logger *log.Logger
	probes *probes.Probes
	series adapter.Scraped
	// lease is nil without an election.
	lease   *lease.Lease
	started atomic.Pointer[addonoperator.AddonOperator]
}

var errServer = errors.New("the HTTP server stopped")

// Run returns nil once ctx has ended and the operator has stopped. addon-operator
// is configured through globals, so a process can call it only once.
func Run(ctx context.Context, options Options) (err error) {
	config, err := options.Target.Config()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	workDir, err := os.MkdirTemp("", module.Name+"-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(workDir)) }()
	o := &operator{Options: options}
	if o.logger, err = configureRuntime(options, workDir); err != nil {
		return err
	}
	if o.LeaderElect {
		if o.lease, err = lease.New(config, o.Namespace, o.logger); err != nil {
			return err
		}
	}
	o.probes = probes.New(o.logger, o.StallTimeout, o.checkReady, &o.series)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	server := &http.Server{Handler: o.probes.Routes(), ReadHeaderTimeout: 10 * time.Second}
	go func() { fail(fmt.Errorf("%w: %w", errServer, server.Serve(listener))) }()
	defer func() { err = errors.Join(err, server.Close()) }()
	o.logger.Info("Listening", slog.String("address", listener.Addr().String()))

	err = o.prepareAndWork(ctx, config)
	if cause := context.Cause(ctx); errors.Is(cause, errServer) {
		return cause
	} else if cause != nil {
		o.logger.Info("Stopped")
		return nil
	}
	return err
}

// checkReady passes for a standby, or a rolling update would wait for it for ever.
func (o *operator) checkReady() error {
	if runtime := o.started.Load(); o.lease != nil && o.lease.StandsBy() ||
		runtime != nil && runtime.IsStartupConvergeDone() {
		return nil
	}
	return errors.New("the first converge has not finished")
}

func (o *operator) prepareAndWork(ctx context.Context, config *rest.Config) error {
	if err := retry(ctx, o.logger, "Cannot reach the operator's namespace",
		func() error { return o.ensureNamespace(ctx, config) }); err != nil {
		return err
	}
	if o.lease != nil {
		config = o.lease.Fence(config)
	}
	// Before the election: setting up writes client-go's global metrics and scheme,
	// which renewing the Lease reads.
	work, err := o.assemble(ctx, config)
	if err != nil {
		return err
	}
	if o.lease != nil {
		return o.lease.Lead(ctx, work)
	}
	return work(ctx)
}

// ensureNamespace comes before the election, whose Lease is kept there. It needs no
// right to namespaces where the settings exist.
func (o *operator) ensureNamespace(ctx context.Context, config *rest.Config) error {
	client, err := apiserver.NewClient(config)
	if err != nil {
		return err
	}
	if stored, err := client.Metadata(ctx, settings.ConfigMap(o.Namespace)); err != nil || stored != nil {
		return err
	}
	namespace := object.V1("", "Namespace", "", o.Namespace)
	if live, err := client.Metadata(ctx, namespace); err != nil || live != nil {
		return nil
	}
	create := change.Write{Action: change.Create, Object: namespace.Object()}
	return apply.New(client, module.Name, o.logger).Sync(ctx, "namespace", create).Err()
}

// assemble changes nothing in the cluster, so a standby can do it too. Every
// write of the work that it returns is made with config.
func (o *operator) assemble(ctx context.Context, config *rest.Config) (work func(context.Context) error, err error) {
	large := &adapter.LargeValues{}
	live, err := adapter.NewLive(ctx, config, o.Namespace, large, o.logger)
	if err != nil {
		return nil, err
	}
	live.KeepsRelease, live.Series = true, &o.series
	for _, hook := range o.Hooks {
		hook.AddToModule()
	}
	mcm, refusals := guard.Guard{Client: live.Client, Namespace: o.Namespace}, guard.NewRefusals(o.logger)
	stored := newSettingsBackend(settings.Source{Guard: mcm, Released: live.History.Values}, live.Writes, refusals,
		o.probes.Metrics, o.logger)
	kept := release.New(release.Options{
		Config: config, Guard: mcm, Refusals: refusals, History: live.History, Writes: live.Writes,
		Logger: o.logger.Named("release"), Settings: stored.inForce.Load,
		Expand: large.Expand, OwnTemplatesOnly: len(o.Templates) == 0,
	})
	stored.changed = kept.Kick

	ctx = adapter.WithSource(ctx, live)
	runtime := addonoperator.NewAddonOperator(ctx, o.probes.Metrics, o.probes.HookMetrics,
		addonoperator.WithLogger(o.logger.Named("addon-operator")))
	// From zero, or increase() would miss the first failure.
	o.probes.Metrics.CounterAdd(addonmetrics.ModuleRunErrorsTotal, 0, map[string]string{"module": module.Name})
	runtime.SetupKubeConfigManager(stored)
	if err := errors.Join(runtime.Setup(), prometheus.Register(live.Writes),
		prometheus.Register(refusals)); err != nil {
		return nil, err
	}
	runtime.Helm.NewClientFn = func(_ *log.Logger, labels map[string]string) helmclient.HelmClient {
		return kept.Client(ctx, labels)
	}
	runtime.HelmResourcesManager = kept.Monitor(runtime.HelmResourcesManager)
	// Again, so that the module manager takes the monitor above.
	runtime.SetupModuleManager(app.ModulesDir, app.GlobalHooksDir, shellapp.TempDir)

	return func(context.Context) error {
		if err := runtime.Start(ctx); err != nil {
			return err
		}
		o.started.Store(runtime)
		kept.Keep(ctx)
		runtime.Stop()
		return nil
	}, nil
}

// retry goes on until attempt succeeds or ctx ends: an API server that is down
// when the operator starts is no reason to give up.
func retry(ctx context.Context, logger *log.Logger, failure string, attempt func() error) error {
	for err := attempt(); err != nil; err = attempt() {
		logger.Warn(failure+"; retrying", slog.String("error", err.Error()))
		select {
		case <-time.After(2 * time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
