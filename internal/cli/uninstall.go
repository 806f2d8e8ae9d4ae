package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/runtime/install"
)

const howToRemoveTheRest = `
NodeGroups, pools, Machines, CRDs, namespaces, the settings and the Helm release were kept, and a
running MCM or autoscaler goes on running. Installing again picks them up. To remove the rest:

  # This leaves MCM, and any pool that your templates have made.
  helm uninstall node-manager --namespace %[1]s
  # Only once no Machine is left: without MCM, their VMs are never deleted.
  kubectl delete deployments,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings --all-namespaces \
    -l app.kubernetes.io/name=machine-controller-manager,app.kubernetes.io/part-of=node-manager
  # The settings go with the namespace.
  kubectl delete namespace %[1]s
  # Only if install added it. Every NodeGroup goes with it, and the pools stay.
  kubectl delete crd nodegroups.deckhouse.io
`

func newUninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the operator, and leave the machines and MCM as they are",
		Example: `  node-manager uninstall --dry-run
  node-manager uninstall`,
		Args: cobra.NoArgs,
	}
	target, namespace := command.TargetFlags(cmd), command.NamespaceFlag(cmd)
	groupsOnly := cmd.Flags().Bool("nodegroups-only", false,
		"only take the operator's finalizers and status from the NodeGroups and their templates, "+
			"as after helm uninstall")
	dryRun := cmd.Flags().Bool("dry-run", false, "print what would be deleted and kept")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := target.Config()
		if err != nil {
			return err
		}
		if *groupsOnly {
			changes, err := install.ReleaseGroups(cmd.Context(), config, *dryRun)
			printChanges(cmd, changes, *dryRun)
			return err
		}
		changes, err := install.Uninstall(cmd.Context(), config, *namespace, *dryRun)
		printChanges(cmd, changes, *dryRun)
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			cmd.PrintErrln("node-manager is not installed.")
			return nil
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), howToRemoveTheRest, *namespace)
		return err
	}
	return cmd
}
