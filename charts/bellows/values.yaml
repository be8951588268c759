# The controllers to run, of hpa, replicas, nodes and load-aware. Bellows is granted only the rights that these need.
controllers: [hpa, replicas]

# What to do with autoscaling/v2 HorizontalPodAutoscalers. PodAutoscalers are scaled in every mode.
#   shadow  Explain them and write nothing; the built-in controller keeps scaling them.
#   manage  Scale them. Switch the built-in controller off first.
#   off     Do not evaluate them.
nativeHpa: shadow

# Decide and explain, but write nothing and take no Lease. Bellows is then granted no right to write.
dryRun: false

# What gets a ScalingHistory, which `bellows why` reads. A dry run stores none.
#   owned  The autoscalers, pools and node groups that Bellows scales.
#   all    Also shadowed HPAs, and PodAutoscalers with dryRun.
#   off    Nothing. Bellows is then granted no right to them.
history: owned

# The namespaces to serve, each of which must exist and gets a Role. Empty means all, with a ClusterRole.
# Nodes have no namespace, so `replicas` gets a ClusterRole to read them either way.
# `nodes` and `load-aware` refuse this value.
watchNamespaces: []

# The namespaces whose ReplicaPools may set publishShares. Each must exist, and gets a Role that lets Bellows read and
# write all of its ConfigMaps, and patch all of its pods.
sharesNamespaces: []

# To run in a Cluster API management cluster and serve one of its workload clusters. Install the release in the
# namespace of that Cluster. Here Bellows is then granted rights only to Cluster API's objects and ScalingHistories; in
# the workload cluster it has those of the kubeconfig. `load-aware` refuses this.
workloadCluster:
  # The Cluster's name. Empty means that Bellows serves the cluster that it runs in.
  name: ""
  # The Secret, in the release's namespace, with its kubeconfig. It is mounted whole.
  kubeconfigSecret:
    # Empty means NAME-kubeconfig, which Cluster API makes.
    name: ""
    # The key that holds the kubeconfig.
    key: value
  # The namespace, in the workload cluster, for the Lease and for the ConfigMaps of `nodes`.
  namespace: kube-system

# For the `prometheus` policy of PodAutoscalers.
prometheus:
  # The server, such as http://prometheus.monitoring:9090. Empty means none.
  url: ""
  # The namespaces whose PodAutoscalers may query it, and so read any of its series. "*" means all, and empty none.
  namespaces: []
  # Headers to send, such as X-Scope-OrgID: shop. Whoever can read the Deployment reads them, so write a secret value as
  # $(VARIABLE), and set that variable from a Secret in `extraEnv`.
  headers: {}
  # A user for basic authentication, whose password is in `secret`. Empty means none.
  username: ""
  # A Secret, in the release's namespace, with what Bellows needs to connect. It needs an https URL.
  secret:
    # Empty means none.
    name: ""
    # Which of its keys to use: ca.crt to verify the server, token as a bearer token, password for `username`, and
    # tls.crt with tls.key as a client certificate.
    keys: []

# Servers that the policies of PodAutoscalers may call by name: webhooks, KEDA external scalers and more Prometheus
# servers. For example:
#   queue:
#     # http:// or https://, or grpc:// or grpcs:// for an external scaler.
#     url: grpcs://queue-scaler.ops:9090
#     # The namespaces whose PodAutoscalers may use it. "*" means all, and an empty list none. Without this key all may,
#     # except with the `prometheus` policy.
#     namespaces: [shop]
#     # These three are optional, and as under `prometheus`. A Secret needs https or grpcs.
#     headers: {X-Team: shop}
#     username: bellows
#     secret: {name: queue-scaler, keys: [ca.crt, password]}
policyEndpoints: {}

