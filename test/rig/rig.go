// Package rig runs the real controllers of Cluster API and MCM on a real API server,
// with a simulated cloud. All of it listens on loopback. It is a module of its own
// because those controllers need newer Kubernetes libraries than the product does,
// so it knows node-manager only as a program.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

// MachineNamespace is the one that MCM serves, and node-manager's default.
const MachineNamespace = "d8-cloud-instance-manager"

// Rig is a management cluster that is also the workload cluster of all its Clusters.
type Rig struct {
	Client client.Client
	Cloud  *Cloud
	// Kubeconfig is the file of an administrator, and Log that of the controllers.
	Kubeconfig, Log string

	dir    string
	log    *os.File
	env    *envtest.Environment
	cancel context.CancelFunc
	// mcm is the process that runs pools and sets. Cluster API makes no request while capi is locked.
	mcm      *os.Process
	capi     sync.RWMutex
	operator *os.Process
}

// Start keeps its files in dir. The controllers have global state, and MCM cannot be
// stopped, so a process has one rig. Stop must be called even after an error.
func Start(ctx context.Context, dir string) (*Rig, error) {
	ctx, cancel := context.WithCancel(ctx)
	r := &Rig{dir: dir, cancel: cancel, Kubeconfig: filepath.Join(dir, "kubeconfig"), Log: filepath.Join(dir, "controllers.log")}
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return r, errors.New("KUBEBUILDER_ASSETS must name a folder with kube-apiserver and etcd; make sets it")
	}
	for _, step := range []func(context.Context) error{r.logToFile, r.startServer, r.installCRDs, r.startCloud, r.startMCM, r.startMCMProvider, r.startCAPI} {
		if err := step(ctx); err != nil {
			return r, err
		}
	}
	return r, nil
}

// Stop ends the API server and etcd.
func (r *Rig) Stop() error {
	if r.cancel(); r.env == nil {
		return nil
	}
	return r.env.Stop()
}

func (r *Rig) logToFile(context.Context) error {
	file, err := os.Create(r.Log)
	if err != nil {
		return err
	}
	r.log = file
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file)))
	runtimelog.SetLogger(logger)
	klog.SetLogger(logger)
	return nil
}

func (r *Rig) startServer(ctx context.Context) error {
	capi, err := moduleDir(ctx, capiModule)
	if err != nil {
		return err
	}
	webhooks, err := r.webhookManifests(capi)
	if err != nil {
		return err
	}
	apiServer := &envtest.APIServer{}
	apiServer.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").Set("shutdown-watch-termination-grace-period", "1s")
	r.env = &envtest.Environment{
		UseExistingCluster:       ptr.To(false),
		ControlPlane:             envtest.ControlPlane{APIServer: apiServer},
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  2 * time.Minute,
		WebhookInstallOptions:    envtest.WebhookInstallOptions{LocalServingHost: "127.0.0.1", Paths: webhooks},
	}
	config, err := r.env.Start()
	if err != nil {
		return fmt.Errorf("start kube-apiserver: %w", err)
	}
	config.WarningHandler = rest.NoWarnings{}
	if r.Client, err = client.New(config, client.Options{Scheme: newScheme()}); err != nil {
		return err
	}
	return os.WriteFile(r.Kubeconfig, r.env.KubeConfig, 0o600)
}

// webhookManifests are those of Cluster API's core and of KubeadmControlPlane, which give theirs the same names.
func (r *Rig) webhookManifests(capi string) ([]string, error) {
	kubeadm, err := os.ReadFile(filepath.Join(capi, "controlplane/kubeadm/config/webhook/manifests.yaml"))
	renamed := filepath.Join(r.dir, "kubeadm-webhooks.yaml")
	err = errors.Join(err, os.WriteFile(renamed, bytes.ReplaceAll(kubeadm, []byte("-configuration"), []byte("-kubeadm")), 0o600))
	return []string{filepath.Join(capi, "core/config/webhook/manifests.yaml"), renamed}, err
}

// freePort is one on loopback that nothing listens on just now.
func freePort(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}
