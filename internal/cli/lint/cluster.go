package lint

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/lint"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// lookBeside adds what the objects refer to, and the CRDs of it all. It returns the first
// error, and goes on: what it cannot read is not taken for missing.
func (l *lintCommand) lookBeside(ctx context.Context, input *lint.Input) (first error) {
	client, err := l.from.Connect(ctx)
	if err != nil {
		return err
	}
	input.Looked = map[object.Ref]bool{}
	known, used := map[object.Ref]bool{}, map[schema.GroupKind]bool{}
	for _, obj := range input.Objects {
		known[object.RefOf(obj)] = true
	}
	for pending := slices.Clone(input.Objects); len(pending) > 0; pending = pending[1:] {
		kind := pending[0].GroupVersionKind().GroupKind()
		used[kind], used[schema.GroupKind{Group: kind.Group, Kind: strings.TrimSuffix(kind.Kind, "Template")}] = true,
			true
		for _, reference := range lint.References(pending[0], input.MachineNamespace) {
			if known[reference.Ref] || object.Placeholder.MatchString(reference.String()) {
				continue
			}
			// A reference to one of Deckhouse's classes has no group.
			if known[reference.Ref] = true; reference.Group == "" {
				input.Looked[reference.Ref] = false
				continue
			}
			found, err := client.Get(ctx, reference.In(reference.Version))
			if input.Looked[reference.Ref], first = err == nil, cmp.Or(first, err); found != nil {
				input.Beside, pending = append(input.Beside, found), append(pending, found)
			}
		}
	}
	if used[kinds.NodeGroup.GroupKind()] {
		// Some edits hold a group only because of the pools that it has.
		feeds := []facts.Feed{{Kind: kinds.MCMMachineDeployment}, {Kind: kinds.CAPIMachineDeployment}}
		whole := func(ref object.Ref) bool { return !known[ref] }
		query := apiserver.Query{Feeds: feeds, Namespace: input.MachineNamespace, Whole: whole}
		if input.Provisioning != nil && len(input.Provisioning.Namespaces) > 0 {
			query.Namespace = ""
		}
		pools := client.Read(ctx, query)
		input.Beside = append(input.Beside, pools.Objects...)
		first = cmp.Or(first, pools.Facts.Require(feeds[0].Kind, feeds[1].Kind))
	}
	crds, err := client.CRDs(ctx, func(kind schema.GroupKind) bool { return used[kind] })
	input.Beside = append(input.Beside, crds...)
	return cmp.Or(first, err)
}