# For the `nodes` controller. Its other flags go in `extraArgs`.
# It keeps its ConfigMaps in the release's namespace, and looks for cluster-autoscaler's Lease only there. So it sees a
# running cluster-autoscaler, and stands back from it, only if it is installed in that one's namespace.
nodes:
  # What adds and removes nodes: clusterapi, or externalgrpc for a provider that speaks cluster-autoscaler's gRPC
  # protocol. With externalgrpc, Bellows is granted no right to Cluster API's objects.
  cloudProvider: clusterapi
  # With Cluster API, which objects may be node groups, each as in clusterapi:namespace=fleet,clusterName=prod.
  # Empty means all, or those of `workloadCluster`.
  autoDiscovery: []
  # The expanders that choose a group, in order, such as priority,least-waste. `price` adds the cheapest mix.
  expander: least-waste
  # The server that the expander `grpc` asks. Both values are required with it.
  grpcExpander:
    # Its host and port, such as expander.ops:7000.
    address: ""
    # A Secret, in the release's namespace, with the ca.crt that has signed its certificate.
    caSecret: ""
  # The name of the status ConfigMap.
  statusConfigMap: cluster-autoscaler-status
  # Whether to answer ProvisioningRequests. Their CRD is not part of this chart.
  provisioningRequests: false
  clusterApi:
    # The API group of MachineDeployments and Machines.
    group: cluster.x-k8s.io
    # The API groups of infrastructure templates. Bellows may get every object in them.
    infrastructureGroups: [infrastructure.cluster.x-k8s.io]
    # A Secret, in the release's namespace, with the kubeconfig of a separate management cluster. With one, Bellows is
    # granted no right to Cluster API's objects in this cluster. It is mounted whole.
    kubeconfigSecret:
      # Empty means that this cluster manages itself.
      name: ""
      # The key that holds the kubeconfig.
      key: value
  # The provider, with `cloudProvider: externalgrpc`. Give `address`, `sidecar` or both.
  externalGrpc:
    # Its host and port, such as provider.kube-system:8086 for a Service. With a sidecar, empty means 127.0.0.1:8086.
    address: ""
    # A container that runs it in each of Bellows' pods, as in a pod's `containers`. Its name is cloud-provider and its
    # securityContext is Bellows', unless it has its own. It may mount `extraVolumes`. Make it listen on loopback only.
    sidecar: {}
    # A ClusterRole's `rules` for the sidecar. It shares Bellows' ServiceAccount, so both get them, even in a dry run.
    rules: []
    # A Secret, in the release's namespace, for mutual TLS: Bellows' tls.crt and tls.key, and the ca.crt that has signed
    # the provider's certificate. Empty means no TLS.
    tlsSecret: ""
    # How long a call may take, such as 30s. Empty means 5s.
    timeout: ""

# For the `load-aware` controller, which kube-scheduler calls through a Service that has the Deployment's name.
# Calls reserve room on nodes, so one of `tlsSecret` and `insecure` must be set.
loadAware:
  # Fields of Koordinator's LoadAwareSchedulingArgs, such as usageThresholds. A change restarts the pods.
  args: {}
  # The extender's port, on the pod and on the Service.
  port: 8888
  # A Secret, in the release's namespace, with the extender's tls.crt and tls.key, and the ca.crt that has signed the
  # scheduler's client certificate.
  tlsSecret: ""
  # Serve plain HTTP to any caller.
  insecure: false

# One of debug, info, warn and error.
logLevel: info

# text or json.
logFormat: text

# More flags for `bellows run`, such as --horizontal-pod-autoscaler-tolerance=0.05.
extraArgs: []

# More environment variables, as in a container's `env`.
extraEnv: []

# More volumes, as in a pod's `volumes`, such as one that holds an exec plugin or a certificate.
extraVolumes: []

# Where Bellows' container mounts them, as in a container's `volumeMounts`.
extraVolumeMounts: []

# One replica leads; the others keep warm caches and take over when it goes.
replicaCount: 2

image:
  # The image's name, with your registry in front.
  repository: bellows
  # Empty means the chart's appVersion.
  tag: ""
  # Pins the image, as in sha256:0123…, whatever the tag.
  digest: ""
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent

# Secrets for pulling the image, as in a pod's `imagePullSecrets`.
imagePullSecrets: []

# Replaces the chart's name in labels and in the names of objects.
nameOverride: ""

# Replaces the whole name of the Deployment, the ServiceAccount and the Lease.
fullnameOverride: ""

