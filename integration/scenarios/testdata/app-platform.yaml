# The shapes that Apps and Catalogs have in the app platform's fleets and tools.
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: storage-only
  creationTimestamp: null
spec:
  title: ""
  description: ""
  logoURL: ""
  config: null
  storage: {type: helm, URL: "https://charts.example/"}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: mirrored
  labels:
    application.giantswarm.io/catalog-visibility: internal
spec:
  title: Shop
  description: The shop's charts
  logoURL: /logo.png
  config:
    configMap: {name: shop, namespace: default}
    secret: {name: "", namespace: ""}
  storage: {type: helm, URL: "https://charts.example/"}
  repositories:
    - {type: oci, URL: "oci://registry.example/charts/"}
    - {type: helm, URL: "https://charts.example/"}
status:
  helmRepositoryList:
    entries: [{name: mirrored, namespace: default}]
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: least
spec: {catalog: shop, name: web, namespace: web, version: 1.0.0}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: generated
  creationTimestamp: null
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: cluster
  name: cluster-example
  namespace: org-shop
  version: ""
  config:
    configMap: {name: "", namespace: ""}
    secret: {name: "", namespace: ""}
  kubeConfig:
    inCluster: true
    context: {name: ""}
    secret: {name: "", namespace: ""}
  install: {}
  namespaceConfig: {}
status:
  appVersion: ""
  version: ""
  release: {lastDeployed: null, status: ""}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: nulls
spec:
  catalog: shop
  catalogNamespace:
  name: web
  namespace: web
  version: v1.0.0
  config:
  userConfig:
    configMap:
  extraConfigs:
  kubeConfig:
    secret: {name: prod-kubeconfig, namespace: org-shop}
    context:
  namespaceConfig:
    labels:
  install:
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod-everything
  labels:
    giantswarm.io/cluster: prod
  annotations:
    app-operator.giantswarm.io/depends-on: prod-dns,prod-certificates
    chart-operator.giantswarm.io/force-helm-upgrade: "true"
spec:
  catalog: shop
  catalogNamespace: giantswarm
  name: web
  namespace: web
  version: 1.0.0-0123abc
  kubeConfig:
    inCluster: false
    context: {name: prod-admin@prod}
    secret: {name: prod-kubeconfig, namespace: org-shop}
  config:
    configMap: {name: prod-cluster-values, namespace: org-shop}
  userConfig:
    secret: {name: web-user-secrets, namespace: org-shop}
  extraConfigs:
    - {name: extra, namespace: org-shop}
    - {name: extra, namespace: org-shop, kind: secret, priority: 150}
  namespaceConfig:
    labels: {tier: web}
    annotations: {owner: shop}
  install: {skipCRDs: true, timeout: 6m0s}
  upgrade: {timeout: 1.5m}
  rollback: {timeout: 420s}
  uninstall: {timeout: 500ms}
