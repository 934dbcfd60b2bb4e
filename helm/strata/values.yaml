# fullnameOverride replaces the prefix of every object's name, which is the release's name.
fullnameOverride: ""

image:
  # No image is published: push your own and name it here. The default can only be one that was
  # loaded onto the nodes, so a forgotten value never runs a stranger's image as cluster-admin.
  repository: localhost/strata
  # tag defaults to the chart's appVersion. digest, if set, wins.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The flags of `strata controller`.
backend: helm
settle: 2s
catalogInterval: 5m
stallAfter: 15m
driftInterval: 10m
renderTimeout: 30s
# renderMemory needs 512Mi beside it in the limit of the Pod that deploys.
renderMemory: 512Mi
adoptOnly: false
appSelector: ""
# trustedNamespaces are globs. Whoever can write an App there has the controller's rights.
# If empty, it is the release's namespace.
trustedNamespaces: []
# watchNamespaces confines Strata, and its RBAC, to these namespaces and the release's.
watchNamespaces: []
logLevel: info
logFormat: json

helmReleases:
  # enabled orders the Flux HelmReleases of the namespaces labelled strata.dev/order-helmreleases=true too.
  enabled: false

crds:
  # install keeps the CRDs up to date with the chart. To manage them yourself, also pass --skip-crds.
  install: true

policies:
  # enabled installs the shipped policies: bundles, core, defaults and customer.
  enabled: true
  # overrides replaces fields of their specs, such as `core: {stabilisationDelay: 30s}`.
  overrides: {}

rbac:
  create: true
  # clusterAdmin lets the deployer install any chart into this cluster. If null, it is granted
  # only with `backend: helm` and no watchNamespaces.
  clusterAdmin: null
  # userRoles adds ClusterRoles for viewers, customers and platform teams, bound to nobody.
  userRoles: true

# bootstrap runs the controller and the dashboard on a cluster that has no CNI yet. The host network
# needs a namespace at the `privileged` Pod Security level.
bootstrap:
  enabled: false
  # apiServer is needed where no kube-proxy routes the `kubernetes` Service yet.
  apiServer:
    host: ""
    port: 6443
  # Each controller takes two of the node's ports, counting up from firstPort, and the dashboard the next.
  firstPort: 9730
  # dashboard puts that on the host network too, where it speaks plain HTTP on the node's address, and
  # a node fits one replica. If false, it waits for the CNI.
  dashboard: true
  # Default is the node's resolver, because the cluster's DNS is not running yet.
  dnsPolicy: Default
  # These are added to each controller's own tolerations.
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists}
    - {key: node.kubernetes.io/network-unavailable, operator: Exists}
    - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
    - {key: node.cluster.x-k8s.io/uninitialized, operator: Exists}
    - {key: node.cilium.io/agent-not-ready, operator: Exists}
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
    - {key: CriticalAddonsOnly, operator: Exists}

# controller is the one Deployment of a default install. Its settings are also the defaults of
# scheduler, deployer and shards.
controller:
  # One replica leads; the others stand by.
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  podDisruptionBudget: true
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  # extraEnv is the place for HTTPS_PROXY, and extraVolumes for a private CA.
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# split runs the scheduler and the deployer as separate Deployments, each with its own rights.
split: false
# Any key of controller that is set here replaces it.
scheduler: {}
deployer: {}

# shards adds a deployer for the Apps labelled sharding.fluxcd.io/key with each name.
# Any key of controller may be set beside the name, such as `{name: tenants, replicas: 2}`.
shards: []

dashboard:
  enabled: false
  # replicas is ignored when autoscaling is enabled.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  podDisruptionBudget: true
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 5
    targetCPUUtilizationPercentage: 75
  # route exposes the dashboard on OpenShift, over TLS only. An empty host is generated.
  route:
    enabled: false
    host: ""
    annotations: {}

monitoring:
  # serviceMonitor and alerts need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
    # runbookURL is where your people read docs/troubleshooting.md. Each alert links to its own part of it.
    # The default is the page's path in Strata's repository.
    runbookURL: docs/troubleshooting.md
  # grafanaDashboard is a ConfigMap for Grafana's sidecar to find by these labels.
  grafanaDashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
