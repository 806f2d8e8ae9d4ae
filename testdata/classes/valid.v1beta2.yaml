# A valid class that uses nearly every field. valid.v1beta1.yaml is the same class.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: full, namespace: team}
spec:
  kubernetesVersions: [v1.32.9, v1.33.5, v1.34.1]
  availabilityGates: [{conditionType: NetworkReady}]
  infrastructure:
    templateRef: {apiVersion: infra.example.com/v1, kind: CloudClusterTemplate, name: cluster}
    naming: {template: "{{ .cluster.name }}-infra-{{ .random }}"}
  controlPlane:
    templateRef: {apiVersion: plane.example.com/v1, kind: PlaneTemplate, name: plane}
    machineInfrastructure:
      templateRef: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: plane-machine}
    deletion: {nodeDrainTimeoutSeconds: 0}
    healthCheck:
      checks: {nodeStartupTimeoutSeconds: 0}
  workers:
    machineDeployments:
    - class: general
      metadata:
        labels: {tier: general}
        annotations: {Example.com/note: anything at all}
      bootstrap:
        templateRef: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
      infrastructure:
        templateRef: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: worker-machine}
      naming: {template: "{{ .cluster.name }}-{{ .machineDeployment.topologyName }}"}
      failureDomain: zone-a
      minReadySeconds: 15
      readinessGates: [{conditionType: Tainted, polarity: Negative}]
      taints: [{key: dedicated, value: batch, effect: NoSchedule, propagation: Always}]
      deletion: {order: Oldest, nodeDrainTimeoutSeconds: 5400, nodeDeletionTimeoutSeconds: 1}
      rollout:
        strategy:
          type: RollingUpdate
          rollingUpdate: {maxSurge: 2, maxUnavailable: 0}
      healthCheck:
        checks:
          nodeStartupTimeoutSeconds: 900
          unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 300}]
          unhealthyMachineConditions: [{type: DiskHealthy, status: "False", timeoutSeconds: 0}]
        remediation:
          maxInFlight: 3
          triggerIf: {unhealthyLessThanOrEqualTo: 40%, unhealthyInRange: "[1-3]"}
          templateRef: {apiVersion: infra.example.com/v1, kind: RebootTemplate, name: reboot}
    - class: spare
      bootstrap:
        templateRef: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
      infrastructure:
        templateRef: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: worker-machine}
    machinePools:
    - class: general
      bootstrap:
        templateRef: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
      infrastructure:
        templateRef: {apiVersion: infra.example.com/v1, kind: CloudPoolTemplate, name: pool}
      failureDomains: [zone-b, zone-a]
  variables:
  - name: size
    required: true
    schema:
      openAPIV3Schema:
        type: string
        default: secret-default
        x-kubernetes-validations: [{rule: self.size() > 2}]
  - name: proxy
    required: false
    schema:
      openAPIV3Schema:
        type: object
        properties:
          url: {type: string}
          bypass: {type: array, items: {type: string}}
  patches:
  - name: sizing
    definitions:
    - selector:
        apiVersion: infra.example.com/v1
        kind: CloudMachineTemplate
        matchResources:
          controlPlane: true
          machineDeploymentClass: {names: [gen*]}
      jsonPatches:
      - {op: add, path: /spec/template/spec/size, valueFrom: {variable: size}}
      - {op: replace, path: /spec/template/spec/spot, value: false}
      - {op: add, path: /spec/template/spec/tags/0, valueFrom: {variable: builtin.cluster.name}}
  - name: proxying
    enabledIf: "{{ if .proxy }}true{{ end }}"
    definitions:
    - selector:
        apiVersion: boot.example.com/v1
        kind: BootTemplate
        matchResources:
          machinePoolClass: {names: [general]}
      jsonPatches:
      - op: add
        path: /spec/template/spec/files/-
        valueFrom:
          template: "secret-body {{ with .proxy }}{{ .url | quote }}{{ range .bypass }}{{ . }}{{ $.size }}{{ end }}{{ end }}"
