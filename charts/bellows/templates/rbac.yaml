{{- if .Values.rbac.create }}
{{- $fullname := include "bellows.fullname" . }}
{{- /* Releases of one name in two namespaces must not share a role. */}}
{{- $name := printf "%s.%s" $fullname .Release.Namespace }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "bellows.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "bellows.rules" $)) }}
{{- end }}
{{- if not .Values.dryRun }}
{{- $rules := include "bellows.leaseRules" . }}
{{- include "bellows.grant" (dict "root" . "name" (printf "%s-lease" $fullname) "namespace" .Release.Namespace "rules" $rules) }}
{{- end }}
{{- end }}
