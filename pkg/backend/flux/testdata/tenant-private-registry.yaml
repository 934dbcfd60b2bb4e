externalArtifact: null
helmChart:
  metadata:
    annotations:
      strata.dev/catalog: core
      strata.dev/chart: coredns@1.2.3
    labels:
      sharding.fluxcd.io/key: two
      strata.dev/instance: strata-system
    name: strata-coredns-1-2-3-b7-55c5863e8ca8
    namespace: default
  spec:
    chart: coredns
    interval: 1h0m0s
    reconcileStrategy: ChartVersion
    sourceRef:
      kind: HelmRepository
      name: strata-core-ae42b4f776c1
    version: 1.2.3+b7
  status: {}
helmRelease:
  metadata:
    annotations:
      strata.dev/revision: 0123456789abcdef0123
    labels:
      sharding.fluxcd.io/key: two
      strata.dev/owner: prod-dns
      strata.dev/owner-namespace: org-acme
    name: prod-dns
    namespace: org-acme
  spec:
    chartRef:
      kind: HelmChart
      name: strata-coredns-1-2-3-b7-55c5863e8ca8
      namespace: default
    healthCheckExprs:
    - apiVersion: application.giantswarm.io/v1alpha1
      current: "true"
      kind: App
    install:
      crds: Skip
      disableTakeOwnership: true
      disableWait: true
      replace: true
      strategy:
        name: RetryOnFailure
        retryInterval: 1h0m0s
      timeout: 1m30s
    interval: 1h0m0s
    maxHistory: 10
    releaseName: dns
    serviceAccountName: installer
    storageNamespace: kube-system
    targetNamespace: kube-system
    uninstall:
      deletionPropagation: background
      disableWait: true
      keepHistory: true
      timeout: 1ms
    upgrade:
      chartNameChangeStrategy: InPlaceUpdate
      crds: Skip
      disableTakeOwnership: true
      disableWait: true
      strategy:
        name: RetryOnFailure
        retryInterval: 1h0m0s
      timeout: 10m0s
  status: {}
helmRepository:
  metadata:
    annotations:
      strata.dev/catalog: core
    labels:
      sharding.fluxcd.io/key: two
      strata.dev/instance: strata-system
    name: strata-core-ae42b4f776c1
    namespace: default
  spec:
    certSecretRef:
      name: core-login
    interval: 1h0m0s
    provider: generic
    secretRef:
      name: core-login
    type: oci
    url: oci://registry.example.com/core
  status: {}
