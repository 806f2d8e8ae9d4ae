{{- if and (include "mcm.deployed" .) (gt (int .Values.nodeManager.machineControllerManager.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "mcm.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    {{- include "mcm.selector" . | nindent 4 }}
{{- end }}
