package operator

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/app"
	addonmetrics "github.com/flant/addon-operator/pkg/metrics"
	"github.com/flant/addon-operator/pkg/utils/stdliblogtolog"
	"github.com/flant/kube-client/klogtolog"
	shellapp "github.com/flant/shell-operator/pkg/app"
	shellmetrics "github.com/flant/shell-operator/pkg/metrics"
	"github.com/flant/shell-operator/pkg/task/queue"

	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
)

// configureRuntime sets the globals and the environment that addon-operator and
// Helm read, and puts all their files in workDir.
func configureRuntime(options Options, workDir string) (*log.Logger, error) {
	workDir, err := filepath.Abs(workDir)
	if err != nil {
		return nil, err
	}
	app.Namespace = options.Namespace
	app.ModulesDir = filepath.Join(workDir, "modules")
	app.GlobalHooksDir = filepath.Join(workDir, "global-hooks")
	app.HelmMonitorKubeClientQps, app.HelmMonitorKubeClientBurst = apiserver.QPS, apiserver.Burst
	shellapp.KubeClientQps, shellapp.KubeClientBurst = apiserver.QPS, apiserver.Burst
	shellapp.TempDir = filepath.Join(workDir, "tmp")
	shellapp.KubeConfig = filepath.Join(workDir, "kubeconfig")
	// Relative to workDir, because a socket's path may be only about 100 bytes.
	shellapp.DebugUnixSocket = "debug.socket"
	shellapp.PrometheusMetricsPrefix = app.DefaultPrometheusMetricsPrefix
	// An idle queue wakes at that interval in any case, and by default looks for a task only every other time.
	queue.DefaultDelayOnQueueIsEmpty = queue.DefaultWaitLoopCheckInterval
	shellmetrics.InitMetrics(shellapp.PrometheusMetricsPrefix)
	addonmetrics.InitMetrics(shellapp.PrometheusMetricsPrefix)

	_, err = chart.Export(app.ModulesDir, options.Templates)
	err = errors.Join(err, allowPlaceholders(filepath.Join(app.ModulesDir, chart.ModuleDir)))
	if err := errors.Join(err, os.Mkdir(app.GlobalHooksDir, 0o700),
		options.Target.WriteKubeconfig(shellapp.KubeConfig)); err != nil {
		return nil, err
	}
	return configureLogging(), errors.Join(configureEnvironment(workDir), os.Chdir(workDir))
}

// configureEnvironment keeps the runtime's own Helm client, which is set up but
// not used, from following any of these variables somewhere else.
func configureEnvironment(workDir string) error {
	var errs []error
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HELM_") ||
			strings.HasPrefix(name, "TILLER_") || name == "USE_NELM" {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	return errors.Join(append(errs,
		os.Setenv("KUBECONFIG", shellapp.KubeConfig),
		os.Setenv("KUBECACHEDIR", filepath.Join(workDir, "cache")),
		os.Setenv("FLANT_KUBE_CLIENT_IN_MEMORY_DISCOVERY_CACHE", "1"),
	)...)
}

func configureLogging() *log.Logger {
	logger := log.NewLogger(log.WithOutput(os.Stderr))
	log.SetDefault(logger)
	klogtolog.InitAdapter(false, logger.Named("klog"))
	stdliblogtolog.InitAdapter(logger)
	return logger
}
