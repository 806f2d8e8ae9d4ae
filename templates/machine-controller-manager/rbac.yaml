{{- define "mcm.rules.namespace" -}}
- apiGroups: [machine.sapcloud.io]
  resources: [machinedeployments]
  verbs: [get, list, watch, update]
- apiGroups: [machine.sapcloud.io]
  resources: [machinesets, machines]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [machine.sapcloud.io]
  resources: [machinedeployments/status, machinesets/status, machines/status]
  verbs: [update]
{{- if .Values.nodeManager.machineControllerManager.finalizerRights }}
- apiGroups: [machine.sapcloud.io]
  resources: [machinedeployments/finalizers, machinesets/finalizers]
  verbs: [update]
{{- end }}
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [machine-controller-manager]
  verbs: [get, update]
{{- end }}

{{- define "mcm.rules.cluster" -}}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, update]
{{- end }}

{{- if include "mcm.deployed" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mcm.metadata" . | nindent 2 }}
{{ include "mcm.grant" (dict "root" . "name" "machine-controller-manager" "namespace" .Values.nodeManager.machineNamespace "rules" "mcm.rules.namespace") }}
{{ include "mcm.grant" (dict "root" . "name" "node-manager:machine-controller-manager" "rules" "mcm.rules.cluster") }}
{{- end }}
