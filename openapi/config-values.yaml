type: object
additionalProperties: false
properties:
  machineNamespace:
    description: The machine namespace, where MCM runs and NodeGroups' pools live. It is never deleted, and cannot change while MCM has machines there, or provisioned pools are there.
    type: string
    default: d8-cloud-instance-manager
    maxLength: 63
    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
  mcmEmergencyBrake:
    description: The emergency brake. It scales MCM to zero although MCM is needed, so that MCM makes and deletes no machine. Cluster API goes on, and so does provisioning.
    type: boolean
    default: false
  machineControllerManager:
    description: How MCM runs.
    type: object
    default: {}
    properties:
      mode:
        description: OnDemand runs MCM while a machine or a group needs it. Always keeps it running, as while you clean up MachineClasses. External leaves it to someone else.
        type: string
        enum: [OnDemand, Always, External]
        default: OnDemand
      image:
        description: MCM's image.
        type: string
        minLength: 1
        default: europe-docker.pkg.dev/gardener-project/public/gardener/machine-controller-manager:v0.62.1
      imagePullSecrets:
        $ref: '#/definitions/imagePullSecrets'
      replicas:
        description: How many pods run. One leads; more than one also get a PodDisruptionBudget.
        type: integer
        minimum: 1
        maximum: 100
        default: 1
      resources:
        $ref: '#/definitions/resources'
      nodeSelector:
        $ref: '#/definitions/nodeSelector'
      tolerations:
        $ref: '#/definitions/tolerations'
      affinity:
        $ref: '#/definitions/affinity'
      priorityClassName:
        $ref: '#/definitions/priorityClassName'
      extraArgs:
        description: Arguments for MCM, after --namespace.
        type: array
        default: []
        items: {type: string}
      finalizerRights:
        description: Let MCM update its objects' finalizers subresource, as the OwnerReferencesPermissionEnforcement admission plugin demands.
        type: boolean
        default: false
      provider:
        description: The cloud provider's sidecar, which creates and deletes the VMs.
        type: object
        default: {}
        properties:
          image:
            description: The sidecar's image. Without it MCM creates Machines, but no VMs.
            type: string
            default: ''
          command:
            description: Replaces the image's entry point.
            type: array
            default: []
            items: {type: string}
          args:
            description: Arguments for the sidecar, after --namespace.
            type: array
            default: []
            items: {type: string}
          env:
            description: The sidecar's environment, as in a pod.
            type: array
            default: []
            items:
              type: object
              required: [name]
              properties:
                name: {type: string, minLength: 1}
                value: {type: string}
                valueFrom: {type: object, additionalProperties: true}
          resources:
            $ref: '#/definitions/resources'
  provisioning:
    description: Making pools from NodeGroups.
    type: object
    default: {}
    properties:
      enabled:
        description: Give each CloudEphemeral NodeGroup one MachineDeployment a zone, and write the groups' status.
        type: boolean
        default: false
      deletionPolicy:
        description: What becomes of the pools of a group or a zone that is removed. Orphan leaves them running, and Delete deletes them with their machines.
        type: string
        enum: [Orphan, Delete]
        default: Orphan
      namespaces:
        description: The namespaces beside machineNamespace in which groups may have Cluster API pools. Each must exist.
        type: array
        default: []
        items: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
  autoscaler:
    description: The cluster autoscaler, which runs in machineNamespace.
    type: object
    default: {}
    properties:
      enabled:
        description: Run it. It then needs engine, image and target.
        type: boolean
        default: false
      engine:
        description: The engine whose pools it scales.
        type: string
        enum: [CAPI, MCM]
      image:
        description: Its image, in the minor version of the cluster that it scales. MCM needs Gardener's fork. Cluster API v1.11 and later needs 1.31.4, 1.32.3, 1.33.1 or later. Before 1.35 it may remove the wrong Nodes during a rollout.
        type: string
        minLength: 1
      clusterName:
        description: With CAPI, the Cluster whose pools it scales.
        type: string
        maxLength: 63
        pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'
      target:
        description: The cluster that the Nodes join. Set one of inCluster and kubeconfigSecret.
        type: object
        default: {}
        properties:
          inCluster:
            description: The Nodes join the cluster in which it runs.
            type: boolean
          kubeconfigSecret:
            description: The name of a Secret in machineNamespace with that cluster's kubeconfig.
            type: string
            maxLength: 253
            pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'
          kubeconfigKey:
            description: The key of the kubeconfig in that Secret.
            type: string
            pattern: '^[-._a-zA-Z0-9]+$'
            default: value
      machineTemplates:
        description: With CAPI, the resources in infrastructure.cluster.x-k8s.io that it may always read, to scale a pool from zero. Those of the providers that were there at the last install are added as needed.
        type: array
        default: [awsmachinetemplates, azuremachinetemplates, dockermachinetemplates, gcpmachinetemplates, openstackmachinetemplates, vspheremachinetemplates]
        items: {type: string, pattern: '^[a-z0-9]+$'}
      imagePullSecrets:
        $ref: '#/definitions/imagePullSecrets'
      resources:
        $ref: '#/definitions/resources'
      nodeSelector:
        $ref: '#/definitions/nodeSelector'
      tolerations:
        $ref: '#/definitions/tolerations'
      affinity:
        $ref: '#/definitions/affinity'
      priorityClassName:
        $ref: '#/definitions/priorityClassName'
      extraArgs:
        description: Arguments for the autoscaler, after the chart's own.
        type: array
        default: []
        items: {type: string}
  capiController:
    description: The Deployment of Cluster API's core controller. While it is down, the health of its pools is Unknown.
    type: object
    default: {}
    properties:
      namespace:
        description: Its namespace.
        type: string
        default: capi-system
        maxLength: 63
        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
      name:
        description: Its name.
        type: string
        default: capi-controller-manager
        maxLength: 253
        pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'
  fleet:
    description: How much of the fleet is published.
    type: object
    default: {}
    properties:
      detail:
        description: Summary leaves the list of pools out of the values and the ConfigMap. Metrics still cover each one.
        type: string
        enum: [Pools, Summary]
        default: Pools
      configMap:
        description: Keep the node-manager-fleet ConfigMap.
        type: boolean
        default: true
  monitoring:
    description: The PrometheusRule, the PodMonitors and the Grafana dashboard.
    type: object
    default: {}
    properties:
      enabled:
        description: Auto renders them while the Prometheus Operator's CRDs exist.
        type: string
        enum: [Auto, Always, Never]
        default: Auto
      labels:
        description: Labels to add to all of them, for Prometheus and Grafana to select them by.
        type: object
        default: {}
        additionalProperties: {type: string}
      runbookURL:
        description: The page that each alert's runbook_url points into, at the alert's name. If empty, alerts have none.
        type: string
        pattern: '^(https?://[^\s#{}]+)?$'
        default: https://github.com/nodemanager/node-manager/blob/main/docs/alerts.md
  custom:
    description: Settings for your own hooks and templates, in any form.
    type: object
    default: {}
    additionalProperties: true
