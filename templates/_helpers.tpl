{{/* Takes the component's name. No version label: it would make a Helm revision of every upgrade. */}}
{{- define "node-manager.labels" -}}
app.kubernetes.io/name: {{ . }}
app.kubernetes.io/part-of: node-manager
{{- end }}

{{/*
Takes a component's name. Helm deletes no object with the first annotation, so no rollback or uninstall
takes MCM from its machines. By the second, the operator knows that it may still do so on proof.
*/}}
{{- define "node-manager.kept" -}}
{{- if eq . "machine-controller-manager" -}}
annotations:
  helm.sh/resource-policy: keep
  node-manager/removal: on-proof
{{- end }}
{{- end }}

{{/* Takes the root and a ServiceAccount in machineNamespace. It gives that account with its roles and bindings. */}}
{{- define "node-manager.account" -}}
{{- $root := first . -}}
{{- $account := last . -}}
{{- $settings := $root.Values.nodeManager -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ toJson $settings.machineNamespace }}
  labels:
    {{- include "node-manager.labels" $account | nindent 4 }}
  {{- include "node-manager.kept" $account | nindent 2 }}
{{- $grants := tpl ($root.Files.Get "deploy/chart/grants.yaml") (dict "settings" $settings "templates" $settings.internal.autoscaledTemplates "Template" $root.Template) | fromYaml }}
{{- range $grant := get $grants $account }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- $withheld := has (print $kind "/" .name) ($settings.internal.withheldObjects | default list) }}
{{- range $suffix := ternary (list "" "Binding") list (and .wanted (not $withheld)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  name: {{ $grant.name }}
  {{- with $grant.namespace }}
  namespace: {{ toJson . }}
  {{- end }}
  labels:
    {{- include "node-manager.labels" $account | nindent 4 }}
  {{- include "node-manager.kept" $account | nindent 2 }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ toJson $grant.name }}}
subjects:
{{- if $grant.forOperator }}
- {kind: ServiceAccount, name: node-manager, namespace: {{ toJson $root.Release.Namespace }}}
{{- else }}
- {kind: ServiceAccount, name: {{ $account }}, namespace: {{ toJson $settings.machineNamespace }}}
{{- end }}
{{- else }}
rules: {{ toJson $grant.rules }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a component's settings, and gives the fields of a pod's spec that all share. */}}
{{- define "node-manager.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with .imagePullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ toJson . }}
{{- end }}
{{- end }}
{{- with .priorityClassName }}
priorityClassName: {{ toJson . }}
{{- end }}
{{- with .nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .affinity }}
affinity: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "node-manager.restricted" -}}
securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
{{- end }}
