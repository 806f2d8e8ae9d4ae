package cli

import (
	"errors"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/offline"
)

func (p Program) newValues() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "values",
		Short: "Print the values that the hooks derive",
		Long: "Runs the hooks on files, or read-only on the current cluster, " +
			"and prints the settings and\nthe derived values under nodeManager, as the chart's templates see them.",
		Example: `  node-manager values -f fleet.yaml
  node-manager values --set machineNamespace=machines -o json`,
		Args: cobra.NoArgs,
	}
	from, format := command.SourceFlags(cmd).WithInstallationFlag(), command.OutputFlag(cmd, "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := p.runHooks(cmd, from)
		if err != nil {
			return err
		}
		return command.PrintEncoded(cmd, *format, utils.Values{module.ValuesKey: result.Values})
	}
	return cmd
}

// runHooks runs the hooks once, and prints their warnings.
func (p Program) runHooks(cmd *cobra.Command, from *command.Source) (none offline.Result, err error) {
	config, err := from.Settings()
	if err != nil {
		return none, err
	}
	read, readErr := settings.Read(config)
	engine, engineErr := p.engine(*from.Installation)
	if err := errors.Join(readErr, engineErr); err != nil {
		return none, err
	}
	loaded, err := from.Load(cmd.Context(), apiserver.Query{Feeds: read.Feeds()})
	if err == nil && from.Live() {
		loaded.Objects, err = engine.Fetch(cmd.Context(), loaded.Client)
	}
	if err != nil {
		return none, err
	}
	result, err := engine.Run(cmd.Context(), loaded.State, config)
	if err != nil {
		return none, err
	}
	loaded.WarnAll(cmd, result.Notes)
	command.Warn(cmd, result.Warnings...)
	return result, nil
}
