{{- $dashboard := .Values.monitoring.dashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "bellows.metadata" (dict "root" . "suffix" "dashboard" "labels" $dashboard.labels) | nindent 2 }}
  {{- with $dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  bellows.json: |
    {{- .Files.Get "dashboards/bellows.json" | trim | nindent 4 }}
{{- end }}
