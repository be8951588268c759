{{/* What `load-aware` adds to the Deployment. */}}
{{- define "bellows.loadAware.args" }}
- --load-aware-config=/etc/bellows/load-aware/args.yaml
- --extender-address=:{{ .Values.loadAware.port }}
{{- if .Values.loadAware.tlsSecret }}
- --extender-tls-cert-file=/etc/bellows/extender-tls/tls.crt
- --extender-tls-key-file=/etc/bellows/extender-tls/tls.key
- --extender-client-ca-file=/etc/bellows/extender-tls/ca.crt
{{- else }}
- --extender-insecure=true
{{- end }}
{{- if not .Values.dryRun }}
- --leader-label-pod=$(POD_NAME)
{{- end }}
{{- end }}

{{- define "bellows.loadAware.mounts" }}
- name: load-aware
  mountPath: /etc/bellows/load-aware
  readOnly: true
{{- if .Values.loadAware.tlsSecret }}
- name: extender-tls
  mountPath: /etc/bellows/extender-tls
  readOnly: true
{{- end }}
{{- end }}

{{- define "bellows.loadAware.volumes" }}
- name: load-aware
  configMap:
    name: {{ printf "%s-load-aware" (include "bellows.fullname" .) | quote }}
{{- with .Values.loadAware.tlsSecret }}
- name: extender-tls
  secret:
    secretName: {{ quote . }}
    items:
      {{- range list "tls.crt" "tls.key" "ca.crt" }}
      - key: {{ . }}
        path: {{ . }}
      {{- end }}
{{- end }}
{{- end }}
