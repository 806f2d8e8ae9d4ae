// Package blueprint says what pools a NodeGroup asks for, and how each engine and
// API version spells them. A pool depends on its group alone: whatever else went
// into it could replace machines when the group has not changed. It is pure.
package blueprint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Reference names a class or a template in the machine namespace.
type Reference struct {
	APIGroup string `json:"apiGroup,omitempty"`
	Kind     string `json:"kind,omitempty"`
	Name     string `json:"name,omitempty"`
}

// Bootstrap is a Cluster API bootstrap template, or else a Secret.
type Bootstrap struct {
	Reference      `json:",inline"`
	DataSecretName string `json:"dataSecretName,omitempty"`
}

// Taint is one of a Node's.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

func (t Taint) String() string { return t.Key + "=" + t.Value + ":" + t.Effect }

// Node is what each Node is given.
type Node struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []Taint           `json:"taints,omitempty"`
}

// Group is what a CloudEphemeral NodeGroup asks for.
type Group struct {
	Name string
	Spec Spec
	// Problems say why it is invalid. Each opens with the field's path and a colon.
	Problems []string
	// Unknown has the keys that nobody knows. Each is among the problems too.
	Unknown []UnknownKey
	// Unread has the paths of Deckhouse's fields that have no effect on its pools.
	Unread []string
}

// Valid reports whether pools can be made from the group.
func (g Group) Valid() bool { return len(g.Problems) == 0 }

// Spec is the part of a NodeGroup's spec that makes pools.
type Spec struct {
	CloudInstances
	Drain *object.Count
	Node  Node
}

// CloudInstances is spec.cloudInstances.
type CloudInstances struct {
	Min         *object.Count     `json:"minPerZone"`
	Max         *object.Count     `json:"maxPerZone"`
	Surge       *object.Count     `json:"maxSurgePerZone"`
	Unavailable *object.Count     `json:"maxUnavailablePerZone"`
	Priority    *int64            `json:"priority"`
	Zones       []string          `json:"zones"`
	Class       Reference         `json:"classReference"`
	ZoneClasses map[string]string `json:"zoneClasses"`
	CAPI        ClusterAPI        `json:"capi"`
}

// ClusterAPI is what only that engine needs.
type ClusterAPI struct {
	Cluster   string    `json:"clusterName"`
	Version   string    `json:"version"`
	Bootstrap Bootstrap `json:"bootstrap"`
	// Capacity tells the autoscaler what a Node of an empty pool would have.
	Capacity map[string]string `json:"capacity"`
}

type writtenSpec struct {
	NodeType string         `json:"nodeType"`
	Cloud    CloudInstances `json:"cloudInstances"`
	Drain    *object.Count  `json:"nodeDrainTimeoutSecond"`
	Node     Node           `json:"nodeTemplate"`
}

// ReadGroup reads and validates a NodeGroup.
func ReadGroup(obj *unstructured.Unstructured) Group {
	var read struct {
		Spec writtenSpec `json:"spec"`
	}
	misfits, err := object.Fit(map[string]any{"spec": obj.Object["spec"]}, &read)
	group := Group{Name: obj.GetName(), Spec: Spec{read.Spec.Cloud, read.Spec.Drain, read.Spec.Node}}
	faults := []error{err}
	for _, misfit := range misfits {
		if misfit.Unknown() {
			group.noteKey(misfit)
		} else {
			faults = append(faults, misfit)
		}
	}
	for _, key := range group.Unknown {
		faults = append(faults, key)
	}
	// A field that could not be read would be reported again, as missing.
	if cmp.Or(faults...) == nil {
		faults = group.validate()
	}
	for _, fault := range faults {
		if fault != nil {
			group.Problems = append(group.Problems, object.Clip(fault.Error()))
		}
	}
	return group
}

// OfDeckhouse reports whether the class is one from which only Deckhouse makes pools.
func (g Group) OfDeckhouse() bool { return strings.HasSuffix(g.Spec.Class.Kind, "InstanceClass") }

// API is the group of the engine that its class picks, or empty if it picks none.
func (g Group) API() string {
	switch kind := g.Spec.Class.Kind; {
	case kind == machineClass:
		return kinds.MCM
	case strings.HasSuffix(kind, "MachineTemplate"):
		return kinds.CAPI
	default:
		return ""
	}
}

