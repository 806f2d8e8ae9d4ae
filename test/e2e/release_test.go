package e2e

import (
	"encoding/json"
	"strconv"
	"sync"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/nodemanager/node-manager/test/fixture"
)

// mcmUID is empty while there is no MCM Deployment.
func (w *world) mcmUID() types.UID {
	w.t.Helper()
	deployment, err := w.Client.AppsV1().Deployments(fixture.Namespace).Get(w.ctx, mcmName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ""
	}
	w.Expect(err).NotTo(HaveOccurred())
	return deployment.UID
}

// deployedMCM waits for MCM, and returns its UID.
func (w *world) deployedMCM() types.UID {
	w.t.Helper()
	w.Eventually(w.mcmUID).ShouldNot(BeEmpty(), "MCM's Deployment")
	return w.mcmUID()
}

func (w *world) releases() *storage.Storage {
	return storage.Init(driver.NewSecrets(w.Client.CoreV1().Secrets(home)))
}

// revision is the release's latest, in whatever state.
func (w *world) revision() (latest int) {
	w.t.Helper()
	secrets, err := w.Client.CoreV1().Secrets(home).List(w.ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=node-manager"})
	w.Expect(err).NotTo(HaveOccurred())
	for _, secret := range secrets.Items {
		version, err := strconv.Atoi(secret.Labels["version"])
		w.Expect(err).NotTo(HaveOccurred())
		latest = max(latest, version)
	}
	return latest
}

// published returns a function that reads a gjson path in the fleet ConfigMap, as
// JSON, for Eventually. It gives "" while there is nothing there.
func (w *world) published(path string) func() string {
	return func() string {
		configMap, err := w.Client.CoreV1().ConfigMaps(home).Get(w.ctx, fleetName, metav1.GetOptions{})
		if err != nil {
			return ""
		}
		return gjson.Get(configMap.Data["fleet.json"], path).Raw
	}
}

// awaitPublished waits until the fleet ConfigMap has that JSON at the path.
func (w *world) awaitPublished(path, want string) {
	w.t.Helper()
	w.Eventually(w.published(path)).Should(Equal(want), path)
}

// guard returns a check that, since this call, MCM has kept its UID and every
// fleet that was rendered had at least so many pools.
func (w *world) guard(pools int64) (check func()) {
	w.t.Helper()
	uid := w.deployedMCM()
	var mu sync.Mutex
	var rendered []int64
	record := func(obj any) {
		mu.Lock()
		defer mu.Unlock()
		rendered = append(rendered, gjson.Get(obj.(*corev1.ConfigMap).Data["fleet.json"], "totals.pools").Int())
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(w.Client.CoreV1().RESTClient(), "configmaps", home, fields.OneTermEqualSelector("metadata.name", fleetName)),
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    record,
			UpdateFunc: func(_, obj any) { record(obj) },
			DeleteFunc: func(any) { record(&corev1.ConfigMap{}) },
		},
	})
	go informer.Run(w.ctx.Done())
	w.Eventually(informer.HasSynced).Should(BeTrue())

	return func() {
		w.t.Helper()
		w.Expect(w.mcmUID()).To(Equal(uid), "MCM's UID")
		// The history covers the time that the informer takes to get over an outage.
		history, err := w.releases().History(home)
		w.Expect(err).NotTo(HaveOccurred())
		for _, revision := range history {
			w.Expect(revision.Config).To(HaveKeyWithValue("nodeManager", HaveKeyWithValue("internal", HaveKeyWithValue("fleet",
				HaveKeyWithValue("totals", HaveKeyWithValue("pools", BeNumerically(">=", pools)))))))
		}
		mu.Lock()
		defer mu.Unlock()
		w.Expect(rendered).To(HaveEach(BeNumerically(">=", pools)), "pools in each rendered fleet")
	}
}

// releasedValues returns the deployed revision's values below nodeManager, as JSON.
func (w *world) releasedValues() string {
	w.t.Helper()
	deployed, err := w.releases().Deployed(home)
	if err != nil {
		// Between two revisions, for a moment, none is deployed.
		return ""
	}
	encoded, err := json.Marshal(deployed.Config["nodeManager"])
	w.Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}
