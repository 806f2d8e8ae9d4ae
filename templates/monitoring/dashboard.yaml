{{- if include "monitoring.enabled" (list . "PodMonitor") }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "monitoring.metadata" (list . "node-manager-dashboard" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  node-manager.json: |
    {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
