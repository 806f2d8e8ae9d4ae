package status

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// lookForTemplates names what is missing where a controller does not: Cluster API
// for a ClusterClass, and MCM, which leaves a Machine untouched, for a pool.
func (v *View) lookForTemplates(ctx context.Context, client *apiserver.Client) {
	v.missingTemplates = map[object.Ref][]string{}
	look := func(owner object.Ref, template class.Ref) {
		kind := schema.FromAPIVersionAndKind(template.APIVersion, template.Kind)
		ref := object.VersionedRef{
			Ref:     object.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: owner.Namespace, Name: template.Name},
			Version: kind.Version,
		}
		if found, err := client.Metadata(ctx, ref); found == nil && err == nil {
			v.missingTemplates[owner] = append(v.missingTemplates[owner], classTemplate(&template)+" does not exist")
		}
	}
	for _, c := range v.Classes {
		for _, template := range c.Templates() {
			if c.Reason == class.TemplatesUnresolved {
				look(classRef(c), template)
			}
		}
	}
	for _, pool := range v.Pools {
		if pool.Engine == fleet.MCM && pool.Class.Name != "" && slices.ContainsFunc(pool.Machines,
			func(m fleet.MachineStatus) bool { return m.State == fleet.MachineBooting && m.Message == "" }) {
			look(pool.Ref, class.Ref{APIVersion: kinds.MCM + "/v1alpha1", Kind: "MachineClass", Name: pool.Class.Name})
		}
	}
}