// Zones has one that is empty if the group names none.
func (g Group) Zones() []string {
	if len(g.Spec.Zones) == 0 {
		return []string{""}
	}
	return slices.Sorted(slices.Values(g.Spec.Zones))
}

// Pools returns those of a valid group, one a zone.
func (g Group) Pools() (pools []Pool) {
	for _, zone := range g.Zones() {
		pools = append(pools, g.pool(zone))
	}
	return pools
}

func (g Group) pool(zone string) Pool {
	spec := g.Spec
	pool := Pool{
		API: g.API(), Group: g.Name, Zone: zone, Min: *spec.Min.Int(), Max: *spec.Max.Int(), Surge: g.surge(), Unavailable: g.unavailable(),
		Drain: g.drain(), Node: spec.Node, Class: Reference{Kind: spec.Class.Kind, Name: cmp.Or(spec.ZoneClasses[zone], spec.Class.Name)},
	}
	pool.Node.Labels = g.ownLabels()
	maps.Copy(pool.Node.Labels, spec.Node.Labels)
	if capi := spec.CAPI; pool.API == kinds.CAPI {
		pool.Cluster, pool.FailureDomain, pool.Bootstrap = capi.Cluster, zone, capi.Bootstrap
		pool.Class.APIGroup = cmp.Or(spec.Class.APIGroup, "infrastructure."+kinds.CAPI)
		if capi.Bootstrap.Name != "" {
			pool.Bootstrap.APIGroup = cmp.Or(capi.Bootstrap.APIGroup, "bootstrap."+kinds.CAPI)
		}
		// Cluster API's webhook adds the v.
		if capi.Version != "" {
			pool.Version = "v" + strings.TrimPrefix(capi.Version, "v")
		}
		pool.Capacity = pool.capacity(capi.Capacity)
	}
	return pool
}

func (g Group) surge() int64       { return ptr.Deref(g.Spec.Surge.Int(), 1) }
func (g Group) unavailable() int64 { return ptr.Deref(g.Spec.Unavailable.Int(), 0) }

// shortestMCMDrain is the pause between MCM's tries at an eviction. With less time it makes no try, and deletes the pod.
const shortestMCMDrain = 20

// drain takes 0 for none, because MCM would evict no pod and Cluster API would wait for ever.
func (g Group) drain() *int64 {
	switch seconds := ptr.Deref(g.Spec.Drain.Int(), 0); {
	case seconds == 0:
		return nil
	case g.API() == kinds.MCM:
		return ptr.To(max(seconds, shortestMCMDrain))
	default:
		return &seconds
	}
}

const groupNodeLabel, typeNodeLabel = "node.deckhouse.io/group", "node.deckhouse.io/type"

// ownLabels are those that Deckhouse gives a group's Nodes.
func (g Group) ownLabels() map[string]string {
	own := map[string]string{groupNodeLabel: g.Name, typeNodeLabel: "CloudEphemeral"}
	// These two roles would draw the control plane's pods to a worker.
	if g.Name != "master" && g.Name != "control-plane" {
		own["node-role.kubernetes.io/"+g.Name] = ""
	}
	return own
}

// capacity tells the autoscaler what a Node of the pool looks like. It has only the labels that Nodes really get.
func (p Pool) capacity(given map[string]string) map[string]string {
	node, known := p.Node, maps.Clone(p.Node.Labels)
	// Azure's failure domain is a number, to which its Nodes' label adds the region.
	if p.Zone != "" && len(validation.IsValidLabelValue(p.Zone)) == 0 && !strings.HasPrefix(p.Class.Kind, "Azure") {
		known[zoneLabel] = p.Zone
	}
	var labels, taints []string
	for _, key := range slices.Sorted(maps.Keys(known)) {
		if labelIsOnNode(key) {
			labels = append(labels, key+"="+known[key])
		}
	}
	for _, taint := range node.Taints {
		taints = append(taints, taint.String())
	}
	capacity := map[string]string{"labels": strings.Join(labels, ","), "taints": strings.Join(taints, ",")}
	maps.Copy(capacity, given)
	maps.DeleteFunc(capacity, func(_, value string) bool { return value == "" })
	return capacity
}
