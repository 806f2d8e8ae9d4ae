{{- if include "autoscaler.enabled" . }}
{{- $namespace := .Values.nodeManager.machineNamespace }}
{{- $settings := .Values.nodeManager.autoscaler }}
{{- $capi := eq $settings.engine "CAPI" }}
{{- $kubeconfig := "/etc/target/kubeconfig" }}
{{- $args := list "--balance-similar-node-groups=true" }}
{{- /* It balances only pools whose Nodes have the same labels, and knows only Kubernetes' own for the zone. */}}
{{- if not (contains "--balancing-label" (join " " $settings.extraArgs)) }}
{{- range include "autoscaler.unevenLabels" . | fromYamlArray }}
{{- $args = append $args (print "--balancing-ignore-label=" .) }}
{{- end }}
{{- end }}
{{- if $settings.target.inCluster }}
{{- $args = concat $args (list (print "--namespace=" $namespace) "--expander=priority,least-waste") }}
{{- else }}
{{- $args = concat $args (list (print "--kubeconfig=" $kubeconfig) "--expander=least-waste") }}
{{- end }}
{{- $scalable := $capi }}
{{- if $capi }}
{{- $args = concat $args (list "--cloud-provider=clusterapi" (printf "--node-group-auto-discovery=clusterapi:namespace=%s,clusterName=%s" $namespace $settings.clusterName)) }}
{{- if $settings.target.kubeconfigSecret }}
{{- /* Or it would look for the pools in the target as well. */}}
{{- $args = append $args "--clusterapi-cloud-config-authoritative" }}
{{- end }}
{{- else }}
{{- $args = append $args "--cloud-provider=mcm" }}
{{- range .Values.nodeManager.internal.autoscaledPools }}
{{- /* It splits a name at its dots. */}}
{{- if not (contains "." .name) }}
{{- $args = append $args (printf "--nodes=%d:%d:%s.%s" (int .min) (int .max) $namespace .name) }}
{{- $scalable = true }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "autoscaler.metadata" (list . "cluster-autoscaler") | nindent 2 }}
spec:
  {{- /* With MCM, it exits if it is given no pool. */}}
  replicas: {{ ternary 1 0 $scalable }}
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: cluster-autoscaler
  template:
    metadata:
      labels:
        {{- include "node-manager.labels" "cluster-autoscaler" | nindent 8 }}
    spec:
      serviceAccountName: cluster-autoscaler
      {{- include "node-manager.pod" $settings | nindent 6 }}
      containers:
      - name: cluster-autoscaler
        image: {{ toJson $settings.image }}
        command: [{{ ternary "/cluster-autoscaler" "./cluster-autoscaler" $capi }}]
        args: {{ concat $args $settings.extraArgs | toJson }}
        {{- if not $capi }}
        env:
        - {name: CONTROL_NAMESPACE, value: {{ toJson $namespace }}}
        {{- if $settings.target.kubeconfigSecret }}
        - {name: TARGET_KUBECONFIG, value: {{ $kubeconfig }}}
        {{- end }}
        {{- end }}
        resources: {{ toJson $settings.resources }}
        ports:
        - {name: metrics, containerPort: 8085}
        livenessProbe:
          httpGet: {path: /health-check, port: 8085}
          initialDelaySeconds: 30
          timeoutSeconds: 5
        {{- include "node-manager.restricted" . | nindent 8 }}
      {{- with $settings.target.kubeconfigSecret }}
        volumeMounts:
        - {name: target, mountPath: {{ dir $kubeconfig }}, readOnly: true}
      volumes:
      - name: target
        secret:
          secretName: {{ toJson . }}
          items:
          - {key: {{ toJson $settings.target.kubeconfigKey }}, path: {{ base $kubeconfig }}}
      {{- end }}
{{- end }}
