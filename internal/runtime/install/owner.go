package install

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const helmRelease, helmNamespace = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"

// checkOwner fails if the cluster's operator is Helm's, or is in another namespace. A cluster
// has one, and taking over its cluster-wide rights would stop it.
func (c *connection) checkOwner(ctx context.Context) error {
	var binding rbacv1.ClusterRoleBinding
	if err := c.read(ctx, object.V1(rbacv1.GroupName, "ClusterRoleBinding", "", name), &binding); err != nil {
		return err
	}
	if release := binding.Annotations[helmRelease]; release != "" {
		return fmt.Errorf("the operator belongs to Helm release %s in namespace %s; upgrade or uninstall it with helm",
			release, binding.Annotations[helmNamespace])
	}
	if subjects := binding.Subjects; len(subjects) > 0 && subjects[0].Name == name &&
		subjects[0].Namespace != c.namespace {
		return fmt.Errorf("the operator is installed in namespace %s, and a cluster has only one; "+
			"give --namespace %[1]s", subjects[0].Namespace)
	}
	return nil
}

// checkMCM fails if an operator in another namespace has left an MCM, which this one could not take over.
func (c *connection) checkMCM(ctx context.Context, mode derive.Mode) error {
	binding, err := c.client.Metadata(ctx, module.MCMBinding)
	if binding == nil || mode == derive.External || !module.Foreign(binding, c.namespace) {
		return err
	}
	return fmt.Errorf("MCM is run by the module's release in namespace %s, so the operator must be installed there",
		binding.GetAnnotations()[helmNamespace])
}
