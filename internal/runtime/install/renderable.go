package install

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flant/addon-operator/pkg/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
)

//go:embed sample.yaml
var sampleFleet []byte

// sampleWord is in every name of the sample. A namespace that has it follows the fleet.
const sampleWord = "any-sample"

// renderable returns what the chart can come to render without a new install. It renders
// for no fleet, a sample one and the cluster's, with the settings as they are and with
// every switch on that adds no right of MCM's.
func (p *Plan) renderable(ctx context.Context, templates chart.Templates) ([]chart.Manifest, error) {
	config, known := p.next.values, p.known
	switches := "fleet.detail=Pools,monitoring.enabled=Always,machineControllerManager.replicas=2"
	if known.MCM.Mode != derive.External {
		switches += ",machineControllerManager.mode=Always"
	}
	allOn, err := settings.FromSet(switches)
	if err != nil {
		return nil, err
	}
	widest, err := settings.Merge(settings.Layer{Values: config}, allOn)
	if err != nil {
		return nil, err
	}
	fleets, err := p.fleets(ctx)
	if err != nil {
		return nil, err
	}
	var all []chart.Manifest
	for _, config := range []utils.Values{config, widest} {
		for _, fleet := range fleets {
			manifests, err := p.render(ctx, config, fleet, templates)
			if err != nil {
				return nil, err
			}
			all = append(all, manifests...)
		}
	}
	return all, nil
}

func (p *Plan) fleets(ctx context.Context) ([]apiserver.State, error) {
	sample, err := input.Parse(input.File{Name: "sample", Data: sampleFleet})
	if err != nil {
		return nil, err
	}
	for _, obj := range sample.Objects {
		if obj.GetNamespace() == metav1.NamespaceDefault {
			obj.SetNamespace(p.known.MachineNamespace)
		}
	}
	feeds := p.known.Feeds()
	fleets := []apiserver.State{
		{Facts: facts.Of(nil, feeds)}, {Facts: facts.Of(sample.Objects, feeds), Objects: sample.Objects},
	}
	if p.cluster == nil {
		return fleets, nil
	}
	engine, err := p.NewEngine()
	if err != nil {
		return nil, err
	}
	live := p.cluster.client.Read(ctx, apiserver.Query{Feeds: feeds})
	live.Objects, err = engine.Fetch(ctx, p.cluster.client)
	if err := cmp.Or(err, live.Facts.Require(facts.Watched...)); err != nil {
		p.Warn("your templates were not tried on the cluster's own fleet, and may lack rights: " + err.Error())
		return fleets, nil
	}
	return append(fleets, live), nil
}

func (p *Plan) render(
	ctx context.Context, config utils.Values, fleet apiserver.State, templates chart.Templates,
) ([]chart.Manifest, error) {
	hooks, err := p.NewEngine()
	if err != nil {
		return nil, err
	}
	result, err := hooks.Run(ctx, fleet, config)
	if err != nil {
		return nil, err
	}
	return chart.RenderManifests(result.Values, p.Namespace, templates)
}

var (
	comment        = regexp.MustCompile(`(?s)\{\{-? */\*.*?\*/ *-?\}\}`)
	lookupCall     = regexp.MustCompile(`\{\{[^}]*\blookup\b`)
	separator      = regexp.MustCompile(`(?m)^---`)
	apiVersionLine = regexp.MustCompile(`(?m)^apiVersion: *["']?([\w./-]+)["']?\s*$`)
	kindLine       = regexp.MustCompile(`(?m)^kind: *["']?(\w+)["']?\s*$`)
	namespaceField = regexp.MustCompile(`(?m)^(?:  |metadata: *\{.*?)namespace: *["']?((?:[\w-]|\{\{.*?\}\})*)`)
)

func withoutComments(template []byte) string { return string(comment.ReplaceAll(template, nil)) }

// unrendered finds, in the text of a user's templates, the objects that are under a
// condition which no fleet has met.
func (p *Plan) unrendered(templates chart.Templates, rendered []chart.Manifest) (found []chart.Manifest) {
	find := func(field *regexp.Regexp, document string) string {
		if match := field.FindStringSubmatch(document); match != nil {
			return match[1]
		}
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		for _, document := range separator.Split(withoutComments(templates[name]), -1) {
			obj := &unstructured.Unstructured{}
			obj.SetAPIVersion(find(apiVersionLine, document))
			obj.SetKind(find(kindLine, document))
			obj.SetNamespace(p.likelyNamespace(find(namespaceField, document)))
			seen := slices.ContainsFunc(rendered, func(m chart.Manifest) bool {
				sameFile := m.UserTemplate == name || m.UserTemplate != "" && path.Ext(name) == ".tpl"
				return sameFile && m.GroupVersionKind() == obj.GroupVersionKind() &&
					slices.Contains([]string{sampleWord, cmp.Or(m.GetNamespace(), p.Namespace)}, obj.GetNamespace())
			})
			if obj.GetAPIVersion() != "" && obj.GetKind() != "" && obj.GetKind() != "List" && !seen {
				found = append(found, chart.Manifest{Unstructured: obj, UserTemplate: name})
			}
		}
	}
	return found
}

func (p *Plan) likelyNamespace(written string) string {
	switch {
	case strings.Contains(written, ".Release.Namespace"):
		return p.Namespace
	case strings.Contains(written, ".machineNamespace"):
		return p.known.MachineNamespace
	case strings.Contains(written, "{{"):
		return sampleWord
	default:
		return cmp.Or(written, p.Namespace)
	}
}
