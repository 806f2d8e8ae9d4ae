{{/* Every rule of the operator, as a list. One with no namespace is cluster-wide. docs/rights.md says why each is needed. */}}
{{- define "operator.rules" -}}
{{- $settings := include "operator.settings" . | fromYaml }}
{{- $home := toJson .Release.Namespace }}
- {apiGroups: [deckhouse.io], resources: [nodegroups], verbs: [list, watch]}
- {apiGroups: [machine.sapcloud.io], resources: [machinedeployments, machinesets, machines], verbs: [list, watch]}
- {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments, machinepools, machinesets, machines, machinehealthchecks, clusters, clusterclasses], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments], resourceNames: {{ list "machine-controller-manager" $settings.capiController.name | uniq | toJson }}, verbs: [list, watch]}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]
  resourceNames:
  - nodegroups.deckhouse.io
  {{- range list "machinedeployments" "machinesets" "machines" }}
  - {{ . }}.machine.sapcloud.io
  {{- end }}
  {{- range list "machinedeployments" "machinepools" "machinesets" "machines" "machinehealthchecks" "clusters" "clusterclasses" }}
  - {{ . }}.cluster.x-k8s.io
  {{- end }}
  - podmonitors.monitoring.coreos.com
  - prometheusrules.monitoring.coreos.com
{{- /* In every mode and namespace, to tell whether an MCM of ours is left anywhere. */}}
- {apiGroups: [apps], resources: [deployments], resourceNames: [machine-controller-manager], verbs: [get]}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: [machine-controller-manager], verbs: [get]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], resourceNames: [machine-controller-manager], verbs: [get]}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  resourceNames: [machine-controller-manager, machine-controller-manager-provider, machine-controller-manager-bootstrap-tokens, "node-manager:remove-machine-controller-manager"]
  verbs: [get]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings]
  resourceNames: ["node-manager:machine-controller-manager", "node-manager:machine-controller-manager-provider"]
  verbs: [get]
{{- /*
Under Argo CD and helm template, the chart cannot see what is left of a component that has been turned off.
So the operator may always delete these, which have names that only it uses.
*/}}
{{- if and (eq .Release.Service "Helm") (not (include "operator.seesCluster" .)) }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  resourceNames: [machine-controller-manager-bootstrap-tokens, "node-manager:remove-machine-controller-manager", "node-manager:remove-cluster-autoscaler"]
  verbs: [get, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings]
  resourceNames:
  - node-manager:machine-controller-manager
  - node-manager:machine-controller-manager-provider
  - node-manager:cluster-autoscaler-mcm
  - node-manager:cluster-autoscaler-target
  verbs: [get, delete]
- {namespace: {{ $home }}, apiGroups: [monitoring.coreos.com], resources: [podmonitors], resourceNames: [machine-controller-manager], verbs: [get, delete]}
{{- end }}
{{- if ne $settings.machineControllerManager.mode "External" }}
- {apiGroups: [""], resources: [namespaces], resourceNames: [{{ toJson $settings.machineNamespace }}], verbs: [get]}
{{- end }}
- {namespace: {{ $home }}, apiGroups: [""], resources: [configmaps], resourceNames: [node-manager], verbs: [get, list, watch]}
- {namespace: {{ $home }}, apiGroups: [""], resources: [configmaps], resourceNames: [node-manager-fleet], verbs: [get, patch, delete]}
{{- /* Helm keeps each revision in a Secret with a new name. */}}
- {namespace: {{ $home }}, apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, delete]}
- {namespace: {{ $home }}, apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {namespace: {{ $home }}, apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [node-manager], verbs: [get, update]}
{{- include "operator.rules.provisioning" (list . $settings) }}
{{- include "operator.rules.release" (list . $settings) }}
{{- range .Values.extraRules }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/*
Takes the root and the settings. Under the policy Orphan there is no right to delete a pool. The
rights to a finalizer and a status last while a group has one of ours, so that they can be taken back.
*/}}
{{- define "operator.rules.provisioning" }}
{{- $enabled := (last .).provisioning.enabled }}
{{- $deletes := and $enabled (eq (last .).provisioning.deletionPolicy "Delete") }}
{{- $machines := (last .).machineNamespace }}
{{- $marks := include "operator.marksOnGroups" (first .) }}
{{- if or $enabled (contains "status" $marks) }}
- {apiGroups: [deckhouse.io], resources: [nodegroups], verbs: [get]}
- {apiGroups: [deckhouse.io], resources: [nodegroups/status], verbs: [patch]}
{{- end }}
{{- if or $deletes (contains "finalizer" $marks) }}
- {apiGroups: [deckhouse.io], resources: [nodegroups], verbs: [get, patch]}
{{- end }}
{{- if $deletes }}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [nodegroups.deckhouse.io], verbs: [get]}
{{- end }}
{{- if $enabled }}
{{- /* The Events of an object that has no namespace can only be in this one. */}}
- {namespace: default, apiGroups: [""], resources: [events], verbs: [create]}
{{- /* MCM makes no machine from a class that is being deleted, so a revert to one needs a copy. */}}
- {namespace: {{ toJson $machines }}, apiGroups: [machine.sapcloud.io], resources: [machineclasses], verbs: [create]}
{{- end }}
{{- range $namespace := prepend (last .).provisioning.namespaces $machines | uniq }}
{{- $engines := ternary (list "machine.sapcloud.io" "cluster.x-k8s.io") (list "cluster.x-k8s.io") (eq $namespace $machines) }}
{{- if or $enabled (contains "status" $marks) }}
{{- range include "operator.rules.templates" (first $) | fromYamlArray }}
{{- if or (eq $namespace $machines) (not (has "machine.sapcloud.io" .apiGroups)) }}
- {{ set . "namespace" $namespace | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- if $enabled }}
{{- /* A pool is not changed while it would be newer than its control plane. */}}
{{- range $group, $resources := include "operator.providers" (list (first $) "ControlPlane") | fromJson }}
- {namespace: {{ toJson $namespace }}, apiGroups: [{{ toJson $group }}], resources: {{ toJson $resources }}, verbs: [get]}
{{- end }}
- {namespace: {{ toJson $namespace }}, apiGroups: {{ toJson $engines }}, resources: [machinedeployments], verbs: [get, create, patch{{ if $deletes }}, delete{{ end }}]}
- {namespace: {{ toJson $namespace }}, apiGroups: [cluster.x-k8s.io], resources: [machinehealthchecks], verbs: [get, create, patch, delete]}
{{- end }}
{{- end }}
{{- end }}

