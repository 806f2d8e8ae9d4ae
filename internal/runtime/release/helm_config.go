package release

import (
	"io"
	"time"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// As Helm's own command does, so that the fields of earlier releases stay its own.
func init() { kube.ManagedFieldsManager = "helm" }

// configureHelm gives Helm our client configuration. The runtime's Helm would make
// its own, which knows nothing of the Lease and has no timeout.
func configureHelm(config *rest.Config, namespace string) (*action.Configuration, error) {
	config = rest.CopyConfig(config)
	config.Timeout = time.Minute
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	helm := &action.Configuration{}
	if err := helm.Init(clients{config, memory.NewMemCacheClient(kinds), namespace}, namespace, "secret",
		func(string, ...any) {}); err != nil {
		return nil, err
	}
	helm.KubeClient = neverDeletes{helm.KubeClient.(*kube.Client)}
	return helm, nil
}

type clients struct {
	config    *rest.Config
	kinds     discovery.CachedDiscoveryInterface
	namespace string
}

func (c clients) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(c.config), nil }

func (c clients) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) { return c.kinds, nil }

func (c clients) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewDeferredDiscoveryRESTMapper(c.kinds), nil
}

// ToRawKubeConfigLoader is asked only for the namespace.
func (c clients) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{
		Context: clientcmdapi.Context{Namespace: c.namespace},
	})
}

// neverDeletes leaves the release's objects to the sweep. Helm would delete by
// name alone, and would only log a failure. It still deletes its own hooks.
type neverDeletes struct{ *kube.Client }

func (c neverDeletes) Update(original, target kube.ResourceList, force bool) (*kube.Result, error) {
	return c.Client.Update(original.Intersect(target), target, force)
}

func (neverDeletes) DeleteWithPropagationPolicy(kube.ResourceList, metav1.DeletionPropagation) (*kube.Result, []error) {
	return &kube.Result{}, nil
}

// Build passes over what it cannot place in a manifest that is not to be applied.
// An old revision with a kind whose CRD has gone would otherwise fail every upgrade.
//
// It never asks for validation. That fetches and parses the OpenAPI documents on each upgrade, only to
// learn that the API server validates fields itself, and then checks nothing.
func (c neverDeletes) Build(manifest io.Reader, toApply bool) (kube.ResourceList, error) {
	objects, err := c.Client.Build(manifest, false)
	if !toApply {
		err = nil
	}
	return objects, err
}
