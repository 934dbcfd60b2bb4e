# One product as two Apps of the same chart. Serve ./chart from your repository, and put its address here.
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: shop
  namespace: strata-system
spec:
  repositories:
    - type: helm
      URL: https://charts.example.com
---
# What the two share. A new image here upgrades both.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-values
  namespace: strata-system
data:
  values: |
    image: registry.example.com/shop:1.0.0
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: shop-web
  namespace: strata-system
spec:
  catalog: shop
  name: shop
  version: 1.0.0
  namespace: shop
  kubeConfig: {inCluster: true}
  config:
    configMap: {name: shop-values, namespace: strata-system}
  values:
    args: [web]
    port: 8080
    autoscaling: {minReplicas: 2, maxReplicas: 10}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: shop-worker
  namespace: strata-system
spec:
  catalog: shop
  name: shop
  version: 1.0.0
  namespace: shop
  kubeConfig: {inCluster: true}
  config:
    configMap: {name: shop-values, namespace: strata-system}
  values:
    args: [worker]
    cpu: 500m
    autoscaling: {minReplicas: 1, maxReplicas: 50, targetCPUUtilizationPercentage: 90}
