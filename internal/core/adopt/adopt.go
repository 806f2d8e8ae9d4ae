// Package adopt describes existing pools as the NodeGroup that can take them over as they are. It is pure.
package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

// Group returns the one that has each of the pools as a zone. The bounds are for pools that have none of their own.
// An error names the field that is in the way.
func Group(name string, pools []fleet.Candidate, bounds fleet.Bounds) (*unstructured.Unstructured, error) {
	for _, each := range pools {
		if each.Refusal != "" {
			return nil, fmt.Errorf("%s cannot be taken over: %s", each.Pool.Ref, each.Refusal)
		}
		if err := differing(pools[0].Pool, each.Pool); err != nil {
			return nil, err
		}
	}
	spec := describe(name, pools)
	if err := setBounds(&spec.Cloud, pools, bounds); err != nil {
		return nil, err
	}
	obj := object.V1(kinds.Deckhouse, kinds.NodeGroup.Name, "", name).Object()
	obj.Object["spec"] = object.Encode(spec)
	// The operator's own rules have the last word.
	group := nodegroup.Read(obj)
	if !group.Valid() {
		return nil, fmt.Errorf("the group would be invalid: %s", group.Problems[0])
	}
	for i, wanted := range spec.Cloud.Zones {
		if why := provision.Mismatch(engine.Of(group.API()).Pool(group, wanted), pools[i]); why != "" {
			return nil, errors.New("the group would be held: " + why)
		}
	}
	return obj, nil
}

// CheckName refuses the name of an existing group that has other pools, since the new group would overwrite it.
func CheckName(name string, pools []fleet.Candidate, existing []nodegroup.Group) error {
	at := slices.IndexFunc(existing, func(group nodegroup.Group) bool { return group.Name == name })
	if at < 0 {
		return nil
	}
	cloud := existing[at].Spec.Cloud
	isOther := func(zone string) bool {
		return !slices.ContainsFunc(pools, func(each fleet.Candidate) bool {
			return each.Pool.Name == cloud.Pools[zone]
		})
	}
	if len(cloud.Zones) == 0 || slices.ContainsFunc(cloud.Zones, isOther) {
		return fmt.Errorf("NodeGroup %s exists, and this one would overwrite it; choose another name", name)
	}
	return nil
}

// shared has the fields that a group has once for all its zones.
func shared(pool fleet.Pool) [][2]string {
	spec, class := pool.Provisioned, pool.Class
	if pool.Group == kinds.MCM {
		class.Kind = ""
	}
	optional := func(n *int64) string {
		if n == nil {
			return ""
		}
		return fmt.Sprint(*n)
	}
	var taints []string
	for _, taint := range spec.Node.Taints {
		taints = append(taints, taint.String())
	}
	bootstrap := pool.Bootstrap.Source()
	return [][2]string{
		{"apiVersion", pool.Group}, {"metadata.namespace", pool.Namespace}, {"spec.clusterName", pool.Cluster},
		{"spec.template.spec.version", strings.TrimPrefix(pool.Version, "v")},
		{"the kind of its class", strings.Trim(class.Kind+"."+class.APIGroup, ".")},
		{"the kind of spec.template.spec.bootstrap", strings.Trim(bootstrap.Kind+"."+bootstrap.APIGroup, ".")},
		{"the autoscaler's min-size", optional(pool.Replicas.Min)},
		{"the autoscaler's max-size", optional(pool.Replicas.Max)},
		{"rollingUpdate.maxSurge", spec.Surge.String()}, {"rollingUpdate.maxUnavailable", spec.Unavailable.String()},
		{"the drain timeout", optional(spec.Drain)},
		{"taints", strings.Join(slices.Sorted(slices.Values(taints)), ",")},
	}
}

func differing(a, b fleet.Pool) error {
	theirs := shared(b)
	for i, field := range shared(a) {
		if field != theirs[i] {
			return fmt.Errorf("the pools cannot be one group: %s is %s in %s, and %s in %s",
				field[0], cmp.Or(field[1], "not set"), a.Name, cmp.Or(theirs[i][1], "not set"), b.Name)
		}
	}
	return nil
}

