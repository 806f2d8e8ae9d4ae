package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Template is what a pool's machines are made from. Each engine says which of its parts replace machines.
type Template struct {
	// Class is MCM's MachineClass, or Cluster API's machine template.
	Class     object.LocalRef `json:"class"`
	Bootstrap Bootstrap       `json:"bootstrap,omitzero"`
	// Version is that of Kubernetes.
	Version string `json:"version,omitempty"`
	// FailureDomain has a MachinePool's several domains joined by commas.
	FailureDomain string `json:"failureDomain,omitempty"`
}

// Bootstrap is a Cluster API bootstrap template, or else a Secret.
type Bootstrap struct {
	object.LocalRef `json:",inline"`
	DataSecretName  string `json:"dataSecretName,omitempty"`
}

// Source is the template or the Secret, whichever it has.
func (b Bootstrap) Source() object.LocalRef {
	if b.Name == "" && b.DataSecretName != "" {
		return object.LocalRef{Kind: "Secret", Name: b.DataSecretName}
	}
	return b.LocalRef
}

// Refs returns the class and the bootstrap template of a pool. A bootstrap Secret is not among them.
func (t Template) Refs(pool object.Ref) (refs []object.Ref) {
	for _, ref := range []object.LocalRef{t.Class, t.Bootstrap.LocalRef} {
		if ref.APIGroup = cmp.Or(ref.APIGroup, pool.Group); ref.Name != "" {
			refs = append(refs, ref.Within(pool.Namespace))
		}
	}
	return refs
}

// TemplatePart is one field of a Template.
type TemplatePart int

// The parts.
const (
	ClassPart TemplatePart = iota + 1
	BootstrapPart
	VersionPart
	FailureDomainPart
)

// TemplateChange is a change for which an engine replaces all of a pool's machines.
type TemplateChange struct {
	Part TemplatePart
	// Path is the field in the pool's own object.
	Path     string
	From, To string
}

func (c TemplateChange) String() string { return ChangesFrom(c.Path, c.From, c.To) }

// ChangesFrom words a change of a field, either of whose values may be empty.
func ChangesFrom(field, from, to string) string {
	return fmt.Sprintf("%s changes from %s to %s", field, cmp.Or(from, "none"), cmp.Or(to, "none"))
}

// NodeTemplate is what each Node of a pool is given.
type NodeTemplate struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []Taint           `json:"taints,omitempty"`
}

// Taint is one of a Node's.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

func (t Taint) String() string { return t.Key + "=" + t.Value + ":" + t.Effect }

// RollingUpdate is the strategy of every pool that is made from a NodeGroup.
const RollingUpdate = "RollingUpdate"

// PoolSpec is all that provisioning sets of a MachineDeployment, in one form for both engines and every
// API version. It describes a pool as its group wants it, and also as it is. The count is no part of it.
type PoolSpec struct {
	// API is its engine's API group.
	API         string
	Group, Zone string
	// Namespace is empty for the machine namespace.
	Namespace string
	// Adopted is the name of a pool that someone else has made, and that the group takes over.
	Adopted  string
	Cluster  string
	Min, Max int64
	// Unscaled is set if no autoscaler is to be told of those bounds.
	Unscaled           bool
	Surge, Unavailable intstr.IntOrString
	// Drain is the timeout in seconds. It is nil for the engine's default.
	Drain *int64
	// Repair is zero for a pool that is left to the engine's defaults, and to others' health checks.
	Repair Repair
	Node   NodeTemplate
	// Capacity tells the autoscaler what a Node of an empty pool would have.
	Capacity map[string]string
	Template
	// Restart is a time in RFC 3339. A new one has all machines replaced, on the same template.
	Restart string
}

