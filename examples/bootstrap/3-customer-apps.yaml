# These are applied first and deployed last. The shop needs a CRD from prometheus-operator-crd.
apiVersion: v1
kind: ConfigMap
metadata:
  name: demo-shop-user-values
  namespace: org-acme
data:
  values: |
    replicas: 3
    startup: 2s
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-shop
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: acme
  name: shop
  namespace: shop
  version: 1.0.0
  userConfig:
    configMap: {name: demo-shop-user-values, namespace: org-acme}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-orders-db
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: acme
  name: database
  namespace: shop
  version: 1.0.0
  values: {startup: 3s}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-payments
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: acme
  name: service
  namespace: shop
  version: 1.0.0
  values: {replicas: 2}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: demo-blog
  namespace: org-acme
  labels:
    giantswarm.io/cluster: demo
spec:
  catalog: acme
  name: service
  namespace: blog
  version: 1.0.0
