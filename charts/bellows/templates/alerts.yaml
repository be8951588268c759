{{- $alerts := .Values.monitoring.alerts }}
{{- if $alerts.enabled }}
{{- $job := printf "job=%q" (include "bellows.job" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "bellows.metadata" (dict "root" . "labels" $alerts.labels) | nindent 2 }}
spec:
  groups:
    - name: bellows
      rules:
        {{- if not .Values.dryRun }}
        {{- /* Also when no replica is left to say that it does not lead. */}}
        - alert: BellowsNoLeader
          expr: |-
            absent(leader_election_master_status{ {{- $job -}} } == 1)
          for: 2m
          labels:
            severity: critical
            job: {{ include "bellows.job" . | quote }}
            namespace: {{ quote .Release.Namespace }}
          annotations:
            summary: No replica of Bellows reports that it holds the Lease, so it may be scaling nothing.
        {{- end }}
        {{- /* It looks back and does not wait, because the liveness probe ends a stuck process within two minutes. */}}
        - alert: BellowsMailboxStuck
          expr: |-
            max_over_time(bellows_mailbox_oldest_wait_seconds{ {{- $job -}} }[5m]) > 30
              or max_over_time(workqueue_longest_running_processor_seconds{ {{- $job -}} }[5m]) > 30
          labels:
            severity: warning
          annotations:
            summary: {{`The actor {{ $labels.name }} has kept a message waiting for over 30 s.`}}
        - alert: BellowsEvaluationsLate
          expr: |-
            max by (job, namespace, controller) (bellows_oldest_evaluation_age_seconds{ {{- $job -}} })
              > {{ int $alerts.maxEvaluationAgeSeconds }}
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: {{`The {{ $labels.controller }} controller's oldest evaluation is {{ $value | humanizeDuration }} old.`}}
        - alert: BellowsCacheNotLive
          expr: |-
            max without (state) (bellows_cache_state{ {{- $job }}, state=~"syncing|stale|forbidden"}
              unless bellows_cache_state{state="forbidden", resource=~".+[.]resource[.]k8s[.]io"}) == 1
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: {{`Bellows cannot watch {{ $labels.resource }}, and shrinks nothing that depends on them.`}}
        {{- /* Three crashes: increase() extrapolates, and makes two a little more than 2. */}}
        - alert: BellowsActorCrashing
          expr: |-
            increase(bellows_actor_restarts_total{ {{- $job -}} }[15m]) > 2.5
          labels:
            severity: warning
          annotations:
            summary: {{`The actor {{ $labels.name }} keeps crashing.`}}
        {{- if and (include "bellows.perObjectMetrics" .) (not .Values.dryRun) }}
        {{- include "bellows.autoscalerAlerts" . | trim | nindent 8 }}
        {{- end }}
{{- end }}
