{{- /* Of each condition it renders the type, status and reason: the whole lists would not fit a ConfigMap. */}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-manager-fleet
data:
  pools: |
    {{- range .Values.baseline.pools }}
    {{ .metadata.namespace }}/{{ .metadata.name }} {{ .spec.replicas }}
    {{- with .status }} {{ .replicas }} {{ .readyReplicas }} {{ .availableReplicas }} {{ .upToDateReplicas }}
    {{- range .conditions }} {{ .type }}={{ .status }}/{{ .reason }}{{ end }}
    {{- end }}
    {{- end }}
{{- if .Values.baseline.machineControllerManagerEnabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: machine-controller-manager
spec:
  selector:
    matchLabels: {app: mcm}
  template:
    metadata:
      labels: {app: mcm}
    spec:
      containers: [{name: mcm, image: example.com/mcm}]
{{- end }}
