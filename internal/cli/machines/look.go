// Package machines has the commands that act on machines at once: replace and scale.
package machines

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
)

// verb is what both commands share.
type verb struct {
	cmd       *cobra.Command
	from      *command.Source
	namespace string
	dryRun    bool
}

func newVerb(cmd *cobra.Command) *verb {
	v := &verb{cmd: cmd, from: command.SourceFlags(cmd).WithInstallationFlag()}
	cmd.Args = cobra.ExactArgs(1)
	cmd.Flags().StringVarP(&v.namespace, "namespace", "n", "", "look only in this namespace (default all)")
	cmd.Flags().BoolVar(&v.dryRun, "dry-run", false, "say what it would do, and write nothing")
	for _, name := range []string{"filename", "kustomize"} {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
	return v
}

// cluster is one reading of the fleet, with the verdicts that status would give.
type cluster struct {
	command.Loaded
	derive.Outcome
}

// look reads in full the objects for which whole holds.
func (v *verb) look(ctx context.Context, whole func(object.Ref) bool) (seen cluster, err error) {
	if !v.from.Live() {
		return seen, errors.New(v.cmd.Name() + " needs a live cluster, not files")
	}
	settings, decided, err := v.from.InForce()
	if err != nil {
		return seen, err
	}
	query := apiserver.Query{Feeds: settings.Feeds(), Namespace: v.namespace, Whole: whole}
	if seen.Loaded, err = v.from.Load(ctx, query); err != nil {
		return seen, err
	}
	if !decided {
		settings = settings.Inferring(seen.Facts)
	}
	read := func(needs []object.Ref) []fleet.Referent { return seen.Client.Referents(ctx, needs) }
	seen.Outcome = derive.Reading(seen.Facts, settings, time.Now(), read, derive.Templates(seen.Facts)...)
	return seen, nil
}

// unread adds to the error of a name that was not found what could not be looked at.
func (c cluster) unread(err error) error {
	return errors.Join(err, c.Facts.Require(facts.Fleet...))
}

func (v *verb) applier(seen cluster) *apply.Applier {
	return apply.New(seen.Client, module.Name+"-"+v.cmd.Name(), slog.New(slog.DiscardHandler))
}

func (v *verb) say(format string, args ...any) error {
	said := text.Line(fmt.Sprintf(format, args...))
	if v.dryRun {
		said += " (dry run)"
	}
	_, err := fmt.Fprintln(v.cmd.OutOrStdout(), said)
	return err
}

// completing offers the names that one look finds.
func (v *verb) completing(names func(cluster) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		seen, err := v.look(cmd.Context(), func(object.Ref) bool { return false })
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names(seen), cobra.ShellCompDirectiveNoFileComp
	}
}
