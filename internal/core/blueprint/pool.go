package blueprint

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// Pool is all that we set of a MachineDeployment, in one form for both engines and
// every API version. Its replicas are no part of it.
type Pool struct {
	// API is its engine's API group.
	API           string            `json:"api"`
	Group         string            `json:"group"`
	Zone          string            `json:"zone,omitempty"`
	Min           int64             `json:"min"`
	Max           int64             `json:"max"`
	Surge         int64             `json:"surge"`
	Unavailable   int64             `json:"unavailable"`
	Drain         *int64            `json:"drain,omitempty"`
	Class         Reference         `json:"class"`
	Node          Node              `json:"node"`
	Cluster       string            `json:"cluster,omitempty"`
	Version       string            `json:"version,omitempty"`
	FailureDomain string            `json:"failureDomain,omitempty"`
	Bootstrap     Bootstrap         `json:"bootstrap,omitzero"`
	Capacity      map[string]string `json:"capacity,omitempty"`
}

// longestStem and the hash make 51 characters. A Machine's name adds 12, and is a label's value.
const longestStem = 42

var unnameable = regexp.MustCompile(`[^a-z0-9]+`)

// Name follows from the group and the zone alone. The hash tells a-b in c from a in b-c.
func (p Pool) Name() string {
	stem := unnameable.ReplaceAllString(strings.ToLower(p.Group+"-"+p.Zone), "-")
	return fmt.Sprintf("%s-%.4x", strings.Trim(stem[:min(len(stem), longestStem)], "-"), sha256.Sum256([]byte(p.Group+"/"+p.Zone)))
}

// digest shows that an entry has left a map, which comparing the entries cannot: others may add their own.
func (p Pool) digest() string {
	// A plain struct can be encoded.
	encoded, _ := json.Marshal(p)
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

// Built is a pool of ours as it is in the cluster.
type Built struct {
	Pool
	UID string
	// Replicas is nil if the field is absent.
	Replicas *int64
	// Digest is that of the pool that was last applied.
	Digest string
	// DeletedWith is the value of DeletedWithAnnotation.
	DeletedWith string
	// Strategy is the type of its strategy. We only ever set RollingUpdate.
	Strategy string
	// Selects is set while its selector, and the template's labels for that, are as we wrote them.
	Selects bool
	// OtherTimeouts is set if someone has put more beside the drain timeout, in spec.template.spec.deletion.
	OtherTimeouts bool
	// Outdated is set while the controller counts machines of an earlier template.
	Outdated bool
}

// Difference is a field of a group that a pool does not have yet.
type Difference struct {
	// Field is the path in the NodeGroup.
	Field    string
	From, To string
	// Rolls is set if the controller replaces every machine for it.
	Rolls bool
}

func (d Difference) String() string {
	if d.From == d.To {
		return d.Field + " changes"
	}
	return fmt.Sprintf("%s changes from %s to %s", d.Field, d.From, d.To)
}

// Differences is empty if applying the wanted pool would change nothing.
func (b Built) Differences(wanted Pool) (differences []Difference) {
	changed := b.Digest != wanted.digest()
	value := func(field string, from, to any, rolls bool) {
		// What we never set, and someone else has, an apply leaves as it is.
		if from, to := describe(from), describe(to); from != to && (changed || to != describe("")) {
			differences = append(differences, Difference{field, from, to, rolls})
		}
	}
	entries := func(field string, from, to map[string]string) {
		held := maps.Clone(from)
		maps.DeleteFunc(held, func(key, _ string) bool { _, wanted := to[key]; return !wanted && !changed })
		if !maps.Equal(held, to) {
			differences = append(differences, Difference{Field: field})
		}
	}
	value(cloud+"classReference.name", b.Class.Name, wanted.Class.Name, true)
	value(cloud+"classReference.kind", b.Class.Kind, wanted.Class.Kind, wanted.Cluster != "")
	value(cloud+"classReference.apiGroup", b.Class.APIGroup, wanted.Class.APIGroup, true)
	value(cloud+"capi.version", b.Version, wanted.Version, true)
	value(cloud+"capi.bootstrap.name", b.Bootstrap.Name, wanted.Bootstrap.Name, true)
	value(cloud+"capi.bootstrap.kind", b.Bootstrap.Kind, wanted.Bootstrap.Kind, true)
	value(cloud+"capi.bootstrap.apiGroup", b.Bootstrap.APIGroup, wanted.Bootstrap.APIGroup, true)
	value(cloud+"capi.bootstrap.dataSecretName", b.Bootstrap.DataSecretName, wanted.Bootstrap.DataSecretName, true)
	value("the pool's failure domain", b.FailureDomain, wanted.FailureDomain, true)
	value(cloud+"minPerZone", b.Min, wanted.Min, false)
	value(cloud+"maxPerZone", b.Max, wanted.Max, false)
	value(cloud+"maxSurgePerZone", b.Surge, wanted.Surge, false)
	value(cloud+"maxUnavailablePerZone", b.Unavailable, wanted.Unavailable, false)
	value("the pool's strategy", b.Strategy, rollingUpdate, false)
	if !b.Selects {
		differences = append(differences, Difference{Field: "the pool's selector"})
	}
	if from, to := describe(b.Drain), describe(wanted.Drain); from != to {
		differences = append(differences, Difference{"spec.nodeDrainTimeoutSecond", from, to, false})
	}
	entries("spec.nodeTemplate.labels", b.Node.Labels, wanted.Node.Labels)
	entries("spec.nodeTemplate.annotations", b.Node.Annotations, wanted.Node.Annotations)
	taints := b.Node.Taints
	// Cluster API's CRD merges taints one by one, so an apply leaves those of others.
	if b.API == kinds.CAPI && !changed {
		taints = slices.DeleteFunc(slices.Clone(wanted.Node.Taints), func(t Taint) bool { return !slices.Contains(b.Node.Taints, t) })
	}
	value("spec.nodeTemplate.taints", taints, wanted.Node.Taints, false)
	if len(differences) == 0 {
		entries(cloud+"capi.capacity", b.Capacity, wanted.Capacity)
	}
	if len(differences) == 0 && changed {
		differences = append(differences, Difference{Field: "the pool's own record"})
	}
	return differences
}

func describe(value any) string {
	if optional, is := value.(*int64); is && optional != nil {
		value = *optional
	}
	if written := fmt.Sprint(value); !slices.Contains([]string{"", "<nil>", "[]"}, written) {
		return written
	}
	return "none"
}

// Templates are the objects from which the pool's machines are made. A bootstrap Secret is not among them.
func (p Pool) Templates(namespace string) []object.Ref {
	refs := []object.Ref{{Group: cmp.Or(p.Class.APIGroup, p.API), Kind: p.Class.Kind, Namespace: namespace, Name: p.Class.Name}}
	if config := p.Bootstrap; config.Name != "" {
		refs = append(refs, object.Ref{Group: config.APIGroup, Kind: config.Kind, Namespace: namespace, Name: config.Name})
	}
	return refs
}
