// Command embed is a stock addon-operator with node-manager's hooks compiled in.
// It takes addon-operator's own flags and environment.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/deckhouse/deckhouse/pkg/log"
	addonoperator "github.com/flant/addon-operator/pkg/addon-operator"
	"github.com/flant/addon-operator/pkg/app"
	"github.com/flant/addon-operator/pkg/kube_config_manager/backend/configmap"
	"github.com/flant/addon-operator/pkg/metrics"
	shellapp "github.com/flant/shell-operator/pkg/app"
	shellmetrics "github.com/flant/shell-operator/pkg/metrics"
	"gopkg.in/alecthomas/kingpin.v2"

	_ "github.com/nodemanager/node-manager/hooks"
)

func main() {
	flags := kingpin.New("embed", "addon-operator with node-manager")
	app.DefineStartCommandFlags(flags, flags.Command("start", "Run the operator.").Default())
	kingpin.MustParse(flags.Parse(os.Args[1:]))
	shellmetrics.InitMetrics(shellapp.PrometheusMetricsPrefix)
	metrics.InitMetrics(shellapp.PrometheusMetricsPrefix)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	operator := addonoperator.NewAddonOperator(ctx, nil, nil)
	operator.SetupKubeConfigManager(configmap.New(operator.KubeClient(), app.Namespace, app.ConfigMapName,
		log.Default()))
	flags.FatalIfError(operator.Setup(), "setup")
	flags.FatalIfError(operator.Start(ctx), "start")
	operator.StartAPIServer() // last: Start adds routes, and the router has no lock
	<-ctx.Done()
	operator.Stop()
}
