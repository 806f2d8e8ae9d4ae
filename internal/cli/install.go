package cli

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/install"
	"github.com/nodemanager/node-manager/internal/runtime/offline"
)

func (p Program) newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install --image IMAGE",
		Short: "Install or upgrade the operator in a cluster",
		Long: `Applies the operator's Helm chart, with the rights that its settings and your templates need
and no more. Settings that are stored in the cluster stay, except those that you give.
The image, the templates and the other values stay only with --reuse-values.`,
		Example: `  node-manager install --image registry.example.com/node-manager:v0.1.0
  node-manager install --reuse-values --set machineControllerManager.replicas=2 --diff
  node-manager install --image IMAGE --set machineControllerManager.mode=External --dry-run > node-manager.yaml`,
		Args: cobra.NoArgs,
	}
	target, readOptions := command.TargetFlags(cmd), p.installFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the manifests; needs no cluster, unless with --reuse-values")
	diff := cmd.Flags().Bool("diff", false, "print what would change in the cluster, and exit 1 if anything would")
	printValues := cmd.Flags().Bool("print-values", false,
		"print the chart's values for Helm, with the rights for your templates, and install nothing")
	cmd.MarkFlagsMutuallyExclusive("diff", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("diff", "print-values")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := readOptions()
		var config *rest.Config
		if err == nil && (!*dryRun || options.Reuse) {
			config, err = target.Config()
		}
		if err != nil {
			return err
		}
		plan, err := install.Prepare(cmd.Context(), config, options)
		switch {
		case err != nil:
			return err
		case *printValues:
			return command.PrintEncoded(cmd, "yaml", plan.ChartValues())
		case *dryRun:
			return printInstall(cmd, plan)
		case *diff:
			return printDiff(cmd, plan)
		}
		changes, err := plan.Apply(cmd.Context())
		printChanges(cmd, changes, false)
		return err
	}
	return cmd
}

// installFlags adds those that say what is installed. A flag overrides a file of values.
func (p Program) installFlags(cmd *cobra.Command) func() (install.Options, error) {
	namespace, readSettings, readTemplates := command.NamespaceFlag(cmd), command.SettingsFlags(cmd),
		givenTemplatesFlag(cmd)
	image := cmd.Flags().String("image", "", "the operator's image; required, unless the values have it")
	paths := cmd.Flags().StringArray("values", nil,
		"YAML file of the chart's values, such as tolerations and resources (repeatable)")
	reuse := cmd.Flags().Bool("reuse-values", false,
		"keep the installed image, templates and values, except those that you give")
	crd := cmd.Flags().Bool("with-nodegroup-crd", false,
		"add a small NodeGroup CRD, or upgrade it; any other is left as it is")
	return func() (install.Options, error) {
		files, filesErr := input.ReadFiles(*paths, cmd.InOrStdin())
		values, valuesErr := install.ReadValues(files)
		templates, templatesErr := readTemplates()
		layers, layersErr := readSettings()
		if err := cmp.Or(filesErr, valuesErr, templatesErr, layersErr); err != nil {
			return install.Options{}, err
		}
		maps.Copy(values.Templates, templates)
		values.Image, values.Settings, values.NodeGroupCRD = cmp.Or(*image, values.Image),
			append(values.Settings, layers...), *crd
		if values.Image == "" && !*reuse || strings.ContainsAny(values.Image, " \t\r\n") {
			return install.Options{}, install.ErrNoImage
		}
		return install.Options{
			Namespace: *namespace, Values: values, Reuse: *reuse, BuiltIn: p.Templates, Rules: p.Rules,
			NewEngine: func() (*offline.Engine, error) { return p.engine(*namespace) },
			Warn:      func(warning string) { command.Warn(cmd, warning) },
			Tell:      func(news string) { cmd.PrintErrln(text.Line(news)) },
		}, settings.Check(values.Settings...)
	}
}

func printInstall(cmd *cobra.Command, plan *install.Plan) error {
	objects, err := plan.Manifests()
	if err != nil {
		return err
	}
	if plan.AddsCRD() {
		command.Warn(cmd,
			"applying this output replaces any CRD nodegroups.deckhouse.io that the cluster has, such as Deckhouse's; "+
				"it is marked so that Flux only creates it, but kubectl and Argo CD know no such mark")
	}
	return command.PrintManifests(cmd, objects)
}

func printDiff(cmd *cobra.Command, plan *install.Plan) error {
	diff, err := plan.Diff(cmd.Context())
	if err != nil || diff == "" {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), diff)
	return command.Findings("")
}

func printChanges(cmd *cobra.Command, changes []apply.Result, dryRun bool) {
	for _, change := range changes {
		line := text.Line(change.String())
		if dryRun && change.Action != apply.Kept {
			line += " (dry run)"
		}
		fmt.Fprintln(cmd.OutOrStdout(), line)
	}
}
