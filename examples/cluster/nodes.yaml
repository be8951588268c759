# Two node groups. The pending report fits only a node of `highmem`, which has none. node-2 runs hot, and nothing
# needs node-3.
apiVersion: v1
kind: Pod
metadata: {name: report, namespace: shop, creationTimestamp: "2026-03-02T08:59:40Z"}
spec:
  containers: [{name: report, image: report, resources: {requests: {cpu: "2", memory: 24Gi}}}]
status:
  phase: Pending
  conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, lastTransitionTime: "2026-03-02T08:59:40Z"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: highmem
  namespace: fleet
  uid: highmem
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "4"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "8"
    capacity.cluster-autoscaler.kubernetes.io/memory: 64Gi
spec:
  clusterName: prod
  replicas: 0
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: highmem}}
status: {replicas: 0}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: general
  namespace: fleet
  uid: general
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "2"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "10"
spec:
  clusterName: prod
  replicas: 3
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: general}}
status: {replicas: 3}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  name: general-7c9f
  namespace: fleet
  uid: general-7c9f
  labels: {cluster.x-k8s.io/deployment-name: general}
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: general, uid: general, controller: true}]
spec:
  clusterName: prod
  replicas: 3
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: general}}
status: {replicas: 3}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: general-1
  namespace: fleet
  labels: {cluster.x-k8s.io/deployment-name: general}
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: general-7c9f, uid: general-7c9f, controller: true}]
spec: {clusterName: prod, providerID: "example://node-1"}
status: {nodeRef: {name: node-1}}
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  creationTimestamp: "2026-02-23T07:00:00Z"
  labels: {kubernetes.io/hostname: node-1, kubernetes.io/os: linux}
spec: {providerID: "example://node-1"}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-02-23T07:01:00Z"}]
---
apiVersion: metrics.k8s.io/v1beta1
kind: NodeMetrics
metadata: {name: node-1}
timestamp: "2026-03-02T08:59:50Z"
window: 15s
usage: {cpu: 1600m, memory: 6Gi}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: general-2
  namespace: fleet
  labels: {cluster.x-k8s.io/deployment-name: general}
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: general-7c9f, uid: general-7c9f, controller: true}]
spec: {clusterName: prod, providerID: "example://node-2"}
status: {nodeRef: {name: node-2}}
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  creationTimestamp: "2026-02-23T07:00:00Z"
  labels: {kubernetes.io/hostname: node-2, kubernetes.io/os: linux}
spec: {providerID: "example://node-2"}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-02-23T07:01:00Z"}]
---
apiVersion: metrics.k8s.io/v1beta1
kind: NodeMetrics
metadata: {name: node-2}
timestamp: "2026-03-02T08:59:50Z"
window: 15s
usage: {cpu: 3100m, memory: 7Gi}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: general-3
  namespace: fleet
  labels: {cluster.x-k8s.io/deployment-name: general}
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: general-7c9f, uid: general-7c9f, controller: true}]
spec: {clusterName: prod, providerID: "example://node-3"}
status: {nodeRef: {name: node-3}}
---
apiVersion: v1
kind: Node
metadata:
  name: node-3
  creationTimestamp: "2026-02-23T07:00:00Z"
  labels: {kubernetes.io/hostname: node-3, kubernetes.io/os: linux}
spec: {providerID: "example://node-3"}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-02-23T07:01:00Z"}]
---
apiVersion: metrics.k8s.io/v1beta1
kind: NodeMetrics
metadata: {name: node-3}
timestamp: "2026-03-02T08:59:50Z"
window: 15s
usage: {cpu: 90m, memory: 1Gi}
