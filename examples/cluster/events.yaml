# A pool of two pods with room for 40 virtual replicas, and two sets that ask for 50.
apiVersion: bellows.dev/v1alpha1
kind: ReplicaPool
metadata: {name: dispatchers, namespace: events}
spec: {statefulSetName: dispatcher, podCapacity: 20, maxReplicas: 10}
---
apiVersion: bellows.dev/v1alpha1
kind: VirtualReplicaSet
metadata: {name: orders, namespace: events, creationTimestamp: "2026-03-01T12:00:00Z"}
spec: {pool: dispatchers, replicas: 35}
status:
  placements: [{podName: dispatcher-0, vreplicas: 20}, {podName: dispatcher-1, vreplicas: 15}]
---
apiVersion: bellows.dev/v1alpha1
kind: VirtualReplicaSet
metadata: {name: refunds, namespace: events, creationTimestamp: "2026-03-02T08:59:58Z"}
spec: {pool: dispatchers, replicas: 15}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: dispatcher, namespace: events, uid: dispatcher}
spec:
  replicas: 2
  selector: {matchLabels: {app: dispatcher}}
status: {replicas: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: dispatcher-0
  namespace: events
  labels: {app: dispatcher}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: dispatcher, uid: dispatcher, controller: true}]
spec:
  nodeName: node-1
  containers: [{name: dispatcher, image: dispatcher, resources: {requests: {cpu: "1", memory: 1Gi}}}]
status:
  phase: Running
  conditions: [{type: PodScheduled, status: "True", lastTransitionTime: "2026-03-01T12:00:00Z"}]
---
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetrics
metadata: {name: dispatcher-0, namespace: events}
timestamp: "2026-03-02T08:59:50Z"
window: 15s
containers: [{name: dispatcher, usage: {cpu: 600m, memory: 700Mi}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: dispatcher-1
  namespace: events
  labels: {app: dispatcher}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: dispatcher, uid: dispatcher, controller: true}]
spec:
  nodeName: node-2
  containers: [{name: dispatcher, image: dispatcher, resources: {requests: {cpu: "1", memory: 1Gi}}}]
status:
  phase: Running
  conditions: [{type: PodScheduled, status: "True", lastTransitionTime: "2026-03-01T12:00:00Z"}]
---
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetrics
metadata: {name: dispatcher-1, namespace: events}
timestamp: "2026-03-02T08:59:50Z"
window: 15s
containers: [{name: dispatcher, usage: {cpu: 600m, memory: 700Mi}}]
