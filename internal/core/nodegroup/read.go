package nodegroup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

var nodeTypes = []fleet.NodeType{fleet.CloudEphemeral, fleet.CloudPermanent, fleet.CloudStatic, fleet.Static}

// alphaNodeTypes are the names before v1. Hybrid was also CloudPermanent, which is judged alike.
var alphaNodeTypes = map[fleet.NodeType]fleet.NodeType{"Cloud": fleet.CloudEphemeral, "Hybrid": fleet.CloudStatic}

// neededForHealth matches the fields without which a group cannot be judged. A fault in any other only holds it.
var neededForHealth = regexp.MustCompile(
	`^spec(\.nodeType|\.staticInstances.*|\.cloudInstances(\.minPerZone|\.maxPerZone|\.zones.*)?)?$`)

// Read decodes and validates a NodeGroup.
func Read(obj *unstructured.Unstructured) Group {
	var read struct {
		Metadata object.Name     `json:"metadata"`
		Status   deckhouseStatus `json:"status"`
	}
	g := Group{
		UID: string(obj.GetUID()), Generation: obj.GetGeneration(), Finalizers: obj.GetFinalizers(),
		Deleting: obj.GetDeletionTimestamp() != nil, Status: readStatus(obj),
		Requests: ReadRequests(obj.GetAnnotations()), Edited: object.ContentWritten(obj),
	}
	g.Record = object.Read(obj, kinds.NodeGroup.Versions(), &read)
	faults := g.decodeSpec(obj)
	g.readNodeType(obj.GroupVersionKind().Version)
	if static := g.Spec.Static; static != nil {
		g.StaticInstances, g.StaticCount = true, ptr.Deref(static.Count.Int(), 0)
		g.Unread = append(g.Unread, "spec.staticInstances")
	}
	// Bounds may linger in the spec after the type has changed.
	if cloud := g.Spec.Cloud; g.Ephemeral() {
		g.PerZone, g.Class = fleet.Bounds{Min: cloud.Min.Int(), Max: cloud.Max.Int()}, cloud.Class
		g.Namespace = cloud.Namespace
		g.Zones = slices.Compact(slices.Sorted(slices.Values(cloud.Zones)))
		// A field that could not be read would be reported again, as missing.
		if cmp.Or(faults...) == nil {
			faults = g.validate()
		}
	}
	for _, fault := range faults {
		if fault != nil {
			g.Problems = append(g.Problems, object.Clip(fault.Error()))
		}
	}
	// The operator does not judge a group by a status that it wrote itself.
	if g.Status.ManagedBy != "" {
		g.Group = g.Provisioned()
	} else {
		read.Status.addTo(&g.Group)
	}
	return g
}

// decodeSpec returns what does not fit, among nils.
func (g *Group) decodeSpec(obj *unstructured.Unstructured) []error {
	var read struct {
		Spec Spec `json:"spec"`
	}
	misfits, err := object.Fit(map[string]any{"spec": obj.Object["spec"]}, &read)
	g.Spec = read.Spec
	faults := []error{err}
	for _, misfit := range misfits {
		if misfit.Unknown() {
			g.noteKey(misfit)
			continue
		}
		if faults = append(faults, misfit); neededForHealth.MatchString(misfit.Path) {
			g.Reject(misfit)
		}
	}
	g.noteMisplacedKeys(obj.Object)
	for _, key := range g.Unknown {
		faults = append(faults, key)
	}
	return faults
}

func (g *Group) readNodeType(version string) {
	nodeType := g.Spec.NodeType
	if version != "v1" {
		nodeType = cmp.Or(alphaNodeTypes[nodeType], nodeType)
	}
	if slices.Contains(nodeTypes, nodeType) {
		g.NodeType = nodeType
	} else {
		g.Reject(fmt.Errorf("spec.nodeType: want one of %v, got %s", nodeTypes, object.Describe(string(nodeType))))
	}
}

// Details reads what the values leave out.
func Details(obj *unstructured.Unstructured) (fleet.Details, error) {
	var read struct {
		Status struct {
			Error               string                `json:"error"`
			KubernetesVersion   string                `json:"kubernetesVersion"`
			Conditions          object.Conditions     `json:"conditions"`
			LastMachineFailures []fleet.FailedMachine `json:"lastMachineFailures"`
		} `json:"status"`
	}
	err, spec := object.Decode(obj.Object, &read), Read(obj).Spec
	return fleet.Details{
		FailureMessage:     read.Status.Error,
		Conditions:         read.Status.Conditions,
		FailedMachines:     read.Status.LastMachineFailures,
		KubernetesVersion:  read.Status.KubernetesVersion,
		Deletion:           fleet.Deletion{NodeDrainTimeoutSeconds: spec.Drain.Int()},
		FailureDomains:     spec.Cloud.Zones,
		InfrastructureFrom: spec.Cloud.Class,
	}, err
}

// Definition is the CRD of NodeGroups.
type Definition struct {
	object.Record
	OfDeckhouse, Deleting bool
}

// ReadDefinition reads that CRD.
func ReadDefinition(obj *unstructured.Unstructured) Definition {
	return Definition{
		Record:      object.Record{Ref: object.RefOf(obj)},
		OfDeckhouse: obj.GetLabels()["heritage"] == "deckhouse", Deleting: obj.GetDeletionTimestamp() != nil,
	}
}
