package capi

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// templatePaths are where a control plane names its machine template. The first two are the contract's, in
// v1beta2 and v1beta1. The others are Talos's and RKE2's.
var templatePaths = []string{
	"spec.machineTemplate.spec.infrastructureRef", "spec.machineTemplate.infrastructureRef",
	"spec.infrastructureTemplate", "spec.infrastructureRef",
}

// contractFields are those that mean the same for every provider.
var contractFields = MetadataFields(MetadataFields(nil, "metadata"), "spec.machineTemplate.metadata").
	With(effect.InPlace, effect.Below("spec.machineTemplate", machineFields...)...).
	With(effect.InPlace, effect.Below("spec.machineTemplate.spec", machineFields...)...).
	With(effect.Separate, "spec.replicas").
	With(effect.Separate, templatePaths...)

// PlaneRules is what is known of one kind of control plane, from its provider's source.
type PlaneRules struct {
	// Fields is its closed list, which may depend on its strategy.
	Fields func(before, after *unstructured.Unstructured) effect.List
	// Managed is set if it has no machines of its own. Its pools follow their own versions.
	Managed bool
	// TakesPools is set if deleting it deletes the cloud's cluster, and so the machines of all its pools.
	TakesPools bool
	// These say which changes of its version its webhook refuses.
	refusesSkip, refusesDowngrade bool
}

func fixed(list effect.List) func(_, _ *unstructured.Unstructured) effect.List {
	return func(_, _ *unstructured.Unstructured) effect.List { return list }
}

// managed leaves the other fields unknown, since the cloud decides what it replaces for them.
func managed(immutable ...string) func(_, _ *unstructured.Unstructured) effect.List {
	return fixed(contractFields.With(effect.Unknown, "spec").With(effect.InPlace, "spec.version").
		With(effect.Refused, effect.Below("spec", immutable...)...))
}

var planes = map[string]PlaneRules{
	"KubeadmControlPlane": {Fields: kubeadmFieldsOf, refusesSkip: true},
	"TalosControlPlane":   {Fields: talosFields},
	"K0sControlPlane":     {Fields: k0sFields, refusesSkip: true},
	"RKE2ControlPlane": {Fields: fixed(contractFields.
		With(effect.Replaces, effect.Below("spec", "version", "serverConfig", "files", "preRKE2Commands",
			"postRKE2Commands", "agentConfig", "privateRegistriesConfig", "gzipUserData")...).
		With(effect.NewMachines, "spec.manifestsConfigMapReference", "spec.registrationAddress").
		With(effect.InPlace, "spec.rolloutStrategy", "spec.remediationStrategy", "spec.nodeDrainTimeout").
		With(effect.Refused, "spec.registrationMethod"))},

	"K0smotronControlPlane": {Managed: true, refusesSkip: true, Fields: managed()},
	"AWSManagedControlPlane": {
		Managed: true, refusesDowngrade: true, Fields: managed("eksClusterName", "region"),
	},
	"GCPManagedControlPlane": {
		Managed: true, TakesPools: true, Fields: managed("clusterName", "project", "location", "enableAutopilot"),
	},
	"AzureASOManagedControlPlane": {Managed: true, TakesPools: true, Fields: managed()},
	"AzureManagedControlPlane": {
		Managed: true, TakesPools: true, refusesDowngrade: true,
		Fields: managed("subscriptionID", "resourceGroupName", "nodeResourceGroupName", "location", "sshPublicKey",
			"dnsServiceIP", "networkPlugin", "networkPolicy", "networkDataplane", "loadBalancerSKU", "httpProxyConfig",
			"azureEnvironment", "dnsPrefix", "outboundType"),
	},
}

// PlaneRulesOf returns false for a provider whose source has not been read. Nothing says what that replaces.
func PlaneRulesOf(kind string) (rules PlaneRules, known bool) {
	if rules, known = planes[kind]; !known {
		rules.Fields = fixed(contractFields.With(effect.Unknown, "spec"))
	}
	return rules, known
}

