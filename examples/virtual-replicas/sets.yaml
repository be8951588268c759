# A set of a fixed size.
apiVersion: bellows.dev/v1alpha1
kind: VirtualReplicaSet
metadata:
  name: audit
spec:
  pool: dispatchers
  replicas: 5
---
# No `replicas`: the PodAutoscaler `orders` sets it.
apiVersion: bellows.dev/v1alpha1
kind: VirtualReplicaSet
metadata:
  name: orders
spec:
  pool: dispatchers
