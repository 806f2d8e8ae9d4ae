{{/* Takes the root and one of the Prometheus Operator's kinds. Non-empty if what goes with that kind is wanted. */}}
{{- define "monitoring.enabled" -}}
{{- $values := (first .).Values.nodeManager -}}
{{- $served := has (last .) ($values.internal.monitoringKinds | default list) -}}
{{- if or (eq $values.monitoring.enabled "Always") (and (eq $values.monitoring.enabled "Auto") $served) }}true{{ end -}}
{{- end }}

{{/* Takes the root, a name, and further labels. */}}
{{- define "monitoring.metadata" -}}
{{- $root := first . -}}
name: {{ index . 1 }}
namespace: {{ toJson $root.Release.Namespace }}
labels: {{ mergeOverwrite (include "node-manager.labels" "node-manager" | fromYaml) (last .) $root.Values.nodeManager.monitoring.labels | toJson }}
{{- end }}
