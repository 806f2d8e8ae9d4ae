{{- if include "monitoring.enabled" (list . "PodMonitor") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "monitoring.metadata" (list . "node-manager" dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: node-manager
  podMetricsEndpoints:
  - port: http
    path: /metrics
  - port: http
    path: /metrics/hooks
    # Without a label of its own, this target's `up` would collide with the other's.
    relabelings:
    - {action: replace, targetLabel: endpoint, replacement: hooks}
{{- end }}
