// Package apiserver finds a cluster as kubectl does, and reads from it.
package apiserver

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Request rates for every client of ours. client-go's default of 5 a second
// would spend most of a start-up waiting.
const (
	QPS   = 50
	Burst = 100
)

// Target names a cluster. The zero value is the current one, or the pod's own.
type Target struct {
	Kubeconfig string
	Context    string
}

func (t Target) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = t.Kubeconfig
	rules.MigrationRules = nil
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules,
		&clientcmd.ConfigOverrides{CurrentContext: t.Context})
}

// Config returns the client configuration.
func (t Target) Config() (*rest.Config, error) {
	config, err := t.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config.QPS, config.Burst = QPS, Burst
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

// WriteKubeconfig writes a kubeconfig that holds this cluster alone. In a pod
// with no kubeconfig it writes an empty one, and clients use the pod's identity.
func (t Target) WriteKubeconfig(path string) error {
	config, err := t.loader().RawConfig()
	if err != nil {
		return err
	}
	if t.Context != "" {
		config.CurrentContext = t.Context
	}
	if config.CurrentContext != "" {
		if err := clientcmdapi.MinifyConfig(&config); err != nil {
			return err
		}
	}
	return clientcmd.WriteToFile(config, path)
}