func describe(name string, pools []fleet.Candidate) nodegroup.Spec {
	first := pools[0].Pool.Provisioned
	spec := nodegroup.Spec{
		NodeType: fleet.CloudEphemeral, Drain: object.CountOf(first.Drain), Node: nodeTemplate(name, pools),
		Cloud: nodegroup.CloudInstances{
			Namespace: first.Namespace, Zones: zonesOf(pools), Class: first.Class,
			Surge:       unlessDefault(first.Surge, nodegroup.DefaultSurge),
			Unavailable: unlessDefault(first.Unavailable, nodegroup.DefaultUnavailable),
		},
	}
	cloud := &spec.Cloud
	// byZone has the zones whose value is not what they would get anyway.
	byZone := func(value func(fleet.Pool) string, otherwise func(zone string) string) map[string]string {
		values := map[string]string{}
		for i, zone := range cloud.Zones {
			if own := value(pools[i].Pool); own != otherwise(zone) {
				values[zone] = own
			}
		}
		return values
	}
	always := func(value string) func(string) string { return func(string) string { return value } }
	cloud.Pools = byZone(func(pool fleet.Pool) string { return pool.Name }, always(""))
	cloud.ZoneClasses = byZone(func(pool fleet.Pool) string { return pool.Class.Name }, always(first.Class.Name))
	if first.API == kinds.MCM {
		// MCM takes any kind for this one.
		cloud.Class.Kind = "MachineClass"
		return spec
	}
	cloud.CAPI = nodegroup.ClusterAPI{
		Cluster: first.Cluster, Version: first.Version, Bootstrap: first.Bootstrap,
		ZoneBootstraps: byZone(func(pool fleet.Pool) string { return pool.Bootstrap.Source().Name },
			always(first.Bootstrap.Source().Name)),
		FailureDomains: byZone(func(pool fleet.Pool) string { return pool.FailureDomain },
			func(zone string) string { return zone }),
		Capacity: common(pools, func(each fleet.Candidate) map[string]string { return each.Pool.Provisioned.Capacity },
			func(key string) bool { return slices.Contains(nodegroup.CapacityKeys, key) }),
	}
	if cloud.Class.APIGroup == "infrastructure."+kinds.CAPI {
		cloud.Class.APIGroup = ""
	}
	if cloud.CAPI.Bootstrap.APIGroup == "bootstrap."+kinds.CAPI {
		cloud.CAPI.Bootstrap.APIGroup = ""
	}
	return spec
}

func unlessDefault(value, standard intstr.IntOrString) *object.IntOrPercent {
	if value == standard {
		return nil
	}
	return &object.IntOrPercent{IntOrString: value}
}

// nodeTemplate leaves to each pool the labels that it alone has, and those of its selector.
func nodeTemplate(name string, pools []fleet.Candidate) fleet.NodeTemplate {
	var group nodegroup.Group
	group.Name = name
	node := func(each fleet.Candidate) fleet.NodeTemplate { return each.Pool.Provisioned.Node }
	return fleet.NodeTemplate{
		Labels: common(pools, func(each fleet.Candidate) map[string]string { return node(each).Labels },
			func(key string) bool {
				return group.MaySet(key) && !slices.ContainsFunc(pools, func(each fleet.Candidate) bool {
					_, selects := each.Selector[key]
					return selects && each.Pool.Group == kinds.CAPI
				})
			}),
		Annotations: common(pools, func(each fleet.Candidate) map[string]string { return node(each).Annotations },
			group.MaySet),
		Taints: node(pools[0]).Taints,
	}
}

// common has the wanted entries that all pools have alike. It is nil if there is none.
func common(
	pools []fleet.Candidate, entries func(fleet.Candidate) map[string]string, wanted func(key string) bool,
) map[string]string {
	alike := maps.Clone(entries(pools[0]))
	for _, each := range pools {
		maps.DeleteFunc(alike, func(key, value string) bool {
			theirs, has := entries(each)[key]
			return !has || theirs != value || !wanted(key)
		})
	}
	if len(alike) == 0 {
		return nil
	}
	return alike
}

// setBounds tells no autoscaler of pools that it has not scaled before.
func setBounds(cloud *nodegroup.CloudInstances, pools []fleet.Candidate, given fleet.Bounds) error {
	own := pools[0].Pool.Replicas.Bounds
	var counts []int64
	for _, each := range pools {
		if counts = append(counts, *each.Pool.SpecReplicas); each.Autoscaled && own.Max == nil && given.Max == nil {
			return fmt.Errorf("%s: spec.replicas: an autoscaler sets it, and its bounds are not on the pool; "+
				"give them with --min and --max", each.Pool.Ref)
		}
	}
	bounds := given
	if bounds.Max == nil {
		bounds = own
	}
	if bounds.Min == nil || bounds.Max == nil {
		bounds = fleet.Bounds{Min: ptr.To(slices.Min(counts)), Max: ptr.To(slices.Max(counts))}
		cloud.Autoscaled = new(bool)
	}
	cloud.Min, cloud.Max = object.CountOf(bounds.Min), object.CountOf(bounds.Max)
	return nil
}
