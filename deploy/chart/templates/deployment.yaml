{{- /* The autoscaler never removes a Node that has a pod with an emptyDir, unless it is told that it may. */}}
{{- $annotations := merge (deepCopy (.Values.podAnnotations | default dict)) (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true") }}
{{- with .Values.templates }}
{{- /* The operator reads them once, so new templates must make a new pod. */}}
{{- $_ := set $annotations "checksum/templates" (printf "%q" . | sha256sum) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: node-manager
  namespace: {{ toJson .Release.Namespace }}
  labels:
    {{- include "operator.labels" . | nindent 4 }}
spec:
  {{- if hasKey .Values "replicas" }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  strategy: {type: RollingUpdate}
  selector:
    matchLabels:
      app.kubernetes.io/name: node-manager
  template:
    metadata:
      labels: {{ merge (dict "app.kubernetes.io/name" "node-manager") (.Values.podLabels | default dict) | toJson }}
      annotations: {{ toJson $annotations }}
    spec:
      serviceAccountName: node-manager
      {{- include "operator.pod" . | nindent 6 }}
      containers:
      - {{ include "operator.container" . | indent 8 | trim }}
        args:
        - start
        - --leader-elect
        - --namespace={{ .Release.Namespace }}
        {{- if .Values.templates }}
        - --templates=/templates
        {{- end }}
        ports:
        - {name: http, containerPort: 9650}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          timeoutSeconds: 5
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if .Values.templates }}
        - {name: templates, mountPath: /templates, readOnly: true}
        {{- end }}
      volumes:
      - {name: tmp, emptyDir: {}}
      {{- with .Values.templates }}
      - name: templates
        configMap:
          name: node-manager-templates
          items:
          {{- range $path, $text := . }}
          - {key: {{ include "operator.templateKey" $path | toJson }}, path: {{ toJson $path }}}
          {{- end }}
      {{- end }}
