{{- if has "load-aware" .Values.controllers }}
{{- if .Values.watchNamespaces }}
{{- fail "watchNamespaces cannot be used with the load-aware controller, which must see every pod on a node" }}
{{- end }}
{{- if eq (empty .Values.loadAware.tlsSecret) (empty .Values.loadAware.insecure) }}
{{- fail "the load-aware controller needs exactly one of loadAware.tlsSecret and loadAware.insecure" }}
{{- end }}
{{- if eq (int .Values.loadAware.port) (int .Values.probePort) }}
{{- fail "loadAware.port and probePort must differ" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-load-aware" (include "bellows.fullname" .) | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "bellows.labels" . | nindent 4 }}
data:
  args.yaml: |
    {{- .Values.loadAware.args | default dict | toYaml | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "bellows.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "bellows.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "bellows.selectorLabels" . | nindent 4 }}
    {{- /* Pods in flight are counted exactly only if one replica gets every call. A dry run has no leader. */}}
    {{- if not .Values.dryRun }}
    bellows.dev/leader: "true"
    {{- end }}
  ports:
    - name: extender
      port: {{ .Values.loadAware.port }}
      targetPort: extender
{{- end }}
