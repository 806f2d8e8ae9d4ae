package readers

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// registration is how far a kubelet's first condition may lie after its Node's creation.
const registration = 5 * time.Second

// ReadNode cuts a Node down to whose it is, and whether it works. It leaves out all that a heartbeat changes.
func ReadNode(obj *unstructured.Unstructured) fleet.Node {
	var n struct {
		Metadata struct {
			object.Metadata `json:",inline"`
			Labels          struct {
				Group string `json:"node.deckhouse.io/group"`
			} `json:"labels"`
		} `json:"metadata"`
		Spec struct {
			ProviderID string `json:"providerID"`
		} `json:"spec"`
		Status struct {
			Conditions object.Conditions `json:"conditions"`
			NodeInfo   struct {
				KubeletVersion string `json:"kubeletVersion"`
			} `json:"nodeInfo"`
		} `json:"status"`
	}
	node := fleet.Node{Record: object.Read(obj, kinds.Node.Versions(), &n)}
	node.ProviderID = n.Spec.ProviderID
	node.Version = object.Clip(n.Status.NodeInfo.KubeletVersion)
	node.NodeGroup = n.Metadata.Labels.Group
	ready, created := n.Status.Conditions.Get("Ready"), n.Metadata.Created()
	switch neverReady := ready.Status == "False" && !created.IsZero() && !ready.Since().IsZero() &&
		ready.Since().Sub(created) <= registration; {
	case n.Metadata.Deleting():
		node.Diagnosis = fleet.Diagnose(fleet.MachineDeleting, "Deleting", object.Cause{Since: n.Metadata.Deleted()})
	case ready.Holds():
		node.State = fleet.MachineReady
	case ready.Status == "" || neverReady:
		node.Diagnosis = fleet.Diagnose(fleet.MachineBooting, cmp.Or(ready.Reason, "Registered"), object.Cause{
			Message: ready.Cause().Message, Since: created,
		})
	default:
		node.Diagnosis = fleet.Diagnose(fleet.MachineUnhealthy, cmp.Or(ready.Reason, "NodeNotReady"), ready.Cause())
	}
	return node
}
