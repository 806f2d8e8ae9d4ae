package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
)

func (p Program) newRender() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the chart, rendered with the derived values",
		Long: "Runs the hooks on files, or read-only on the current cluster, and prints in apply order " +
			"the\nmanifests that the operator would apply. With provisioning on, the NodeGroups' pools follow.",
		Example: `  node-manager render -f fleet.yaml
  node-manager render -f fleet/ --settings settings.yaml --templates my-templates/`,
		Args: cobra.NoArgs,
	}
	from, readTemplates, namespace := command.SourceFlags(cmd), p.templatesFlag(cmd), command.NamespaceFlag(cmd)
	from.Installation = namespace
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		templates, err := readTemplates()
		if err != nil {
			return err
		}
		result, err := p.runHooks(cmd, from)
		if err != nil {
			return err
		}
		objects, err := chart.Render(result.Values, result.Written, *namespace, templates)
		if err != nil {
			return err
		}
		return command.PrintManifests(cmd, append(objects, result.Pools...))
	}
	return cmd
}
