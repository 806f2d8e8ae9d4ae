# A NodeGroup whose new image could make no VM, with its pools after the revert. It is cut down from a run on the rig.
apiVersion: deckhouse.io/v1
kind: NodeGroup
metadata: {name: workers, generation: 2}
spec:
  cloudInstances:
    classReference: {kind: MachineClass, name: typo-a}
    maxPerZone: 3
    minPerZone: 1
    zoneClasses: {b: typo-b}
    zones: [a, b]
  nodeType: CloudEphemeral
  rollout: {deadline: 20s}
status: {managedBy: node-manager}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  name: workers-a-440ed600
  namespace: d8-cloud-instance-manager
  generation: 5
  labels: {app.kubernetes.io/managed-by: node-manager, node-group: workers}
  annotations: {node-manager/digest: 2a3ba376716d99eb, node-manager/max-size: '3', node-manager/min-size: '1', node-manager/rollout: '{"applied":"2a3ba376716d99eb","template":{"class":{"kind":"MachineClass","name":"small-a"}},"lastGood":{"class":{"kind":"MachineClass","name":"small-a"}},"phase":"Failed","since":"2026-12-31T11:34:32Z","failure":{"template":"29cf172b1c","reason":"DeadlineExceeded","message":"no further machine became ready within 20s: machine workers-a-440ed600-5c547-4jtbr was Failing (ResourceExhausted): Cloud provider message - machine codes error: code = [ResourceExhausted] message = [the vCPU quota does not allow another VM of image typo-a]"},"history":[{"revision":"394a4640a4","change":"class changes from small-a to typo-a","began":"2026-12-31T11:33:39Z","ended":"2026-12-31T11:34:01Z","outcome":"Failed","message":"no further machine became ready within 20s: machine workers-a-440ed600-5c547-4jtbr was Failing (ResourceExhausted): Cloud provider message - machine codes error: code = [ResourceExhausted] message = [the vCPU quota does not allow another VM of image typo-a]"}]}', node-manager/zone: a}
spec:
  replicas: 1
  selector:
    matchLabels: {name: workers-a-440ed600}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    type: RollingUpdate
  template:
    metadata:
      labels: {name: workers-a-440ed600}
    spec:
      class: {kind: MachineClass, name: small-a}
      nodeTemplate:
        metadata:
          labels: {node-role.kubernetes.io/workers: '', node.deckhouse.io/group: workers, node.deckhouse.io/type: CloudEphemeral}
        spec: {}
status: {availableReplicas: 1, observedGeneration: 5, readyReplicas: 1, replicas: 1, updatedReplicas: 1}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  name: workers-b-2dd235ce
  namespace: d8-cloud-instance-manager
  generation: 3
  labels: {app.kubernetes.io/managed-by: node-manager, node-group: workers}
  annotations: {node-manager/digest: d63eb7995ce1d2ee, node-manager/max-size: '3', node-manager/min-size: '1', node-manager/rollout: '{"applied":"d63eb7995ce1d2ee","template":{"class":{"kind":"MachineClass","name":"small-b"}},"lastGood":{"class":{"kind":"MachineClass","name":"small-b"}},"phase":"Done"}', node-manager/zone: b}
spec:
  replicas: 1
  selector:
    matchLabels: {name: workers-b-2dd235ce}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    type: RollingUpdate
  template:
    metadata:
      labels: {name: workers-b-2dd235ce}
    spec:
      class: {kind: MachineClass, name: small-b}
      nodeTemplate:
        metadata:
          labels: {node-role.kubernetes.io/workers: '', node.deckhouse.io/group: workers, node.deckhouse.io/type: CloudEphemeral}
        spec: {}
status: {availableReplicas: 1, observedGeneration: 3, readyReplicas: 1, replicas: 1, updatedReplicas: 1}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineSet
metadata:
  name: workers-a-440ed600-848dc
  namespace: d8-cloud-instance-manager
  labels: {name: workers-a-440ed600}
  ownerReferences:
  - {kind: MachineDeployment, name: workers-a-440ed600}
spec:
  template:
    spec:
      class: {kind: MachineClass, name: small-a}
status: {replicas: 1}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineSet
metadata:
  name: workers-b-2dd235ce-7b9f9
  namespace: d8-cloud-instance-manager
  labels: {name: workers-b-2dd235ce}
  ownerReferences:
  - {kind: MachineDeployment, name: workers-b-2dd235ce}
spec:
  template:
    spec:
      class: {kind: MachineClass, name: small-b}
status: {replicas: 1}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: Machine
metadata:
  name: workers-a-440ed600-848dc-7qz6k
  namespace: d8-cloud-instance-manager
  labels: {name: workers-a-440ed600}
  ownerReferences:
  - {kind: MachineSet, name: workers-a-440ed600-848dc}
status:
  currentStatus: {phase: Running}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: Machine
metadata:
  name: workers-b-2dd235ce-7b9f9-hxdzl
  namespace: d8-cloud-instance-manager
  labels: {name: workers-b-2dd235ce}
  ownerReferences:
  - {kind: MachineSet, name: workers-b-2dd235ce-7b9f9}
status:
  currentStatus: {phase: Running}
