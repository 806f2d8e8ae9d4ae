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
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [nodeType]
            properties:
              nodeType:
                description: Where the nodes come from. A CloudEphemeral group needs a controller.
                type: string
                enum: [CloudEphemeral, CloudPermanent, CloudStatic, Static]
              nodeDrainTimeoutSecond: {description: How long a machine's pods get to leave before it is deleted. 0 is the same as leaving it out., type: integer}
              nodeTemplate:
                description: What each Node is given. A change replaces no machine.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  labels: &texts {type: object, additionalProperties: {type: string}}
                  annotations: *texts
                  taints:
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        key: {type: string}
                        value: {type: string}
                        effect: {description: 'NoSchedule, PreferNoSchedule or NoExecute.', type: string}
              rollout:
                description: How a change that replaces machines, or evicts pods, goes through the zones.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  zonesAtOnce: {description: 'How many zones may have the change before it has proved itself. It is a number or a percentage, and the default is 1.', x-kubernetes-int-or-string: true}
                  soak: {description: How long a zone must stay Healthy before the next starts. The default is 5m., type: string}
                  deadline: {description: How long a zone may go without progress before it fails. The default is 20m., type: string}
                  onFailure: {description: 'Revert, the default, gives a zone that fails its last good template back. Halt leaves it as it is.', type: string}
                  after: {description: The groups whose own rollouts must be Done before a zone of this one starts., type: array, items: {type: string}}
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
                  approvalMode: {description: 'With Manual, each revision needs an approval. The default is Automatic. RollingUpdate is the same, with its own list of windows.', type: string}
                  automatic: &windows
                    description: The windows of that approval mode. Manual uses those of Automatic.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      windows:
                        description: A zone starts only while one of these is open. With none it starts at any time.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            from: {description: 'When it opens, in UTC, such as 22:00.', type: string}
                            to: {description: When it closes. This may be after midnight., type: string}
                            days: {description: 'The days on which it is open, such as Sat. They are compared with the present day in UTC.', type: array, items: {type: string}}
                  rollingUpdate: *windows
              cloudInstances:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required: [minPerZone, maxPerZone]
                # These hold only for a class that can be provisioned, and pass a value that is stored already.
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
                    (type(self.?maxSurgePerZone.orValue(1)) == string || self.?maxSurgePerZone.orValue(1) >= 0) &&
                    (type(self.?maxUnavailablePerZone.orValue(0)) == string || self.?maxUnavailablePerZone.orValue(0) >= 0) &&
                    !(self.?maxSurgePerZone.orValue(1) == 0 && self.?maxUnavailablePerZone.orValue(0) == 0) ||
                    oldSelf.hasValue() && oldSelf.value().?maxSurgePerZone.orValue(1) == self.?maxSurgePerZone.orValue(1) &&
                    oldSelf.value().?maxUnavailablePerZone.orValue(0) == self.?maxUnavailablePerZone.orValue(0)
                properties:
                  minPerZone: {description: The fewest machines in each zone., type: integer, format: int32, minimum: 0}
                  maxPerZone: {description: The most machines in each zone., type: integer, format: int32, minimum: 0}
                  maxSurgePerZone: {description: 'How many more machines a zone may have during a rollout, as a number or a percentage. The default is 1.', x-kubernetes-int-or-string: true}
                  maxUnavailablePerZone: {description: 'How many fewer machines a zone may have during a rollout, as a number or a percentage. The default is 0.', x-kubernetes-int-or-string: true}
                  autoscaled: {description: 'With false, no autoscaler is told of the bounds, and the counts are yours to set. The default is true.', type: boolean}
                  namespace: {description: 'Where its pools and their templates are. The default is the setting machineNamespace, and any other must be in provisioning.namespaces. It cannot change while the group has pools.', type: string}
                  pools:
                    description: For a zone, the name of an existing MachineDeployment that the group takes over. That replaces no machine.
                    type: object
                    additionalProperties: {type: string}
                  priority: {description: The autoscaler grows the group with the highest first. The default is 0., type: integer}
                  zones: {description: Each gets one pool. With none there is one pool in all., type: array, items: {type: string}}
                  classReference:
                    description: What machines are made from. A change replaces them all.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      apiGroup: {description: With Cluster API the default is infrastructure.cluster.x-k8s.io., type: string}
                      kind: {description: 'MachineClass picks MCM, and a kind that ends in MachineTemplate picks Cluster API.', type: string, maxLength: 253}
                      name: {type: string}
                  zoneClasses:
                    description: For a zone, another name in the place of classReference.name.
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
                          kind: {type: string}
                          name: {type: string}
                          dataSecretName: {type: string}
                      zoneBootstraps:
                        description: For a zone, another name in the place of bootstrap.name or bootstrap.dataSecretName. A change replaces that zone's machines.
                        type: object
                        additionalProperties: {type: string}
                      failureDomains:
                        description: For a zone, another failure domain than its name. An empty one is none. A change replaces that zone's machines.
                        type: object
                        additionalProperties: {type: string}
                      capacity:
                        description: What a Node has, for the autoscaler to scale from zero, such as cpu and memory.
                        type: object
                        additionalProperties: {type: string}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
