{{/*
Each controller has two templates, named after it: the rules for what it reads, and for what it writes.
A dry run gets only the first.
*/}}
{{- define "bellows.rules" -}}
{{- range .Values.controllers }}
{{- include (printf "bellows.reads.%s" .) $ }}
{{- if not $.Values.dryRun }}
{{- include (printf "bellows.writes.%s" .) $ }}
{{- end }}
{{- end }}
{{- if not .Values.dryRun }}
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
{{- end }}

{{- define "bellows.reads.hpa" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [list, watch]
{{- /* In every mode: a PodAutoscaler stands back from an HPA that has the same target. */}}
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
- apiGroups: [bellows.dev]
  resources: [podautoscalers]
  verbs: [list, watch]
- apiGroups: ["*"]
  resources: ["*/scale"]
  verbs: [get]
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [list]
- apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
  resources: ["*"]
  verbs: [get, list]
{{- end }}

{{- define "bellows.writes.hpa" }}
- apiGroups: ["*"]
  resources: ["*/scale"]
  verbs: [update]
- apiGroups: [bellows.dev]
  resources: [podautoscalers/status]
  verbs: [patch]
{{- if eq (include "bellows.nativeHpa" .) "manage" }}
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers/status]
  verbs: [patch]
{{- end }}
{{- include "bellows.historyRules" . }}
{{- end }}

{{- define "bellows.reads.replicas" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [list, watch]
- apiGroups: [bellows.dev]
  resources: [replicapools, virtualreplicasets]
  verbs: [list, watch]
{{- end }}

{{- define "bellows.writes.replicas" }}
- apiGroups: [apps]
  resources: [statefulsets/scale]
  verbs: [update]
- apiGroups: [bellows.dev]
  resources: [replicapools/status, virtualreplicasets/status]
  verbs: [patch]
{{- include "bellows.historyRules" . }}
{{- end }}

{{- define "bellows.reads.nodes" }}
- apiGroups: [""]
  resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims, replicationcontrollers, limitranges]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
{{- if .Values.nodes.provisioningRequests }}
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [list, watch]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [list, watch]
{{- end }}
{{- if not (or .Values.nodes.clusterApi.kubeconfigSecret.name (include "bellows.externalGrpc" .)) }}
- apiGroups: [{{ quote .Values.nodes.clusterApi.group }}]
  resources: [clusters, machinedeployments, machinesets, machinepools, machines]
  verbs: [list, watch]
{{- with .Values.nodes.clusterApi.infrastructureGroups }}
- apiGroups: {{ toJson . }}
  resources: ["*"]
  verbs: [get]
{{- end }}
{{- end }}
{{- end }}

{{- define "bellows.writes.nodes" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
{{- if .Values.nodes.provisioningRequests }}
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [delete]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests/status]
  verbs: [patch]
{{- end }}
{{- if include "bellows.externalGrpc" . }}
{{- include "bellows.historyRules" . }}
{{- else if not .Values.nodes.clusterApi.kubeconfigSecret.name }}
- apiGroups: [{{ quote .Values.nodes.clusterApi.group }}]
  resources: [machinedeployments/scale, machinesets/scale, machinepools/scale]
  verbs: [get, update, patch]
- apiGroups: [{{ quote .Values.nodes.clusterApi.group }}]
  resources: [machines]
  verbs: [patch]
{{- include "bellows.historyRules" . }}
{{- end }}
{{- end }}

{{- define "bellows.reads.load-aware" }}
- apiGroups: [""]
  resources: [pods, nodes]
  verbs: [list, watch]
- apiGroups: [slo.koordinator.sh]
  resources: [nodemetrics]
  verbs: [list, watch]
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [list]
{{- end }}

{{/* To wake refused pods, and to label the leader's. */}}
{{- define "bellows.writes.load-aware" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, patch]
{{- end }}

{{/* What `nodes` needs in the release's namespace. A name can bound a watch that selects on metadata.name. */}}
{{- define "bellows.clusterAutoscalerRules" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-autoscaler-priority-expander]
  verbs: [list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [cluster-autoscaler]
  verbs: [list, watch]
{{- if not .Values.dryRun }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote .Values.nodes.statusConfigMap }}]
  verbs: [patch]
{{- end }}
{{- end }}

{{/* A ScalingHistory is stored beside its autoscaler, pool or node group. */}}
{{- define "bellows.historyRules" }}
{{- if ne (include "bellows.history" .) "off" }}
- apiGroups: [bellows.dev]
  resources: [scalinghistories]
  verbs: [get, list, create, patch]
{{- end }}
{{- end }}

{{/* A workload's timeline says when the nodes of its new pods were created and became ready. */}}
{{- define "bellows.timelineRules" }}
{{- if or (has "hpa" .Values.controllers) (has "replicas" .Values.controllers) }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
{{- end }}
{{- end }}

{{- define "bellows.nodeRules" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
{{- end }}

{{- define "bellows.sharesRules" }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, patch, delete]
{{- end }}

{{- define "bellows.leaseRules" }}
{{- /* RBAC cannot hold `create` to a name. */}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "bellows.fullname" . | quote }}]
  verbs: [get, update]
{{- end }}

{{/* A role with `rules`, bound to the ServiceAccount: in `namespace`, or cluster-wide without one. */}}
{{- define "bellows.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "bellows.labels" .root | fromYaml) }}
{{- with .namespace }}
{{- $_ := set $metadata "namespace" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- trim .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "bellows.serviceAccountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
