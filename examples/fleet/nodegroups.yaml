# Three NodeGroups: "general" runs on MCM, "batch" on Cluster API, and
# "control-plane" on machines that no controller manages.
apiVersion: deckhouse.io/v1
kind: NodeGroup
metadata:
  name: general
spec:
  nodeType: CloudEphemeral
  cloudInstances:
    classReference: {kind: AWSInstanceClass, name: m6i-xlarge}
    minPerZone: 2
    maxPerZone: 6
    zones: [eu-west-1a, eu-west-1b]
status:
  engine: MCM
---
apiVersion: deckhouse.io/v1
kind: NodeGroup
metadata:
  name: batch
spec:
  nodeType: CloudEphemeral
  cloudInstances:
    classReference: {kind: AWSInstanceClass, name: c6i-4xlarge}
    minPerZone: 0
    maxPerZone: 20
    zones: [eu-west-1a]
status:
  engine: CAPI
---
apiVersion: deckhouse.io/v1
kind: NodeGroup
metadata:
  name: control-plane
spec:
  nodeType: CloudPermanent
status:
  nodes: 3
  ready: 3
  upToDate: 3
