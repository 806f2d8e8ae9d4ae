package rig

import (
	"context"
	"errors"
	"time"

	kubeadmv1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1" //nolint:staticcheck // The rig serves both versions.
	kubeadmv1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	kubeadmadmission "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/admission"
	kubeadmconversion "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/conversion"

	mcmv1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // The conversion webhook serves it.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinepool"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	topology "sigs.k8s.io/cluster-api/core/reconcilers/topology/cluster"
	topologydeployment "sigs.k8s.io/cluster-api/core/reconcilers/topology/machinedeployment"
	topologyset "sigs.k8s.io/cluster-api/core/reconcilers/topology/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/core/webhooks/conversion"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/index"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	all := runtime.NewSchemeBuilder(clientscheme.AddToScheme, apiextensionsv1.AddToScheme, clusterv1beta1.AddToScheme, clusterv1.AddToScheme, runtimev1.AddToScheme,
		kubeadmv1beta1.AddToScheme, kubeadmv1.AddToScheme, mcmv1.AddToScheme)
	utilruntime.Must(all.AddToScheme(scheme))
	return scheme
}

// startCAPI gives the controllers the defaults of their flags. Only ClusterTopology is on, as it is wherever
// ClusterClasses are used.
func (r *Rig) startCAPI(ctx context.Context) error {
	const name = "cluster-api"
	scheme, serving := newScheme(), r.env.WebhookInstallOptions
	mgr, err := manager.New(r.stoppable(r.env.Config), manager.Options{
		Scheme: scheme, Metrics: metrics.Options{BindAddress: "0"},
		Cache: setup.ManagerCacheOptions(scheme, name, "", 10*time.Minute), Client: setup.ManagerClientOptions(),
		WebhookServer: webhook.NewServer(webhook.Options{Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir}),
	})
	if err != nil {
		return err
	}
	secrets, err := setup.CreateSecretCachingClient(mgr)
	if err := errors.Join(err, feature.MutableGates.Set("ClusterTopology=true"), index.AddDefaultIndexes(ctx, mgr)); err != nil {
		return err
	}
	workloads, err := clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient: secrets, Cache: setup.ClusterCacheCacheOptions(), Client: setup.ClusterCacheClientOptions(name, 20, 30),
	}, concurrently)
	if err != nil {
		return err
	}
	if err := errors.Join(addReconcilers(ctx, mgr, workloads), addWebhooks(mgr, workloads)); err != nil {
		return err
	}
	go func() { klog.ErrorS(mgr.Start(ctx), "Cluster API has stopped") }()
	return Until(ctx, Patience, func() error { return mgr.GetWebhookServer().StartedChecker()(nil) })
}

// AllowTaints turns Cluster API's feature gate MachineTaintPropagation on or off.
func AllowTaints(allowed bool) error {
	return feature.MutableGates.SetFromMap(map[string]bool{string(feature.MachineTaintPropagation): allowed})
}

var concurrently = controller.Options{MaxConcurrentReconciles: 50}

func addReconcilers(ctx context.Context, mgr manager.Manager, workloads clustercache.ClusterCache) (err error) {
	cached, direct := mgr.GetClient(), mgr.GetAPIReader()
	for _, reconciler := range []interface {
		SetupWithManager(context.Context, manager.Manager, controller.Options) error
	}{
		&cluster.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads, RemoteConnectionGracePeriod: 50 * time.Second},
		&machine.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads, RemoteConditionsGracePeriod: 5 * time.Minute},
		&machineset.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads, PreflightChecks: sets.New(clusterv1.MachineSetPreflightCheckAll)},
		&machinedeployment.Reconciler{Client: cached, APIReader: direct},
		&machinepool.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads},
		&machinehealthcheck.Reconciler{Client: cached, ClusterCache: workloads},
		&clusterclass.Reconciler{Client: cached},
		&topology.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads},
		&topologydeployment.Reconciler{Client: cached, APIReader: direct},
		&topologyset.Reconciler{Client: cached, APIReader: direct},
	} {
		err = errors.Join(err, reconciler.SetupWithManager(ctx, mgr, concurrently))
	}
	return err
}

func addWebhooks(mgr manager.Manager, workloads clustercache.ClusterCache) (err error) {
	// Every simulated provider has this one version.
	versionOf := func(_ context.Context, kind schema.GroupKind) (string, error) {
		return kind.WithVersion(simMachine.Version).GroupVersion().String(), nil
	}
	conversion.SetAPIVersionGetter(versionOf)
	kubeadmconversion.SetAPIVersionGetter(versionOf)
	for _, hook := range []interface{ SetupWebhookWithManager(manager.Manager) error }{
		&admission.ClusterClass{Client: mgr.GetClient()}, &admission.Cluster{Client: mgr.GetClient(), ClusterCacheReader: workloads},
		&admission.Machine{}, &admission.MachineSet{}, &admission.MachineDeployment{}, &admission.MachinePool{}, &admission.MachineHealthCheck{}, &admission.MachineDrainRule{},
		// Its controller needs etcd, and does not run.
		&kubeadmadmission.KubeadmControlPlane{},
	} {
		err = errors.Join(err, hook.SetupWebhookWithManager(mgr))
	}
	return err
}
