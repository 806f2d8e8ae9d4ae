package lint

import (
	"cmp"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
)

// versionSkew goes by the version that the control plane is to have, since the input may be what upgrades it.
func versionSkew(c *checker) {
	path, outcome := "spec.template.spec.version", "a preflight check would refuse each new machine"
	version, _ := c.field("spec", "template", "spec", "version").(string)
	name, _ := c.field("spec", "clusterName").(string)
	namespace := c.Namespace
	if c.subject == groups {
		group, _ := c.provisioned()
		path, outcome = "spec.cloudInstances.capi.version", "the group would be held"
		namespace = cmp.Or(group.Namespace, c.MachineNamespace)
		if version, name = group.Spec.Cloud.CAPI.Version, group.Spec.Cloud.CAPI.Cluster; group.API() != kinds.CAPI {
			return
		}
	}
	found := c.find(c.obj, clusterRef(namespace, name))
	if name == "" || found == nil {
		return
	}
	cluster := capi.ReadCluster(found)
	wanted := cluster.Version
	if plane := c.find(found, cluster.ControlPlaneRef); plane != nil && cluster.ControlPlaneRef.Name != "" {
		wanted = cmp.Or(wanted, capi.ReadControlPlane(plane).Wanted)
	}
	if skew := fleet.Skew(version, wanted); skew != "" && !hasPlaceholder(version+wanted) {
		c.reportAsWritten(path, "%s, so %s; give it a version that the control plane of Cluster %s takes", skew,
			outcome, name)
	} else if newer := fleet.NewerPatch(version, wanted); newer != "" && c.subject == groups {
		c.reportIf(false, path,
			"%s, so a group that has machines on another version would be held; upgrade Cluster %s first", newer, name)
	}
}
