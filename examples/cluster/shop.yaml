# Three workloads of a shop with their HPAs, pods and CPU samples, cut down from `kubectl get -o yaml`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: web, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
status: {replicas: 2}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 20
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers: [{name: app, image: search, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
status: {replicas: 2}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: search, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: search}
  maxReplicas: 20
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mail, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: mail}}
  template:
    metadata: {labels: {app: mail}}
    spec:
      containers: [{name: app, image: mail, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
status: {replicas: 2}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: mail, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: mail}
  maxReplicas: 20
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web, namespace: shop, uid: web}
spec: {replicas: 2, selector: {matchLabels: {app: web}}}
status: {replicas: 2}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: search, namespace: shop, uid: search}
spec: {replicas: 2, selector: {matchLabels: {app: search}}}
status: {replicas: 2}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: mail, namespace: shop, uid: mail}
spec: {replicas: 2, selector: {matchLabels: {app: mail}}}
status: {replicas: 2}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-0
      namespace: shop
      labels: {app: web}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
    spec:
      nodeName: node-1
      containers: [{name: app, image: web, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
    status: &running
      phase: Running
      startTime: "2026-03-02T06:00:00Z"
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-02T06:00:10Z"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-1
      namespace: shop
      labels: {app: web}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
    spec:
      nodeName: node-2
      containers: [{name: app, image: web, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
    status: *running
  - apiVersion: v1
    kind: Pod
    metadata:
      name: search-0
      namespace: shop
      labels: {app: search}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search, uid: search, controller: true}]
    spec:
      nodeName: node-1
      containers: [{name: app, image: search, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
    status: *running
  - apiVersion: v1
    kind: Pod
    metadata:
      name: search-1
      namespace: shop
      labels: {app: search}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search, uid: search, controller: true}]
    spec:
      nodeName: node-2
      containers: [{name: app, image: search, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
    status: *running
  - apiVersion: v1
    kind: Pod
    metadata:
      name: mail-0
      namespace: shop
      labels: {app: mail}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: mail, uid: mail, controller: true}]
    spec:
      nodeName: node-1
      containers: [{name: app, image: mail, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
    status: *running
  - apiVersion: v1
    kind: Pod
    metadata:
      name: mail-1
      namespace: shop
      labels: {app: mail}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: mail, uid: mail, controller: true}]
    spec:
      nodeName: node-2
      containers: [{name: app, image: mail, resources: {requests: {cpu: 500m, memory: 256Mi}}}]
    status: *running
---
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetricsList
items:
  - metadata: {name: web-0, namespace: shop}
    timestamp: "2026-03-02T08:59:50Z"
    window: 15s
    containers: [{name: app, usage: {cpu: 455m, memory: 180Mi}}]
  - metadata: {name: web-1, namespace: shop}
    timestamp: "2026-03-02T08:59:50Z"
    window: 15s
    containers: [{name: app, usage: {cpu: 445m, memory: 180Mi}}]
  - metadata: {name: search-0, namespace: shop}
    timestamp: "2026-03-02T08:59:50Z"
    window: 15s
    containers: [{name: app, usage: {cpu: 272m, memory: 180Mi}}]
  - metadata: {name: search-1, namespace: shop}
    timestamp: "2026-03-02T08:59:50Z"
    window: 15s
    containers: [{name: app, usage: {cpu: 268m, memory: 180Mi}}]
  - metadata: {name: mail-0, namespace: shop}
    timestamp: "2026-03-02T08:59:50Z"
    window: 15s
    containers: [{name: app, usage: {cpu: 40m, memory: 180Mi}}]
  - metadata: {name: mail-1, namespace: shop}
    timestamp: "2026-03-02T08:59:50Z"
    window: 15s
    containers: [{name: app, usage: {cpu: 35m, memory: 180Mi}}]
