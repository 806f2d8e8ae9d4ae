package rig

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	capiModule = "sigs.k8s.io/cluster-api"
	mcmModule  = "github.com/gardener/machine-controller-manager"
)

// The kinds of the simulated providers. Each also has a template.
var (
	simCluster      = simKind("infrastructure", "SimCluster")
	simMachine      = simKind("infrastructure", "SimMachine")
	simMachinePool  = simKind("infrastructure", "SimMachinePool")
	simControlPlane = simKind("controlplane", "SimControlPlane")
	simConfig       = simKind("bootstrap", "SimConfig")
)

func simKind(role, kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: role + "." + clusterv1.GroupVersion.Group, Version: "v1beta2", Kind: kind}
}

// moduleDir needs the working folder to be inside the rig's module.
func moduleDir(ctx context.Context, module string) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find module %s: %w", module, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// CRDFolders hold the controllers' own CRDs, in their modules.
func CRDFolders(ctx context.Context) ([]string, error) {
	capi, capiErr := moduleDir(ctx, capiModule)
	mcm, mcmErr := moduleDir(ctx, mcmModule)
	return []string{filepath.Join(capi, "core/config/crd/bases"), filepath.Join(mcm, "kubernetes/crds")}, errors.Join(capiErr, mcmErr)
}

func (r *Rig) installCRDs(ctx context.Context) error {
	folders, err := CRDFolders(ctx)
	kubeadm := filepath.Join(folders[0], "../../../../controlplane/kubeadm/config/crd/bases/controlplane.cluster.x-k8s.io_kubeadmcontrolplanes.yaml")
	options := envtest.CRDInstallOptions{Paths: append(folders, kubeadm)}
	if err := errors.Join(err, envtest.ReadCRDFiles(&options)); err != nil {
		return err
	}
	webhooks := r.env.WebhookInstallOptions
	for _, crd := range options.CRDs {
		if crd.Spec.Group == clusterv1.GroupVersion.Group || crd.Spec.Group == simControlPlane.Group {
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"},
				ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: ptr.To(fmt.Sprintf("https://127.0.0.1:%d/convert", webhooks.LocalServingPort)), CABundle: webhooks.LocalServingCAData},
			}}
		}
	}
	for _, kind := range []schema.GroupVersionKind{simCluster, simMachine, simMachinePool, simControlPlane, simConfig} {
		options.CRDs = append(options.CRDs, providerCRD(kind), providerCRD(kind.GroupVersion().WithKind(kind.Kind+"Template")))
	}
	_, err = envtest.InstallCRDs(r.env.Config, envtest.CRDInstallOptions{CRDs: options.CRDs, MaxTime: Patience})
	return err
}

// Define adds kinds of a provider that does nothing.
func (r *Rig) Define(kinds ...schema.GroupVersionKind) error {
	options := envtest.CRDInstallOptions{MaxTime: Patience}
	for _, kind := range kinds {
		options.CRDs = append(options.CRDs, providerCRD(kind))
	}
	_, err := envtest.InstallCRDs(r.env.Config, options)
	return err
}

func providerCRD(kind schema.GroupVersionKind) *apiextensionsv1.CustomResourceDefinition {
	plural, free := strings.ToLower(kind.Kind)+"s", apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group, Labels: map[string]string{clusterv1.GroupVersion.String(): kind.Version}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": free, "status": free},
				}},
			}},
		},
	}
}
