# Gives the set `orders` one virtual replica for every 100 messages that wait. The metric comes from the cluster's
# external metrics adapter.
apiVersion: bellows.dev/v1alpha1
kind: PodAutoscaler
metadata:
  name: orders
spec:
  scaleTargetRef: {apiVersion: bellows.dev/v1alpha1, kind: VirtualReplicaSet, name: orders}
  maxReplicas: 100
  metrics:
    - type: External
      external:
        metric: {name: orders_waiting}
        target: {type: AverageValue, averageValue: "100"}