# The pod's port for /healthz, /readyz and /metrics. The other admin routes stay on the pod's loopback.
probePort: 8081

# Refuse to install or upgrade over CRDs older than the chart's. The check needs the right to get CRDs.
# With rbac.create, on Kubernetes 1.30 and later, a ValidatingAdmissionPolicy also stops Helm 4 from replacing the CRDs
# with those of an older chart.
checkCrds: true

serviceAccount:
  # Whether to create the ServiceAccount.
  create: true
  # Empty means the release's full name. Required when `create` is false.
  name: ""
  # Annotations for the ServiceAccount.
  annotations: {}

rbac:
  # Whether to create the roles and their bindings.
  create: true
  # Whether to add Bellows' kinds to the cluster's own view, edit and admin roles.
  aggregate: true

# The container's requests and limits. Memory grows with the number of pods watched, so no limit is set.
resources:
  requests:
    cpu: 50m
    memory: 64Mi

# The pod's security context. With `securityContext`, it meets the restricted Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

# The container's security context.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# More annotations for the pods.
podAnnotations: {}

# More labels for the pods.
podLabels: {}

# Labels that a node must have to run Bellows.
nodeSelector:
  kubernetes.io/os: linux

# The pods' tolerations.
tolerations: []

# The pods' affinity. Empty means that they prefer different nodes.
affinity: {}

# As in a pod's `topologySpreadConstraints`. One without a labelSelector gets that of this release's pods.
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway

# A full cluster needs its autoscaler most. Some clusters admit this class only in kube-system, or in a namespace that
# has a ResourceQuota for it. Empty means none.
priorityClassName: system-cluster-critical

podDisruptionBudget:
  # Whether a drain must leave the other replicas running.
  enabled: true
  # How many pods, or what share of them, may be down at once.
  maxUnavailable: 1

networkPolicy:
  # Whether to close every port of the pods but the two below. `kubectl port-forward` and the probes still work.
  enabled: false
  # Who may reach `probePort`, as in a NetworkPolicy's `from`. Empty means anyone.
  metricsFrom: []
  # Who may reach the extender. Empty means anyone. A kube-scheduler on the host's network needs an ipBlock.
  extenderFrom: []
  # A NetworkPolicy's `egress` rules. They must allow the API server, and DNS, Prometheus and the management cluster
  # if Bellows uses them. Empty means that egress is not limited.
  egress: []

monitoring:
  # The `job` label that the ServiceMonitor sets and the alerts select. Empty means NAMESPACE/NAME of the Deployment.
  job: ""
  # Whether to export the bellows_autoscaler_* series, about ten for each autoscaler and pool. The alerts about
  # autoscalers and pools need them.
  perObjectMetrics: true
  # Needs the Prometheus Operator's CRDs.
  serviceMonitor:
    # Whether to create a ServiceMonitor, and a Service for it.
    enabled: false
    # More labels, by which your Prometheus selects it.
    labels: {}
    # The time between scrapes.
    interval: 30s
  # Needs the Prometheus Operator's CRDs.
  alerts:
    # Whether to create a PrometheusRule.
    enabled: false
    # More labels, by which your Prometheus selects it.
    labels: {}
    # BellowsEvaluationsLate fires above this. Keep it well above the sync period.
    maxEvaluationAgeSeconds: 120
    # BellowsAutoscalerMaxedOut fires when an autoscaler or pool has been at maxReplicas for this long.
    maxedOutSeconds: 900
    # BellowsAutoscalerUnableToScale fires when one has been unable to scale for this long.
    unableToScaleSeconds: 600
    # BellowsPodsWaitingForNodes fires when one's target has had unschedulable pods for this long. Keep it above the
    # time that a new node takes.
    waitingForNodesSeconds: 900
  dashboard:
    # Whether to create a ConfigMap that holds the Grafana dashboard. It serves every release, so one is enough.
    enabled: false
    # The labels by which Grafana's sidecar finds it.
    labels:
      grafana_dashboard: "1"
    # Annotations for the ConfigMap, such as one that names a folder.
    annotations: {}
