{{- if .Values.nodeManager.fleet.configMap }}
{{- $internal := .Values.nodeManager.internal }}
{{- $alarming := list "Failed" "Degraded" "Unknown" }}
{{- $busy := list "Progressing" "Paused" "Deleting" }}
{{- $worstFirst := list $alarming $busy (list "Healthy") }}
{{- /* A ConfigMap holds 1 MiB. What is not a list takes far less than the rest. */}}
{{- $room := dict "bytes" 1040000 "omitted" dict }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-manager-fleet
  namespace: {{ toJson .Release.Namespace }}
  labels:
    {{- include "node-manager.labels" "node-manager-fleet" | nindent 4 }}
data:
  fleet.json: |
    {"unavailableKinds": {{ toJson ($internal.unavailableKinds | default list) }},
    {{- with $internal.clusterClassTotals }}
    "clusterClassTotals": {{ toJson . }},
    {{- if hasKey $internal "clusterClasses" }}
    {{- $unhealthy := list }}
    {{- range $internal.clusterClasses }}
    {{- if ne .health "Healthy" }}{{ $unhealthy = append $unhealthy (pick . "namespace" "name" "health" "reason") }}{{ end }}
    {{- end }}
    "unhealthyClusterClasses": {{ include "fleet.list" (dict "name" "clusterClasses" "items" $unhealthy "passes" $worstFirst "room" $room) }},
    {{- else }}
    {{- $_ := set $room.omitted "clusterClasses" (sub .classes (.byHealth.Healthy | default 0)) }}
    {{- end }}
    {{- end }}
    {{- with $internal.fleet }}
    "totals": {{ toJson .totals }},
    "nodeGroups": {{ include "fleet.list" (dict "name" "nodeGroups" "items" .nodeGroups "passes" $worstFirst "room" $room) }},
    {{- if hasKey . "pools" }}
    "pools": {{ include "fleet.list" (dict "name" "pools" "items" .pools "passes" $worstFirst "room" $room) }},
    {{- else }}
    {{- $_ := set $room.omitted "pools" .totals.pools }}
    {{- end }}
    {{- end }}
    "omitted": {{ toJson $room.omitted }}}
{{- end }}
