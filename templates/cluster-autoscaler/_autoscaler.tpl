{{/* Non-empty when the chart has the autoscaler's objects. provision.Autoscaler.Objects names some of them. */}}
{{- define "autoscaler.enabled" -}}
{{- $values := .Values.nodeManager -}}
{{- if and $values.autoscaler.enabled (not (has "Deployment/cluster-autoscaler" ($values.internal.withheldObjects | default list))) -}}
{{- with $values.autoscaler -}}
{{- if not (and .engine .image (ne (empty .target.inCluster) (empty .target.kubeconfigSecret)) (or .clusterName (eq .engine "MCM"))) -}}
{{- fail "autoscaler needs engine, image, one target and, with CAPI, clusterName" -}}
{{- end -}}
{{- end -}}
true
{{- end -}}
{{- end }}

{{/* Takes the root and a name. */}}
{{- define "autoscaler.metadata" -}}
name: {{ index . 1 }}
namespace: {{ toJson (index . 0).Values.nodeManager.machineNamespace }}
labels:
  {{- include "node-manager.labels" "cluster-autoscaler" | nindent 2 }}
{{- end }}

{{/* The labels in which the Nodes of one group differ: those of clouds and storage drivers for the zone, and MCM's for the machine. */}}
{{- define "autoscaler.unevenLabels" -}}
- csi.hetzner.cloud/location
- k8s.amazonaws.com/eniConfig
- node.gardener.cloud/machine-name
- topology.cinder.csi.openstack.org/zone
- topology.csi.vmware.com/k8s-zone
- topology.disk.csi.azure.com/zone
- topology.diskplugin.csi.alibabacloud.com/zone
- topology.ebs.csi.aws.com/zone
- topology.gke.io/zone
- topology.k8s.aws/zone-id
- topology.manila.csi.openstack.org/zone
{{- end }}
