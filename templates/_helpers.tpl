{{/* Takes the component's name. No version label: it would make a Helm revision of every upgrade. */}}
{{- define "node-manager.labels" -}}
app.kubernetes.io/name: {{ . }}
app.kubernetes.io/part-of: node-manager
{{- end }}