func talosStrategy(obj *unstructured.Unstructured) string {
	return object.Text(obj, "spec", "rolloutStrategy", "type")
}

func talosFields(before, after *unstructured.Unstructured) effect.List {
	outdating, strategy := effect.Replaces, effect.InPlace
	if talosStrategy(after) == "OnDelete" {
		outdating = effect.NewMachines
	} else if talosStrategy(before) == "OnDelete" {
		strategy = effect.Unknown
	}
	return contractFields.With(outdating, "spec.version", "spec.controlPlaneConfig.controlplane").
		With(effect.NewMachines, "spec.controlPlaneConfig.init", "spec.machineNamingStrategy").
		With(strategy, "spec.rolloutStrategy")
}

func k0sFields(_, after *unstructured.Unstructured) effect.List {
	upgrade := effect.Replaces
	if cmp.Or(object.Text(after, "spec", "updateStrategy"), "InPlace") == "InPlace" {
		upgrade = effect.InPlace
	}
	return contractFields.With(upgrade, "spec.version").With(effect.Replaces, "spec.k0sConfigSpec").
		With(effect.InPlace, "spec.updateStrategy", "spec.kubeconfigSecretMetadata", "spec.k0sConfigSpec.k0s").
		// These replace a machine that an older release of the provider has made.
		With(effect.Unknown, "spec.k0sConfigSpec.k0s.spec.api", "spec.k0sConfigSpec.k0s.spec.storage")
}

// PlaneCauses sorts the differences between two states of a control plane by their effect.
func PlaneCauses(before, after *unstructured.Unstructured, differences []overlay.Difference) effect.Causes {
	rules, _ := PlaneRulesOf(after.GetKind())
	list, from, to := rules.Fields(before, after), ReadControlPlane(before), ReadControlPlane(after)
	// A webhook fills in many an immutable field, and does so again when a file leaves it out.
	causes := list.Sort(slices.DeleteFunc(slices.Clone(differences), func(d overlay.Difference) bool {
		return list.Of(d) == effect.Refused && rules.Managed && d.To == nil || isDefaultGate(to.Wanted, d)
	}))
	outdating := Outdating(after)
	for _, change := range Replacing(fleet.Template{Class: from.Template}, fleet.Template{Class: to.Template}) {
		causes.Add(outdating, fleet.ChangesFrom(cmp.Or(to.TemplatePath, from.TemplatePath), change.From, change.To))
	}
	restart := object.Time(RestartOf(after))
	if !restart.Equal(object.Time(RestartOf(before))) && restart.After(before.GetCreationTimestamp().Time) {
		causes.Add(outdating, "spec.rollout.after asks for new machines at "+RestartOf(after))
	}
	return causes
}

// Outdating is the effect of giving a control plane another machine template.
func Outdating(plane *unstructured.Unstructured) effect.Effect {
	switch rules, known := PlaneRulesOf(plane.GetKind()); {
	case !known || rules.Managed:
		return effect.Unknown
	case plane.GetKind() == "TalosControlPlane" && talosStrategy(plane) == "OnDelete":
		return effect.NewMachines
	default:
		return effect.Replaces
	}
}

// RefusesVersion says why a control plane's webhook refuses to go from one version to another, or is empty.
func (r PlaneRules) RefusesVersion(from, to string) string {
	switch steps := MinorsBetween(from, to); {
	case steps > 1 && r.refusesSkip:
		return fmt.Sprintf("its version skips a minor version, from %s to %s", from, to)
	case steps < 0 && r.refusesDowngrade:
		return fmt.Sprintf("its version goes back from %s to %s", from, to)
	default:
		return ""
	}
}

// MinorsBetween is negative for a downgrade, and 0 if a version cannot be read.
func MinorsBetween(from, to string) int64 {
	old, oldErr := version.ParseGeneric(from)
	next, nextErr := version.ParseGeneric(to)
	if oldErr != nil || nextErr != nil {
		return 0
	}
	return int64(next.Minor()) - int64(old.Minor())
}
