package status

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// lookForTemplates names what a ClusterClass lacks, which Cluster API does not.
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
}
