package rollout

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/apply"
)

// request is what a verb does to a group's annotations, and the same in words. An empty value removes one.
type request struct {
	annotations map[string]string
	said        string
}

func setting(annotation, value, format string, args ...any) (request, error) {
	return request{map[string]string{annotation: value}, fmt.Sprintf(format, args...)}, nil
}

// NewVerbs returns the subcommands that write.
func NewVerbs() []*cobra.Command {
	var revision string
	approval := newVerb("approve GROUP", "Approve the revision that a group asks for, and no later one",
		func(g group, _ []string) (request, error) { return approve(g, revision) })
	approval.Flags().StringVar(&revision, "revision", "", "approve only if the group still asks for this revision")
	return []*cobra.Command{
		approval,
		newVerb("pause GROUP", "Start no further zone; one that is in progress goes on", pause),
		newVerb("resume GROUP", "End a pause", resume),
		newVerb("retry GROUP", "Give a failed or aborted revision another try, and stop skipping zones", retry),
		newVerb("skip GROUP ZONE", "Go on without a zone, which keeps its template until retry", skip),
		newVerb("abort GROUP", "Take back every zone that this rollout has changed, one after another", abort),
		newVerb("restart GROUP", "Replace all machines on the same template, as a rollout", restart),
	}
}

func newVerb(use, short string, decide func(group, []string) (request, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")),
		Example: "  node-manager rollout " + strings.NewReplacer("GROUP", "workers", "ZONE", "eu-west-1a").Replace(use),
	}
	r, dryRun := newReader(cmd), cmd.Flags().Bool("dry-run", false, "say what it would do, and write nothing")
	for _, name := range []string{"filename", "kustomize"} {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !r.from.Live() {
			return errors.New(cmd.Name() + " needs a live cluster, not files")
		}
		groups, client, err := r.read(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		r.warnOfOutage()
		asked, err := decide(groups[0], args[1:])
		if err != nil {
			return fmt.Errorf("NodeGroup %s: %w", args[0], err)
		}
		if *dryRun {
			asked.said += " (dry run)"
		} else if len(asked.annotations) > 0 {
			applier := apply.New(client, module.Name+"-rollout", slog.New(slog.DiscardHandler))
			if err := applier.Sync(cmd.Context(), "", asked.write(groups[0])).Err(); err != nil {
				return err
			}
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), text.Line(args[0]+": "+asked.said))
		return err
	}
	return cmd
}

func (r request) write(g group) change.Write {
	annotations := map[string]any{}
	for name, value := range r.annotations {
		if annotations[name] = value; value == "" {
			annotations[name] = nil
		}
	}
	obj := g.In(kinds.NodeGroup.Versions()[0]).Object()
	obj.Object["metadata"] = map[string]any{"name": g.Name, "uid": g.UID, "annotations": annotations}
	return change.Write{Action: change.Amend, Object: obj, Decided: &change.Decision{}}
}

// revisionOf fails for a group whose spec cannot be understood.
func revisionOf(g group) (string, error) {
	if !g.Valid() {
		return "", fmt.Errorf("it is held, and has no revision: %s", g.Hold.Message)
	}
	return g.status().Revision, nil
}

func approve(g group, expected string) (request, error) {
	switch revision, err := revisionOf(g); {
	case err != nil:
		return request{}, err
	case expected != "" && expected != revision:
		return request{}, fmt.Errorf("it asks for revision %s, and not for %s", revision, expected)
	case !g.Spec.Disruptions.Manual():
		return request{said: "it needs no approval, since its approvalMode is not Manual"}, nil
	case g.status().Phase == fleet.PhaseDone:
		return request{said: "there is nothing to approve, since its rollout is Done"}, nil
	default:
		return setting(nodegroup.ApprovedAnnotation, revision, "revision %s is approved", revision)
	}
}

func pause(group, []string) (request, error) {
	return setting(nodegroup.PausedAnnotation, "true",
		"paused; a zone that is in progress goes on, and no other starts")
}

func resume(g group, _ []string) (request, error) {
	if g.Requests.Pause == "" {
		return request{said: "it is not paused"}, nil
	}
	return setting(nodegroup.PausedAnnotation, "", "resumed")
}

func retry(g group, _ []string) (request, error) {
	var said []string
	if g.Rollout.Failed {
		said = append(said, "revision "+g.status().Revision+" is tried again")
	}
	if skipped := g.Requests.Skipped(); len(skipped) > 0 {
		said = append(said, "zone "+text.Some(skipped)+" is no longer skipped")
	}
	if len(said) == 0 {
		return request{said: "there is nothing to retry, since nothing has failed or is skipped"}, nil
	}
	return request{map[string]string{
		nodegroup.RetryAnnotation: time.Now().UTC().Format(time.RFC3339Nano),
		nodegroup.SkipAnnotation:  "", nodegroup.AbortAnnotation: "",
	}, strings.Join(said, ", and ")}, nil
}

func skip(g group, args []string) (request, error) {
	var zones []string
	for _, zone := range g.status().Zones {
		zones = append(zones, zone.Zone)
	}
	switch zone := args[0]; {
	case zone == "" || !slices.Contains(zones, zone):
		return request{}, fmt.Errorf("it has no zone %q; its zones are %s", zone, strings.Join(zones, ", "))
	case strings.Contains(zone, ","):
		return request{}, fmt.Errorf("zone %q has a comma, which separates the zones in the annotation", zone)
	default:
		skipped := slices.Compact(slices.Sorted(slices.Values(append(g.Requests.Skipped(), zone))))
		said := fmt.Sprintf("zone %s is skipped, and keeps its template until rollout retry", zone)
		if g.Rollout.Failed && g.status().Reason != rollout.Aborted &&
			g.status().Zones[slices.Index(zones, zone)].Phase != fleet.PhaseWaiting {
			said += "; a failure there no longer keeps this revision from the other zones"
		}
		return setting(nodegroup.SkipAnnotation, strings.Join(skipped, ","), "%s", said)
	}
}

func abort(g group, _ []string) (request, error) {
	switch revision, err := revisionOf(g); {
	case err != nil:
		return request{}, err
	case g.status().Phase == fleet.PhaseDone:
		return request{}, errors.New("its rollout is Done; to go back, apply its earlier spec")
	default:
		return setting(nodegroup.AbortAnnotation, revision,
			"revision %s is aborted; the zones that it has changed go back one after another", revision)
	}
}

func restart(g group, _ []string) (request, error) {
	if _, err := revisionOf(g); err != nil {
		return request{}, err
	}
	// A restart is a new revision, and would carry the failed template along.
	if g.Rollout.Failed {
		return request{}, errors.New("its rollout has failed; correct its spec, or run rollout retry")
	}
	at := time.Now().UTC().Format(time.RFC3339)
	return setting(nodegroup.RestartAnnotation, at, "its machines are replaced zone by zone")
}
