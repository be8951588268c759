# Runs one pod of the Deployment `worker` for each 30 messages in its queue, and none once the queue has been empty for
# five minutes. During office hours at least 2 stay up, and during the nightly backup at most 5 run.
# The query needs the chart's prometheus.url, and this namespace in prometheus.namespaces.
apiVersion: bellows.dev/v1alpha1
kind: PodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 0
  maxReplicas: 40
  fallbackReplicas: 4  # At least this many while the query keeps failing.
  policies:
    - name: prometheus
      params:
        query: sum(queue_depth{queue="orders"})
        targetAverageValue: "30"
    - name: schedule
      params:
        windows:
          - {start: "0 8 * * 1-5", end: "0 18 * * 1-5", timeZone: Europe/Berlin, minReplicas: 2}
          - {start: "30 23 * * *", end: "0 1 * * *", timeZone: Europe/Berlin, maxReplicas: 5}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 300
