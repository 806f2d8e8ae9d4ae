{{/* Credentials and user data, and the finalizers that guard them. */}}
{{- define "mcm.provider.rules.namespace" -}}
- apiGroups: [machine.sapcloud.io]
  resources: [machineclasses]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [machine-controller]
  verbs: [get, update]
{{- end }}

{{- define "mcm.provider.rules.bootstrapTokens" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, delete]
{{- end }}

{{/* Draining and removing a Node. */}}
{{- define "mcm.provider.rules.cluster" -}}
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch, delete]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, delete]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [""]
  resources: [persistentvolumes, persistentvolumeclaims]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [volumeattachments]
  verbs: [list, watch, delete]
{{- end }}

{{- if and (include "mcm.deployed" .) .Values.nodeManager.machineControllerManager.provider.image }}
{{ include "mcm.grant" (dict "root" . "name" "machine-controller-manager-provider" "namespace" .Values.nodeManager.machineNamespace "rules" "mcm.provider.rules.namespace") }}
{{ include "mcm.grant" (dict "root" . "name" "machine-controller-manager-bootstrap-tokens" "namespace" "kube-system" "rules" "mcm.provider.rules.bootstrapTokens") }}
{{ include "mcm.grant" (dict "root" . "name" "node-manager:machine-controller-manager-provider" "rules" "mcm.provider.rules.cluster") }}
{{- end }}
