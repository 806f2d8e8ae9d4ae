// Package install puts the operator's chart into a cluster, with the rights that users'
// templates need, and takes it out again without harming a machine.
package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
	"github.com/nodemanager/node-manager/internal/runtime/offline"
)

// Options are the flags of install, and what the program adds.
type Options struct {
	Namespace string
	Values
	// Reuse keeps of the installed values what these do not replace.
	Reuse bool

	// BuiltIn and Rules are the program's own templates and rights. They are in its image.
	BuiltIn fs.FS
	Rules   []rbacv1.PolicyRule
	// NewEngine returns what runs the program's hooks in memory.
	NewEngine func() (*offline.Engine, error)
	// Warn and Tell print to the user.
	Warn, Tell func(string)
}

// Plan is an install that has been checked, and has changed nothing yet.
type Plan struct {
	Options
	// cluster is nil for a plan that was made without one.
	cluster *connection
	next    nextSettings
	known   derive.Settings
	// rights are those of the user's templates and hooks. passing are needed only until the next install.
	rights, passing rights
	ownCRD          bool
	// served has the kinds of Cluster API's providers in the cluster. The chart grants the right to read some of them.
	served []string
}

// Prepare plans an install into the cluster, or with a nil config into an empty one.
func Prepare(ctx context.Context, config *rest.Config, options Options) (p *Plan, err error) {
	p = &Plan{Options: options, rights: rights{}, passing: rights{}}
	if config == nil {
		p.next, err = merge(nil, p.Settings)
	} else if p.cluster, err = connect(ctx, config, p.Namespace); err == nil {
		err = p.recall(ctx)
	}
	if err != nil {
		return nil, err
	}
	if p.Image == "" {
		return nil, ErrNoImage
	}
	if p.known, err = settings.Read(p.next.values); err != nil {
		return nil, err
	}
	if err := p.grantOwn(ctx); err != nil || p.cluster == nil {
		return p, err
	}
	p.served, err = p.cluster.client.ServedKinds(func(group string) bool {
		return strings.HasSuffix(group, "."+kinds.CAPI)
	})
	if err != nil {
		return nil, err
	}
	p.ownCRD, err = p.cluster.inspectCRD(ctx, p.known.Provisioning)
	return p, errors.Join(err, p.cluster.grantLeftovers(ctx, p.passing))
}

// recall lays the options over what the cluster has of an earlier install.
func (p *Plan) recall(ctx context.Context) error {
	if err := p.cluster.checkOwner(ctx); err != nil {
		return err
	}
	installed, err := p.cluster.installedValues(ctx)
	if err != nil {
		return err
	}
	if p.Reuse {
		p.Values = p.over(installed)
	}
	for _, loss := range p.losses(installed) {
		p.Warn(loss)
	}
	if p.next, err = p.cluster.settle(ctx, p.Options); err != nil {
		return err
	}
	known, err := settings.Read(p.next.values)
	if err != nil {
		return err
	}
	return p.cluster.checkMCM(ctx, known.MCM.Mode)
}

// grantOwn works out the rights that the chart cannot: those of the user's templates and hooks.
func (p *Plan) grantOwn(ctx context.Context) error {
	engine, err := p.NewEngine()
	if err != nil {
		return err
	}
	for _, crd := range engine.BoundCRDs() {
		p.passing.grant(clusterWide, kinds.CRDs.Group, kinds.CRDs.Resource, crd, "list", "watch")
	}
	if err := p.rights.grantRules(clusterWide, p.Rules); err != nil {
		return fmt.Errorf("the program's own rights: %w", err)
	}
	if err := p.grantTemplates(ctx); err != nil {
		return err
	}
	for _, rule := range p.rights.rules() {
		p.Tell("granting for your templates and hooks: " + rule.String())
	}
	return nil
}

// ChartValues are the values with which Helm would install the same.
func (p *Plan) ChartValues() map[string]any {
	return p.forChart(p.next.values, p.rights.rules())
}

// Manifests returns the chart's objects, in apply order.
func (p *Plan) Manifests() ([]*unstructured.Unstructured, error) {
	render := func(extra rights) ([]*unstructured.Unstructured, error) {
		values := p.forChart(p.next.values, extra.rules())
		values["createNamespace"] = true
		return chart.RenderOperator(values, p.Namespace, FieldManager, p.served)
	}
	objects, err := render(p.rights)
	if err != nil {
		return nil, err
	}
	// Most of the passing rights are the chart's own as well.
	held, extra := rightsIn(objects), maps.Clone(p.rights)
	for each := range p.passing {
		if !held.cover(each) {
			extra[each] = true
		}
	}
	if objects, err = render(extra); err != nil {
		return nil, err
	}
	for _, obj := range objects {
		switch object.VersionedRefOf(obj) {
		case settings.ConfigMap(p.Namespace):
			p.next.fill(obj)
		case deploymentIn(p.Namespace):
			p.remember(obj)
		}
	}
	return objects, nil
}
