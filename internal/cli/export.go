package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
)

func (p Program) newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write the module as a modules folder",
		Long: `Writes the chart and its schemas to DIR/` + chart.ModuleDir + `, and enables the module in
DIR/values.yaml. An addon-operator build that imports package hooks can load DIR as its MODULES_DIR.`,
		Example:           "  node-manager export ./modules",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	readTemplates := p.templatesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		templates, err := readTemplates()
		if err != nil {
			return err
		}
		if len(p.Hooks) > 0 {
			command.Warn(cmd,
				"this program's own hooks run only under its command start; an export has no place for them")
		}
		others, err := chart.Export(args[0], templates)
		if err != nil {
			return err
		}
		for _, file := range others {
			command.Warn(cmd, file+" is not part of this export; it was kept, and addon-operator will load it")
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(args[0], chart.ModuleDir))
		return err
	}
	return cmd
}
