externalArtifact:
  metadata:
    annotations:
      strata.dev/catalog: core
      strata.dev/chart: coredns@1.2.3
    labels:
      strata.dev/instance: strata-system
    name: strata-coredns-1-2-3-bfc4402891b4
    namespace: default
  spec: {}
  status:
    artifact:
      digest: sha256:abababababababababababababababababababababababababababababababab
      lastUpdateTime: null
      path: coredns-1.2.3.tgz
      revision: v1.2.3
      url: https://charts.example.com/core/coredns-1.2.3.tgz
helmChart: null
helmRelease:
  metadata:
    annotations:
      strata.dev/kubeconfig: clusters/prod-kubeconfig
      strata.dev/revision: 0123456789abcdef0123
    labels:
      strata.dev/owner: prod-dns
      strata.dev/owner-namespace: org-acme
    name: prod-dns
    namespace: org-acme
  spec:
    chartRef:
      kind: ExternalArtifact
      name: strata-coredns-1-2-3-bfc4402891b4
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
        name: strata-kubeconfig-prod-dns-0e3fc4c0429c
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
helmRepository: null
