// Command kubectl-node_fleet is the plugin kubectl node-fleet. It has the commands that only read.
package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/adopt"
	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/cli/lint"
	"github.com/nodemanager/node-manager/internal/cli/plan"
	"github.com/nodemanager/node-manager/internal/cli/rollout"
	"github.com/nodemanager/node-manager/internal/cli/status"
)

const name = "kubectl node-fleet"

func main() {
	root := &cobra.Command{
		Use:         "kubectl-node_fleet",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: name},
		Short:       "Show a machine fleet's health, and check changes to it",
		Long: name + " has those commands of node-manager that only read. It needs no operator.\n\n" +
			command.ExitCodes,
		// kubectl does not complete a plugin through these scripts.
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(status.NewCommand(), lint.NewCommand(), plan.NewCommand(), rollout.NewCommand(),
		adopt.NewCommand(), command.NewVersion())
	rename(root)
	root.SetOut(os.Stdout)
	os.Exit(command.Execute(root))
}

// rename has the examples call the plugin.
func rename(cmd *cobra.Command) {
	cmd.Example = strings.ReplaceAll(cmd.Example, "node-manager ", name+" ")
	for _, sub := range cmd.Commands() {
		rename(sub)
	}
}
