x-extend:
  schema: config-values.yaml
type: object
additionalProperties: false
properties:
  internal:
    description: What the hooks derive from the cluster.
    type: object
    default: {}
    properties:
      machineControllerManagerEnabled:
        description: Present, and true, while something needs MCM.
        type: boolean
        enum: [true]
      capiControllerManagerEnabled:
        description: Present, and true, while something is run by Cluster API, or its pools cannot be listed.
        type: boolean
        enum: [true]
      unavailableKinds:
        description: The kinds, as Kind.group, that cannot be watched. Absent if there are none.
        type: array
        items: {type: string}
      missingEvidence:
        description: The kinds, as Kind.group, that pools are judged without because they cannot be read. Absent if there are none.
        type: array
        items: {type: string}
      withheldObjects:
        description: The objects, as Kind/name, that the chart leaves out because the operator may not manage them. Absent if there are none.
        type: array
        items: {type: string}
      autoscaledPools:
        description: The MachineDeployments that the autoscaler sees, sorted by name. Absent unless it is enabled.
        type: array
        items:
          type: object
          required: [name, min, max, priority]
          properties:
            name: {type: string}
            min: {type: integer}
            max: {type: integer}
            priority: {type: integer}
      autoscaledTemplates:
        description: The resources, as RESOURCE.GROUP, that the autoscaler reads for its pools beside those in autoscaler.machineTemplates. Absent if there are none.
        type: array
        items: {type: string}
      custom:
        description: What your own hooks write, in any form.
        type: object
        additionalProperties: true
      monitoringKinds:
        description: The Prometheus Operator's kinds that the cluster serves. Absent if there are none.
        type: array
        items: {type: string, enum: [PodMonitor, PrometheusRule]}
      fleet:
        description: Pools and NodeGroups. Absent until every kind that they rest on has been listed once.
        type: object
        required: [totals, nodeGroups]
        properties:
          totals:
            type: object
            required: [pools, desired, ready, byHealth]
            properties:
              pools: {type: integer}
              desired: {type: integer}
              ready: {type: integer}
              byHealth: {$ref: '#/definitions/byHealth'}
          pools:
            description: Sorted by namespace, name, engine and kind. Absent with fleet.detail Summary, or past its limit.
            type: array
            items: {$ref: '#/definitions/pool'}
          nodeGroups:
            type: array
            items: {$ref: '#/definitions/nodeGroup'}
          clusters:
            description: Sorted by namespace and name. Absent if there are none, or if they may not be read.
            type: array
            items: {$ref: '#/definitions/cluster'}
      clusterClassTotals:
        description: The count of ClusterClasses. Absent until they have been listed once.
        type: object
        required: [classes, byHealth]
        properties:
          classes: {type: integer}
          byHealth: {$ref: '#/definitions/byHealth'}
      clusterClasses:
        description: Sorted by namespace and name. Absent until they have been listed once, or past its limit.
        type: array
        items: {$ref: '#/definitions/clusterClass'}
