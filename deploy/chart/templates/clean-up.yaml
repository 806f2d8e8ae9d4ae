{{- /*
After helm uninstall, nothing would release the finalizer of a NodeGroup or a template, or correct a status
that says Healthy. This Job takes those away, as node-manager uninstall does.

It is left out of the output of helm template, where kubectl apply would run it at once. That cannot look
anything up, and neither can Argo CD, which does honour the hook and tells of its own API.
*/}}
{{- $provisions := (include "operator.settings" . | fromYaml).provisioning.enabled }}
{{- $honoursHooks := or (include "operator.seesCluster" .) (.Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Application") }}
{{- if and (eq .Release.Service "Helm") $honoursHooks (or $provisions (include "operator.marksOnGroups" .)) }}
{{- $name := "node-manager-clean-up" }}
{{- $labels := dict "app.kubernetes.io/name" $name }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $everywhere := dict "name" $name "labels" $labels "annotations" $hook }}
{{- $here := merge (dict "namespace" .Release.Namespace) $everywhere }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $here }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson $everywhere }}
rules:
- {apiGroups: [deckhouse.io], resources: [nodegroups], verbs: [get, list, patch]}
- {apiGroups: [deckhouse.io], resources: [nodegroups/status], verbs: [patch]}
{{- include "operator.rules.templates" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson $everywhere }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ $name }}, namespace: {{ toJson .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{ merge (dict "annotations" (dict "helm.sh/hook-weight" "1")) (deepCopy $here) | toJson }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{ merge (deepCopy $labels) (.Values.podLabels | default dict) | toJson }}
      annotations: {{ .Values.podAnnotations | default dict | toJson }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "operator.pod" . | nindent 6 }}
      containers:
      - {{ include "operator.container" . | indent 8 | trim }}
        args: [uninstall, --nodegroups-only]
{{- end }}
