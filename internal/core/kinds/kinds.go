// Package kinds names the kinds that code refers to, and picks the version to
// read each one in. Package facts has the table of those that are read.
package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API groups. MCM and Cluster API share three kind names, so a name alone
// identifies nothing.
const (
	Deckhouse = "deckhouse.io"
	MCM       = "machine.sapcloud.io"
	CAPI      = "cluster.x-k8s.io"
	Apps      = "apps"

	apiExtensions = "apiextensions.k8s.io"
)

// Kind is a watched kind, in any version.
type Kind struct {
	Group  string
	Name   string
	Plural string
}

// The kinds.
var (
	NodeGroup             = Kind{Deckhouse, "NodeGroup", "nodegroups"}
	MCMMachineDeployment  = Kind{MCM, "MachineDeployment", "machinedeployments"}
	MCMMachineSet         = Kind{MCM, "MachineSet", "machinesets"}
	MCMMachine            = Kind{MCM, "Machine", "machines"}
	CAPIMachineDeployment = Kind{CAPI, "MachineDeployment", "machinedeployments"}
	CAPIMachinePool       = Kind{CAPI, "MachinePool", "machinepools"}
	ClusterClass          = Kind{CAPI, "ClusterClass", "clusterclasses"}
	Deployment            = Kind{Apps, "Deployment", "deployments"}
	CAPIMachineSet        = Kind{CAPI, "MachineSet", "machinesets"}
	CAPIMachine           = Kind{CAPI, "Machine", "machines"}
	HealthCheck           = Kind{CAPI, "MachineHealthCheck", "machinehealthchecks"}
	Cluster               = Kind{CAPI, "Cluster", "clusters"}
	Node                  = Kind{"", "Node", "nodes"}
	ConfigMap             = Kind{"", "ConfigMap", "configmaps"}
	Definition            = Kind{apiExtensions, "CustomResourceDefinition", "customresourcedefinitions"}
)

// Referent stands for the objects of any kind that are read by name, because a decision rests on them.
var Referent = Kind{Name: "Referent"}

// OfMCM lists MCM's kinds, owners first.
var OfMCM = []Kind{MCMMachineDeployment, MCMMachineSet, MCMMachine}

// readable holds the versions that the readers know, newest first.
var readable = map[string][]string{
	"":            {"v1"},
	Deckhouse:     {"v1", "v1alpha2", "v1alpha1"},
	MCM:           {"v1alpha1"},
	CAPI:          {"v1beta2", "v1beta1"},
	Apps:          {"v1"},
	apiExtensions: {"v1"},
}

// String is the form that values, metrics and messages use, and that kubectl
// accepts: "MachinePool.cluster.x-k8s.io".
func (k Kind) String() string { return k.GroupKind().String() }

// GroupKind converts to apimachinery's type.
func (k Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Name} }

// BuiltIn reports whether the kind needs no CRD. A CRD's group must have a dot.
func (k Kind) BuiltIn() bool { return k == Definition || !strings.Contains(k.Group, ".") }

// CRDName is the name of the kind's CustomResourceDefinition.
func (k Kind) CRDName() string { return k.Plural + "." + k.Group }

// Resource addresses the kind in one version.
func (k Kind) Resource(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: version, Resource: k.Plural}
}

// Versions lists the versions that the module can read, newest first.
func (k Kind) Versions() []string { return slices.Clone(readable[k.Group]) }

// Reads reports whether the module can read that version.
func (k Kind) Reads(version string) bool { return slices.Contains(readable[k.Group], version) }
