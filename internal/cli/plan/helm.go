package plan

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

// recallHelm gives each object of Helm its last manifest, as the record that kubectl would have kept. Helm's patch
// removes a field that has left the manifest whoever owns it by now, so managed fields do not tell.
func recallHelm(ctx context.Context, client *apiserver.Client, live []*unstructured.Unstructured) (gaps []string) {
	byRelease := map[object.Ref][]*unstructured.Unstructured{}
	for _, obj := range live {
		annotations := obj.GetAnnotations()
		release := object.Ref{
			Namespace: annotations["meta.helm.sh/release-namespace"], Name: annotations["meta.helm.sh/release-name"],
		}
		if release.Name != "" && slices.ContainsFunc(obj.GetManagedFields(), writtenByHelm) {
			byRelease[release] = append(byRelease[release], obj)
		}
	}
	for release, objects := range byRelease {
		manifests, err := deployed(ctx, client, release)
		for _, obj := range objects {
			ref := object.RefOf(obj)
			if i := slices.IndexFunc(manifests, func(manifest *unstructured.Unstructured) bool {
				return manifest.GetKind() == ref.Kind && manifest.GetName() == ref.Name &&
					manifest.GetAPIVersion() == obj.GetAPIVersion()
			}); i >= 0 {
				// It came from JSON.
				encoded, _ := manifests[i].MarshalJSON()
				obj.SetAnnotations(labels.Merge(obj.GetAnnotations(),
					labels.Set{corev1.LastAppliedConfigAnnotation: string(encoded)}))
			} else if err != nil && slices.ContainsFunc(obj.GetManagedFields(), patchedByHelm) &&
				object.WrittenBy(obj, "", "replicas") && !object.WrittenBy(obj, "helm", "replicas") {
				gaps = append(gaps, fmt.Sprintf("Helm may remove the count of %s, and its release cannot be read: %v",
					ref, err))
			}
		}
	}
	slices.Sort(gaps)
	return gaps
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
	return set.Objects, nil
}
