package capi

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

const kubeadmConfig = "spec.kubeadmConfigSpec"

// kubeadmFields goes by what KubeadmControlPlane's controller compares, and by what its webhook lets change.
var kubeadmFields = contractFields.
	With(effect.InPlace,
		effect.Below("spec", "rollout.strategy", "rolloutStrategy", "remediation", "remediationStrategy")...).
	With(effect.NewMachines, "spec.machineNaming", "spec.machineNamingStrategy").
	With(effect.Separate, "spec.rollout.after", "spec.rolloutAfter").
	// This replaces the machines whose certificates expire within that time.
	With(effect.Unknown, "spec.rollout.before", "spec.rolloutBefore").
	With(effect.Replaces, "spec.version").
	With(effect.Replaces, effect.Below(kubeadmConfig,
		"bootCommands", "clusterConfiguration", "diskSetup", "files", "format", "ignition", "initConfiguration",
		"joinConfiguration", "mounts", "ntp", "postKubeadmCommands", "preKubeadmCommands", "users", "verbosity")...).
	With(effect.Refused, effect.Below(kubeadmConfig+".clusterConfiguration",
		"controlPlaneEndpoint", "certificatesDir", "caCertificateValidityPeriodDays")...).
	With(effect.InPlace, effect.Below(kubeadmConfig,
		"clusterConfiguration.dns", "joinConfiguration.discovery",
		"clusterConfiguration.apiServer.timeoutForControlPlane",
		"initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds",
		"joinConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds")...).
	// v1beta2 has this among the timeouts, which are compared.
	With(effect.Replaces, kubeadmConfig+".joinConfiguration.discovery.timeout").
	// Only v1beta1 has these, and its conversion drops them.
	With(effect.InPlace, effect.Below(kubeadmConfig,
		"clusterConfiguration.apiVersion", "clusterConfiguration.kind", "clusterConfiguration.clusterName",
		"clusterConfiguration.kubernetesVersion", "clusterConfiguration.networking", "initConfiguration.apiVersion",
		"initConfiguration.kind", "joinConfiguration.apiVersion", "joinConfiguration.kind",
		"useExperimentalRetryJoin")...)

// kubeadmFieldsOf lets initConfiguration change in place where nothing is compared with it. Only the first
// machine of a cluster is made from it, and that one also counts as up to date if it fits joinConfiguration.
func kubeadmFieldsOf(before, after *unstructured.Unstructured) effect.List {
	part := func(obj *unstructured.Unstructured, path string) any {
		found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(kubeadmConfig+"."+path, ".")...)
		return found
	}
	first, joined := map[string]any{}, map[string]any{}
	for _, field := range []string{"nodeRegistration", "patches", "skipPhases", "timeouts"} {
		first[field], joined[field] = part(before, "initConfiguration."+field), part(after, "joinConfiguration."+field)
	}
	first["endpoint"] = part(before, "initConfiguration.localAPIEndpoint")
	joined["endpoint"] = part(after, "joinConfiguration.controlPlane.localAPIEndpoint")
	differs := func(d overlay.Difference) bool {
		return !isKubeadmDefault(d) && !d.Within("timeouts.controlPlaneComponentHealthCheckSeconds")
	}
	if slices.ContainsFunc(overlay.Diff(first, joined), differs) {
		return kubeadmFields
	}
	return kubeadmFields.With(effect.NewMachines, kubeadmConfig+".initConfiguration")
}

// kubeadmDefaults are the values that count as absent, by the name of their field.
var kubeadmDefaults = map[string]any{
	"format": "cloud-config", "imagePullPolicy": "IfNotPresent", "divisor": "0", "bindPort": int64(0),
}

// isDefaultGate reports whether a feature gate comes or goes that the controller turns on for that version anyway.
func isDefaultGate(version string, d overlay.Difference) bool {
	return d.Within(kubeadmConfig+".clusterConfiguration.featureGates.ControlPlaneKubeletLocalMode") &&
		d.From != false && d.To != false && MinorsBetween("v1.31.0", version) >= 0 &&
		MinorsBetween(version, "v1.36.0") > 0
}

// isKubeadmDefault reports whether a field of a kubeadm configuration only comes or goes with its default.
func isKubeadmDefault(d overlay.Difference) bool {
	field := d.Path[strings.LastIndex(d.Path, ".")+1:]
	if d.Empty() {
		// With no list kubeadm taints a control plane's Node, and with an empty one it does not. The source
		// of a variable is a pointer, and so differs from none.
		return !strings.HasSuffix(d.Path, "nodeRegistration.taints") && !strings.Contains(d.Path, ".valueFrom")
	}
	// In a map, as of arguments or annotations, a key counts with no value too.
	inMap := strings.Contains(d.Path, "Args") || strings.Contains(d.Path, "metadata.")
	isDefault := func(value any) bool {
		return value == nil || reflect.DeepEqual(value, "") && !inMap ||
			reflect.DeepEqual(value, kubeadmDefaults[field])
	}
	return isDefault(d.From) && isDefault(d.To)
}
