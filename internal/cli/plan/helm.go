package plan

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

// readHelm adds what only the releases of the files' objects have on record.
func (p *planCommand) readHelm(
	ctx context.Context, client *apiserver.Client, in *plan.Input, live []*unstructured.Unstructured,
) {
	byRelease := map[object.Ref][]*unstructured.Unstructured{}
	if p.deployer != "" {
		byRelease[object.Ref{Namespace: cmp.Or(p.namespace, metav1.NamespaceDefault), Name: p.deployer}] = nil
	}
	for _, obj := range live {
		annotations := obj.GetAnnotations()
		release := object.Ref{
			Namespace: annotations["meta.helm.sh/release-namespace"], Name: annotations["meta.helm.sh/release-name"],
		}
		if release.Name != "" && slices.ContainsFunc(obj.GetManagedFields(), writtenByHelm) {
			byRelease[release] = append(byRelease[release], obj)
		}
	}
	var gaps []string
	var released []*unstructured.Unstructured
	for release, objects := range byRelease {
		manifests, err := deployed(ctx, client, release)
		released = append(released, manifests...)
		for _, obj := range objects {
			if !recall(obj, manifests) && err != nil && mayLoseCount(obj) {
				gaps = append(gaps, fmt.Sprintf("Helm may remove the count of %s, and its release cannot be read: %v",
					object.RefOf(obj), err))
			}
		}
	}
	if p.gaps = append(p.gaps, slices.Sorted(slices.Values(gaps))...); in.Prune {
		readReleased(ctx, client, in, released)
	}
}

// recall gives an object its last manifest, as the record that kubectl would have kept. Helm's patch removes a field
// that has left the manifest whoever owns it by now, so managed fields do not tell.
func recall(obj *unstructured.Unstructured, manifests []*unstructured.Unstructured) (found bool) {
	for _, manifest := range manifests {
		if object.VersionedRefOf(manifest) == object.VersionedRefOf(obj) {
			// It came from JSON.
			encoded, _ := manifest.MarshalJSON()
			obj.SetAnnotations(labels.Merge(obj.GetAnnotations(),
				labels.Set{corev1.LastAppliedConfigAnnotation: string(encoded)}))
			return true
		}
	}
	return false
}

func mayLoseCount(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), patchedByHelm) &&
		object.WrittenBy(obj, "", "replicas") && !object.WrittenBy(obj, "helm", "replicas")
}

// readReleased reads what the releases have and the files lack, in whichever namespace it is.
func readReleased(
	ctx context.Context, client *apiserver.Client, in *plan.Input, manifests []*unstructured.Unstructured,
) {
	in.Released = map[object.Ref]bool{}
	for _, manifest := range manifests {
		in.Released[object.RefOf(manifest)] = true
	}
	for _, file := range in.Files {
		delete(in.Released, object.RefOf(file))
	}
	dropped := slices.DeleteFunc(command.RefsOf(command.AboutMachines(manifests)), func(ref object.VersionedRef) bool {
		return !in.Released[ref.Ref]
	})
	found, unread := command.Fetch(ctx, client, dropped)
	in.Objects = append(in.Objects, found...)
	maps.Copy(in.Unread, unread)
}

func writtenByHelm(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, "helm")
}

func patchedByHelm(entry metav1.ManagedFieldsEntry) bool {
	return writtenByHelm(entry) && entry.Operation == metav1.ManagedFieldsOperationUpdate
}

// deployed decodes the release itself, since the kubectl plugin does not link Helm.
func deployed(ctx context.Context, client *apiserver.Client, release object.Ref) ([]*unstructured.Unstructured, error) {
	selector := labels.Set{"owner": "helm", "name": release.Name, "status": "deployed"}.String()
	secrets, err := client.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).
		Namespace(release.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	} else if len(secrets.Items) == 0 {
		return nil, errors.New("it has no deployed revision")
	}
	// Helm encodes it once, and the Secret once more.
	stored, _, _ := unstructured.NestedString(secrets.Items[len(secrets.Items)-1].Object, "data", "release")
	inner := base64.NewDecoder(base64.StdEncoding, strings.NewReader(stored))
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, inner))
	var revision struct{ Manifest string }
	if err == nil {
		err = json.NewDecoder(unpacked).Decode(&revision)
	}
	if err != nil {
		return nil, err
	}
	set, err := input.Parse(input.File{Name: release.Name, Data: []byte(revision.Manifest)})
	if err != nil {
		return nil, err
	}
	for _, manifest := range set.Unplaced {
		manifest.SetNamespace(release.Namespace)
	}
	dropNamespaces(client, command.AboutMachines(set.Objects))
	return set.Objects, nil
}
