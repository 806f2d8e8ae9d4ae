// Package cli is the command line: one file a command. Those that run no hook have
// packages of their own, which link neither addon-operator nor Helm.
package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/adopt"
	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/cli/lint"
	"github.com/nodemanager/node-manager/internal/cli/machines"
	"github.com/nodemanager/node-manager/internal/cli/plan"
	"github.com/nodemanager/node-manager/internal/cli/rollout"
	"github.com/nodemanager/node-manager/internal/cli/status"
)

// Run runs one command and returns its exit code.
func (p Program) Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := p.newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// After SetOut, because the completion commands keep the writer they start with.
	addCompletion(root)
	return command.Execute(root)
}

func (p Program) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "node-manager",
		Short: "Watch a machine fleet, and run its controller while it is needed",
		Long: `node-manager says which machine is at fault and why, and which machines a change would replace.
It reads NodeGroups, and the objects of Cluster API and of Gardener's machine-controller-manager
(MCM). As an operator, it turns them into Helm values, manifests and metrics.

` + command.ExitCodes,
		Example: `  node-manager status
  node-manager render -f fleet.yaml
  node-manager start`,
	}
	root.AddCommand(p.newValues(), p.newRender(), status.NewCommand(), lint.NewCommand(), plan.NewCommand(),
		adopt.NewCommand(), rollout.NewCommand(rollout.NewVerbs()...),
		machines.NewReplace(), machines.NewScale(),
		p.newStart(), p.newInstall(), newUninstall(), p.newExport(), command.NewVersion())
	return root
}

// addCompletion gives cobra's own commands what ours have: an example, and an
// error for a wrong argument.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, sub := range root.Commands() {
		switch sub.Name() {
		case "help":
			sub.Example = "  node-manager help render"
		case "completion":
			sub.Example = "  source <(node-manager completion bash)"
			sub.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
			for _, shell := range sub.Commands() {
				shell.Example = "  node-manager completion " + shell.Name() + " > node-manager." + shell.Name()
			}
		}
	}
}
