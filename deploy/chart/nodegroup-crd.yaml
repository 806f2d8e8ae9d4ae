apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodegroups.deckhouse.io
spec:
  group: deckhouse.io
  scope: Cluster
  names: {kind: NodeGroup, listKind: NodeGroupList, plural: nodegroups, singular: nodegroup, shortNames: [ng]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Type, type: string, jsonPath: .spec.nodeType}
    - {name: Min, type: integer, jsonPath: .spec.cloudInstances.minPerZone, description: In each zone.}
    - {name: Max, type: integer, jsonPath: .spec.cloudInstances.maxPerZone, description: In each zone.}
    - {name: Desired, type: integer, jsonPath: .status.desired}
    - {name: Ready, type: integer, jsonPath: .status.ready}
    - {name: UpToDate, type: integer, jsonPath: .status.upToDate}
    - {name: Health, type: string, jsonPath: .status.health}
    - {name: Rollout, type: string, jsonPath: .status.rollout.phase}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Status, type: string, jsonPath: .status.conditionSummary.statusMessage}
    - {name: Engine, type: string, jsonPath: .status.engine, priority: 1}
    - {name: Reason, type: string, jsonPath: .status.reason, priority: 1}
    - {name: Warning, type: string, jsonPath: '.status.warnings[0]', priority: 1}
    schema:
      openAPIV3Schema:
        # By this sentence install knows the CRD for its own.
        description: A group of like nodes. It has the fields that node-manager reads, and keeps any others.
        type: object
        required: [spec]
        properties:
          spec:
            description: What the group is to be. A key that is neither node-manager's nor Deckhouse's holds the group.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [nodeType]
            properties:
              nodeType:
                description: Where the nodes come from. A CloudEphemeral group needs a controller.
                type: string
                enum: [CloudEphemeral, CloudPermanent, CloudStatic, Static]
              nodeDrainTimeoutSecond: {description: 'How long the pods of a machine get to leave before it is deleted. Without it, or with 0, MCM waits for 2 hours and Cluster API for ever. With MCM a value under 20 becomes 20, since it would evict no pod in less.', type: integer}
              nodeTemplate:
                description: What each Node is given. A change replaces no machine. Keys that belong to an engine are refused, since some of them delete machines.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  labels:
                    description: With MCM all reach the Node, shortly after it has joined. With Cluster API only those under node-role.kubernetes.io, node-restriction.kubernetes.io and node.cluster.x-k8s.io do, and the others stay on the Machine.
                    type: object
                    additionalProperties: {type: string}
                  annotations:
                    description: With MCM all reach the Node. With Cluster API only those under node.cluster.x-k8s.io do.
                    type: object
                    additionalProperties: {type: string}
                  taints:
                    description: A new one with the effect NoExecute evicts pods, and so is a rollout. Cluster API needs its feature gate MachineTaintPropagation, of v1.12 or later.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        key: {description: The taint's key., type: string}
                        value: {description: Its value., type: string}
                        effect: {description: 'NoSchedule, PreferNoSchedule or NoExecute.', type: string}
              rollout:
                description: How a change that replaces machines, or evicts pods, goes through the zones.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  zonesAtOnce: {description: 'How many zones may have the change before it has proved itself. It is a number or a percentage, which is rounded down to at least 1. The default is 1.', x-kubernetes-int-or-string: true}
                  soak: {description: How long a zone must stay Healthy before the next starts. The default is 5m., type: string}
                  deadline: {description: How long a zone may go without progress before it fails. Set it well above the time that a machine takes to become ready. The default is 20m., type: string}
                  onFailure: {description: 'Revert, the default, gives a zone that fails its last good template back. Halt leaves it as it is, although a pool on a bad template cannot replace a machine that dies.', type: string}
                  after: {description: 'The groups whose own rollouts must be Done before a zone of this one starts. A group with this list waits 10 seconds after an edit, so that it sees theirs from the same commit.', type: array, items: {type: string}}
              repair:
                description: When the engine replaces a dead machine. A pool that was not made with repair gets it only once the group has this field. A change replaces no working machine.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled: {description: 'With false, a dead machine stays. The default is true.', type: boolean}
                  after: {description: For how long a Node must not be Ready. The default is 10m., type: string}
                  joinTimeout: {description: How long a new machine's Node may take to join. The default is 20m., type: string}
              disruptions:
                description: When a zone may start. Nothing here holds a revert.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  approvalMode: {description: 'With Manual, each revision needs an approval. The default is Automatic. RollingUpdate is the same as Automatic, with its own list of windows.', type: string}
                  automatic:
                    description: The windows of that approval mode. Manual uses these too.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      drainBeforeApproval: {description: Only Deckhouse reads this., type: boolean}
                      windows: &windows
                        description: A zone starts only while one of these is open, and may end after it has closed. With none it starts at any time.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            from: {description: 'When it opens, in UTC, such as 22:00.', type: string}
                            to: {description: When it closes. This may be after midnight., type: string}
                            days: {description: 'The days on which it is open, such as Sat. They are compared with the present day in UTC.', type: array, items: {type: string}}
                  rollingUpdate:
                    description: The windows of that approval mode.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      windows: *windows
              staticInstances:
                description: Machines that exist already. node-manager only counts them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  count: {description: How many Nodes the group wants., type: integer}
                  labelSelector: {description: Which of them Deckhouse picks., type: object, x-kubernetes-preserve-unknown-fields: true}
              cloudInstances:
                description: The machines of a CloudEphemeral group.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required: [minPerZone, maxPerZone]
                # These hold only for a class that can be provisioned, and let a group pass that has the fault already.
                x-kubernetes-validations:
                - message: minPerZone must not be above maxPerZone
                  optionalOldSelf: true
                  rule: >-
                    !has(self.classReference) || !has(self.classReference.kind) || self.classReference.kind != 'MachineClass' && !self.classReference.kind.endsWith('MachineTemplate') ||
                    self.minPerZone <= self.maxPerZone || oldSelf.hasValue() && oldSelf.value().minPerZone == self.minPerZone && oldSelf.value().maxPerZone == self.maxPerZone
                - message: maxSurgePerZone and maxUnavailablePerZone must not be negative, or both be 0
                  optionalOldSelf: true
                  rule: >-
                    !has(self.classReference) || !has(self.classReference.kind) || self.classReference.kind != 'MachineClass' && !self.classReference.kind.endsWith('MachineTemplate') ||
                    !(type(self.?maxSurgePerZone.orValue(1)) == int && self.?maxSurgePerZone.orValue(1) < 0 ||
                    type(self.?maxUnavailablePerZone.orValue(0)) == int && self.?maxUnavailablePerZone.orValue(0) < 0 ||
                    self.?maxSurgePerZone.orValue(1) == 0 && self.?maxUnavailablePerZone.orValue(0) == 0) ||
                    oldSelf.hasValue() && (type(oldSelf.value().?maxSurgePerZone.orValue(1)) == int && oldSelf.value().?maxSurgePerZone.orValue(1) < 0 ||
                    type(oldSelf.value().?maxUnavailablePerZone.orValue(0)) == int && oldSelf.value().?maxUnavailablePerZone.orValue(0) < 0 ||
                    oldSelf.value().?maxSurgePerZone.orValue(1) == 0 && oldSelf.value().?maxUnavailablePerZone.orValue(0) == 0)
                properties:
                  minPerZone: {description: The fewest machines in each zone., type: integer, format: int32, minimum: 0}
                  maxPerZone: {description: The most machines in each zone., type: integer, format: int32, minimum: 0}
                  maxSurgePerZone: {description: 'How many more machines a zone may have during a rollout, as a number or a percentage. The default is 1.', x-kubernetes-int-or-string: true}
                  maxUnavailablePerZone: {description: 'How many fewer machines a zone may have during a rollout, as a number or a percentage. The default is 0, and the two cannot both be 0.', x-kubernetes-int-or-string: true}
                  autoscaled: {description: 'With false, no autoscaler is told of the bounds, and the counts are yours to set. The default is true.', type: boolean}
                  namespace: {description: 'Where its pools and their templates are. The default is the setting machineNamespace, and any other must be in provisioning.namespaces. It cannot change while the group has pools.', type: string}
                  pools:
                    description: For a zone, the name of an existing MachineDeployment that the group takes over. That replaces no machine.
                    type: object
                    additionalProperties: {type: string}
                  priority: {description: The autoscaler grows the group with the highest first. The default is 0., type: integer}
                  zones: {description: "Each gets one pool, and is a failure domain with Cluster API. With none there is one pool in all.", type: array, items: {type: string}}
                  classReference:
                    description: What machines are made from. A change replaces them all.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      apiGroup: {description: With Cluster API the default is infrastructure.cluster.x-k8s.io., type: string}
                      kind: {description: 'MachineClass picks MCM, and a kind that ends in MachineTemplate picks Cluster API.', type: string, maxLength: 253}
                      name: {description: 'Its name. To change a class, make another and name that: an edit under the same name replaces no machine.', type: string}
                  zoneClasses:
                    description: For a zone, another name in the place of classReference.name. With MCM the class decides the zone. A change replaces that zone's machines.
                    type: object
                    additionalProperties: {type: string}
                  capi:
                    description: What only Cluster API needs.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      clusterName: {description: A Cluster in the namespace of the pools. It cannot change while the group has pools., type: string}
                      version: {description: The Kubernetes version. A change replaces all machines. It cannot be left out once the pools have one., type: string}
                      bootstrap:
                        description: A bootstrap template, or else dataSecretName. A change replaces all machines.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          apiGroup: {description: The default is bootstrap.cluster.x-k8s.io., type: string}
                          kind: {description: 'The kind of the template, such as KubeadmConfigTemplate.', type: string}
                          name: {description: The name of the template., type: string}
                          dataSecretName: {description: A Secret with the bootstrap data., type: string}
                      zoneBootstraps:
                        description: For a zone, another name in the place of bootstrap.name or bootstrap.dataSecretName. A change replaces that zone's machines.
                        type: object
                        additionalProperties: {type: string}
                      failureDomains:
                        description: For a zone, another failure domain than its name. An empty one is none. A change replaces that zone's machines.
                        type: object
                        additionalProperties: {type: string}
                      capacity:
                        description: What a Node has, for the autoscaler to scale from zero. The keys are cpu, memory, ephemeral-disk, maxPods, gpu-type and gpu-count.
                        type: object
                        additionalProperties: {type: string}
          status:
            description: What the operator last found. It stays as it is while the operator is down. A group that is not CloudEphemeral gets only health and reason.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              health: {description: 'Healthy, Progressing, Degraded, Failed, Paused, Deleting or Unknown.', type: string}
              reason: {description: One word for why it has that health., type: string}
              managedBy: {description: It is node-manager while this status is the operator's., type: string}
              observedGeneration: {description: The generation that this status is about., type: integer}
              engine: {description: CAPI or MCM., type: string}
              kubernetesVersion: {description: The oldest that its machines run., type: string}
              error: {description: 'Why the group is held, or why a write failed.', type: string}
              warnings: {description: 'What does not have the effect that one would expect, such as a field that the engine cannot carry.', type: array, items: {type: string}}
              desired: {description: How many machines its pools want., type: integer}
              instances: {description: How many exist., type: integer}
              nodes: {description: How many have a Node., type: integer}
              ready: {description: How many are ready., type: integer}
              upToDate: {description: 'How many are ready, and on the template that the group asks for.', type: integer}
              min: {description: The fewest over all zones., type: integer}
              max: {description: The most over all zones., type: integer}
              rollout:
                description: How far the last change has come. A failure keeps its machine and its cause after that machine is gone.
                type: object
                properties:
                  revision: {description: A digest of what the rollout carries., type: string}
                  phase: {description: 'Waiting, Rolling, Soaking, Done, Reverting or Failed.', type: string}
                  reason: {description: 'One word for what it waits for, or why it has failed.', type: string}
                  message: {description: The same in a sentence., type: string}
                  zones:
                    description: The same for each zone.
                    type: array
                    items:
                      type: object
                      properties:
                        zone: {description: Its name., type: string}
                        phase: {description: Its phase., type: string}
                        since: {description: When that began., type: string}
                        message: {description: 'What comes next, or what has gone wrong.', type: string}
              lastMachineFailures:
                description: The first ten machines at fault.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name: {description: The Machine., type: string}
                    ownerRef: {description: Its pool., type: string}
                    lastOperation:
                      description: What is wrong with it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        description: {description: The controller's message., type: string}
              conditionSummary:
                description: The cause in one line.
                type: object
                properties:
                  ready: {description: 'It is False while there is an error, or the group is Failed, Degraded or Unknown.', type: string}
                  statusMessage: {description: The reason and the cause of a group that is not Healthy., type: string}
              conditions:
                description: >-
                  Ready is True while the group is Healthy and its rollout is Done. Reconciling and Stalled follow kstatus: the first is True while
                  work goes on, and the second for a failed rollout or an invalid group. Updating and Scaling are True while a pool rolls out or
                  scales, and Error while conditionSummary.ready is False.
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
