{{/* The settings that rights depend on, with the defaults of the module's schema. A test keeps those equal. */}}
{{- define "operator.settings" -}}
{{- $given := .Values.settings | default dict -}}
machineNamespace: {{ dig "machineNamespace" "d8-cloud-instance-manager" $given | toJson }}
machineControllerManager:
  mode: {{ dig "machineControllerManager" "mode" "OnDemand" $given }}
  finalizerRights: {{ dig "machineControllerManager" "finalizerRights" false $given }}
  provider: {image: {{ dig "machineControllerManager" "provider" "image" "" $given | toJson }}}
provisioning:
  enabled: {{ dig "provisioning" "enabled" false $given }}
  deletionPolicy: {{ dig "provisioning" "deletionPolicy" "Orphan" $given }}
  namespaces: {{ dig "provisioning" "namespaces" list $given | toJson }}
autoscaler:
  enabled: {{ dig "autoscaler" "enabled" false $given }}
  engine: {{ dig "autoscaler" "engine" "" $given | toJson }}
  target: {inCluster: {{ dig "autoscaler" "target" "inCluster" false $given }}}
  {{- $providers := list "awsmachinetemplates" "azuremachinetemplates" "dockermachinetemplates" "gcpmachinetemplates" "openstackmachinetemplates" "vspheremachinetemplates" }}
  machineTemplates: {{ dig "autoscaler" "machineTemplates" $providers $given | toJson }}
capiController: {name: {{ dig "capiController" "name" "capi-controller-manager" $given | toJson }}}
{{- end }}

{{/* The settings that are in force: the ConfigMap's, or else the operator's copy of the last valid ones. */}}
{{- define "operator.stored" -}}
{{- $configMap := lookup "v1" "ConfigMap" .Release.Namespace "node-manager" -}}
{{- $stored := dig "data" "nodeManager" "" $configMap | fromYaml -}}
{{- if or (empty $configMap) (hasKey $stored "Error") -}}
{{- $stored = dig "data" "nodeManager" "" (lookup "v1" "Secret" .Release.Namespace "node-manager-settings") | b64dec | fromYaml -}}
{{- end -}}
{{- ternary $stored.nodeManager (omit $stored "Error") (kindIs "map" $stored.nodeManager) | toJson -}}
{{- end }}

{{/* Lists which of the operator's marks are on NodeGroups: status and finalizer. */}}
{{- define "operator.marksOnGroups" -}}
{{- if .Capabilities.APIVersions.Has "deckhouse.io/v1/NodeGroup" -}}
{{- range (lookup "deckhouse.io/v1" "NodeGroup" "" "").items -}}
{{- if eq (dig "status" "managedBy" "" .) "node-manager" }} status{{ end -}}
{{- if has "node-manager/pools" (.metadata.finalizers | default list) }} finalizer{{ end -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* Non-empty if lookups work, which they do not under helm template, Argo CD and install. */}}
{{- define "operator.seesCluster" -}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}true{{ end -}}
{{- end }}

{{- define "operator.labels" -}}
app.kubernetes.io/name: node-manager
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* For what must outlive the operator, under Helm, Flux and Argo CD. */}}
{{- define "operator.lasting" -}}
helm.sh/resource-policy: keep
kustomize.toolkit.fluxcd.io/prune: disabled
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* Takes the root, an apiVersion, a kind and a name. Non-empty if that object exists and is not of this release. */}}
{{- define "operator.foreign" -}}
{{- $release := (first .).Release -}}
{{- with lookup (index . 1) (index . 2) "" (index . 3) -}}
{{- $marks := .metadata.annotations | default dict -}}
{{- if or (ne (get $marks "meta.helm.sh/release-name") $release.Name) (ne (get $marks "meta.helm.sh/release-namespace") $release.Namespace) }}true{{ end -}}
{{- end -}}
{{- end }}

{{/* The namespace in which the module's release runs MCM now. It is empty where the cluster cannot be asked. */}}
{{- define "operator.mcmNamespace" -}}
{{- with lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "node-manager:machine-controller-manager" -}}
{{- with .subjects }}{{ (first .).namespace }}{{ end -}}
{{- end -}}
{{- end }}

{{/* Takes a text. YAML would refuse or alter one that has other characters than these. */}}
{{- define "operator.plain" -}}
{{- if regexMatch `^[\t\n\r\x20-\x7e\xa0-\x{d7ff}]*$` . }}true{{ end -}}
{{- end }}

{{/* Takes a template's path, which may have characters that a ConfigMap's key may not. */}}
{{- define "operator.templateKey" -}}
{{- if regexMatch `[^\w.-]` . }}{{ sha256sum . | trunc 8 }}-{{ end }}{{ regexReplaceAll `[^\w.-]` . "_" -}}
{{- end }}

{{/* The fields that the operator's pod and the clean-up's share. They pass the restricted Pod Security level. */}}
{{- define "operator.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ toJson (ternary . (toJson . | fromJson).name (kindIs "string" .)) }}
{{- end }}
{{- end }}
{{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "operator.container" -}}
name: node-manager
image: {{ required "image must name the operator's image" .Values.image | toJson }}
{{- with .Values.resources }}
resources: {{ toJson . }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
