package capi

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

// freeForm matches the values of a topology and a class that may be any JSON.
var freeForm = regexp.MustCompile(`\.(value|default)\b`)

// These match two fields of a reference in v1beta1. The namespace can only be the object's own.
var (
	ownNamespace = regexp.MustCompile(`\.(infrastructure|config|controlPlane)Ref\.namespace$`)
	ownVersion   = regexp.MustCompile(`\.(infrastructure|config|controlPlane)Ref\.apiVersion$`)
)

// plainFlag matches the flags of a kubeadm configuration for which v1beta1 cannot tell false from absent.
var plainFlag = regexp.MustCompile(`\.(readOnly|append|strict)$`)

// IsDefault reports whether a difference in an object of Cluster API or of a provider is none to its controller:
// a webhook fills it in or drops it, or both sides are given the same default.
func IsDefault(of object.VersionedRef, d overlay.Difference) bool {
	ownLabel := strings.HasSuffix(d.Path, "."+clusterLabel) || strings.HasSuffix(d.Path, "."+deploymentLabel)
	switch {
	case ownLabel && d.To == nil, ownNamespace.MatchString(d.Path) && (d.From == nil || d.To == nil),
		strings.HasSuffix(d.Path, ".version") && d.From == fmt.Sprint("v", d.To):
		return true
	// Cluster API corrects the version of a reference by itself.
	case ownVersion.MatchString(d.Path) && d.From != nil && d.To != nil:
		return path.Dir(fmt.Sprint(d.From)) == path.Dir(fmt.Sprint(d.To))
	// The conversion to v1beta2 puts back the timeout that was stored.
	case of.Kind == "KubeadmControlPlane" && of.Version == "v1beta1" && d.To == nil &&
		d.Within(kubeadmConfig+".joinConfiguration.discovery.timeout"):
		return true
	case strings.HasPrefix(of.Kind, "Kubeadm"):
		return isKubeadmDefault(d) ||
			of.Version == "v1beta1" && plainFlag.MatchString(d.Path) && d.From != true && d.To != true
	case of.Group == kinds.CAPI:
		return d.Empty() && !freeForm.MatchString(d.Path)
	default:
		return false
	}
}
