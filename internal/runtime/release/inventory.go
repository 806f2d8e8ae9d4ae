package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/guard"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// inventory names every object that the release may have made and that is not
// known to be gone. Helm forgets an object as soon as it has left the chart,
// whether or not deleting it worked. It is keyed by object.VersionedRef.Key.
type inventory map[string]object.VersionedRef

const inventoryKey = "objects.json.gz"

func inventorySecret(namespace string) object.VersionedRef {
	return object.V1("", "Secret", namespace, module.Name+"-inventory")
}

// Inventory returns the objects that the release may have in the cluster.
func (h *History) Inventory(ctx context.Context, client *apiserver.Client) ([]object.VersionedRef, error) {
	made, err := loadInventory(ctx, client, h.namespace)
	if err != nil {
		return nil, err
	}
	revisions, err := h.read(ctx)
	made.learn(revisions)
	return made.refs(), err
}

// loadInventory takes one that is corrupt for empty. The revisions and a search
// for MCM rebuild what matters.
func loadInventory(ctx context.Context, client *apiserver.Client, namespace string) (inventory, error) {
	made := inventory{}
	secret, err := client.Get(ctx, inventorySecret(namespace))
	if secret == nil {
		return made, err
	}
	var refs []object.VersionedRef
	packed, _ := base64.StdEncoding.DecodeString(settings.DataOf(secret)[inventoryKey])
	if plain, err := gzip.NewReader(bytes.NewReader(packed)); err == nil &&
		json.NewDecoder(plain).Decode(&refs) == nil {
		made.add(refs...)
	}
	return made, nil
}

func (i inventory) store(namespace string) change.Write {
	// None of this can fail: the refs are plain structs, and the writer is memory.
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_ = json.NewEncoder(packer).Encode(i.refs())
	_ = packer.Close()
	secret := inventorySecret(namespace).Object()
	secret.Object["data"] = map[string]any{inventoryKey: base64.StdEncoding.EncodeToString(packed.Bytes())}
	return change.Write{Action: change.Store, Object: secret}
}

func (i inventory) add(refs ...object.VersionedRef) {
	for _, ref := range refs {
		i[ref.Key()] = ref
	}
}

// refs are in delete order.
func (i inventory) refs() []object.VersionedRef {
	return slices.SortedFunc(maps.Values(i), func(a, b object.VersionedRef) int {
		return cmp.Or(cmp.Compare(order.RankOf(b.Ref), order.RankOf(a.Ref)), cmp.Compare(a.Key(), b.Key()))
	})
}

// learn adds the deployed revision, and all attempts since. Helm stores each one
// before it creates anything, so none of its objects can be missed.
func (i inventory) learn(revisions []revision) {
	if deployed := slices.IndexFunc(revisions, revision.deployed); deployed >= 0 {
		revisions = revisions[:deployed+1]
	}
	for _, r := range slices.Backward(revisions) {
		for _, obj := range r.objects {
			i.add(object.VersionedRefOf(obj))
		}
	}
}

// searchForMCM adds an MCM of ours that every record has lost. It adds all of it
// or none, or its rights could be deleted without a look at its namespace.
func (i inventory) searchForMCM(ctx context.Context, g guard.Guard, expected string) error {
	running, err := g.Locate(ctx, expected)
	if err != nil {
		return err
	}
	var found []object.VersionedRef
	for _, ref := range module.MCMObjects(cmp.Or(running, expected)) {
		live, err := g.Client.Metadata(ctx, ref)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if live != nil && module.Marked(live, g.Namespace) {
			found = append(found, ref)
		}
	}
	i.add(found...)
	return nil
}
