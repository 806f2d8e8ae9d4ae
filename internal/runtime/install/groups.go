package install

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
)

var groupCRD = object.V1(kinds.CRDs.Group, kinds.Definition.Name, "", kinds.NodeGroup.CRDName())

// inspectCRD reports whether the cluster's CRD of NodeGroups is one that an install has made,
// and so may be upgraded. It fails if the settings ask for provisioning beside Deckhouse.
func (c *connection) inspectCRD(ctx context.Context, settings provision.Settings) (ours bool, err error) {
	live, err := c.client.Get(ctx, groupCRD)
	if live == nil {
		return false, err
	}
	if refusal := settings.Refusal(nodegroup.ReadDefinition(live)); refusal != nil {
		return false, fmt.Errorf("%s: %w", groupCRD, refusal)
	}
	versions, _, _ := unstructured.NestedSlice(live.Object, "spec", "versions")
	if len(versions) != 1 {
		return false, nil
	}
	version, _ := versions[0].(map[string]any)
	description, _, _ := unstructured.NestedString(version, "schema", "openAPIV3Schema", "description")
	return strings.Contains(description, "the fields that node-manager reads"), nil
}

// releaseGroups takes from the NodeGroups what an operator with these settings no longer
// keeps, and has lost the right to remove: its finalizer, its status, and its finalizer on their templates.
func (c *connection) releaseGroups(
	ctx context.Context, settings provision.Settings, dryRun bool,
) (changes []apply.Result, err error) {
	if settings.Deletes() {
		return nil, nil
	}
	known := c.client.Read(ctx, apiserver.Query{Feeds: []facts.Feed{{Kind: kinds.NodeGroup}}}).Facts
	if err := known.Require(kinds.NodeGroup); err != nil {
		return nil, err
	}
	off := derive.From(known, derive.Settings{}, time.Now())
	rounds := [][]change.Write{off.Provisioning.Writes()}
	if !settings.Enabled {
		kept, err := c.client.KeptTemplates(ctx, "")
		if err != nil {
			return nil, err
		}
		templates := derive.From(known.WithReferents(kept), derive.Settings{}, time.Now()).Provisioning.TemplateWrites()
		rounds = append(rounds, templates, off.Provisioning.Reports(off.Fleet, nil))
	}
	for _, writes := range rounds {
		if !dryRun {
			if err := apply.New(c.client, module.Name, slog.New(slog.DiscardHandler)).Sync(ctx, "",
				writes...).Err(); err != nil {
				return changes, err
			}
		}
		for _, w := range writes {
			if done := (apply.Result{Object: w.Ref(), Action: apply.Configured}); !slices.Contains(changes, done) {
				changes = append(changes, done)
			}
		}
	}
	return changes, nil
}
