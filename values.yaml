# The defaults of openapi/config-values.yaml, for Helm run on its own. A test
# keeps the two equal. Put nothing under internal: Helm would bring back a key
# that a hook had removed.
nodeManager:
  machineNamespace: d8-cloud-instance-manager
  mcmEmergencyBrake: false
  machineControllerManager:
    mode: OnDemand
    image: europe-docker.pkg.dev/gardener-project/public/gardener/machine-controller-manager:v0.62.1
    imagePullSecrets: []
    replicas: 1
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 1Gi}
    nodeSelector: {}
    tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
    - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
    affinity: {}
    priorityClassName: ""
    extraArgs: []
    finalizerRights: false
    provider:
      image: ""
      command: []
      args: []
      env: []
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {memory: 1Gi}
  provisioning:
    enabled: false
    deletionPolicy: Orphan
    namespaces: []
  autoscaler:
    enabled: false
    target: {kubeconfigKey: value}
    machineTemplates: [awsmachinetemplates, azuremachinetemplates, dockermachinetemplates, gcpmachinetemplates, openstackmachinetemplates, vspheremachinetemplates]
    imagePullSecrets: []
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 1Gi}
    nodeSelector: {}
    tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
    - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
    affinity: {}
    priorityClassName: ""
    extraArgs: []
  capiController:
    namespace: capi-system
    name: capi-controller-manager
  fleet:
    detail: Pools
    configMap: true
  monitoring:
    enabled: Auto
    labels: {}
    runbookURL: https://github.com/nodemanager/node-manager/blob/main/docs/alerts.md
  custom: {}
  internal: {}
