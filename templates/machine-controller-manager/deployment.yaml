{{- if include "mcm.deployed" . }}
{{- $mcm := .Values.nodeManager.machineControllerManager }}
{{- $namespaceArg := list (print "--namespace=" .Values.nodeManager.machineNamespace) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mcm.metadata" . | nindent 2 }}
  {{- include "node-manager.kept" "machine-controller-manager" | nindent 2 }}
spec:
  replicas: {{ ternary 0 (int $mcm.replicas) .Values.nodeManager.mcmEmergencyBrake }}
  revisionHistoryLimit: 2
  selector:
    {{- include "mcm.selector" . | nindent 4 }}
  template:
    metadata:
      labels:
        {{- include "node-manager.labels" "machine-controller-manager" | nindent 8 }}
    spec:
      serviceAccountName: machine-controller-manager
      {{- include "node-manager.pod" $mcm | nindent 6 }}
      {{- if not $mcm.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                {{- include "mcm.selector" . | nindent 16 }}
      {{- end }}
      containers:
      - name: machine-controller-manager
        args: {{ concat $namespaceArg $mcm.extraArgs | toJson }}
        {{- include "mcm.container" (dict "settings" $mcm "portName" "metrics" "port" 10258) | nindent 8 }}
      {{- if $mcm.provider.image }}
      - name: provider
        {{- with $mcm.provider.command }}
        command: {{ toJson . }}
        {{- end }}
        args: {{ concat $namespaceArg $mcm.provider.args | toJson }}
        {{- with $mcm.provider.env }}
        env: {{ toJson . }}
        {{- end }}
        {{- include "mcm.container" (dict "settings" $mcm.provider "portName" "provider" "port" 10259) | nindent 8 }}
      {{- end }}
{{- end }}
