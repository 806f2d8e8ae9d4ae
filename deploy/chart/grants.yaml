{{- /*
The roles of MCM and of the autoscaler, for the given settings. The module's chart renders those
that are wanted. This chart gives the operator the same rules, because Kubernetes lets nobody
grant what they do not hold. A role with no namespace is cluster-wide. templates lists, as
RESOURCE.GROUP, what the autoscaler may read beside autoscaler.machineTemplates.

A role that is forOperator lets the operator delete that component. It is in the module's release
because Argo CD prunes the operator's own rights at the moment that a component is turned off.
*/}}
{{- $machines := toJson .settings.machineNamespace }}
{{- $mcm := .settings.machineControllerManager }}
{{- $autoscaler := .settings.autoscaler }}
{{- $provider := not (empty $mcm.provider.image) }}
{{- $engine := toString $autoscaler.engine }}
{{- $inCluster := not (empty $autoscaler.target.inCluster) }}
machine-controller-manager:
- name: machine-controller-manager
  namespace: {{ $machines }}
  wanted: true
  rules:
  - {apiGroups: [machine.sapcloud.io], resources: [machinedeployments], verbs: [get, list, watch, update]}
  - {apiGroups: [machine.sapcloud.io], resources: [machinesets, machines], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [machine.sapcloud.io], resources: [machinedeployments/status, machinesets/status, machines/status], verbs: [update]}
  {{- if $mcm.finalizerRights }}
  - {apiGroups: [machine.sapcloud.io], resources: [machinedeployments/finalizers, machinesets/finalizers], verbs: [update]}
  {{- end }}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [machine-controller-manager], verbs: [get, update]}
- name: node-manager:machine-controller-manager
  wanted: true
  rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update]}
- name: node-manager:remove-machine-controller-manager
  namespace: {{ $machines }}
  wanted: true
  forOperator: true
  rules:
  - {apiGroups: [apps], resources: [deployments], resourceNames: [machine-controller-manager], verbs: [get, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [machine-controller-manager], verbs: [get, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], resourceNames: [machine-controller-manager], verbs: [get, delete]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    resourceNames: [machine-controller-manager, machine-controller-manager-provider]
    verbs: [get, delete]
# Credentials and user data, and the finalizers that guard them.
- name: machine-controller-manager-provider
  namespace: {{ $machines }}
  wanted: {{ $provider }}
  rules:
  - {apiGroups: [machine.sapcloud.io], resources: [machineclasses], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [machine-controller], verbs: [get, update]}
- name: machine-controller-manager-bootstrap-tokens
  namespace: kube-system
  wanted: {{ $provider }}
  rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, delete]}
# Draining and removing a Node.
- name: node-manager:machine-controller-manager-provider
  wanted: {{ $provider }}
  rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch, delete]}

cluster-autoscaler:
- name: cluster-autoscaler-capi
  namespace: {{ $machines }}
  wanted: {{ eq $engine "CAPI" }}
  rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments, machinesets, machines, machinepools], verbs: [get, list, watch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments/scale], verbs: [get, patch, update]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [update]}
  {{- with $autoscaler.machineTemplates }}
  - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: {{ toJson . }}, verbs: [get, list, watch]}
  {{- end }}
- name: cluster-autoscaler-capi-pools
  namespace: {{ $machines }}
  wanted: {{ eq $engine "CAPI" }}
  rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [machinepools/scale, machinesets/scale], verbs: [get, patch, update]}
  {{- range .templates }}
  {{- $parts := splitn "." 2 . }}
  - {apiGroups: [{{ toJson $parts._1 }}], resources: [{{ toJson $parts._0 }}], verbs: [get, list, watch]}
  {{- end }}
- name: cluster-autoscaler-mcm
  namespace: {{ $machines }}
  wanted: {{ eq $engine "MCM" }}
  rules:
  - {apiGroups: [machine.sapcloud.io], resources: [machinedeployments, machinesets, machines, machineclasses], verbs: [get, list, watch]}
  - {apiGroups: [machine.sapcloud.io], resources: [machinedeployments, machines], verbs: [update]}
# It looks for MCM's Deployment with a watch of all namespaces.
- name: node-manager:cluster-autoscaler-mcm
  wanted: {{ eq $engine "MCM" }}
  rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
- name: node-manager:cluster-autoscaler-target
  wanted: {{ $inCluster }}
  rules:
  - {apiGroups: [""], resources: [namespaces, nodes, pods, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments], verbs: [get, list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, resourceclaims, deviceclasses], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [update]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
- name: cluster-autoscaler-target
  namespace: {{ $machines }}
  wanted: {{ $inCluster }}
  rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [cluster-autoscaler], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [update, delete]}
- name: node-manager:remove-cluster-autoscaler
  namespace: {{ $machines }}
  wanted: true
  forOperator: true
  rules:
  - {apiGroups: [apps], resources: [deployments], resourceNames: [cluster-autoscaler], verbs: [get, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [cluster-autoscaler], verbs: [get, delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-priority-expander], verbs: [get, delete]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    resourceNames: [cluster-autoscaler-capi, cluster-autoscaler-capi-pools, cluster-autoscaler-mcm, cluster-autoscaler-target]
    verbs: [get, delete]
