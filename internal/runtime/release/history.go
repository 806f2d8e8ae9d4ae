package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

const secretPrefix = "sh.helm.release.v1." + module.Name + ".v"

// History reads the revisions that Helm has stored.
type History struct {
	namespace string
	secrets   metadata.ResourceInterface
	driver    *driver.Secrets

	mu sync.Mutex
	// decoded spares decoding the revisions of a large fleet that have not changed.
	decoded []revision
}

type revision struct {
	secret metav1.ObjectMeta
	number int
	// status is empty for a revision that Helm cannot read.
	status  release.Status
	objects []*unstructured.Unstructured
}

func (r revision) deployed() bool { return r.status == release.StatusDeployed }

// attempted reports whether the revision is what Helm last tried to bring about,
// provided that it is the newest.
func (r revision) attempted() bool {
	return r.status == release.StatusDeployed || r.status == release.StatusFailed || r.status.IsPending()
}

// obstructs reports whether Helm would refuse to upgrade past the revision.
func (r revision) obstructs() bool {
	return r.status != release.StatusDeployed && r.status != release.StatusFailed &&
		r.status != release.StatusSuperseded
}

// NewHistory makes no request.
func NewHistory(config *rest.Config, namespace string) (*History, error) {
	config = rest.CopyConfig(config)
	config.Timeout = apiserver.Patience
	heads, headsErr := metadata.NewForConfig(config)
	core, coreErr := corev1client.NewForConfig(config)
	if err := errors.Join(headsErr, coreErr); err != nil {
		return nil, err
	}
	secrets := heads.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace)
	return &History{namespace: namespace, secrets: secrets, driver: driver.NewSecrets(core.Secrets(namespace))}, nil
}

// read returns the revisions, the newest first. It finds them by name: one that
// has lost its labels is hidden from Helm, and still in its way.
func (h *History) read(ctx context.Context) ([]revision, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	secrets, err := h.secrets.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("the Helm release: %w", err)
	}
	var revisions []revision
	for _, secret := range secrets.Items {
		suffix, ours := strings.CutPrefix(secret.Name, secretPrefix)
		number, err := strconv.Atoi(suffix)
		if !ours || err != nil {
			continue
		}
		r := revision{secret: secret.ObjectMeta, number: number}
		if i := slices.IndexFunc(h.decoded, func(r revision) bool {
			return r.secret.UID == secret.UID && r.secret.ResourceVersion == secret.ResourceVersion
		}); i >= 0 {
			r = h.decoded[i]
		} else if stored, err := h.decode(number); err != nil {
			return nil, err
		} else if stored != nil {
			if r.objects, err = objectsOf([]byte(stored.Manifest), h.namespace); err == nil {
				r.status = stored.Info.Status
			}
		}
		revisions = append(revisions, r)
	}
	slices.SortFunc(revisions, func(a, b revision) int { return cmp.Compare(b.number, a.number) })
	h.decoded = revisions
	return revisions, nil
}

// decode returns nil for a revision that is corrupt. The driver's Get would panic on one.
func (h *History) decode(number int) (*release.Release, error) {
	found, err := h.driver.Query(map[string]string{
		"owner": "helm", "name": module.Name, "version": strconv.Itoa(number),
	})
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, fmt.Errorf("the Helm release: %w", err)
	}
	if len(found) == 0 || found[0].Name != module.Name || found[0].Version != number || found[0].Info == nil ||
		found[0].Chart == nil {
		return nil, nil
	}
	return found[0], nil
}

// Values returns what the newest readable revision has below nodeManager, or nil.
func (h *History) Values(ctx context.Context) (settings.Values, error) {
	revisions, err := h.read(ctx)
	for _, r := range revisions {
		if stored, err := h.decode(r.number); err != nil {
			return nil, err
		} else if stored != nil {
			values, _ := stored.Config[module.ValuesKey].(settings.Values)
			return values, nil
		}
	}
	return nil, err
}

// objectsOf returns a manifest's objects as Helm applies them, in apply order.
func objectsOf(manifest []byte, namespace string) (objects []*unstructured.Unstructured, err error) {
	documents, err := input.YAMLDocuments(manifest)
	add := func(item runtime.Object) error {
		obj := item.(*unstructured.Unstructured)
		if resource, known := order.Lookup(obj.GroupVersionKind().GroupKind()); known && !resource.Namespaced {
			obj.SetNamespace("")
		} else {
			obj.SetNamespace(cmp.Or(obj.GetNamespace(), namespace))
		}
		if module.Mark(obj, namespace); obj.GetKind() != "" && !leftTheRelease(obj) {
			objects = append(objects, obj)
		}
		return nil
	}
	for _, document := range documents {
		content, _ := document.(map[string]any)
		if obj := (&unstructured.Unstructured{Object: content}); obj.IsList() {
			err = errors.Join(err, obj.EachListItem(add))
		} else {
			err = errors.Join(err, add(obj))
		}
	}
	return order.ForApply(objects), err
}
