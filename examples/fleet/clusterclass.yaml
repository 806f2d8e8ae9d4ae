# The class that cluster "training" is made from.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: aws-standard
  namespace: research
  generation: 1
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: standard}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: standard}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: control-plane}
  workers:
    machineDeployments:
    - class: general
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: worker}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: worker}
      deletion: {nodeDrainTimeoutSeconds: 600}
      healthCheck:
        checks:
          unhealthyNodeConditions:
          - {type: Ready, status: "False", timeoutSeconds: 300}
        remediation:
          triggerIf: {unhealthyLessThanOrEqualTo: 40%}
  variables:
  - name: instanceType
    required: false
    schema:
      openAPIV3Schema: {type: string, default: m6i.xlarge}
  patches:
  - name: instance-type
    definitions:
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: AWSMachineTemplate
        matchResources:
          machineDeploymentClass: {names: [general]}
      jsonPatches:
      - op: add
        path: /spec/template/spec/instanceType
        valueFrom: {variable: instanceType}
status:
  observedGeneration: 1
  conditions:
  - {type: VariablesReady, status: "True", reason: VariablesReady, message: "", lastTransitionTime: "2026-03-01T12:00:00Z"}
  - {type: RefVersionsUpToDate, status: "True", reason: RefVersionsUpToDate, message: "", lastTransitionTime: "2026-03-01T12:00:00Z"}
