# The values of the valid class, in either version.
namespace: team
name: full
health: Unknown
reason: NotReconciled
conditions: {VariablesReady: Unknown, RefVersionsUpToDate: Unknown, Paused: "False"}
infrastructure: {apiVersion: infra.example.com/v1, kind: CloudClusterTemplate, name: cluster}
infrastructureNaming: "{{ .cluster.name }}-infra-{{ .random }}"
controlPlane:
  template: {apiVersion: plane.example.com/v1, kind: PlaneTemplate, name: plane}
  machineInfrastructure: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: plane-machine}
  healthCheck: {nodeStartupTimeoutSeconds: 0}
  deletion: {nodeDrainTimeoutSeconds: 0}
workers:
- kind: MachineDeployment
  class: general
  bootstrap: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
  infrastructure: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: worker-machine}
  healthCheck:
    nodeStartupTimeoutSeconds: 900
    unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 300}]
    unhealthyMachineConditions: [{type: DiskHealthy, status: "False", timeoutSeconds: 0}]
    maxUnhealthy: 40%
    unhealthyRange: "[1-3]"
    remediationTemplate: {apiVersion: infra.example.com/v1, kind: RebootTemplate, name: reboot}
    maxInFlight: 3
  deletion: {order: Oldest, nodeDrainTimeoutSeconds: 5400, nodeDeletionTimeoutSeconds: 1}
  naming: "{{ .cluster.name }}-{{ .machineDeployment.topologyName }}"
  readinessGates: [{conditionType: Tainted, polarity: Negative}]
  failureDomains: [zone-a]
  minReadySeconds: 15
- kind: MachineDeployment
  class: spare
  bootstrap: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
  infrastructure: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: worker-machine}
- kind: MachinePool
  class: general
  bootstrap: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
  infrastructure: {apiVersion: infra.example.com/v1, kind: CloudPoolTemplate, name: pool}
  failureDomains: [zone-a, zone-b]
availabilityGates: [{conditionType: NetworkReady, polarity: Positive}]
variables:
- {name: proxy, type: object, required: false, conflict: false}
- {name: size, type: string, required: true, conflict: false}
patches:
- {name: sizing, conditional: false, external: false}
- {name: proxying, conditional: true, external: false}
