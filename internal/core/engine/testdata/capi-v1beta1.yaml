---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/labels: node-role.kubernetes.io/web=
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "3"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1"
    node-manager/digest: d59231788426d5dc
    node-manager/zone: ""
  labels:
    app.kubernetes.io/managed-by: node-manager
    node-group: web
  name: web-1b7ed2c3
  namespace: machines
spec:
  clusterName: main
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: main
      cluster.x-k8s.io/deployment-name: web-1b7ed2c3
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: main
        cluster.x-k8s.io/deployment-name: web-1b7ed2c3
        node-role.kubernetes.io/web: ""
        node.deckhouse.io/group: web
        node.deckhouse.io/type: CloudEphemeral
    spec:
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
          kind: BootTemplate
          name: workers
      clusterName: main
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: CloudMachineTemplate
        name: small
      version: v1.34.1
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/labels: node-role.kubernetes.io/web=,node.cluster.x-k8s.io/disk=ssd,topology.kubernetes.io/zone=PROD_AZ_1
    capacity.cluster-autoscaler.kubernetes.io/taints: dedicated=web:NoSchedule,spot=:NoExecute
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "3"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1"
    node-manager/digest: f7611cbc05dab801
    node-manager/zone: PROD_AZ_1
  labels:
    app.kubernetes.io/managed-by: node-manager
    node-group: web
  name: web-prod-az-1-abf54f63
  namespace: machines
spec:
  clusterName: main
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: main
      cluster.x-k8s.io/deployment-name: web-prod-az-1-abf54f63
  strategy:
    rollingUpdate:
      maxSurge: 2
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      annotations:
        example.com/note: any text
      labels:
        cluster.x-k8s.io/cluster-name: main
        cluster.x-k8s.io/deployment-name: web-prod-az-1-abf54f63
        node-role.kubernetes.io/web: ""
        node.cluster.x-k8s.io/disk: ssd
        node.deckhouse.io/group: web
        node.deckhouse.io/type: CloudEphemeral
        tier: web
    spec:
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
          kind: BootTemplate
          name: workers
      clusterName: main
      failureDomain: PROD_AZ_1
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: CloudMachineTemplate
        name: small
      nodeDrainTimeout: 10m0s
      taints:
      - effect: NoSchedule
        key: dedicated
        propagation: Always
        value: web
      - effect: NoExecute
        key: spot
        propagation: Always
      version: v1.34.1
