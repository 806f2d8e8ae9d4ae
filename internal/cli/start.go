package cli

import (
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/runtime/custom"
	"github.com/nodemanager/node-manager/internal/runtime/operator"
)

func (p Program) newStart() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Run the operator",
		Long: `Runs addon-operator with the embedded module until it is stopped. It reads its settings from
ConfigMap node-manager, and keeps Helm release node-manager, both in --namespace.
It serves /healthz, /readyz, /metrics and /metrics/hooks.`,
		Example: `  node-manager start
  node-manager start --context staging --templates my-templates/ --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
	}
	var options operator.Options
	target, readTemplates, namespace := command.TargetFlags(cmd), p.templatesFlag(cmd), command.NamespaceFlag(cmd)
	cmd.Flags().StringVar(&options.Listen, "listen", defaultListen(), "HOST:PORT for probes and metrics")
	cmd.Flags().BoolVar(&options.LeaderElect, "leader-elect", false,
		"work only while holding Lease node-manager, and exit on losing it")
	// Well above the runtime's longest pause between retries, which is 32 seconds.
	cmd.Flags().DurationVar(&options.StallTimeout, "stall-timeout", 3*time.Minute,
		"how long a queue may start no task before /healthz fails")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options.Target, options.Namespace = *target, *namespace
		if options.Templates, err = readTemplates(); err != nil {
			return err
		}
		if options.Hooks, err = custom.Hooks(p.Hooks); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
		defer stop()
		defer command.LimitGarbage(50)()
		return operator.Run(ctx, options)
	}
	return cmd
}

// defaultListen is loopback, except in a pod, whose probes come from outside.
func defaultListen() string {
	host := "127.0.0.1"
	if _, err := os.Stat("/var/run/secrets/kubernetes.io/serviceaccount/token"); err == nil &&
		os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		host = ""
	}
	return net.JoinHostPort(host, strconv.Itoa(operator.Port))
}
