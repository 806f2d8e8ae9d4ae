package derive

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// FleetConfigMap is the write that publishes the outcome in that namespace, or
// that withdraws it if the settings ask for none.
func (o Outcome) FleetConfigMap(namespace string) change.Write {
	if !o.Settings.Fleet.ConfigMap {
		return WithdrawFleetConfigMap(namespace)
	}
	obj := FleetConfigMapRef(namespace).Object()
	obj.SetLabels(map[string]string{
		module.NameLabel: module.FleetConfigMap, "app.kubernetes.io/part-of": module.Name, "heritage": "addon-operator",
	})
	module.Keep(obj)
	obj.Object["data"] = map[string]any{"fleet.json": o.document()}
	return change.Write{Action: change.Apply, Object: obj, Replaceable: true, SameFields: true}
}

// WithdrawFleetConfigMap deletes the ConfigMap, unless a user's template has taken its name.
func WithdrawFleetConfigMap(namespace string) change.Write {
	return change.Write{Action: change.Delete, Object: FleetConfigMapRef(namespace).Object(),
		Ours: func(live metav1.Object) bool {
			return IsFleetConfigMap(live) && module.Kept(live)
		}}
}

// IsFleetConfigMap tells it from any other object of the release.
func IsFleetConfigMap(obj metav1.Object) bool {
	return obj.GetName() == module.FleetConfigMap && obj.GetLabels()[module.NameLabel] == module.FleetConfigMap
}

// FleetConfigMapRef refers to the one in the operator's namespace.
func FleetConfigMapRef(namespace string) object.VersionedRef {
	return object.V1("", "ConfigMap", namespace, module.FleetConfigMap)
}

type unhealthyClass struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	fleet.Verdict
}

// document is fleet.json. What has never been listed is absent from it.
func (o Outcome) document() string {
	d := document{omitted: map[string]int{}}
	fmt.Fprintf(&d, "{\"unavailableKinds\": %s,\n", encode(append([]string{}, o.UnavailableKinds...)))
	if len(o.MissingEvidence) > 0 {
		d.field("missingEvidence", o.MissingEvidence)
	}
	if o.ClassCertainty.Known() {
		d.field("clusterClassTotals", class.Total(o.Classes))
		var unhealthy []unhealthyClass
		for _, c := range o.Classes {
			if c.Health != fleet.Healthy {
				unhealthy = append(unhealthy, unhealthyClass{c.Namespace, c.Name, c.Verdict})
			}
		}
		if classOmission(o.Classes) != "" {
			d.omitted["clusterClasses"] = len(unhealthy)
		} else {
			d.omitted["clusterClasses"] = list(&d, "unhealthyClusterClasses", unhealthy,
				func(c unhealthyClass) fleet.Health { return c.Health })
		}
	}
	if o.FleetCertainty.Known() {
		published := o.Fleet.WithEvidence(func(all fleet.Evidence) fleet.Evidence {
			atFault := all.AtFault()
			return fleet.Evidence{Machines: atFault[:min(len(atFault), 3)]}
		})
		if !o.listsPools() {
			published.Pools = nil
		}
		d.field("totals", published.Totals)
		if len(published.Clusters) > 0 {
			d.omitted["clusters"] = list(&d, "clusters", published.Clusters, func(c fleet.ClusterStatus) fleet.Health {
				return c.Health
			})
		}
		d.omitted["nodeGroups"] = list(&d, "nodeGroups", published.NodeGroups, func(g fleet.GroupStatus) fleet.Health {
			return g.Health
		})
		if published.Pools == nil {
			d.omitted["pools"] = published.Totals.Pools
		} else {
			d.omitted["pools"] = list(&d, "pools", published.Pools, func(p fleet.PoolStatus) fleet.Health {
				return p.Health
			})
		}
	}
	fmt.Fprintf(&d, "\"omitted\": %s}\n", encode(d.omitted))
	return d.String()
}

type document struct {
	bytes.Buffer
	omitted map[string]int
	full    bool
}

func (d *document) field(name string, value any) { fmt.Fprintf(d, "%q: %s,\n", name, encode(value)) }

// list writes one item a line, the worst first, and counts those that do not fit.
func list[T any](d *document, name string, items []T, health func(T) fleet.Health) (omitted int) {
	// A ConfigMap holds 1 MiB. What follows the lists takes far less than the rest.
	const room = 1_040_000
	urgency := func(item T) int {
		switch health := health(item); {
		case health.Alarming():
			return 0
		case health != fleet.Healthy:
			return 1
		default:
			return 2
		}
	}
	fmt.Fprintf(d, "%q: [", name)
	separator := "\n "
	var byUrgency [3][]*T
	for i, item := range items {
		byUrgency[urgency(item)] = append(byUrgency[urgency(item)], &items[i])
	}
	for i, item := range slices.Concat(byUrgency[:]...) {
		line := encode(item)
		if d.full = d.full || d.Len()+len(line) > room; d.full {
			omitted = len(items) - i
			break
		}
		d.WriteString(separator)
		d.Write(line)
		separator = ",\n "
	}
	d.WriteString("],\n")
	return omitted
}

// encode gives text the form that it has in the values. Plain structs cannot fail it.
func encode(value any) []byte {
	encoded, _ := json.Marshal(value)
	return text.SafeForYAML(encoded)
}