definitions:
  resources:
    description: The container's requests and limits.
    type: object
    default: {}
    properties:
      requests:
        description: What the container is guaranteed.
        type: object
        default: {}
        properties:
          cpu:
            description: Requested CPU.
            type: [string, number]
            minimum: 0
            pattern: &quantity '^[0-9]+(\.[0-9]+)?([mkMGTPE]|[KMGTPE]i)?$'
            default: 50m
          memory: {description: Requested memory., type: [string, number], minimum: 0, pattern: *quantity, default: 128Mi}
      limits:
        description: What the container may not exceed.
        type: object
        default: {}
        properties:
          cpu: {description: CPU limit. There is none unless it is set., type: [string, number], minimum: 0, pattern: *quantity}
          memory: {description: Memory limit., type: [string, number], minimum: 0, pattern: *quantity, default: 1Gi}
  imagePullSecrets:
    description: Names of Secrets in machineNamespace to pull the images with.
    type: array
    default: []
    items: {type: string, minLength: 1}
  nodeSelector:
    description: The pod's node selector.
    type: object
    default: {}
    additionalProperties: {type: string}
  tolerations:
    description: The pod's tolerations. The default lets it run on the control plane, since it is needed most when no worker is left. A list of yours replaces that.
    type: array
    default:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
    - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
    items:
      type: object
      properties:
        key: {type: string}
        operator: {type: string, enum: [Equal, Exists]}
        value: {type: string}
        effect: {type: string, enum: ['', NoSchedule, PreferNoSchedule, NoExecute]}
        tolerationSeconds: {type: integer}
  affinity:
    description: The pod's affinity. If it is empty, MCM's replicas prefer different nodes.
    type: object
    default: {}
    properties:
      nodeAffinity: {type: object, additionalProperties: true}
      podAffinity: {type: object, additionalProperties: true}
      podAntiAffinity: {type: object, additionalProperties: true}
  priorityClassName:
    description: The pod's priority class.
    type: string
    default: ''
