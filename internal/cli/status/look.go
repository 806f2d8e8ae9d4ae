package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// origin is the files, or one management cluster.
type origin struct {
	*command.Source
	// context is empty unless there are several.
	context string
	// These are read once.
	settings *derive.Settings
	infers   bool
	crds     *[]*unstructured.Unstructured
}

// look is one reading of an origin.
type look struct {
	command.Loaded
	view        View
	expectation plan.Expectation
}

// snapshot is what one read of each cluster, or of the files, has found.
type snapshot struct {
	looks []look
	items []Item
	// unnamed are the names, and unclustered the clusters, that nothing answers to.
	unnamed, unclustered, warnings []string
	// unmet says what the clusters still lack of what the files say.
	unmet []string
}

// describes reports whether one item is shown in full.
func (s *statusCommand) describes() bool {
	return len(s.names) == 1 && len(s.origins) == 1 && !s.several
}

func (s *statusCommand) look(ctx context.Context) (seen snapshot, err error) {
	var failures []error
	for _, from := range s.origins {
		l, err := s.lookAt(ctx, from)
		if l.view.context, l.view.failure = from.context, err; err != nil {
			failures = append(failures, err)
		}
		seen.looks = append(seen.looks, l)
	}
	if len(failures) == len(s.origins) {
		return seen, errors.Join(failures...)
	}
	seen.unclustered, seen.warnings = s.selection.unmatched(seen.looks)
	seen.unmet = s.unmet(seen.looks)
	if len(s.names) > 0 {
		return s.named(ctx, seen)
	}
	for _, l := range seen.looks {
		seen.items = append(seen.items, l.view.Items()...)
	}
	return seen, nil
}

func (s *statusCommand) lookAt(ctx context.Context, from *origin) (l look, err error) {
	if from.settings == nil {
		read, decided, err := from.InForce()
		if err != nil {
			return l, err
		}
		from.settings, from.infers = &read, !decided
	}
	labelled := s.selection.Labels != nil || s.describes() || *s.format == "json" || *s.format == "yaml"
	query := apiserver.Query{Feeds: from.settings.Feeds(), Labels: labelled, Whole: func(ref object.Ref) bool {
		_, watched := facts.Find(ref.GroupKind())
		usesFiles := ref.GroupKind() == kinds.Cluster.GroupKind() || watched && ref.Kind != kinds.MCMMachine.Name
		return s.describes() && (path.Base(s.names[0]) == ref.Name || ref == s.holder) ||
			s.expected != nil && usesFiles
	}}
	if from.Live() {
		query.Namespace = s.selection.Namespace
	}
	if l.Loaded, err = from.Load(ctx, query); err != nil {
		return l, err
	}
	selection := s.selection
	if s.expected != nil {
		if err := s.withinNamespace(from.settings.MachineNamespace); err != nil {
			return l, err
		}
		l.expectation = s.expect(ctx, from, l.Loaded)
		selection.Refs, selection.Always = l.expectation.Touched, map[object.Ref]bool{}
		for ref := range l.expectation.Unmet {
			selection.Always[ref] = true
		}
	}
	inForce := *from.settings
	if from.infers {
		inForce = inForce.Inferring(l.Facts)
	}
	var outcome derive.Outcome
	if from.Live() {
		read := func(needs []object.Ref) []fleet.Referent { return l.Client.Referents(ctx, needs) }
		outcome = derive.Reading(l.Facts, inForce, time.Now(), read, derive.Templates(l.Facts)...)
	} else {
		outcome = derive.From(l.Facts, inForce, time.Now())
	}
	l.view = Build(l.State, outcome.Within(query.Namespace), selection, from.context)
	if from.Live() {
		l.view.lookForTemplates(ctx, l.Client)
		if len(l.view.NodeGroups) > 0 {
			l.view.Operator = command.FindOutage(ctx, l.Client, *from.Installation, outcome.Provisioning)
		}
	}
	return l, nil
}

func (s *statusCommand) expect(ctx context.Context, from *origin, loaded command.Loaded) plan.Expectation {
	if from.crds == nil {
		crds := command.CRDsOf(ctx, loaded.Client, s.expected)
		from.crds = &crds
	}
	counterparts, unread := command.Fetch(ctx, loaded.Client, command.RefsOf(s.expected))
	in := plan.Input{
		Objects: slices.Concat(loaded.Objects, counterparts, *from.crds), Unread: unread, Live: true, Files: s.expected,
		Written: s.written,
	}
	copies, unread := command.Fetch(ctx, loaded.Client, plan.CopiesNeeded(in))
	maps.Copy(in.Unread, unread)
	in.Objects = append(in.Objects, copies...)
	return plan.Expect(in)
}

func (s *statusCommand) withinNamespace(machineNamespace string) error {
	if s.selection.Namespace == "" {
		return nil
	}
	return command.Within(s.expected, s.selection.Namespace, machineNamespace)
}

// unmet wants each of the files' objects in some management cluster, and as the files say wherever it is.
func (s *statusCommand) unmet(looks []look) (unmet []string) {
	for _, file := range s.expected {
		ref, exists := object.RefOf(file), false
		for _, l := range looks {
			lacks, has := l.expectation.Unmet[ref]
			if exists = exists || has; lacks != "" {
				unmet = append(unmet,
					fmt.Sprintf("%s%s %s: %s", inContext(l.view.context), ref.Kind, ref.Path(), lacks))
			}
		}
		if !exists {
			unmet = append(unmet, fmt.Sprintf("%s %s does not exist", ref.Kind, ref.Path()))
		}
	}
	for _, l := range looks {
		if s.expected != nil && len(unmet) == 0 {
			unmet = append(plan.Lagging(l.view.Fleet), l.expectation.Stale...)
		}
	}
	return unmet
}

func inContext(context string) string {
	if context == "" {
		return ""
	}
	return "in context " + context + ", "
}
