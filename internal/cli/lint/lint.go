// Package lint is the command lint.
package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/lint"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

type lintCommand struct {
	cmd                 *cobra.Command
	from                *command.Source
	format              *string
	strict, showPatched bool
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Check ClusterClasses, Clusters, control planes, pools and NodeGroups",
		Long: `Checks files, or read-only the current cluster. It judges as Cluster API v1.14 admits, checks
each object against its CRD where it has that, and applies each class's patches to its templates.
With files and an explicit --kubeconfig or --context, it takes from that cluster the CRDs and
what the files refer to. Exits 1 on an error, or with --strict on a warning.`,
		Example: `  node-manager lint -f classes/ -f crds/
  node-manager lint -k overlays/prod --strict -o github
  node-manager lint -f clusterclass.yaml --show-patched`,
		Args: cobra.NoArgs,
	}
	l := &lintCommand{
		cmd: cmd, from: command.SourceFlags(cmd).WithInstallationFlag(),
		format: command.OutputFlag(cmd, "table", "json", "github"),
	}
	cmd.Flags().BoolVar(&l.strict, "strict", false,
		"exit 1 on a warning, on an object that is skipped, or if there is nothing to check")
	cmd.Flags().BoolVar(&l.showPatched, "show-patched", false,
		"print the patched templates, and the findings to standard error")
	cmd.RunE = func(*cobra.Command, []string) error { return l.run(cmd.Context()) }
	return cmd
}

func (l *lintCommand) run(ctx context.Context) error {
	if l.showPatched && *l.format != "table" {
		return errors.New("--show-patched prints YAML, and takes no -o")
	}
	given := l.cmd.Flags().Changed
	beside := l.from.Live() || given("kubeconfig") || given("context")
	inForce, decided, err := l.settings(beside)
	if err != nil {
		return err
	}
	query := apiserver.Query{Whole: func(object.Ref) bool { return true }}
	for _, kind := range append([]kinds.Kind{kinds.ClusterClass, kinds.Cluster, kinds.NodeGroup}, lint.Pools...) {
		query.Feeds = append(query.Feeds, facts.Feed{Kind: kind})
	}
	loaded, err := l.from.Load(ctx, query)
	if err == nil {
		err = loaded.Facts.Require(kinds.ClusterClass)
	}
	if err != nil {
		l.annotate(lint.Error, err.Error())
		return err
	}
	command.Warn(l.cmd, loaded.Input.Warnings...)
	l.annotate(lint.Warning, loaded.Input.Skipped...)
	for _, feed := range query.Feeds {
		if err := loaded.Facts.Require(feed.Kind); err != nil {
			command.Warn(l.cmd, "not checked: "+err.Error())
		}
	}
	input := lint.Input{
		Objects: slices.Concat(loaded.Input.Shadowed, loaded.Objects), Files: loaded.Input.Files,
		MachineNamespace: inForce.MachineNamespace,
	}
	if decided && inForce.Provisioning.Enabled {
		input.Provisioning = &inForce.Provisioning
	}
	if beside {
		if err := l.lookBeside(ctx, &input); err != nil {
			command.Warn(l.cmd, fmt.Sprintf("not all is checked against the cluster: %v", err))
		}
	}

	result := lint.Check(input)
	for i, finding := range result.Findings {
		result.Findings[i].File, result.Findings[i].Line = loaded.Input.Locate(finding.Object, finding.Path)
	}
	if err := l.print(result); err != nil {
		return err
	}
	if l.strict && result.Checked() == 0 {
		return command.Findings("--strict fails when there is nothing to check")
	}
	if l.strict && len(loaded.Input.Skipped) > 0 || slices.ContainsFunc(result.Findings,
		func(f lint.Finding) bool { return l.strict || f.Severity == lint.Error }) {
		return command.Findings("")
	}
	return nil
}

// settings say where NodeGroups may have their pools. Files are linted although the cluster beside them does
// not answer.
func (l *lintCommand) settings(besideCluster bool) (read derive.Settings, decided bool, err error) {
	l.from.BesideCluster = besideCluster
	read, decided, err = l.from.InForce()
	if l.from.BesideCluster = false; err != nil && !l.from.Live() {
		return l.from.InForce()
	}
	return read, decided, err
}