definitions:
  health: {type: string, enum: [Healthy, Progressing, Degraded, Failed, Paused, Deleting, Unknown]}
  status: {type: string, enum: ['True', 'False', Unknown]}
  engine: {type: string, enum: [CAPI, MCM]}
  poolKind: {type: string, enum: [MachineDeployment, MachinePool, MachineSet]}
  byHealth:
    description: How many have each health. A health that none has is absent.
    type: object
    properties:
      Healthy: {type: integer}
      Progressing: {type: integer}
      Degraded: {type: integer}
      Failed: {type: integer}
      Paused: {type: integer}
      Deleting: {type: integer}
      Unknown: {type: integer}
  replicas:
    description: A count that is not known is absent, not zero.
    type: object
    properties:
      desired: {type: integer}
      current: {type: integer}
      ready: {type: integer}
      available: {type: integer}
      upToDate: {type: integer}
      min: {type: integer}
      max: {type: integer}
  pool:
    type: object
    required: [engine, kind, namespace, name, replicas, conditions, health, reason]
    properties:
      engine: {$ref: '#/definitions/engine'}
      kind: {$ref: '#/definitions/poolKind'}
      namespace: {type: string}
      name: {type: string}
      cluster: {type: string, description: Cluster API only.}
      version: {type: string, description: The Kubernetes version that it wants or that its newest Node runs.}
      nodeGroup: {type: string, description: The node-group label; in machineNamespace only.}
      replicas: {$ref: '#/definitions/replicas'}
      conditions:
        type: object
        required: [Available, Ready, RollingOut, ScalingUp, ScalingDown, Paused, Failed]
        properties:
          Available: {$ref: '#/definitions/status'}
          Ready: {$ref: '#/definitions/status'}
          RollingOut: {$ref: '#/definitions/status'}
          ScalingUp: {$ref: '#/definitions/status'}
          ScalingDown: {$ref: '#/definitions/status'}
          Paused: {$ref: '#/definitions/status'}
          Failed: {$ref: '#/definitions/status'}
      health: {$ref: '#/definitions/health'}
      reason: {type: string}
      initialization:
        description: MachinePool only.
        type: object
        required: [bootstrapDataSecretCreated, infrastructureProvisioned]
        properties:
          bootstrapDataSecretCreated: {type: boolean}
          infrastructureProvisioned: {type: boolean}
      failureReason: {type: string, description: MachinePool only. Controllers never clear it.}
      orphaned: {type: boolean, enum: [true], description: 'Present if it was provisioned, and its group or its zone is gone.'}
  nodeGroup:
    type: object
    required: [name, engines, health, reason, replicas]
    properties:
      name: {type: string}
      nodeType: {type: string, enum: [CloudEphemeral, CloudPermanent, CloudStatic, Static]}
      zones: {type: array, items: {type: string}, description: Sorted. Absent if the group names none.}
      classReference:
        type: object
        properties:
          apiGroup: {type: string}
          kind: {type: string}
          name: {type: string}
      engines:
        description: The engines of its pools.
        type: array
        items: {$ref: '#/definitions/engine'}
      health: {$ref: '#/definitions/health'}
      reason: {type: string}
      replicas: {$ref: '#/definitions/replicas'}
  cluster:
    type: object
    required: [namespace, name, health, reason, pools, controlPlane]
    properties:
      namespace: {type: string}
      name: {type: string}
      health: {$ref: '#/definitions/health'}
      reason: {type: string}
      class: {type: string}
      version: {type: string}
      pools: {type: integer}
      controlPlane:
        description: A managed control plane has no counts.
        type: object
        properties:
          desired: {type: integer}
          ready: {type: integer}
          upToDate: {type: integer}
  clusterClass:
    description: A class that cannot be read has only the required fields.
    type: object
    required: [namespace, name, health, reason, conditions]
    properties:
      namespace: {type: string}
      name: {type: string}
      health: {$ref: '#/definitions/health'}
      reason: {type: string}
      conditions:
        type: object
        required: [VariablesReady, RefVersionsUpToDate, Paused]
        properties:
          VariablesReady: {$ref: '#/definitions/status'}
          RefVersionsUpToDate: {$ref: '#/definitions/status'}
          Paused: {$ref: '#/definitions/status'}
      infrastructure: {$ref: '#/definitions/ref'}
      infrastructureNaming: {type: string}
      controlPlane:
        type: object
        properties:
          template: {$ref: '#/definitions/ref'}
          machineInfrastructure: {$ref: '#/definitions/ref'}
          healthCheck: {$ref: '#/definitions/healthCheck'}
          deletion: {$ref: '#/definitions/deletion'}
          naming: {type: string}
          readinessGates: {$ref: '#/definitions/gates'}
      workers:
        type: array
        items:
          type: object
          required: [kind, class]
          properties:
            kind: {$ref: '#/definitions/poolKind'}
            class: {type: string}
            bootstrap: {$ref: '#/definitions/ref'}
            infrastructure: {$ref: '#/definitions/ref'}
            healthCheck: {$ref: '#/definitions/healthCheck'}
            deletion: {$ref: '#/definitions/deletion'}
            naming: {type: string}
            readinessGates: {$ref: '#/definitions/gates'}
            failureDomains: {type: array, items: {type: string}}
            minReadySeconds: {type: integer}
      availabilityGates: {$ref: '#/definitions/gates'}
      variables:
        type: array
        items:
          type: object
          required: [name, type, required, conflict]
          properties:
            name: {type: string}
            type: {type: string}
            required: {type: boolean}
            conflict: {type: boolean}
      patches:
        description: In the order in which they are applied.
        type: array
        items:
          type: object
          required: [name, conditional, external]
          properties:
            name: {type: string}
            conditional: {type: boolean}
            external: {type: boolean}
  ref:
    type: object
    required: [apiVersion, kind, name]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      name: {type: string}
  gates:
    type: array
    items:
      type: object
      required: [conditionType, polarity]
      properties:
        conditionType: {type: string}
        polarity: {type: string}
  deletion:
    description: An absent timeout and a zero one mean different things.
    type: object
    properties:
      order: {type: string}
      nodeDrainTimeoutSeconds: {type: integer}
      nodeVolumeDetachTimeoutSeconds: {type: integer}
      nodeDeletionTimeoutSeconds: {type: integer}
  healthCheck:
    type: object
    properties:
      nodeStartupTimeoutSeconds: {type: integer, description: Absent means 600; 0 means off.}
      unhealthyNodeConditions: {$ref: '#/definitions/unhealthyConditions'}
      unhealthyMachineConditions: {$ref: '#/definitions/unhealthyConditions'}
      maxUnhealthy: {type: [integer, string]}
      unhealthyRange: {type: string}
      remediationTemplate: {$ref: '#/definitions/ref'}
      maxInFlight: {type: [integer, string]}
  unhealthyConditions:
    type: array
    items:
      type: object
      required: [type, status]
      properties:
        type: {type: string}
        status: {type: string}
        timeoutSeconds: {type: integer}
