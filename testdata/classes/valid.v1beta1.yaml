# The class of valid.v1beta2.yaml, in the older version.
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata: {name: full, namespace: team}
spec:
  kubernetesVersions: [v1.32.9, v1.33.5, v1.34.1]
  availabilityGates: [{conditionType: NetworkReady}]
  infrastructure:
    ref: {apiVersion: infra.example.com/v1, kind: CloudClusterTemplate, name: cluster, namespace: team}
  infrastructureNamingStrategy: {template: "{{ .cluster.name }}-infra-{{ .random }}"}
  controlPlane:
    ref: {apiVersion: plane.example.com/v1, kind: PlaneTemplate, name: plane}
    machineInfrastructure:
      ref: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: plane-machine}
    nodeDrainTimeout: 500ms
    machineHealthCheck: {nodeStartupTimeout: 0s}
  workers:
    machineDeployments:
    - class: general
      template:
        metadata:
          labels: {tier: general}
          annotations: {Example.com/note: anything at all}
        bootstrap:
          ref: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
        infrastructure:
          ref: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: worker-machine}
      namingStrategy: {template: "{{ .cluster.name }}-{{ .machineDeployment.topologyName }}"}
      failureDomain: zone-a
      minReadySeconds: 15
      readinessGates: [{conditionType: Tainted, polarity: Negative}]
      taints: [{key: dedicated, value: batch, effect: NoSchedule, propagation: Always}]
      nodeDrainTimeout: 1h30m
      nodeDeletionTimeout: 1500ms
      strategy:
        type: RollingUpdate
        rollingUpdate: {maxSurge: 2, maxUnavailable: 0, deletePolicy: Oldest}
        remediation: {maxInFlight: 3}
      machineHealthCheck:
        nodeStartupTimeout: 15m
        unhealthyConditions: [{type: Ready, status: Unknown, timeout: 5m0s}]
        unhealthyMachineConditions: [{type: DiskHealthy, status: "False", timeout: 0s}]
        maxUnhealthy: 40%
        unhealthyRange: "[1-3]"
        remediationTemplate: {apiVersion: infra.example.com/v1, kind: RebootTemplate, name: reboot}
    - class: spare
      template:
        bootstrap:
          ref: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
        infrastructure:
          ref: {apiVersion: infra.example.com/v1, kind: CloudMachineTemplate, name: worker-machine}
    machinePools:
    - class: general
      template:
        bootstrap:
          ref: {apiVersion: boot.example.com/v1, kind: BootTemplate, name: boot}
        infrastructure:
          ref: {apiVersion: infra.example.com/v1, kind: CloudPoolTemplate, name: pool}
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
