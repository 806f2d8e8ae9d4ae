package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
)

// grantTemplates adds what Helm needs to manage all that the user's templates may render.
func (p *Plan) grantTemplates(ctx context.Context) error {
	templates, err := p.Templates.With(p.BuiltIn)
	if err != nil || len(templates) == 0 {
		return err
	}
	manifests, err := p.renderable(ctx, templates)
	if err != nil {
		return err
	}
	g := granter{Plan: p, rendered: map[object.Ref]bool{}, namespaces: map[string]bool{}, warnings: map[string]bool{}}
	for _, m := range manifests {
		g.rendered[object.RefOf(m.Unstructured)] = true
	}
	for i, m := range append(manifests, p.unrendered(templates, manifests)...) {
		if m.UserTemplate == "" {
			continue
		}
		if err := g.grant(ctx, m, i >= len(manifests)); err != nil {
			return fmt.Errorf("template %s: %w", m.UserTemplate, err)
		}
	}
	for name, text := range templates {
		if lookupCall.MatchString(withoutComments(text)) {
			g.warn(chart.Manifest{UserTemplate: name}, "calls lookup, "+
				"and Helm fails without the right to what it looks up; give that as extraRules in --values")
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(g.warnings)) {
		p.Warn(warning)
	}
	return nil
}

type granter struct {
	*Plan
	rendered map[object.Ref]bool
	// namespaces says of each one that was looked for whether it exists.
	namespaces map[string]bool
	warnings   map[string]bool
}

func (g granter) warn(m chart.Manifest, format string, args ...any) {
	g.warnings["template "+m.UserTemplate+" "+fmt.Sprintf(format, args...)] = true
}

// grant gives no right by name, since a user's names may follow the fleet. A guessed
// manifest was only seen in the template's text.
func (g granter) grant(ctx context.Context, m chart.Manifest, guessed bool) error {
	ref := object.RefOf(m.Unstructured)
	resource, served, err := g.cluster.resource(m.Unstructured)
	if err != nil {
		return err
	}
	if !served {
		g.warn(m, "has kind %s, which the cluster does not serve; Helm fails for as long as it is rendered",
			ref.GroupKind())
	}
	scope := cmp.Or(ref.Namespace, g.Namespace)
	switch {
	case !resource.Namespaced:
		scope = clusterWide
	case strings.Contains(scope, sampleWord):
		scope = clusterWide
		g.warn(m, "gets its rights to %s in all namespaces, because the namespace of its %s is not fixed",
			resource.Plural, ref.Kind)
	case g.rendered[object.Ref{Kind: "Namespace", Name: scope}]:
		g.warn(m, "gets its rights to %s in all namespaces, because a template makes namespace %s, "+
			"and no Role can be there before it", resource.Plural, scope)
		scope = clusterWide
	}
	switch exists, err := g.exists(ctx, scope); {
	case err != nil:
		return err
	case !exists && guessed:
		g.warn(m, "names namespace %s, which does not exist, and gets no rights there", scope)
		return nil
	case !exists:
		return fmt.Errorf("it renders a %s into namespace %s, which does not exist; create that first", ref.Kind, scope)
	}
	g.rights.grant(scope, ref.Group, resource.Plural, "", "create", "get", "patch", "delete")
	if ref.Group != rbacv1.GroupName {
		return nil
	}
	if err := g.rights.grantDelegated(m.Unstructured, scope, g.rendered); err != nil {
		return fmt.Errorf("%s: %w", ref, err)
	}
	return nil
}

// exists also holds for the namespaces that the chart makes, and for all where there is no cluster to ask.
func (g granter) exists(ctx context.Context, namespace string) (bool, error) {
	if g.cluster == nil || slices.Contains([]string{clusterWide, g.Namespace, g.known.MachineNamespace}, namespace) {
		return true, nil
	}
	if _, asked := g.namespaces[namespace]; !asked {
		live, err := g.cluster.client.Metadata(ctx, object.V1("", "Namespace", "", namespace))
		if err != nil {
			return false, err
		}
		g.namespaces[namespace] = live != nil
	}
	return g.namespaces[namespace], nil
}

// afterVowel corrects a guess such as "gatewaies".
var afterVowel = regexp.MustCompile(`([aeou])ies$`)

// resource says how the API addresses an object's kind. Where there is no cluster, or it does not
// serve the kind, it guesses: no namespace means cluster-scoped, since a cluster-wide right serves either scope.
func (c *connection) resource(obj *unstructured.Unstructured) (resource order.Resource, served bool, err error) {
	kind := obj.GroupVersionKind()
	if c != nil {
		if resource, _, err = c.client.Resource(kind); !apierrors.IsNotFound(err) {
			return resource, true, err
		}
	}
	resource, known := order.Lookup(kind.GroupKind())
	if !known {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		resource = order.Resource{
			Plural: afterVowel.ReplaceAllString(plural.Resource, "${1}ys"), Namespaced: obj.GetNamespace() != "",
		}
	}
	return resource, c == nil, nil
}
