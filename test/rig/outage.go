package rig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"k8s.io/client-go/rest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// stoppable has each request wait while the controllers are stopped.
func (r *Rig) stoppable(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			r.capi.RLock()
			r.capi.RUnlock() //nolint:staticcheck // The lock is only waited for.
			return next.RoundTrip(request)
		})
	})
	return config
}

// StopControllers stops both engines, as if their pods were gone. Their Deployments say so, and Cluster API's
// webhook for pools does not answer.
func (r *Rig) StopControllers(ctx context.Context) (resume func() error, err error) {
	port, portErr := freePort(ctx)
	webhook := fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: stopped}
webhooks:
- name: stopped.cluster.x-k8s.io
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "https://127.0.0.1:%s"}
  rules: [{apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], operations: [UPDATE], resources: [machinedeployments]}]
`, port)
	r.capi.Lock()
	resume = func() error {
		r.capi.Unlock()
		return errors.Join(r.Delete(ctx, webhook), r.mcm.Signal(syscall.SIGCONT), r.reportControllers(ctx, 1))
	}
	return resume, errors.Join(portErr, r.mcm.Signal(syscall.SIGSTOP), r.Apply(ctx, webhook), r.reportControllers(ctx, 0))
}

func (r *Rig) reportControllers(ctx context.Context, available int) error {
	status := fmt.Sprintf("status: {observedGeneration: 1, replicas: 1, readyReplicas: %[1]d, availableReplicas: %[1]d}\n---\n", available)
	return r.Apply(ctx, Namespace("capi-system")+`
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: capi-system, name: capi-controller-manager}
spec: {selector: {matchLabels: {app: capi}}, template: {metadata: {labels: {app: capi}}, spec: {containers: [{name: manager, image: capi}]}}}
`+status+`
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: `+MachineNamespace+`, name: machine-controller-manager}
`+status)
}
