externalArtifact: null
helmChart:
  metadata:
    annotations:
      strata.dev/catalog: core
      strata.dev/chart: coredns@1.2.3
    labels:
      strata.dev/instance: strata-system
    name: strata-coredns-v1-2-3-1abdfc7f1c94
    namespace: default
  spec:
    chart: coredns
    interval: 1h0m0s
    reconcileStrategy: ChartVersion
    sourceRef:
      kind: HelmRepository
      name: strata-core-487924ca0a82
    version: v1.2.3
  status: {}
helmRelease:
  metadata:
    annotations:
      strata.dev/revision: 0123456789abcdef0123
    labels:
      strata.dev/owner: prod-dns
      strata.dev/owner-namespace: org-acme
    name: prod-dns
    namespace: org-acme
  spec:
    chartRef:
      kind: HelmChart
      name: strata-coredns-v1-2-3-1abdfc7f1c94
      namespace: default
    healthCheckExprs:
    - apiVersion: application.giantswarm.io/v1alpha1
      current: "true"
      kind: App
    install:
      crds: CreateReplace
      disableTakeOwnership: true
      replace: true
      strategy:
        name: RetryOnFailure
        retryInterval: 1h0m0s
      timeout: 5m0s
    interval: 1h0m0s
    kubeConfig:
      secretRef:
        key: value
        name: prod-kubeconfig
    maxHistory: 10
    releaseName: dns
    storageNamespace: kube-system
    targetNamespace: kube-system
    uninstall:
      deletionPropagation: background
      disableWait: true
      keepHistory: true
      timeout: 5m0s
    upgrade:
      chartNameChangeStrategy: InPlaceUpdate
      crds: CreateReplace
      disableTakeOwnership: true
      strategy:
        name: RetryOnFailure
        retryInterval: 1h0m0s
      timeout: 5m0s
    valuesFrom:
    - kind: Secret
      name: strata.prod-dns.0123456789abcdef0123
      valuesKey: values.yaml
  status: {}
helmRepository:
  metadata:
    annotations:
      strata.dev/catalog: core
    labels:
      strata.dev/instance: strata-system
    name: strata-core-487924ca0a82
    namespace: default
  spec:
    interval: 1h0m0s
    provider: generic
    url: https://charts.example.com/core
  status: {}
