# Two MCM replicas on the control plane, with the AWS provider beside them.
machineControllerManager:
  replicas: 2
  priorityClassName: system-cluster-critical
  nodeSelector:
    node-role.kubernetes.io/control-plane: ""
  tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  provider:
    image: registry.example.com/machine-controller-manager-provider-aws:v0.26.0
    args: [--machine-drain-timeout=10m]
