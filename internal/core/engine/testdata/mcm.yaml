---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  annotations:
    node-manager/digest: d0d5dda6115b02a8
    node-manager/max-size: "3"
    node-manager/min-size: "1"
    node-manager/zone: ""
  labels:
    app.kubernetes.io/managed-by: node-manager
    node-group: web
  name: web-1b7ed2c3
  namespace: machines
spec:
  selector:
    matchLabels:
      name: web-1b7ed2c3
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        name: web-1b7ed2c3
    spec:
      class:
        kind: MachineClass
        name: small
      nodeTemplate:
        metadata:
          labels:
            node-role.kubernetes.io/web: ""
            node.deckhouse.io/group: web
            node.deckhouse.io/type: CloudEphemeral
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  annotations:
    node-manager/digest: 835b9f9c36da2964
    node-manager/max-size: "3"
    node-manager/min-size: "1"
    node-manager/zone: PROD_AZ_1
  labels:
    app.kubernetes.io/managed-by: node-manager
    node-group: web
  name: web-prod-az-1-abf54f63
  namespace: machines
spec:
  selector:
    matchLabels:
      name: web-prod-az-1-abf54f63
  strategy:
    rollingUpdate:
      maxSurge: 2
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      labels:
        name: web-prod-az-1-abf54f63
    spec:
      class:
        kind: MachineClass
        name: small
      drainTimeout: 10m0s
      nodeTemplate:
        metadata:
          annotations:
            example.com/note: any text
          labels:
            node-role.kubernetes.io/web: ""
            node.cluster.x-k8s.io/disk: ssd
            node.deckhouse.io/group: web
            node.deckhouse.io/type: CloudEphemeral
            tier: web
        spec:
          taints:
          - effect: NoSchedule
            key: dedicated
            value: web
          - effect: NoExecute
            key: spot
