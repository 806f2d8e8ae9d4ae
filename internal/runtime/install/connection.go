package install

import (
	"context"
	"fmt"
	"log/slog"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/apply"
	"github.com/nodemanager/node-manager/internal/runtime/release"
)

// Every object that uninstall deletes has one of these names, and ownerLabels.
const (
	name          = module.Name
	templatesName = module.Name + "-templates"
)

// FieldManager owns the fields that install sets.
const FieldManager = "node-manager-install"

var ownerLabels = map[string]string{module.NameLabel: name, "app.kubernetes.io/managed-by": FieldManager}

func deploymentIn(namespace string) object.VersionedRef {
	return object.V1("apps", "Deployment", namespace, name)
}

// connection reads what earlier installs, and the operator, have left in a cluster.
type connection struct {
	namespace string
	applier   *apply.Applier
	client    *apiserver.Client
	history   *release.History
}

func connect(ctx context.Context, config *rest.Config, namespace string) (*connection, error) {
	client, err := apiserver.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	history, err := release.NewHistory(config, namespace)
	return &connection{namespace, apply.New(client, FieldManager, slog.New(slog.DiscardHandler)), client, history}, err
}

// deletions are in delete order.
func deletions(objects []*unstructured.Unstructured) (writes []change.Write) {
	for _, obj := range order.ForDelete(objects) {
		writes = append(writes, change.Write{Action: change.Delete, Object: obj})
	}
	return writes
}

// released names the objects that the release may have in the cluster.
func (c *connection) released(ctx context.Context) ([]object.VersionedRef, error) {
	return c.history.Inventory(ctx, c.client)
}

// read leaves into as it is if the object does not exist.
func (c *connection) read(ctx context.Context, ref object.VersionedRef, into any) error {
	live, err := c.client.Get(ctx, ref)
	if live == nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, into)
}

func (c *connection) existing(ctx context.Context, refs ...object.VersionedRef) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, ref := range refs {
		obj, err := c.client.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		if obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects, nil
}

// installed returns the objects that install has made and may delete. They are
// found by label, so an install that was cut off leaves nothing untracked, and
// by name, so a copy that kept the labels is safe.
func (c *connection) installed(ctx context.Context) ([]*unstructured.Unstructured, error) {
	const rbac = "rbac.authorization.k8s.io"
	var objects []*unstructured.Unstructured
	for _, pattern := range []object.VersionedRef{
		deploymentIn(c.namespace), object.V1("", "ServiceAccount", c.namespace, name),
		object.V1("", "ConfigMap", c.namespace, templatesName),
		object.V1(rbac, "Role", metav1.NamespaceAll, name), object.V1(rbac, "RoleBinding", metav1.NamespaceAll, name),
		object.V1(rbac, "ClusterRole", "", name), object.V1(rbac, "ClusterRoleBinding", "", name),
	} {
		resource, _ := order.Lookup(pattern.GroupKind())
		list, err := c.client.Dynamic.Resource(schema.GroupVersionResource{Group: pattern.Group,
			Version: pattern.Version, Resource: resource.Plural}).
			Namespace(pattern.Namespace).
			List(ctx, metav1.ListOptions{
				LabelSelector: labels.FormatLabels(ownerLabels), FieldSelector: "metadata.name=" + pattern.Name,
			})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
	}
	return objects, nil
}
