package lint

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/openapi"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

// Input is what is linted, and what is known beside it.
type Input struct {
	Objects []*unstructured.Unstructured
	// Files names the file of each object that has one. Two files may have objects of one name.
	Files map[*unstructured.Unstructured]string
	// Beside are CRDs, and what the objects refer to, from a cluster. They are not linted.
	Beside []*unstructured.Unstructured
	// Looked has the references that were looked for in a cluster: true if it could be told
	// whether they exist.
	Looked map[object.Ref]bool
	// MachineNamespace holds what NodeGroups refer to, unless they name another.
	MachineNamespace string
	// Provisioning is nil unless the operator's settings are known.
	Provisioning *provision.Settings
}

type index struct {
	Input
	crds   openapi.Catalog
	byKind map[string][]*unstructured.Unstructured
	// byName leaves out the names and kinds that have a placeholder, which open has.
	byName       map[[2]string][]*unstructured.Unstructured
	open         []*unstructured.Unstructured
	hasTemplates bool
	// provisionedPools is by group, and is filled in when it is first needed.
	provisionedPools map[string][]fleet.Pool
	groupsByName     map[string]nodegroup.Group
}

func newIndex(input Input) *index {
	in := &index{
		Input: input, byKind: map[string][]*unstructured.Unstructured{},
		byName: map[[2]string][]*unstructured.Unstructured{},
	}
	in.crds = openapi.NewCatalog(slices.Concat(input.Beside, input.Objects))
	for _, obj := range slices.Concat(input.Beside, input.Objects) {
		ref := object.RefOf(obj)
		in.byKind[ref.Kind] = append(in.byKind[ref.Kind], obj)
		in.hasTemplates = in.hasTemplates || isTemplate(ref.Kind)
		if key := [2]string{ref.Kind, ref.Name}; hasPlaceholder(ref.Kind + ref.Name) {
			in.open = append(in.open, obj)
		} else {
			in.byName[key] = append(in.byName[key], obj)
		}
	}
	return in
}

func isTemplate(kind string) bool { return strings.HasSuffix(kind, "Template") }

// find returns the object that a reference may mean, or nil. Of several it takes the
// one whose name is spelled alike, and then the one in the nearest file.
func (in *index) find(from *unstructured.Unstructured, want object.Ref) (found *unstructured.Unstructured) {
	candidates := in.byName[[2]string{want.Kind, want.Name}]
	if hasPlaceholder(want.Kind) {
		candidates = in.Objects
	} else if hasPlaceholder(want.Name) {
		candidates = in.byKind[want.Kind]
	}
	best := -1
	for _, obj := range slices.Concat(in.open, candidates) {
		has := object.RefOf(obj)
		// A file with no namespace goes wherever it is applied.
		anywhere := slices.Contains([]string{"", metav1.NamespaceDefault}, has.Namespace) || want.Namespace == "" ||
			want.Namespace == metav1.NamespaceDefault
		if !mayEqual(want.Name, has.Name) || !mayEqual(want.Kind, has.Kind) ||
			!mayEqual(want.Namespace, has.Namespace) && (!anywhere || in.Looked != nil && in.Files[obj] == "") ||
			has.Group != "" && want.Group != "" && !mayEqual(want.Group, has.Group) {
			continue
		}
		score := sharedPrefix(in.Files[from], in.Files[obj])
		for weight, alike := range map[int]bool{1 << 21: has.Name == want.Name,
			1 << 20: has.Namespace == want.Namespace} {
			if alike {
				score += weight
			}
		}
		if score >= best {
			found, best = obj, score
		}
	}
	return found
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// lacks reports whether a reference leads nowhere. Files that hold nothing of its sort
// prove nothing: that is applied from elsewhere.
func (in *index) lacks(from *unstructured.Unstructured, want object.Ref) bool {
	if certain, looked := in.Looked[want]; looked && !certain || in.find(from, want) != nil {
		return false
	}
	return in.Looked[want] || len(in.byKind[want.Kind]) > 0 || isTemplate(want.Kind) && in.hasTemplates
}

// subjects is a set of the sorts of object that are linted.
type subjects int

const (
	classes subjects = 1 << iota
	clusters
	pools
	groups
	controlPlanes
	// templates are the providers', with MCM's classes. Only their CRDs judge them.
	templates

	everything = classes | clusters | pools | groups | controlPlanes | templates
)

func subjectOf(ref object.Ref) subjects {
	switch kind := ref.GroupKind(); {
	case kind == kinds.ClusterClass.GroupKind():
		return classes
	case kind == kinds.Cluster.GroupKind():
		return clusters
	case kind == kinds.NodeGroup.GroupKind():
		return groups
	case slices.ContainsFunc(Pools, func(pool kinds.Kind) bool { return pool.GroupKind() == kind }):
		return pools
	case capi.IsControlPlane(ref):
		return controlPlanes
	case isTemplate(ref.Kind) || ref.Group == kinds.MCM && ref.Kind == "MachineClass":
		return templates
	default:
		return 0
	}
}

// Pools are the kinds of pool that people write.
var Pools = []kinds.Kind{kinds.CAPIMachineDeployment, kinds.CAPIMachinePool, kinds.MCMMachineDeployment}
