# Leaves out what the API server fills in, where that changes a decision.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: expendable}
value: -20
---
apiVersion: v1
kind: Namespace
metadata: {name: limited}
---
apiVersion: v1
kind: LimitRange
metadata: {name: usual, namespace: limited}
spec: {limits: [{type: Container, default: {cpu: 3}}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: example.com/disk
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status:
  capacity: {cpu: 2, memory: 8Gi, pods: 110}
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: pool
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "10"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
    capacity.cluster-autoscaler.kubernetes.io/memory: 16Gi
spec: {clusterName: main, replicas: 0}
---
apiVersion: v1
kind: List
container: &container {name: app, image: app}
workload: &workload
  selector: {matchLabels: {app: web}}
  template: &template {metadata: {labels: {app: web}}, spec: {containers: [*container]}}
pending: &pending
  apiVersion: v1
  kind: Pod
  status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a-web, labels: {app: web}}
    spec: {nodeName: only, containers: [{<<: *container, resources: {limits: {cpu: 0.3}}}]}
    status: &running
      phase: Running
      startTime: "2026-01-01T00:00:00Z"
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:01:00Z"}]
  - <<: *pending
    metadata: {name: b-limits-only}
    spec: {containers: [{<<: *container, resources: {limits: {cpu: 3}}}]}
  - <<: *pending
    metadata: {name: c-limit-range, namespace: limited}
    spec: {containers: [*container]}
  - <<: *pending
    metadata: {name: d-expendable}
    spec: {priorityClassName: expendable, containers: [{<<: *container, resources: {requests: {cpu: 3}}}]}
  - <<: *pending
    metadata: {name: e-default-class}
    spec: {containers: [*container], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
  - <<: *pending
    metadata: {name: f-label-keys, labels: {app: other}}
    spec:
      containers: [*container]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {}, matchLabelKeys: [app]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: g-old, namespace: limited, labels: {app: web}}
    spec: {nodeName: only, containers: [{<<: *container, resources: {requests: {cpu: 0.3}}}]}
    status: *running
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: *workload}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: dispatcher}, spec: *workload}
  - {apiVersion: v1, kind: ReplicationController, metadata: {name: old, namespace: limited},
     spec: {template: *template}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 10
  targetCPUUtilizationPercentage: 50
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: old, namespace: limited}
spec:
  scaleTargetRef: {apiVersion: v1, kind: ReplicationController, name: old}
  maxReplicas: 10
  behavior: {scaleUp: {selectPolicy: Min}}
---
apiVersion: bellows.dev/v1alpha1
kind: ReplicaPool
metadata: {name: dispatchers}
spec: {statefulSetName: dispatcher, podCapacity: 20}
---
apiVersion: bellows.dev/v1alpha1
kind: VirtualReplicaSet
metadata: {name: orders}
spec: {pool: dispatchers}