// LongestGroupName and the hash make a pool's name of 51 characters. A Machine's name adds 12, and must
// fit in a label's value.
const LongestGroupName = 42

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name follows from the group and the zone alone, unless the pool is adopted. The hash tells group a-b in zone c
// from group a in zone b-c.
func (p PoolSpec) Name() string {
	if p.Adopted != "" {
		return p.Adopted
	}
	stem := notInName.ReplaceAllString(strings.ToLower(p.Group+"-"+p.Zone), "-")
	stem = strings.Trim(stem[:min(len(stem), LongestGroupName)], "-")
	return fmt.Sprintf("%s-%.4x", stem, sha256.Sum256([]byte(p.Group+"/"+p.Zone)))
}

// Ref is the pool's object.
func (p PoolSpec) Ref(machineNamespace string) object.Ref {
	namespace := cmp.Or(p.Namespace, machineNamespace)
	return object.Ref{Group: p.API, Kind: MachineDeployment, Namespace: namespace, Name: p.Name()}
}

// Templates returns the class and the bootstrap template that the pool refers to.
func (p PoolSpec) Templates(machineNamespace string) []object.Ref {
	// The name of the pool is not needed, and is costly to work out.
	return p.Refs(object.Ref{Group: p.API, Namespace: cmp.Or(p.Namespace, machineNamespace)})
}

// Digest is stored on the pool, and shows whether its group has changed since. Comparing the fields cannot
// show that a label has left the group, because others may add labels of their own.
func (p PoolSpec) Digest() string {
	// Pools in clusters have digests of this form, so its names and their order must stay.
	encoded, _ := json.Marshal(struct {
		API           string             `json:"api"`
		Group         string             `json:"group"`
		Zone          string             `json:"zone,omitempty"`
		Min           int64              `json:"min"`
		Max           int64              `json:"max"`
		Surge         intstr.IntOrString `json:"surge"`
		Unavailable   intstr.IntOrString `json:"unavailable"`
		Drain         *int64             `json:"drain,omitempty"`
		Class         object.LocalRef    `json:"class"`
		Node          NodeTemplate       `json:"node"`
		Cluster       string             `json:"cluster,omitempty"`
		Version       string             `json:"version,omitempty"`
		FailureDomain string             `json:"failureDomain,omitempty"`
		Bootstrap     Bootstrap          `json:"bootstrap,omitzero"`
		Capacity      map[string]string  `json:"capacity,omitempty"`
		Restart       string             `json:"restart,omitempty"`
		Unscaled      bool               `json:"unscaled,omitempty"`
		Repair        Repair             `json:"repair,omitzero"`
	}{
		p.API, p.Group, p.Zone, p.Min, p.Max, p.Surge, p.Unavailable, p.Drain, p.Class, p.Node,
		p.Cluster, p.Version, p.FailureDomain, p.Bootstrap, p.Capacity, p.Restart, p.Unscaled, p.Repair,
	})
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

// Provisioned is what a pool that was made from a NodeGroup has in the cluster.
type Provisioned struct {
	PoolSpec
	UID string
	// Applied is the digest of the spec that was last applied.
	Applied string
	// DeletedWith is the value of DeletedWithAnnotation.
	DeletedWith string
	// Rollout is nil until there is something to remember.
	Rollout *RolloutRecord
	// Selects is set while its selector, and the template's labels for that, are as they were written.
	Selects bool
	// SelectsInstead has the labels that someone has put in the place of ours, in both of those.
	SelectsInstead []string
	// SkipsEviction is set if someone has added a field by which its machines go without a drain.
	// ForcesDeletion is the same for a field that cannot be removed without replacing them.
	SkipsEviction, ForcesDeletion bool
	// RepairsAtOnce is set unless the engine repairs only one of its machines at a time.
	RepairsAtOnce bool
	// OtherTimeouts is set if someone has put more beside the drain timeout, in spec.template.spec.deletion.
	OtherTimeouts bool
	// Outdated is set while the controller counts machines of an earlier template.
	Outdated bool
	// Adoption is set for a pool that is adopted, or is about to be.
	Adoption *Adoption
}

// Records reports whether the wanted spec is the one that was last applied.
func (p Provisioned) Records(wanted PoolSpec) bool { return p.Applied == wanted.Digest() }