{{/*
Takes the root and the settings. These are the rights to manage what the module's chart renders, and
to delete what it no longer does, for as long as that exists. RBAC cannot limit create by name.
*/}}
{{- define "operator.rules.release" }}
{{- $root := first . }}
{{- $settings := last . }}
{{- $objects := include "operator.objects" . | fromYamlArray }}
{{- $stored := include "operator.stored" $root | fromJson }}
{{- range list (include "operator.mcmNamespace" $root) $stored.machineNamespace "d8-cloud-instance-manager" | compact | uniq }}
{{- if ne (toString .) $settings.machineNamespace }}
{{- range include "operator.objects" (list $root (set (deepCopy $settings) "machineNamespace" (toString .))) | fromYamlArray }}
{{- $objects = append $objects (set . "wanted" false) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $objects }}
{{- $namespace := .namespace | default "" }}
{{- $rule := dict "namespace" $namespace "apiGroups" (list (trimSuffix "/" (trimSuffix "v1" .apiVersion))) "resources" (list (print (lower .kind) "s")) }}
{{- if .wanted }}
- {{ merge (dict "verbs" (list "create")) $rule | toJson }}
- {{ merge (dict "verbs" (list "get" "patch" "delete") "resourceNames" (list .name)) $rule | toJson }}
{{- range .rules }}
- {{ set . "namespace" $namespace | toJson }}
{{- end }}
{{- else if or (not (contains "coreos" .apiVersion)) ($root.Capabilities.APIVersions.Has (print .apiVersion "/" .kind)) }}
{{- $marks := dig "metadata" "annotations" dict (lookup .apiVersion .kind $namespace .name) }}
{{- if and (eq (get $marks "meta.helm.sh/release-name") "node-manager") (eq (get $marks "meta.helm.sh/release-namespace") $root.Release.Namespace) }}
- {{ merge (dict "verbs" (list "get" "delete") "resourceNames" (list .name)) $rule | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the root and the settings. It lists all that the module's chart can render, and whether these settings may ask for it. */}}
{{- define "operator.objects" }}
{{- $root := first . }}
{{- $settings := last . }}
{{- $home := toJson $root.Release.Namespace }}
{{- $machines := toJson $settings.machineNamespace }}
{{- $runs := dict "machine-controller-manager" (ne $settings.machineControllerManager.mode "External") "cluster-autoscaler" $settings.autoscaler.enabled }}
{{- $mcm := get $runs "machine-controller-manager" }}
- {apiVersion: v1, kind: ConfigMap, namespace: {{ $home }}, name: node-manager-dashboard, wanted: true}
- {apiVersion: monitoring.coreos.com/v1, kind: PrometheusRule, namespace: {{ $home }}, name: node-manager, wanted: true}
- {apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, namespace: {{ $home }}, name: node-manager, wanted: true}
- {apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, namespace: {{ $home }}, name: machine-controller-manager, wanted: {{ $mcm }}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, namespace: {{ $machines }}, name: machine-controller-manager, wanted: {{ $mcm }}}
- {apiVersion: v1, kind: ConfigMap, namespace: {{ $machines }}, name: cluster-autoscaler-priority-expander, wanted: {{ and $settings.autoscaler.enabled $settings.autoscaler.target.inCluster }}}
{{- $templates := include "operator.served" (list $root "(MachineTemplate|MachinePool)") | fromJsonArray }}
{{- range $account, $grants := tpl ($root.Files.Get "grants.yaml") (dict "settings" $settings "templates" $templates "Template" $root.Template) | fromYaml }}
- {apiVersion: apps/v1, kind: Deployment, namespace: {{ $machines }}, name: {{ $account }}, wanted: {{ get $runs $account }}}
- {apiVersion: v1, kind: ServiceAccount, namespace: {{ $machines }}, name: {{ $account }}, wanted: {{ get $runs $account }}}
{{- range $grants }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- $_ := set (set . "apiVersion" "rbac.authorization.k8s.io/v1") "wanted" (and .wanted (get $runs $account)) }}
- {{ set . "kind" $kind | toJson }}
- {{ set (omit . "rules") "kind" (print $kind "Binding") | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Takes the root and a pattern. It lists, as RESOURCE.GROUP, the kinds of Cluster API's providers that end so
and that the cluster serves. This takes the place of a wildcard, which would also cover objects that hold secrets.
*/}}
{{- define "operator.served" }}
{{- $resources := list }}
{{- range (first .).Capabilities.APIVersions }}
{{- if regexMatch (printf `^[a-z0-9.-]+\.cluster\.x-k8s\.io/\w+/\w*%s$` (last $)) . }}
{{- $parts := splitList "/" . }}
{{- $resources = append $resources (printf "%ss.%s" (lower (last $parts)) (first $parts)) }}
{{- end }}
{{- end }}
{{- uniq $resources | sortAlpha | toJson }}
{{- end }}

{{/* Takes the root and a pattern. It gives those kinds, with the common providers', as lists of resources by API group. */}}
{{- define "operator.providers" }}
{{- $groups := dict }}
{{- $all := include "operator.served" . | fromJsonArray }}
{{- range $group, $resources := include "operator.commonProviders" . | fromYaml }}
{{- range $resources }}
{{- if regexMatch (printf "%ss$" (lower (last $))) . }}
{{- $all = append $all (print . "." $group) }}
{{- end }}
{{- end }}
{{- end }}
{{- range uniq $all | sortAlpha }}
{{- $parts := splitn "." 2 . }}
{{- $_ := set $groups $parts._1 (append (get $groups $parts._1 | default list) $parts._0) }}
{{- end }}
{{- toJson $groups }}
{{- end }}

{{/* The rules, with no namespace, by which a finalizer is put on the templates that pools use, and taken off again. */}}
{{- define "operator.rules.templates" }}
- {apiGroups: [machine.sapcloud.io], resources: [machineclasses], verbs: [get, list, patch]}
{{- range $group, $resources := include "operator.providers" (list . "(MachineTemplate|ConfigTemplate|BootstrapTemplate)") | fromJson }}
- {apiGroups: [{{ toJson $group }}], resources: {{ toJson $resources }}, verbs: [get, list, patch]}
{{- end }}
{{- end }}

{{/* These stand in for providers that are installed later, and for where the cluster cannot be asked. */}}
{{- define "operator.commonProviders" }}
infrastructure.cluster.x-k8s.io:
- awsmachinetemplates
- azuremachinetemplates
- azuremanagedcontrolplanes
- dockermachinetemplates
- gcpmachinetemplates
- gcpmanagedcontrolplanes
- hcloudmachinetemplates
- metal3machinetemplates
- openstackmachinetemplates
- vspheremachinetemplates
bootstrap.cluster.x-k8s.io: [eksconfigtemplates, k0sworkerconfigtemplates, kubeadmconfigtemplates, rke2configtemplates, talosconfigtemplates]
controlplane.cluster.x-k8s.io: [awsmanagedcontrolplanes, k0scontrolplanes, kubeadmcontrolplanes, rke2controlplanes, taloscontrolplanes]
{{- end }}
