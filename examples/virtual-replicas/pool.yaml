# Each pod of the StatefulSet `dispatcher` carries up to 20 virtual replicas. For the ConfigMap `dispatchers-shares`,
# install the chart with this namespace in sharesNamespaces.
apiVersion: bellows.dev/v1alpha1
kind: ReplicaPool
metadata:
  name: dispatchers
spec:
  statefulSetName: dispatcher
  podCapacity: 20
  maxReplicas: 10
  publishShares: true
