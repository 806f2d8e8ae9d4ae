{{- /*
cluster-autoscaler's --nodes arguments, one a line, for each MCM pool that has
both bounds. An empty list would tell the autoscaler that it has no pools, so
nothing is rendered while the pools are not known.
*/}}
{{- $fleet := .Values.nodeManager.internal.fleet | default dict }}
{{- if hasKey $fleet "pools" }}
{{- $args := "" }}
{{- range $fleet.pools }}
{{- if and (eq .engine "MCM") (ne .health "Deleting") (hasKey .replicas "min") (hasKey .replicas "max") }}
{{- $args = printf "%s--nodes=%d:%d:%s.%s\n" $args (int64 .replicas.min) (int64 .replicas.max) .namespace .name }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-nodes
  namespace: {{ toJson .Release.Namespace }}
data:
  args: {{ toJson $args }}
{{- end }}
