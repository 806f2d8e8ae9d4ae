package rig

import "fmt"

// The Kubernetes version that things start on, and the one after.
const (
	Version     = "v1.33.4"
	NextVersion = "v1.34.1"
)

// Namespace is a manifest. Each of these ends with a separator, so they can be joined with +.
func Namespace(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n---\n", name)
}

// Cluster has no class, and a control plane whose image is its name and "-control-plane".
func Cluster(namespace, name, version string) string {
	return Namespace(namespace) + fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: SimCluster
metadata: {namespace: %[1]s, name: %[2]s}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: SimControlPlane
metadata: {namespace: %[1]s, name: %[2]s}
spec: {image: %[2]s-control-plane, version: %[3]s, replicas: 3}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: SimConfigTemplate
metadata: {namespace: %[1]s, name: workers}
spec: {template: {spec: {}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: %[1]s, name: %[2]s}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimCluster, name: %[2]s}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SimControlPlane, name: %[2]s}
---
`, namespace, name, version)
}

// MachineTemplate is Cluster API's for the image of that name.
func MachineTemplate(namespace, image string) string {
	return fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: SimMachineTemplate
metadata: {namespace: %[1]s, name: %[2]s}
spec: {template: {spec: {image: %[2]s}}}
---
`, namespace, image)
}

// MachineClass is MCM's for the image of that name.
func MachineClass(image string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {namespace: %[1]s, name: cloud}
stringData: {userData: join}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata: {namespace: %[1]s, name: %[2]s}
provider: sim
nodeTemplate: {capacity: {cpu: "2", gpu: "0", memory: 4Gi}, instanceType: %[2]s, region: here, zone: a}
providerSpec: {image: %[2]s}
secretRef: {namespace: %[1]s, name: cloud}
---
`, MachineNamespace, image)
}

// Pool is a pool of either engine. With no Cluster it is MCM's, in MachineNamespace.
type Pool struct {
	Namespace, Cluster, Name, Image string
	// Group is its NodeGroup, if it has one.
	Group    string
	Replicas int
}

// Manifests are its MachineDeployment, and what that refers to.
func (p Pool) Manifests() string {
	if p.Cluster == "" {
		return MachineClass(p.Image) + p.Deployment()
	}
	return MachineTemplate(p.Namespace, p.Image) + p.Deployment()
}

// Deployment is its MachineDeployment alone.
func (p Pool) Deployment() string {
	if p.Cluster == "" {
		return fmt.Sprintf(`
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata: {namespace: %[1]s, name: %[2]s, labels: {node-group: %[5]q}}
spec:
  replicas: %[4]d
  selector: {matchLabels: {pool: %[2]s}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template: {metadata: {labels: {pool: %[2]s}}, spec: {class: {kind: MachineClass, name: %[3]s}}}
---
`, MachineNamespace, p.Name, p.Image, p.Replicas, p.Group)
	}
	return fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {namespace: %[1]s, name: %[2]s, labels: {node-group: %[7]q}}
spec:
  clusterName: %[3]s
  replicas: %[5]d
  template:
    spec:
      clusterName: %[3]s
      version: %[6]s
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: SimConfigTemplate, name: workers}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: %[4]s}
---
`, p.Namespace, p.Name, p.Cluster, p.Image, p.Replicas, Version, p.Group)
}

// MachinePool is the pool as Cluster API's other kind.
func (p Pool) MachinePool(version string) string {
	return fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: SimMachinePool
metadata: {namespace: %[1]s, name: %[2]s}
spec: {image: %[4]s}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {namespace: %[1]s, name: %[2]s}
spec:
  clusterName: %[3]s
  replicas: %[5]d
  template:
    spec:
      clusterName: %[3]s
      version: %[6]s
      bootstrap: {dataSecretName: join}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachinePool, name: %[2]s}
---
`, p.Namespace, p.Name, p.Cluster, p.Image, p.Replicas, version)
}
