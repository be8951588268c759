# Keeps the Deployment `web` near 60% of its requested CPU. It grows at 5% over that target, and shrinks only at 20%
# under it, once that has lasted two minutes.
apiVersion: bellows.dev/v1alpha1
kind: PodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleUp:
      tolerance: 0.05
    scaleDown:
      tolerance: 0.2
      stabilizationWindowSeconds: 120
