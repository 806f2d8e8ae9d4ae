# The playground's pool web-a, with another machine template.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: web-a, namespace: shop}
spec:
  clusterName: prod
  replicas: 2
  template:
    spec:
      clusterName: prod
      version: v1.33.4
      failureDomain: a
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: SimConfigTemplate, name: workers}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: large}
