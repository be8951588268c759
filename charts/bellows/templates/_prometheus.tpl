{{/* The flags for the values under `prometheus`, as a YAML list. */}}
{{- define "bellows.prometheusArgs" -}}
{{- if and .namespaces (not .url) }}
{{- fail "prometheus.namespaces needs prometheus.url" }}
{{- end }}
{{- if and .secret.name (not (hasPrefix "https://" .url)) }}
{{- fail "prometheus.secret needs an https prometheus.url" }}
{{- end }}
{{- if ne (empty .secret.name) (empty .secret.keys) }}
{{- fail "prometheus.secret needs both name and keys, or neither" }}
{{- end }}
{{- if ne (has "tls.crt" .secret.keys) (has "tls.key" .secret.keys) }}
{{- fail "prometheus.secret.keys needs both tls.crt and tls.key, or neither" }}
{{- end }}
{{- with .url }}
- {{ printf "--prometheus-url=%s" . | quote }}
{{- end }}
{{- with .namespaces }}
- --prometheus-namespaces={{ has "*" . | ternary "*" (join "," .) }}
{{- end }}
{{- $flags := dict "ca.crt" "ca-file" "token" "bearer-token-file" "tls.crt" "client-cert-file" "tls.key" "client-key-file" }}
{{- range .secret.keys }}
- --prometheus-{{ get $flags . }}=/etc/bellows/prometheus/{{ . }}
{{- end }}
{{- end }}
